import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def command():
    """Run the installed command as a user does, and return the finished process."""

    def run(*words, cwd=None):
        program = [sys.executable, "-P", "-m", "shollkit"]
        return subprocess.run([*program, *map(str, words)], capture_output=True, encoding="utf-8", cwd=cwd, check=False)

    return run
