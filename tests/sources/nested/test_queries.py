import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.errors import InputError
from monitor.sources.relation import Kind, Wanted
from tests.sources.files.reading import SCORE, TIME, at, read, save

VALUE = Wanted("extra_0", "v", Kind.KEY, "--columns")
RECORDS = [
    {"proba": [0.25, 0.75], "meta": {"time": "2026-03-01T08:00:00Z", "id": "007", "n": 1}, "tags": ["spammy"]},
    {"proba": [1.0, 0.0], "meta": {"time": "2026-03-02T09:00:00Z", "id": "1.10", "n": 3}, "tags": ["spam", "x"]},
]


def json_lines(folder, records=RECORDS):
    return save(folder / "a.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def values(path, query):
    return [value for (value,) in read(path, [VALUE], query=query).rows]


@pytest.fixture(params=["json lines", "pandas csv", "parquet"])
def log(request, tmp_path):
    if request.param == "json lines":
        return json_lines(tmp_path)
    if request.param == "parquet":
        pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    else:
        pd.DataFrame(RECORDS).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT proba[2] AS v FROM source", [0.75, 0]),
        ("SELECT s.proba[-1] * 2 AS v FROM source AS s", [1.5, 0]),
        ("WITH a AS (SELECT coalesce(proba, proba) AS p FROM source) SELECT p[2] AS v FROM a", [0.75, 0]),
        ("SELECT len(proba) AS v FROM source", [2, 2]),
        ("SELECT unnest(proba) AS v FROM source", [0.25, 0.75, 1, 0]),
        ("SELECT v FROM source, unnest(tags) AS t(v) ORDER BY v", ["spam", "spammy", "x"]),
        ("SELECT 'spam' IN tags AS v FROM source", [False, True]),
        ("SELECT meta.id AS v FROM source", ["007", "1.10"]),
        ("SELECT meta.n - 2 AS v FROM source", [-1, 1]),
        ("SELECT n AS v FROM (SELECT meta.* FROM source)", [1, 3]),
        ("SELECT (meta ->> 'id') || meta['n'] AS v FROM source", ["0071", "1.103"]),
        ("SELECT 1 + flatten([proba])[1] AS v FROM source", [1.25, 2]),
    ],
)
def test_nested_values_are_nested_in_a_query(log, query, expected):
    assert values(log, query) == expected


def test_a_time_inside_json_is_a_time(tmp_path):
    query = "SELECT meta.time + INTERVAL 1 HOUR AS ts, proba[2] AS score FROM source WHERE day(meta.time) = 1"
    assert read(json_lines(tmp_path), [TIME, SCORE], query=query).rows == [(at("2026-03-01T09:00"), 0.75)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("meta ->> 'time'", "2026-03-01T08:00:00Z"),
        ("(meta ->> '$.time')[:4]", "2026"),
        ("proba -> 1 ->> '$'", "0.75"),
        ("(proba::JSON)[1]::VARCHAR", "0.75"),
        ("(proba::DOUBLE[])[2]", 0.75),
        ("string_split(trim(proba, '[]'), ',')[2]", "0.75"),
        ("json_extract_string(nullif(meta, ''), '$.id')", "007"),
        ("tags LIKE '%\"spam%'", True),
    ],
)
def test_a_query_may_still_take_json_for_text(tmp_path, value, expected):
    assert values(json_lines(tmp_path), f"SELECT {value} AS v FROM source")[0] == expected


def test_plain_text_keeps_its_characters(tmp_path):
    path = json_lines(tmp_path, [{"name": name} for name in ("Smith, J", "[1]", "Li")])
    assert values(path, "SELECT name[:2] AS v FROM source") == ["Sm", "[1", "Li"]


def test_types_inside_json_follow_all_the_rows_and_lose_no_digit(tmp_path):
    usual = {"m": {"long": 1, "mixed": 1, "p": 1, "empty": {}}}
    last = {"m": {"long": 123456789012345678901234, "mixed": "a", "p": 0.5, "late": "x"}}
    query = "SELECT concat_ws(' ', m.long, m.mixed, m.p, m.late) AS v FROM source"
    found = values(json_lines(tmp_path, [usual] * 5000 + [last]), query)
    assert (found[0], found[-1]) == ("1 1 1.0", "123456789012345678901234 a 0.5 x")


def test_a_misspelt_field_is_named(tmp_path):
    with pytest.raises(InputError, match=r"`query` failed.*tiem"):
        values(json_lines(tmp_path), "SELECT meta.tiem AS v FROM source")
