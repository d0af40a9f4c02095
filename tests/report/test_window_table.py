import csv
import io

import pandas as pd
import pytest

from monitor.report.frames import checks_frame, incidents_frame, windows_frame
from monitor.report.window_table import to_csv
from monitor.tables import Windows
from tests.builders import daily_summaries
from tests.report.results import HOSTILE, check, hostile_result, incident, result, snapshot


def text_of(*results):
    return b"".join(to_csv(snapshot(*results))).decode()


def rows_of(*results):
    return list(csv.DictReader(io.StringIO(text_of(*results), newline="")))


def test_there_is_a_row_per_window_segment_and_class():
    rows = rows_of(result(segment=("region", "eu")), result(name="other"))
    assert len(rows) == 3 * 2 * 2 + 3 * 2
    [row] = [
        row for row in rows if (row["start"][:10], row["segment_value"], row["class"]) == ("2026-01-02", "eu", "1")
    ]
    assert (row["recall"], row["true_positive"], row["false_negative"], row["final"]) == ("0.4", "8", "12", "true")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\rx", " =1"])
def test_text_never_becomes_a_formula(name):
    row = rows_of(hostile_result(name))[-1]
    assert [row[column] for column in ("model", "class", "segment", "segment_value")] == [f"'{name}"] * 4


@pytest.mark.parametrize("name", [HOSTILE, "null", 'a,"b"'])
def test_other_text_is_unchanged(name):
    assert rows_of(hostile_result(name))[-1]["class"] == name


def test_negative_numbers_stay_numbers_and_undefined_ones_are_empty():
    row = rows_of(result(daily_summaries([0, 0], [0, 1], [0.9, 0.1])))[0]
    assert (row["mcc"], row["cost"]) == ("-1.0", "")


def test_without_rows_there_is_still_a_header():
    assert text_of(result(Windows.blank(0, 2))) == text_of(result()).splitlines(keepends=True)[0]


def test_the_frame_equals_the_csv():
    one = result(segment=("region", "eu"))
    frame, read = windows_frame(snapshot(one)), pd.read_csv(io.StringIO(text_of(one)), parse_dates=["start", "end"])
    assert list(frame) == list(read)
    assert list(frame["start"]) == list(read["start"])
    pd.testing.assert_frame_equal(frame.loc[:, "rows":], read.loc[:, "rows":])


def test_checks_and_incidents_are_frames():
    one = snapshot(result(checks=(check("below", segment=("region", "eu")),), incidents=(incident(),)))
    assert checks_frame(one).loc[0, ["segment_value", "limit", "state"]].tolist() == ["eu", 0.8, "below"]
    [row] = incidents_frame(one).itertuples()
    assert (row.raised, row.cleared) == (pd.Timestamp("2026-01-03", tz="UTC"), pd.NaT)
    assert list(incidents_frame(snapshot())) == list(incidents_frame(one))
