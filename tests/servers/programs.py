"""Finding the outside programs and drivers that tests need."""

import importlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
TOOLS = CHECKOUT / ".tools"


def require(program):
    """The path of a program: from .tools/, PATH or where Debian puts it."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [TOOLS / "conda/bin", TOOLS / "azurite/node_modules/.bin", *os.get_exec_path(), *postgresql, "/usr/sbin"]
    found = shutil.which(program, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else missing(program)


def require_driver(module):
    """An imported Python driver, which is one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        return missing(f"the Python package {module}", remedy="make test")


def missing(what, remedy=".ci/install"):
    """Every test that lacks a server, a program or a driver ends here."""
    reason = f"{what} is not installed. To install it, run {remedy}"
    if os.environ.get("RECALLWATCH_REQUIRE_SERVERS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def run(program, *arguments, timeout=120, **options):
    """Run a program to its end and return its stdout; a failure shows all that it printed."""
    command = [require(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=timeout, **options)
    assert done.returncode == 0, f"{program} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def is_root():
    return os.geteuid() == 0
