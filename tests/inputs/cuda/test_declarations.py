import pytest

from ptxfit.inputs.cuda.declarations import declaration_of


@pytest.mark.parametrize(
    ("code", "type_name", "is_a_pointer"),
    [
        ("{ float a[4], x[4];", "float", False),
        ("{ __shared__ float x[4];", "__shared__", False),
        ("{ [[maybe_unused]] float x[4];", "float", False),
        ("{ float *x[4];", "float", False),
        ("void f(int n, const float *__restrict__ x) {", "float", True),
        ("void f(float (&x)[4]) {", "float", False),
        ("{ Tile<Pair<int, int>, 4> x;", "Tile", False),
        ("{ double x = 0; y = 2 * x; return x;", "double", False),
    ],
)
def test_the_words_before_a_name_give_its_type(code, type_name, is_a_pointer):
    declared = declaration_of(code, "x", len(code))
    assert type_name in declared.type
    assert declared.is_a_pointer is is_a_pointer


@pytest.mark.parametrize("lead", ["f(a, ", "a<b> " * 60 + "= ", "a<b<c>>d<e>" * 28 + "+ "])
def test_a_use_is_no_declaration_however_many_templates_come_before_it(lead):
    assert declaration_of(f"{lead}x", "x", len(lead) + 1) is None
