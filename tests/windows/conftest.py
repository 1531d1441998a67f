import tempfile
from pathlib import Path

import pytest

from windows import commands, wine


@pytest.fixture(scope="session")
def installed():
    wine.install()


@pytest.fixture
def machine(installed, tmp_path):
    """A fresh Windows with no Visual Studio."""
    with wine.Machine(tmp_path / "prefix").running() as machine:
        yield machine


@pytest.fixture(scope="session")
def shared_machine(installed, tmp_path_factory):
    """For tests that keep to a folder of their own, and so need not wait for a fresh Windows."""
    with wine.Machine(tmp_path_factory.mktemp("windows") / "prefix").running() as machine:
        yield machine


@pytest.fixture
def folder(shared_machine):
    """An empty folder there. Its name has a space, and letters in and out of the code page."""
    made = tempfile.mkdtemp(prefix="José 漢字 ", dir=shared_machine.path("C:\\"))
    return wine.Folder(rf"C:\{Path(made).name}", Path(made))


@pytest.fixture(scope="session")
def on_windows(shared_machine):
    script = wine.windows_path(commands.__file__)
    with shared_machine.start_python(script, PYTHONIOENCODING="") as process:
        yield commands.Commands(process)
