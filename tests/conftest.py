import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from support import (
    EXAMPLES,
    PINNED_NVCC,
    PINNED_NVDISASM,
    PINNED_PTXAS,
    need_triton,
    real_nvcc,
    real_nvdisasm,
    real_ptxas,
)
from support.stand_ins import StandIn, WatchedNvcc

# The commands under test are this environment's, whether or not it is activated.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PTXFIT_TEST_DATA")
    if not folder:
        pytest.skip("PTXFIT_TEST_DATA does not name the reference data")
    return Path(folder)


@pytest.fixture(autouse=True)
def own_cache_and_pinned_tools(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PTXFIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("PTXFIT_PTXAS", str(PINNED_PTXAS))
    monkeypatch.setenv("PTXFIT_NVDISASM", str(PINNED_NVDISASM))
    monkeypatch.setenv("PTXFIT_NVCC", str(PINNED_NVCC))
    monkeypatch.setenv("PTXFIT_CUOBJDUMP", str(PINNED_PTXAS.with_name("cuobjdump")))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
    monkeypatch.delenv("PTXFIT_TIME_LIMIT", raising=False)
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def ptxas():
    return real_ptxas()


@pytest.fixture
def nvdisasm(ptxas):
    return real_nvdisasm()


@pytest.fixture
def nvcc(ptxas):
    return real_nvcc()


@pytest.fixture
def watched_nvcc(nvcc, tmp_path_factory, monkeypatch):
    """The real one, behind a script that records its runs."""
    if os.name == "nt":
        pytest.skip("the stand-in for nvcc is a shell script")
    watched = WatchedNvcc(tmp_path_factory.mktemp("nvcc"))
    monkeypatch.setenv("PTXFIT_NVCC", str(watched.path))
    return watched


@pytest.fixture(scope="session")
def written_by_triton(tmp_path_factory):
    need_triton()
    folder = tmp_path_factory.mktemp("by-triton")
    source = shutil.copy(EXAMPLES / "matmul.py", folder)
    environment = os.environ | {
        "TRITON_CACHE_DIR": str(folder / "cache"),
        "TRITON_HOME": str(folder),
    }
    subprocess.run([sys.executable, source], env=environment, check=True, timeout=400)
    return folder


@pytest.fixture
def triton_project(written_by_triton, tmp_path, monkeypatch):
    """`matmul.py`, and a copy of the cache that Triton wrote for it, as the one in use."""
    source = tmp_path / "matmul.py"
    shutil.copy2(written_by_triton / "matmul.py", source)
    shutil.copytree(written_by_triton / "cache", tmp_path / "cache")
    for file in (*tmp_path.glob("cache/*/*.ptx"), *tmp_path.glob("cache/*/*.source")):
        file.write_text(file.read_text().replace(str(written_by_triton), str(tmp_path)))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return source


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Makes a shell script the ptxas in use."""
    if os.name == "nt":
        pytest.skip("the stand-ins for ptxas are shell scripts")

    def make(script):
        made = StandIn(tmp_path / "stand-in", script)
        monkeypatch.setenv("PTXFIT_PTXAS", str(made.path))
        monkeypatch.setenv("TMPDIR", str(made.scratch))
        monkeypatch.setattr(tempfile, "tempdir", str(made.scratch))
        return made

    return make
