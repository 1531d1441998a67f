import os
import sysconfig
import tempfile
from pathlib import Path

import pytest

from stand_ins import StandIn
from support import PINNED_NVDISASM, PINNED_PTXAS, real_nvdisasm, real_ptxas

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
    monkeypatch.delenv("PTXFIT_TIME_LIMIT", raising=False)


@pytest.fixture
def ptxas():
    return real_ptxas()


@pytest.fixture
def nvdisasm(ptxas):
    return real_nvdisasm()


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
