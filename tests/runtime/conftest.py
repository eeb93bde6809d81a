import os
import subprocess
import sys

import pytest


@pytest.fixture
def run_on_copy(package_copy):
    """Return a function that runs code on `package_copy`, and gives what it prints."""

    def run(code, *arguments, **variables):
        caches = ("NUMBA_", "XDG_", "MPL")
        env = {name: value for name, value in os.environ.items() if not name.startswith(caches)}
        env |= {"PYTHONPATH": str(package_copy.parent), **variables}
        command = [sys.executable, "-c", code, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
