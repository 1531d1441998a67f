import os
import random

import pytest

from ptxfit.inputs.cuda.builds.setup_script import guess, guess_from_loader

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the expected flags have POSIX paths")

IMPORTS = """\
import glob, os, subprocess, sys, torch
import os.path as osp
from pathlib import Path
from packaging.version import Version, parse
from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension, load
"""
EXTENSION = "\nCUDAExtension('x', ['src/a.cu'], extra_compile_args={'cxx': ['-g'], 'nvcc': f})\n"


@pytest.fixture
def ask(tmp_path):
    def ask(script, name="setup.py", reader=guess, start=IMPORTS):
        (tmp_path / "src").mkdir(exist_ok=True)
        (tmp_path / "src/a.cu").touch()
        (tmp_path / name).write_bytes((start + script).encode())
        return reader(str(tmp_path / "src/a.cu"), str(tmp_path), (12, 8))

    return ask


def own_flags(found):
    return " ".join(found.words[found.words.index("-DTORCH_EXTENSION_NAME=x") + 1 :])


EVALUATED = [
    ("f = ['-a'] + ['-b']\ng = f\ng += ['-c']\nf.append('-d')\nf.extend(['-e'])", "-a -b -c -d -e"),
    ("f = [f'-DA={1 + 1}', '-DB=%d' % 3, '-DC={n}'.format(n=4)]", "-DA=2 -DB=3 -DC=4"),
    ("f = ['-D' + n for n in os.getenv('N', 'A;B;C').split(';') if n != 'B']", "-DA -DC"),
    ("f = []\nfor k, v in {'A': 1, 'B': 2}.items():\n if v > 1: break\n f += ['-D' + k]", "-DA"),
    ("def flags(a, b='-b', *, c):\n return [a, b, *c]\nf = flags('-a', c=['-c'])", "-a -b -c"),
    ("class C:\n def __init__(s, a): s.a = a\n def f(s): return [s.a]\nf = C('-a').f()", "-a"),
    ("f = ['-a', '-gencode', f'arch={probe()}', '-b'] + probe() + [probe().x]", "-a -b"),
    ("f = ['-hip'] if torch.version.hip or sys.platform == 'win32' else ['-a']", "-a"),
    ("f = ['-G'] if os.environ.get('DEBUG') or is_debug() else ['-a']", "-a"),
    ("f = ['-a'] if has_cuda() and CUDA_HOME is not None else []", "-a"),
    ("f = [f'-D{n}' for n in (12, 13) if nvcc_version() >= (n, 0)]", "-D12"),
    ("f = [f'-D{n}' for n in (12, 13) if parse(torch.version.cuda) >= Version(f'{n}.0')]", "-D12"),
    (
        "w = subprocess.check_output([CUDA_HOME + '/bin/nvcc', '-V']).split()\n"
        "f = ['-D' + w[w.index('release') + 1].split(',')[0]]",
        "-D12.8",
    ),
    ("f = ['-DOLD'] if osp.exists(osp.join(torch.__path__[0], 'CUDAOld.h')) else []", ""),
    ("try:\n f = ['-a']\nexcept OSError:\n f = ['-b']", "-a"),
    (
        "f = []\nos.environ['TORCH_CUDA_ARCH_LIST'] = '8.0+PTX'",
        "-gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_80,code=sm_80",
    ),
    ("f = ['-arch=sm_90']\nos.environ['TORCH_CUDA_ARCH_LIST'] = '8.0'", "-arch=sm_90"),
]


@pytest.mark.parametrize(("script", "flags"), EVALUATED)
def test_evaluation(ask, script, flags):
    assert own_flags(ask(script + EXTENSION)) == flags


