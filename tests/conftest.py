import subprocess
import sys
from importlib.util import find_spec

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A bare Windows Python runs the rest. What it leaves out is named at the end of the run; elsewhere nothing is.
_NEEDS = {
    "napari": ["gui"],
    "playwright": ["report/test_page.py", "service/test_page.py", "service/test_page_uploads.py"],
    "distributed": ["study/test_cluster.py"],
    "tusclient": ["service/test_tus_client.py"],
}
_ABSENT = [package for package in _NEEDS if sys.platform == "win32" and find_spec(package) is None]
collect_ignore = [path for package in _ABSENT for path in _NEEDS[package]]


def pytest_terminal_summary(terminalreporter):
    for package in _ABSENT:
        terminalreporter.write_line(f"Not run, as {package} is not installed: {', '.join(_NEEDS[package])}")


@pytest.fixture(scope="session")
def command():
    """Run the installed command as a user does, and return the finished process."""

    def run(*words, cwd=None):
        program = [sys.executable, "-P", "-m", "shollkit"]
        return subprocess.run([*program, *map(str, words)], capture_output=True, encoding="utf-8", cwd=cwd, check=False)

    return run
