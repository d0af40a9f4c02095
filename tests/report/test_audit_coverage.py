"""An audit says "Stable" only of a period that it has seen."""

import pandas as pd
import pytest

from tests.report.audited import MARCH, audit, healthy, missing

LATE = {"labels_complete_after": "2d"}
BY_REGION = {"segment_floors": [{"segment": "region", "floors": {1: {"recall": 0.8}}}]}


def unlabeled(rows, where):
    return rows.assign(label=rows.label.mask(where))


def assert_cannot_tell(found, words):
    assert found["verdict"].startswith("Cannot tell")
    assert words in found["verdict"]
    assert found["verdict"] in found.first_screen
    assert found.statuses == {"unknown"}
    assert found["advice"]


@pytest.mark.parametrize("settings", [{}, LATE, BY_REGION, {"floors": None}, {"window": "1h"}])
def test_a_month_with_a_day_missing_is_stable(tmp_path, settings):
    found = audit(tmp_path, healthy().query("march != 9"), *MARCH, **settings)
    assert (found["status"], found["advice"]) == ("fine", [])
    assert found["coverage"].items() >= {"expected": 31, "judged": 30, "no_predictions": 1, "enough": True}.items()
    assert "30 of 31 days judged" in found.first_screen


@pytest.mark.parametrize("day", [1, 15, 31])
@pytest.mark.parametrize("settings", [{}, LATE])
def test_labels_on_one_day(tmp_path, day, settings):
    rows = healthy()
    found = audit(tmp_path, unlabeled(rows, ~rows.march.isin([0, day])), *MARCH, **settings)
    assert_cannot_tell(found, "only 1 of 31 days")
    assert "30 days have no labels" in found.first_screen
    assert found["coverage"]["unlabeled"] == 30


@pytest.mark.parametrize("days", [[1, 2, 3], [14, 15, 16], [29, 30, 31], [1, 15, 29], range(1, 32, 2)])
@pytest.mark.parametrize("other_months", [[], [0]])
def test_predictions_on_a_few_days(tmp_path, days, other_months):
    rows = healthy()
    found = audit(tmp_path, rows[rows.march.isin([*days, *other_months])], *MARCH, stale_after="1y")
    assert_cannot_tell(found, f"only {len(days)} of ")


@pytest.mark.parametrize("first", [1, 12, 25])
def test_a_week_missing(tmp_path, first):
    rows = healthy()
    found = audit(tmp_path, rows[~rows.march.between(first, first + 6)], *MARCH)
    assert_cannot_tell(found, "only 24 of 31 days")
    assert [gap["from"][:10] for gap in found["coverage"]["gaps"]] == [f"2026-03-{first:02}"]


def test_a_trickle_of_rows_is_no_day(tmp_path):
    found = audit(tmp_path, healthy().query("march < 4 or index % 48 == 0"), *MARCH, window="1h")
    assert_cannot_tell(found, "only 3 of 31 days")


def test_three_weeks_missing_of_a_year(tmp_path):
    rows = healthy(start="2025-04-11", days=365, rows=60)
    assert_cannot_tell(
        audit(tmp_path, rows[~rows.march.between(1, 21)]),
        "344 of 365 days could be judged, but none from 1 March to 21 March 2026",
    )


@pytest.mark.parametrize("year", [2025, 2027])
def test_a_period_beside_the_data(tmp_path, year):
    rows = healthy()
    flags = "--from", f"{year}-03-01", "--to", f"{year}-04-01"
    found = audit(tmp_path, missing(rows, rows.ts > "2026-04"), *flags, as_of="2027-06-01")
    assert_cannot_tell(found, "no predictions")
    assert "from 1 January to 10 April 2026" in found.first_screen


def test_a_period_that_is_not_over(tmp_path):
    found = audit(tmp_path, healthy(), *MARCH, as_of="2026-03-11")
    assert_cannot_tell(found, "only 10 of 31 days")
    assert found["coverage"]["to_come"] == 21


@pytest.mark.parametrize(
    ("wait", "flags", "status"), [("30d", MARCH, "unknown"), ("30d", (), "fine"), ("70d", (), "unknown")]
)
def test_provisional_windows(tmp_path, wait, flags, status):
    found = audit(tmp_path, healthy(), *flags, labels_complete_after=wait)
    assert found["status"] == status
    assert ("not final yet" in found.first_screen) or status == "fine"


