"""What the tests of recording need in order to run with root's privileges and without them."""

import subprocess
from pathlib import Path

import pytest

TRACEFS = Path("/sys/kernel/tracing")
HIDE_TRACEFS = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {TRACEFS} && exec "$@"', "sh"]


def needs(wrapper, reason):
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip(reason)
    return wrapper
