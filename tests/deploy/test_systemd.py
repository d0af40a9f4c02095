import re
import subprocess

import pytest

from tests.servers import require, run
from tests.servers.programs import CHECKOUT

pytestmark = pytest.mark.servers

UNIT = CHECKOUT / "deploy/systemd/recallwatch.service"


def test_the_unit_verifies_without_a_warning():
    # A misspelt key is only a warning, with exit status 0.
    done = subprocess.run([require("systemd-analyze"), "verify", UNIT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert UNIT.name not in done.stdout + done.stderr


def test_the_unit_is_sandboxed():
    report = run("systemd-analyze", "security", "--offline=true", UNIT)
    exposure = float(re.search(r"Overall exposure level for \S+ (\d+\.\d)", report)[1])
    assert exposure <= 2.5
