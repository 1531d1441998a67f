import os
import sysconfig
from pathlib import Path

import pytest

# The commands under test are this environment's, whether or not it is activated.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PTXFIT_TEST_DATA")
    if not folder:
        pytest.skip("PTXFIT_TEST_DATA does not name the reference data")
    return Path(folder)
