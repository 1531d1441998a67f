import pytest

from windows import wine


@pytest.fixture(scope="session")
def installed():
    wine.install()


@pytest.fixture
def machine(installed, tmp_path):
    """A fresh Windows with no Visual Studio."""
    machine = wine.Machine(tmp_path / "prefix")
    try:
        machine.start()
        yield machine
    finally:
        machine.stop()
