import subprocess
import sys
import tomllib
from pathlib import Path

from typer.testing import CliRunner

import monitor.api
import recallwatch
from monitor.cli import build_app

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_the_package_gives_the_whole_api():
    assert all(getattr(recallwatch, name) is getattr(monitor.api, name) for name in monitor.api.__all__)


def test_the_package_and_the_command_know_the_version():
    printed = CliRunner().invoke(build_app(), ["--version"])
    assert (printed.exit_code, printed.output.split()[-1]) == (0, PROJECT["version"])
    assert recallwatch.__version__ == PROJECT["version"]


def test_the_command_starts_without_the_api():
    module = PROJECT["scripts"]["recallwatch"].partition(":")[0]
    program = f"import sys, {module} as cli; cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not {"monitor.api", "pandas"} & set(loaded.split())
