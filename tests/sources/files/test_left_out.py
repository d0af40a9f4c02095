"""Files that a folder holds and a read leaves out: Spark's void parts, and those of unknown kinds."""

import json

import pytest

from monitor.errors import SourceError
from monitor.sources.files.listing import list_source
from monitor.windows import MINUTE
from tests.daemon.running import Running, recallwatch
from tests.servers import wait_until
from tests.sources.files.reading import PLACE, save, source_of


def listed(path):
    listing = list_source(source_of(path), PLACE, MINUTE)
    return [file.name.rpartition("/")[2] for file in listing.files], " ".join(listing.warnings)


def job(folder, number, *, commits=True, removes=()):
    part = f"part-00000-tid-{number}-0f3a-1-1-c000.csv"
    for name in (f"_started_{number}", part):
        save(folder / name, "")
    if commits:
        save(folder / f"_committed_{number}", json.dumps({"added": [part], "removed": list(removes)}))
    return part


@pytest.mark.parametrize("ending", ["", "day=1", "*/*.csv"])
def test_only_committed_parts_that_were_not_removed_count(tmp_path, ending):
    folder = tmp_path / "day=1"
    replaced = job(folder, 1)
    present, unfinished = job(folder, 11, removes=[replaced]), job(folder, 111, commits=False)
    failed_task = save(folder / present.replace("-1-1-", "-2-1-"), "").name
    files, warnings = listed(tmp_path / ending)
    assert files == [present]
    assert [name in warnings for name in (unfinished, failed_task, replaced)] == [True, True, False]
    job(folder, 111)
    assert listed(tmp_path / ending)[0] == [present, unfinished]


def test_parts_outlive_their_markers(tmp_path):
    part = job(tmp_path, 1)
    job(tmp_path, 2, commits=False)
    for marker in tmp_path.glob("_*_1"):
        marker.unlink()
    assert listed(tmp_path)[0] == [part]


@pytest.mark.parametrize(
    ("marker", "content", "cause"),
    [("_started_111", "", "has _started_111 but no _committed_111"), ("_committed_1", '{"added": [', "is damaged")],
)
def test_markers_that_leave_a_part_in_doubt(tmp_path, marker, content, cause):
    save(tmp_path / "part-00000.csv", "")
    save(tmp_path / marker, content)
    with pytest.raises(SourceError, match=cause):
        listed(tmp_path)


@pytest.mark.parametrize("ending", ["", "day=1", "**/*.csv"])
def test_a_stream_counts_the_parts_in_its_log(tmp_path, ending):
    def log(name, *parts):
        entries = (json.dumps({"path": f"file:///written/at/day=1/{part}", "action": "add"}) for part in parts)
        save(tmp_path / "_spark_metadata" / name, "\n".join(["v1", *entries]))

    for name in "abcd":
        save(tmp_path / f"day=1/part-{name}.csv", "")
    log("8", "part-a.csv")
    log("9.compact", "part-a.csv", "part-b.csv")
    log("10", "part-c.csv")
    files, warnings = listed(tmp_path / ending)
    assert files == ["part-a.csv", "part-b.csv", "part-c.csv"]
    assert "part-d.csv" in warnings


def test_a_folder_of_unknown_files_names_them_in_its_error(tmp_path):
    save(tmp_path / "scores.dat", "")
    with pytest.raises(SourceError, match=r"no data files were found.*scores\.dat"):
        listed(tmp_path)


def test_every_command_names_a_file_that_is_left_out(tmp_path):
    save(tmp_path / "logs/a.csv", "ts,score,label\n2026-01-01,0.9,1\n2026-01-01,0.1,0\n")
    for name in ("b.dat", "_SUCCESS", ".a.csv.crc", "README.md"):
        save(tmp_path / "logs" / name, "")
    columns = {"path": "logs", "time": "ts", "score": "score", "label": "label"}
    model = {"predictions": columns, "threshold": 0.5, "refresh": "1s"}
    config = save(tmp_path / "c.yml", json.dumps({"models": {"m": model}}))
    for command in ("evaluate", "check"):
        [warning] = [line for line in recallwatch(command, config).stderr.splitlines() if "Not read" in line]
        assert warning.endswith(f"name): {tmp_path}/logs/b.dat.")
    with Running("run", config, "--listen", "127.0.0.1:0") as daemon:
        wait_until(lambda: "b.dat" in daemon.log())
        save(tmp_path / "logs/later.dat", "")
        wait_until(lambda: "later.dat" in daemon.log())
