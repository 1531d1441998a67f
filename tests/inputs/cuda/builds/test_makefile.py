import os
import random

import pytest

from ptxfit.files import observing
from ptxfit.inputs.cuda.builds.makefile import guess

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the makefiles have POSIX paths")

RULE = "\na.o: a.cu\n\tnvcc -c $(F)\n"


@pytest.fixture
def ask(tmp_path):
    def ask(makefile, source="a.cu", others=None, toolkit=(13, 0)):
        for name, text in {"Makefile": makefile, source: "", **(others or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return guess(str(tmp_path / source), str(tmp_path), toolkit)

    return ask


EVALUATED = [
    ("F = $(A)\nA = -O1\nA = -O2", "-O2"),
    ("A = -O1\nF := $(A)\nA = -O2\nF += $(A)\nF ?= -O3", "-O1 -O2"),
    ("override F = -O1\nF = -O2\nexport F", "-O1"),
    ("F = -O1 \\\n\t-g # -G", "-O1 -g"),
    ("A = 2\nifeq ($(A),1)\nF = -O1\nelse ifeq '$(A)' \"2\"\nF = -O2\nelse\nF = -O3\nendif", "-O2"),
    ("ifdef NO\nifndef NO\nF = -G\nelse\nF = -g\nendif\nelse\nF = -O3\nendif", "-O3"),
    ("define add\nF += -D$(1)=$2\nendef\n$(foreach n,A B,$(eval $(call add,$n,1)))", "-DA=1 -DB=1"),
    ("D = x/a.h y/b.h\nF = $(addprefix -I,$(dir $(D))) $(D:%.h=-D%)", "-Ix/ -Iy/ -Dx/a -Dy/b"),
    ("F = $(filter-out -g%,$(sort -g3 -O1)) -D$(subst .,,$(word 2,7.5 8.6))", "-O1 -D86"),
    ("F = $(if $(NO),-G,$(or $(NO),-O1)) $(and $(NO),-g)", "-O1"),
    ('F = -DN=\'"a b"\' -Xcompiler "-O2 -g"', '-DN="a b" -Xcompiler -O2 -g'),
    ("F = -O1 > log 2>&1 && strip -s", "-O1"),
    ("F = -O1 $(F)", "-O1"),
    ("F = -gencode arch=compute_$(shell query) -I `where` -I$$HERE -O1", "-O1"),
    ("F = -arch=sm_$(UNSET) -I$(UNSET) -O1", "-O1"),
    ("F = -I$(dir $(shell where)) -I$(dir $(shell which nvcc))../include", ""),
    ("ifeq ($(shell uname -s | tr A-Z a-z),linux)\nF = -DLINUX\nendif", "-DLINUX"),
    ("ifneq ($(shell which hipcc),)\nF = -DHIP\nendif", ""),
    ("ifeq ($(shell probe),yes)\nF = -DFOUND\nendif", ""),
    ("F = $(addprefix -D,$(shell find . -name '*.cu'))", "-D./a.cu"),
    ("F = -O1\nall: a.o\nall: F += -DALL\n%.o: F += -DO\ndebug: F += -G", "-O1 -DALL -DO"),
]


@pytest.mark.parametrize(("text", "flags"), EVALUATED)
def test_evaluation(ask, text, flags):
    assert " ".join(ask(text + RULE).words[1:]) == flags


@pytest.mark.parametrize(
    ("variables", "recipe", "flags"),
    [
        ("export NVCC_APPEND_FLAGS += -O1 -G", "nvcc -c", "-c -O1 -G"),
        ("NVCC_PREPEND_FLAGS = $(A)\nexport A NVCC_PREPEND_FLAGS\nA = -O1", "nvcc -c", "-O1 -c"),
        ("NVCC_APPEND_FLAGS = -O1", "nvcc -c", "-c"),
        ("export NVCC_APPEND_FLAGS = -O1", "NVCC_APPEND_FLAGS='-O2 -g' nvcc -c", "-c -O2 -g"),
    ],
)
def test_nvccs_variables_count_where_make_passes_them_on(ask, variables, recipe, flags):
    assert " ".join(ask(f"{variables}\na.o: a.cu\n\t{recipe}\n").words) == flags


@pytest.mark.parametrize(("toolkit", "flag"), [((12, 8), "-DOLD"), ((13, 0), "-DNEW")])
def test_comparisons_of_nvccs_version_use_the_toolkit(ask, toolkit, flag):
    text = """
VERSION = $(shell nvcc --version | grep release | sed 's/.*release //;s/,.*//')
MAJOR = $(shell echo $(VERSION) | cut -d . -f 1)
ifeq ($(shell test "$(MAJOR)" -ge 13; echo $$?),0)
F = -DNEW -DVERSION=$(VERSION)
else
F = -DOLD
endif"""
    assert ask(text + RULE, toolkit=toolkit).words == ("-c", flag)


@pytest.mark.parametrize(
    "text",
    [
        "a.o: src/a.cu\n\t@ccache $(NVCC) -DYES $<",
        "obj/%.o: src/%.cu\n\t$(CUDA)/bin/nvcc -DYES $<",
        "a.o b.o: %.o: src/%.cu ; nvcc -DYES $^",
        "VPATH = lib:src\n.cu.o:\n\tnvcc -DYES $<",
        "vpath %.cu src\n%: %.cu\n\tnvcc -DYES $<",
        "a: src/a.cu\n\t@echo nvcc -c $<\n\tnvcc -DYES $<",
        "ifneq ($(shell probe),1)\nRUN = @echo\nendif\na: src/a.cu\n\t$(RUN) nvcc -DYES $<",
        "b a:\n\tnvcc -DYES src/$@.cu",
        "%.o: %.cu\n\tnvcc -DNO $<\nsrc/a.o: src/a.cu\n\tnvcc -DYES $<",
        "all: a\ndebug: src/a.cu\n\tnvcc -DNO $<\na: src/a.cu\n\tnvcc -DYES $<",
        "ifdef WITH_CUDA\n%.o: %.cu\n\tnvcc -DYES $<\nendif",
        "GPU=0\nifeq ($(GPU),1)\nF=-DYES\nall: src/a.o\nendif\n%.o: %.cu\n\tnvcc $(F) $< -c",
        "\ufeffF = \\\r\n -DYES\r\na.o: src/a.cu\r\n\tnvcc $(F) $<\r\n",
    ],
)
def test_rule_for_the_file(ask, text):
    found = ask(text, "src/a.cu")
    assert found.words[:2] == ("-DYES", "src/a.cu")
    assert found.names_the_file


def test_rule_further_up_beats_a_nearer_makefile_without_one(ask, tmp_path):
    found = ask("%.o: %.cu\n\tnvcc -DTOP $<", "src/b.cu", {"src/GNUmakefile": RULE})
    assert found.build_file == str(tmp_path / "Makefile")


def test_other_files_get_the_commonest_flags(ask):
    found = ask("x: x.cu\n\tnvcc -G $<\ny: y.cu\n\tnvcc -O3 $<\nz: z.cu\n\tnvcc -O3 $<")
    assert found.words == ("-O3", "y.cu")
    assert not found.names_the_file


def test_usual_variables_serve_without_a_recipe(ask):
    assert ask("NVCCFLAGS = -O3").words == ("-O3",)
    assert ask("a: a.c\n\tcc -O3 a.c") is None


def test_nothing_above_the_root_is_asked(ask, tmp_path):
    ask(RULE, "repository/a.cu")
    assert guess(str(tmp_path / "repository/a.cu"), str(tmp_path / "repository"), (13, 0)) is None


def test_included_file_knows_its_folder_and_is_followed(ask, tmp_path):
    common = "F := -I$(abspath $(dir $(lastword $(MAKEFILE_LIST))))"
    with observing() as observed:
        found = ask("include mk/*.mk gone.mk" + RULE, others={"mk/common.mk": common})
    assert found.words == ("-c", f"-I{tmp_path}/mk")
    assert str(tmp_path / "mk/common.mk") in {each.path for each in observed}


def test_shell_is_never_run(ask, tmp_path):
    ask(f"F := $(shell touch {tmp_path}/ran)\nG != touch {tmp_path}/ran" + RULE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "include Makefile Makefile Makefile Makefile",
        "f = $(call f)$(call f)\nF := $(call f)",
        "F := x\n" + "F := $(F) $(F)\n" * 80,
        "f = $(eval $(value f))\n$(f)",
        "F := " + "$(" * 5000,
    ],
    ids=["includes", "calls", "doubling", "eval", "brackets"],
)
def test_endless_makefiles_end(ask, text):
    ask(text + RULE)


def test_damaged_makefiles_raise_nothing(ask):
    rng = random.Random(0)
    for _ in range(300):
        text = "\n".join(text for text, _ in rng.sample(EVALUATED, 3)) + RULE
        for _ in range(5):
            place = rng.randrange(len(text) + 1)
            damage = rng.choice("$(){}:=%,;'\"\\\n\t\0 ")
            text = text[:place] + damage + text[place + rng.randrange(4) :]
        ask(text)
