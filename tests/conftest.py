import os

import pytest

from derivable._numerics.dispatch import code_path


@pytest.fixture(params=["automatic", "arrays", "columns", "compiled"])
def every_path(request):
    """Run a test as users would, then on the array code, on NumPy columns and on compiled loops."""
    with code_path(request.param):
        yield request.param


def _refuse_skip(report):
    """With DERIVABLE_REQUIRE_ALL=1, as in CI, a missing tool or library is a failure."""
    required = os.environ.get("DERIVABLE_REQUIRE_ALL") == "1"
    if required and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[-1]}, but DERIVABLE_REQUIRE_ALL=1 allows no skips"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))
