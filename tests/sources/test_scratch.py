import gzip
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from monitor.sources import scratch
from tests.daemon.running import COMMAND, recallwatch
from tests.servers import wait_until

ENDLESS = "SELECT * FROM source WHERE (SELECT max(hash(range)) FROM range(100000000000000)) > 0"
API_READ = """
import pandas as pd
from monitor.api import Monitor
rows = pd.DataFrame({"ts": ["2025-01-01"], "score": [0.9], "label": [1]})
Monitor(rows, time="ts", score="score", label="label", threshold=0.5).evaluate()
"""
sweep = scratch.remove_abandoned_folders.__wrapped__


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@contextmanager
def stuck_read(temporary):
    """`run --once`, with decompressed rows in the temporary folder."""
    site = temporary.parent
    (site / "rows.csv.gz").write_bytes(gzip.compress(b"ts,score,label,card\n2025-01-01,0.9,1,private\n"))
    predictions = {"path": "rows.csv.gz", "time": "ts", "score": "score", "label": "label", "query": ENDLESS}
    config = site / "recallwatch.yml"
    config.write_text(yaml.safe_dump({"models": {"m": {"predictions": predictions, "threshold": 0.5}}}))
    with subprocess.Popen([*COMMAND, "run", config, "--once"]) as process:
        try:
            wait_until(lambda: holds_rows(temporary), 60)
            yield process
        finally:
            process.kill()


def holds_rows(temporary):
    return any(path.is_file() and b"private" in path.read_bytes() for path in temporary.glob("recallwatch-*/**/*"))


@pytest.mark.parametrize(
    ("ending", "next_start"),
    [(signal.SIGKILL, [*COMMAND, "run", "absent.yml", "--once"]), (signal.SIGTERM, [sys.executable, "-c", API_READ])],
    ids=["a command that reads nothing", "the Python API"],
)
def test_the_rows_of_a_killed_read_are_gone_after_the_next_start(temporary, ending, next_start):
    with stuck_read(temporary) as process:
        recallwatch("--help")
        assert holds_rows(temporary)
        process.send_signal(ending)
        process.wait()
    subprocess.run(next_start, capture_output=True, timeout=120)
    assert list(temporary.iterdir()) == []


def test_only_our_own_abandoned_folders_are_removed(temporary, monkeypatch):
    others = [temporary / name for name in ("recallwatch-notes", "recallwatch-scratch-notes", "linked")]
    abandoned, link = (temporary / f"recallwatch-scratch-{digit * 32}" for digit in "01")
    for folder in (*others, abandoned):
        folder.mkdir()
        (folder / "rows").touch()
    link.symlink_to(temporary / "linked")
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        sweep()
    assert abandoned.exists()
    with scratch.scratch_folder() as live:
        sweep()
        assert set(temporary.iterdir()) == {*others, link, Path(live)}
        assert Path(live).stat().st_mode & 0o777 == 0o700
    assert set(temporary.glob("*/rows")) == {folder / "rows" for folder in (*others, link)}
    assert not Path(live).exists()


def test_a_folder_swept_before_it_is_locked_is_replaced(temporary, monkeypatch):
    flock = scratch.fcntl.flock

    def sweep_first(*arguments):
        monkeypatch.setattr(scratch.fcntl, "flock", flock)
        sweep()
        flock(*arguments)

    monkeypatch.setattr(scratch.fcntl, "flock", sweep_first)
    with scratch.scratch_folder() as folder:
        assert list(temporary.iterdir()) == [Path(folder)]