def test_too_few_cases_of_the_only_floored_class(tmp_path):
    rows = healthy(share=0.3)
    names = rows.label.map({0: "a", 1: "b"}).mask(rows.index % 700 == 0, "c")
    rows = rows.assign(label=names, guess=names)
    predictions = {"path": "rows.parquet", "time": "ts", "predicted": "guess", "label": "label"}
    settings = {"predictions": predictions, "threshold": None, "classes": ["a", "b", "c"]}
    found = audit(tmp_path, rows, *MARCH, floors={"c": {"recall": 0.8}}, **settings)
    assert (found["status"], found["verdict"]) == ("unknown", "Cannot tell: the period has only 10 cases of class c.")
    assert audit(tmp_path, rows, *MARCH, floors={"b": {"recall": 0.8}}, **settings)["status"] == "fine"


@pytest.mark.parametrize(
    ("gone", "words"), [("march > 0", "no case"), ("5 < march < 20", "14 of 31 days have no case")]
)
def test_a_floored_segment_that_was_not_seen(tmp_path, gone, words):
    floors = [BY_REGION["segment_floors"][0] | {"values": ["eu"]}]
    found = audit(tmp_path, healthy().query(f"not (region == 'eu' and {gone})"), *MARCH, segment_floors=floors)
    assert_cannot_tell(found, f"{words} of class 1 where region = eu")


def test_cases_reported_on_one_day_where_no_label_means_no_case(tmp_path):
    rows = healthy()
    rows = unlabeled(rows, (rows.label == 0) | rows.march.between(1, 29))
    assert_cannot_tell(audit(tmp_path, rows, *MARCH, unlabeled_as=0, **LATE), "29 of 31 days have no case")


def test_stale_data(tmp_path):
    assert_cannot_tell(audit(tmp_path, healthy(), as_of="2026-06-01"), "stale")
    assert audit(tmp_path, healthy(), *MARCH, as_of="2026-06-01")["status"] == "fine"


def test_a_breach_that_was_seen_is_said(tmp_path):
    rows = healthy()
    found = audit(tmp_path, missing(rows, rows.march > 0).query("march < 7"), *MARCH)
    assert found["verdict"] == "Not stable: recall of class 1 was under its floor from 1 March to 6 March 2026."
    assert "6 of 31 days judged" in found.first_screen


@pytest.mark.parametrize("window", ["1d", "1h"])
def test_office_hours_are_no_gap(tmp_path, window):
    rows = healthy(rows=720, days=59)  # it ends on a Friday
    rows = rows[(rows.ts.dt.day_of_week < 5) & rows.ts.dt.hour.between(9, 16)]
    february = "--from", "2026-02-01", "--to", "2026-03-01"
    found = audit(tmp_path, rows, *february, window=window)
    assert (found["status"], found["coverage"]["expected"], found["coverage"]["judged"]) == ("fine", 20, 20)
    assert_cannot_tell(audit(tmp_path, rows[rows.ts.dt.day < 20], *february, window=window), "14 of 20 days")


def test_a_trickle_every_weekend_is_no_gap(tmp_path):
    rows = healthy()
    found = audit(tmp_path, rows[(rows.ts.dt.day_of_week < 5) | (rows.index % 48 == 0)], *MARCH)
    assert (found["status"], found["coverage"]["usually_silent"]) == ("fine", 9)


def test_one_day_of_hourly_windows_is_counted_in_hours(tmp_path):
    rows = healthy(rows=1200, days=14)
    rows, day = rows[rows.ts.dt.hour.between(9, 16)], ("--from", "2026-01-12", "--to", "2026-01-13")
    assert audit(tmp_path, rows, *day, window="1h")["status"] == "fine"
    cut = rows[~rows.ts.between("2026-01-12 11:00", "2026-01-12 15:00")]
    assert_cannot_tell(audit(tmp_path, cut, *day, window="1h"), "4 of 8 hours")


def test_a_season_that_is_always_empty_is_no_gap(tmp_path):
    rows = healthy(start="2023-01-02", days=1195, rows=20)
    found = audit(tmp_path, rows[~rows.ts.dt.month.isin([7, 8, 9])], window="1w")
    assert (found["status"], found["coverage"]["usually_silent"] > 30) == ("fine", True)
    once = rows[~rows.ts.between(pd.Timestamp("2024-07-01"), pd.Timestamp("2024-10-01"))]
    assert audit(tmp_path, once, window="1w")["status"] == "unknown"


@pytest.mark.parametrize(("month", "status"), [(3, "unknown"), (5, "fine")])
def test_rejected_rows_count_against_their_own_period(tmp_path, month, status):
    rows = healthy(days=150)
    rows["score"] = rows.score.mask((rows.ts.dt.month == month) & (rows.index % 20 == 0) & (rows.label == 0))
    assert audit(tmp_path, rows, *MARCH, as_of="2026-05-31")["status"] == status
