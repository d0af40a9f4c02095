import os

import pytest

from monitor.errors import SourceError
from monitor.sources.files import list_files
from tests.sources.files.reading import CLEAN, PLACE, ROWS, read, save, source_of


def listed(path, root):
    return [os.path.relpath(file.name, root) for file in list_files(source_of(path), PLACE)]


def test_a_folder_gives_its_data_files_at_any_depth_in_order(tmp_path):
    data = ["a/2.jsonl.gz", "a/day=1/part-0.snappy.parquet", "b.CSV", "part-00000", "z.xlsx"]
    others = ["_SUCCESS", ".b.csv.crc", "~$z.xlsx", "c.csv.tmp", "README.txt", "m.yml", "_temporary/0/x.csv", "a.png"]
    for name in others + data[::-1]:
        save(tmp_path / name, "")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert listed(tmp_path, tmp_path) == data


def test_a_glob_matches_any_extension_but_no_unfinished_file(tmp_path):
    for name in ("x/a.log", "x/b.log.tmp", "x/_SUCCESS", "y/deep/c.csv", "_temporary/d.csv"):
        save(tmp_path / name, "")
    assert listed(tmp_path / "*/*", tmp_path) == ["x/a.log", "y/deep/c.csv"]
    assert listed(tmp_path / "**/*.csv", tmp_path) == ["y/deep/c.csv"]


@pytest.mark.parametrize("folder", ["logs [1]", "it's $x", "日志*"])
@pytest.mark.parametrize("ending", ["", "a.csv", "*.csv"])
def test_a_folder_is_taken_as_it_is_spelt(tmp_path, folder, ending):
    save(tmp_path / folder / "a.csv", CLEAN)
    for decoy in ("logs 1", "日志2"):
        save(tmp_path / decoy / "a.csv", "id,ts,score,label\n")
    assert read(tmp_path / folder / ending).rows == ROWS


def test_a_rewrite_that_keeps_size_and_time_is_noticed(tmp_path):
    path = save(tmp_path / "a.csv", "one")
    before, status = list_files(source_of(path), PLACE), path.stat()
    assert list_files(source_of(path), PLACE) == before
    save(tmp_path / "new", "two").replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert list_files(source_of(path), PLACE) != before


@pytest.mark.parametrize("name", ["", "gone.csv", "*.csv", "gone/*.csv"])
def test_nothing_found_may_work_later(tmp_path, name):
    with pytest.raises(SourceError, match=f"{PLACE}: no data files were found at {tmp_path}"):
        listed(tmp_path / name, tmp_path)


def test_a_link_that_cannot_be_followed_matters_only_if_it_is_wanted(tmp_path):
    save(tmp_path / "a.csv", "")
    (tmp_path / "b.json").symlink_to(tmp_path / "b.json")
    assert listed(tmp_path / "*.csv", tmp_path) == ["a.csv"]
    with pytest.raises(SourceError, match=r"b\.json cannot be read"):
        listed(tmp_path, tmp_path)