def test_all_the_words_of_an_extension(ask, tmp_path):
    found = ask("""
kind = CUDAExtension if torch.cuda.is_available() else CppExtension
kind(name="package._C", sources=glob.glob("src/*.cu"), extra_compile_args=["-O3"],
     include_dirs=[Path(__file__).resolve().parent / "include"],
     define_macros=[("A", None), ("B", 2)], undef_macros=["C"])
""")
    assert found.names_the_file
    assert found.folder == str(tmp_path)
    assert found.words[:4] == (f"-I{tmp_path}/include", "-DA", "-DB=2", "-UC")
    assert "-D__CUDA_NO_HALF_OPERATORS__" in found.words
    assert found.words[-2:] == ("-DTORCH_EXTENSION_NAME=_C", "-O3")


def test_extension_behind_an_option_is_found(ask):
    found = ask("""
CUDAExtension("x", ["b.cu"], extra_compile_args=["-b"])
if torch.version.hip:
    CUDAExtension("x", ["src/a.cu"], extra_compile_args=["-hip"])
if "--extra" in sys.argv:
    CUDAExtension("x", list(Path(".").rglob("*.cu")), extra_compile_args=["-a"])
""")
    assert own_flags(found) == "-a"


def test_other_files_get_the_first_extension(ask):
    found = ask("for n in 'bc': CUDAExtension('x', [n + '.cu'], extra_compile_args=['-' + n])")
    assert own_flags(found) == "-b"
    assert not found.names_the_file


def test_plain_extension_gets_nothing_of_torchs(ask):
    script = "from setuptools import Extension\nf = ['-a']" + EXTENSION.replace("CUDA", "")
    assert ask(script).words == ("-a",)
    assert ask("CppExtension('x', ['x.cpp'])") is None


def test_helper_in_another_file_is_read(ask, tmp_path):
    (tmp_path / "helpers.py").write_text("from helpers import flags\ndef flags(): return ['-a']")
    assert own_flags(ask("from helpers import flags\nf = flags()" + EXTENSION)) == "-a"


@pytest.mark.parametrize("path", ["'a.cu'", "'src/a.cu'", "osp.dirname(__file__) + '/a.cu'"])
def test_loader(ask, path):
    script = f"def module():\n return load('x', [{path}], extra_cuda_cflags=['-a -b'])"
    assert own_flags(ask(script, "src/run.py", guess_from_loader)) == "-a -b"


def test_loader_of_another_file_says_nothing(ask):
    assert ask("load('x', ['b.cu'])", "src/run.py", guess_from_loader) is None


def test_crlf_and_bom(ask):
    script = (IMPORTS + "f = ['-a']" + EXTENSION).replace("\n", "\r\n")
    assert own_flags(ask(script, start="\ufeff")) == "-a"


def test_nothing_is_run(ask, tmp_path):
    ran = repr(str(tmp_path / "ran"))
    ask(f"open({ran}, 'w')\nPath({ran}).touch()\nos.mkdir({ran})\nsubprocess.run(['touch', {ran}])")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "script",
    [
        "def g(): return g() + g() + g() + g()\nf = g()",
        "f = ['-a']\nfor _ in range(99): f += f",
        "f = ()\nfor _ in range(99): f = (f, f)\n{f: 1}",
        "f = 'ab'\nfor _ in range(99): f += f",
        "f = 9 ** 9 ** 9\nwhile True: pass",
        "f = " + "1 + " * 900 + "1",
        "f = " + "[" * 5000,
    ],
    ids=["calls", "list", "tuple", "text", "number", "sum", "brackets"],
)
def test_endless_scripts_end(ask, script):
    ask(script + EXTENSION)


def test_damaged_scripts_raise_nothing(ask):
    rng = random.Random(0)
    values = ["None", "f", "[]", "{}", "1", "os", "'\\0'", "'\"'", "load", "Path()", "(1, f)"]
    for _ in range(300):
        parts = (rng.choice(EVALUATED)[0] + EXTENSION).split("'")
        place = rng.randrange(1, len(parts), 2)
        script = "'".join(parts[:place]) + rng.choice(values) + "'".join(parts[place + 1 :])
        ask(script[: rng.choice([None, None, rng.randrange(len(script))])])
