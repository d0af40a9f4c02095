import pandas as pd
import pytest

from monitor.config import Frame
from monitor.errors import InputError
from tests.sources.files.reading import CLEAN, ID, LABEL, ROWS, SCORE, TIME, at, read, save


@pytest.mark.parametrize(
    "query", ["SELECT * FROM source", "WITH a AS (FROM source) SELECT id, ts, score, label FROM a; -- all"]
)
def test_a_query_that_changes_nothing_changes_nothing(tmp_path, query):
    assert read(save(tmp_path / "a.csv", CLEAN), query=query).rows == ROWS


def test_text_columns_can_be_compared_and_added(tmp_path):
    save(tmp_path / "a.csv", "day;won;p;q\n2026-01-31;1;0,25;0,5\n")
    save(tmp_path / "b.csv", "q,p,won,day\n0.5,0.125,0,2026-02-01\nNA,0.5,,2026-02-02\n")
    query = "SELECT day + 1 AS ts, p + q AS score, CASE WHEN won > 0 THEN 'home' END AS label FROM source ORDER BY 1"
    result = read(tmp_path, [TIME, SCORE, LABEL], query=query)
    assert result.rows == [
        (at("2026-02-01T00:00"), 0.75, "home"),
        (at("2026-02-02T00:00"), 0.625, None),
        (at("2026-02-03T00:00"), None, None),
    ]
    assert result.files == [0, 0, 0]


def test_types_follow_all_the_rows(tmp_path):
    path = save(tmp_path / "a.csv", "code,p,label\n" + "1,1,1.1\n" * 50_000 + "007,0.4,1.10\n")
    rows = read(path, [ID, SCORE, LABEL], query="SELECT code AS id, p * 1 AS score, label FROM source").rows
    assert rows[-1] == ("007", 0.4, "1.10")


def test_over_a_frame():
    assert read(Frame(pd.DataFrame({"p": [0.25]})), [SCORE], query="SELECT 1 - p AS score FROM source").rows == [
        (0.75,)
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("COPY source TO 'copy.csv'", "must be one SELECT"),
        ("SELECT 1; SELECT 2", "must be one SELECT"),
        ("SELEC 1", "`query` failed"),
        ("SELECT scor FROM source", '`query` failed.*"scor"'),
        ("SELECT id FROM source", "the result of `query` has no column 'ts'"),
    ],
)
def test_a_faulty_query_is_explained(tmp_path, query, message):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path / "a.csv", CLEAN), query=query)


def test_a_value_that_fails_the_query_is_kept_out_of_the_summary(tmp_path):
    with pytest.raises(InputError, match="'NA'") as refusal:
        read(save(tmp_path / "a.csv", CLEAN), [LABEL], query="SELECT label::INTEGER AS label FROM source")
    assert "NA" not in refusal.value.summary
