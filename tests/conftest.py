import os

import pytest

# Tests run on all cores, so the numerical libraries get one each.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def _forbid_skip(report):
    """CI installs everything, so there only the absent third-party files excuse a test."""
    if (
        report.skipped
        and os.environ.get("CRASP_TEST_EVERYTHING")
        and "third-party" not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))
