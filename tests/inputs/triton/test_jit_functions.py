"""Finding the functions that Triton compiles."""

import warnings

import pytest

from ptxfit.findings import Span
from ptxfit.inputs.python_syntax import column_of, parsed_python
from ptxfit.inputs.triton import has_kernels
from ptxfit.inputs.triton.functions import jit_functions
from support.python_spellings import WITH_CUDA, WITH_NONE, WITH_TRITON

HALF_TYPED = "broken(\n"


@pytest.mark.parametrize("text", WITH_TRITON)
def test_every_spelling_is_found_in_half_typed_text_too(text):
    line = text.splitlines().index("def k(x):") + 1
    expected = [("k", Span(line, 5, line, 6), line + 1)]
    assert jit_functions(text) == expected
    assert jit_functions(text + HALF_TYPED) == expected
    assert jit_functions(text.replace("\n", "\r\n") + HALF_TYPED) == expected


@pytest.mark.parametrize("text", [*WITH_NONE, *WITH_CUDA])
def test_other_compilers_functions_are_not(text):
    assert not has_kernels(text)
    assert not has_kernels(text + HALF_TYPED)


def test_a_kernel_in_a_string_is_none_and_a_nested_one_is():
    text = '"""\n@triton.jit\ndef quoted(): ...\n"""\nif x:\n  @triton.jit\n  def größe(): ...\n'
    assert jit_functions(text) == [("größe", Span(7, 7, 7, 12), 7)]


def test_a_column_counts_code_points():
    line = "é = '😀'; x"
    assert column_of(line, parsed_python(line).body[1].col_offset) == line.index("x") + 1


def test_parsing_warns_of_nothing():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert parsed_python("pattern = '\\d' if 1else 2") is not None
    assert caught == []


@pytest.mark.parametrize(
    "start",
    ["a" + "+a" * 20_000, "(" * 9000, "-" * 20_000 + "1", "\0", "'\ud800'", "#" * 2**22],
    ids=["long", "nested", "deep", "NUL", "surrogate", "huge"],
)
def test_what_python_cannot_parse_hides_no_kernel(start):
    assert has_kernels(f"{start}\n@triton.jit\ndef k(): ...")
