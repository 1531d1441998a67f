import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where every tool is required, an example whose test is skipped counts as untested."""
    report = yield
    is_required = os.environ.get("PTXFIT_REQUIRE_TOOLS")
    if report.skipped and is_required and "example" in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"This example of the manual was not run. {report.longrepr[-1]}"
    return report
