import pytest

from monitor.errors import InputError
from monitor.sources.relation import Kind, Wanted
from tests.sources.files.reading import ID, SCORE, at, parquet, read, save

FOLDER_TIME = Wanted("time", "_folder_time", Kind.TIME, "time")
TIMES = {
    "prediction-churn-2024_01_15T03_04_05_678Z": "2024-01-15T03:04:05.678",
    "prediction-churn-2023-12-01-2024-01-15T03:04:05.678901Z": "2024-01-15T03:04:05.678901",
    "2020-01-01/endpoint/2026/03/01/13": "2026-03-01T13:00+09:00",
    "2026/03/02": "2026-03-02T00:00+09:00",
    "year=2026/month=3/day=4/hour=5": "2026-03-04T05:00+09:00",
    "date=2026-03-05/hour=06/region=eu": "2026-03-05T06:00+09:00",
    "run_2026-03-06": "2026-03-06T00:00+09:00",
}
CONTENTS = {"a.jsonl": '{"score": 0.5}\n', "a.csv": "score\n0.5\n", "a.parquet": parquet("SELECT 0.5 AS score")}


@pytest.mark.parametrize("query", [{}, {"query": "SELECT * FROM source"}], ids=["", "query"])
@pytest.mark.parametrize("name", CONTENTS)
def test_the_time_may_come_from_a_files_folders(tmp_path, name, query):
    for folder in TIMES:
        save(tmp_path / folder / name, CONTENTS[name])
    found = read(tmp_path, [FOLDER_TIME, SCORE], zone="Asia/Tokyo", **query)
    assert sorted(found.rows) == sorted((at(time), 0.5) for time in TIMES.values())


@pytest.mark.parametrize("folder", ["latest", "2026/13/01"])
def test_a_file_without_one_is_refused(tmp_path, folder):
    save(tmp_path / folder / "2026-03-01.csv", "score\n0.5\n")
    with pytest.raises(InputError, match=r"2026-03-01\.csv is in no folder that gives `_folder_time`"):
        read(tmp_path, [FOLDER_TIME, SCORE])


def test_a_column_of_that_name_wins(tmp_path):
    save(tmp_path / "2026/03/01/a.jsonl", '{"_folder_time": "2020-01-01"}\n')
    assert read(tmp_path, [FOLDER_TIME]).rows == [(at("2020-01-01T00:00"),)]


def test_a_query_sees_the_path_only_if_it_names_it(tmp_path):
    for name in ("a.csv", "b.csv"):
        save(tmp_path / name, "id\n1\n")
    assert read(tmp_path, [ID], query="SELECT parse_filename(_path) AS id FROM source").rows == [("a.csv",), ("b.csv",)]
    assert read(tmp_path, [ID], query="SELECT DISTINCT * FROM source").rows == [("1",)]
