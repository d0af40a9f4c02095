import signal
import sys
import sysconfig

import pytest

from tests.daemon.running import Running
from tests.servers import run
from tests.servers.programs import CHECKOUT


@pytest.mark.servers
def test_the_demo_runs_from_a_wheel_in_another_folder(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT, timeout=300)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    # The dependencies are borrowed. A path in a .pth file brings no .pth files of its own, so the checkout stays out.
    [packages] = (tmp_path / "venv/lib").glob("python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for package in ("monitor", "recallwatch"):
        assert str(packages) in run(python, "-c", f"import {package}; print({package}.__file__)", cwd=tmp_path)
        assert (packages / package / "py.typed").exists()

    (temporary := tmp_path / "temporary").mkdir()
    options = {"command": [tmp_path / "venv/bin/recallwatch"], "env": {"TMPDIR": str(temporary)}, "cwd": tmp_path}
    with Running("demo", "--listen", "127.0.0.1:0", **options) as demo:
        demo.wait_for("floor_breached", 0, model="flights", class_="cancelled")
        demo.wait_for("floor_breached", 1, model="flights", class_="cancelled", timeout=120)
        assert "simulated" in demo.log()
        assert demo.stop(signal.SIGINT) == 0
    assert list(temporary.iterdir()) == []
