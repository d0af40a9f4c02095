import math
import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.sources.casts.columns import literal
from monitor.sources.casts.tables import typed_relation
from monitor.sources.connection import connect
from monitor.sources.relation import BAD_TIME, Kind, Request, Wanted
from monitor.windows import DAY, EARLIEST, HOUR, LATEST, MINUTE, to_micros
from tests.sources.files.reading import PLACE, SCORE, TIME, at, read, save, source_of

MOMENT = at("2026-01-31T14:05:00")
BERLIN = MOMENT - HOUR


def cast(values, wanted, zone="UTC", between=(None, None), **settings):
    """`values` are SQL."""
    request = Request(PLACE, (wanted,), ZoneInfo(zone), MINUTE)
    with connect(PLACE, request.zone, request.timeout) as db:
        db.execute(f"CREATE TABLE t AS SELECT unnest([{', '.join(values)}]) AS {wanted.column}")
        relation = typed_relation(db, "t", source_of("x", **settings), request, "the table")
        return [
            value for (value,) in db.execute(f'SELECT "{wanted.alias}" FROM ({relation.between(*between)})').fetchall()
        ]


def texts(values, wanted, zone="UTC", **settings):
    return cast([literal(value) for value in values], wanted, zone, **settings)


TYPED = {
    "TIMESTAMP '2026-01-31 14:05'": BERLIN,
    "TIMESTAMP_NS '2026-01-31 14:05'": BERLIN,
    "TIMESTAMP_S '2026-01-31 14:05'": BERLIN,
    "TIMESTAMPTZ '2026-01-31 14:05Z'": MOMENT,
    "DATE '2026-01-31'": at("2026-01-30T23:00"),
    "20260131": at("2026-01-30T23:00"),
    "20260131140500": BERLIN,
    f"{MOMENT // 10**6}::INTEGER": MOMENT,
    f"{MOMENT // 10**6}.25::DOUBLE": MOMENT + 250_000,
    f"{MOMENT // 10**6}.5": MOMENT + 500_000,
    f"{MOMENT // 1000}": MOMENT,
    f"{MOMENT + 1}": MOMENT + 1,
    f"{MOMENT}999::UBIGINT": MOMENT,
}


@pytest.mark.parametrize(("value", "expected"), TYPED.items())
def test_typed_times_and_their_ranges(value, expected):
    assert cast([value, "NULL"], TIME, "Europe/Berlin") == [expected, None]
    for bounds, found in (((expected, expected + 1), 1), ((expected, None), 1), ((expected - DAY, expected), 0)):
        assert len(cast([value], TIME, "Europe/Berlin", bounds)) == found


@pytest.mark.parametrize(
    "value", ["'infinity'::TIMESTAMP", "DATE '999999-01-01'", "1e300", "-1e18::BIGINT", "TIME '08:00'"]
)
def test_typed_values_that_are_no_time(value):
    assert not EARLIEST <= cast([value], TIME, "Europe/Berlin")[0] < LATEST


def test_spellings_of_a_time():
    naive = [
        *(
            "2026-01-31 14:05:00",
            "2026-01-31T14:05",
            " 2026-01-31  14:05:00,000 ",
            "2026/1/31 14:05",
            "2026.01.31 14:05",
        ),
        *("31/01/2026 14:05", "31.1.2026, 14:05:00", "31-01-2026 2:05 pm", "2026-01-31 02:05:00 PM", "20260131140500"),
        *("2026-01-31 14:05:00.000000", "2026-01-31T14:05:00.000000", "2026-01-31 14:05:00.000"),
        *("31 Jan 2026 14:05", "31-JAN-2026 14:05", "January 31st, 2026 at 2:05\u202fPM", "2026年1月31日 14:05"),
    ]
    zoned = [
        *("2026-01-31T14:05:00Z", "2026-01-31t14:05:00z", "2026-01-31 19:35:00+05:30", "2026-01-31T09:05:00.000-0500"),
        *(
            "2026-01-31 16:05+02",
            "2026-01-31 14:05:00 UTC",
            "2026-01-31 16:05:00 +0200",
            "Sat, 31 Jan 2026 14:05:00 GMT",
        ),
        *("2026-01-31T14:05:00.000Z", "2026-01-31 14:05:00.000000+00:00", "2026-01-31 16:05:00.000+02"),
        *("2026-01-31T15:05+01:00[Europe/Paris]", "2026-01-31 14:05:00 +0000 UTC", "20260131T140500Z"),
        *(f"{MOMENT // 10**6}", f"{MOMENT // 10**6}.0", f"{MOMENT // 1000}", f"{MOMENT // 1000}.0", f"{MOMENT}000"),
    ]
    found = texts(naive + zoned, TIME, "Europe/Berlin")
    assert dict(zip(naive + zoned, found, strict=True)) == dict.fromkeys(naive, BERLIN) | dict.fromkeys(zoned, MOMENT)


def test_text_that_is_no_time():
    bad = ["soon", "epoch", "2026-02-30", "2026-01-31 25:00", "2026-01-31 14:05 IST", "14:05", "31 Jan", "1.77E+12"]
    assert texts([*bad, "", " ", "NaT", "NULL", None], TIME) == [BAD_TIME] * len(bad) + [None] * 5


def test_one_clear_date_settles_the_order_for_its_file_alone(tmp_path):
    save(tmp_path / "a.csv", "ts\n01/02/2026\n13/02/2026\n")
    save(tmp_path / "b.csv", "ts\n01/02/26\n2/13/26\n")
    days = [at(f"2026-{day}T00:00") for day in ("02-01", "02-13", "01-02", "02-13")]
    assert read(tmp_path, [TIME]).rows == [(day,) for day in days]
    save(tmp_path / "c.csv", "ts\n03/04/2026\n")
    with pytest.raises(
        InputError, match=r"'ts' of .*c\.csv could have the day or the month first.*`time_format`"
    ) as error:
        read(tmp_path, [TIME])
    assert "03/04/2026" in str(error.value) and "03/04/2026" not in error.value.summary


@pytest.mark.parametrize(
    "values", [["13/01/2026", "01/13/2026"], ["01/02/26"], ["26/01/31"], ["01/01/26"], ["1.2.2026"]]
)
def test_dates_that_are_never_guessed(values):
    with pytest.raises(InputError, match="Set `time_format`"):
        texts(values, TIME)


@pytest.mark.parametrize(
    ("time_format", "value", "expected"),
    [
        ("%d/%m/%y %H:%M", "'01/02/26 08:00'", at("2026-02-01T07:00")),
        ("%d/%m/%Y %H:%M %z", "'01/02/2026 08:00 +0200'", at("2026-02-01T06:00")),
        ("%d/%m/%Y", "'2026-01-31T14:05:00Z'", MOMENT),
        ("%d/%m/%Y", "'02/13/2026'", BAD_TIME),
        ("%Y%m%d%H", "2026013114", BERLIN - 5 * MINUTE),
        ("epoch_ms", "5", 5000),
        ("epoch_ms", "'1000000000'", 10**12),
        ("excel", "46053.5", at("2026-01-31T11:00")),
        ("epoch_days", "20484", at("2026-01-30T23:00")),
        ("epoch_days", "'20484,5'", at("2026-01-31T11:00")),
        ("epoch_days", "1769868300", BAD_TIME),
        ("epoch_s", "'5'", 5 * 10**6),
    ],
)
def test_time_format(time_format, value, expected):
    assert cast([value], TIME, "Europe/Berlin", time_format=time_format) == [expected]


@pytest.mark.parametrize("time_format", ["dd/MM/yyyy", "%Q", "%"])
def test_a_time_format_that_is_no_pattern(time_format):
    with pytest.raises(InputError, match="`time_format` is not understood"):
        texts(["x"], TIME, time_format=time_format)


def test_spreadsheet_days_are_told_from_seconds_by_the_whole_column():
    assert texts(["46053", "46053,586805556"], TIME) == [at("2026-01-31T00:00"), MOMENT]
    assert cast(["46053", "46053.586805556", "0", "NULL"], TIME) == [at("2026-01-31T00:00"), MOMENT, BAD_TIME, None]
    assert cast(["46053"], TIME, between=(MOMENT - DAY, MOMENT)) == [at("2026-01-31T00:00")]


@pytest.mark.parametrize("read_as", [cast, texts])
@pytest.mark.parametrize("values", [["20484"], ["20484.5"], ["0", "5", "46053"], ["202601"], ["2026"], ["29496960"]])
def test_small_counts_need_their_unit(read_as, values):
    with pytest.raises(InputError, match=r"do not show their unit\..* set `time_format`") as error:
        read_as(values, TIME)
    assert "One value is" not in error.value.summary


@pytest.mark.parametrize("read_as", [cast, texts])
def test_a_small_count_among_times_is_rejected(read_as):
    values = [str(MOMENT // 10**6), "20260131", "0", "-1", "5", "-1000000000"]
    assert read_as(values, TIME) == [MOMENT, at("2026-01-31T00:00"), BAD_TIME, BAD_TIME, BAD_TIME, -(10**15)]


@pytest.mark.parametrize("read_as", [cast, texts])
@pytest.mark.parametrize(
    ("value", "pattern", "expected"),
    [("2026013114", "%Y%m%d%H", MOMENT - 5 * MINUTE), ("202601311405", "%Y%m%d%H%M", MOMENT)],
)
def test_a_date_and_hour_in_digits_is_not_taken_for_an_epoch(read_as, value, pattern, expected):
    with pytest.raises(InputError, match=f'`time_format` to .*"{pattern}"'):
        read_as([value, "0"], TIME)
    assert read_as([value], TIME, time_format=pattern) == [expected]


@pytest.mark.parametrize("read_as", [cast, texts])
def test_an_epoch_may_look_like_a_date_and_hour(read_as):
    seconds = [2026013114, 2026013199, 2026019914]
    assert read_as(list(map(str, seconds)), TIME) == [second * 10**6 for second in seconds]
    assert read_as(["2026013114"], TIME, time_format="epoch_s") == [2026013114 * 10**6]


@pytest.mark.parametrize("unit", ["Y", "Q", "M", "W", "D", "h", "min"])
def test_a_pandas_period_in_parquet_is_not_taken_for_1970(tmp_path, unit):
    pd.DataFrame({"ts": pd.period_range("2026-01-31", periods=3, freq=unit)}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"'ts' of .*a\.parquet.*\.dt\.to_timestamp\(\).*`time_format`"):
        read(tmp_path, [TIME])
    if unit == "D":
        assert read(tmp_path, [TIME], time_format="epoch_days").rows[0] == (at("2026-01-31T00:00"),)


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata"])
def test_naive_times_agree_with_zoneinfo_also_at_clock_changes(zone):
    dice = random.Random(1)
    walls = [datetime(2026, 1, 1) + timedelta(days=day, hours=hour) for day in range(365) for hour in (1.75, 2, 2.5, 3)]
    walls += [datetime(1990, 1, 1, 12) + timedelta(days=dice.randrange(17_000)) for _ in range(300)]
    expected = [to_micros(wall.replace(tzinfo=ZoneInfo(zone))) for wall in walls]
    assert texts(list(map(str, walls)), TIME, zone) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["0.31", " 1e-3", "1.234", "+2", "31%", "1,234.5", "2,500"], [0.31, 0.001, 1.234, 2, 0.31, 1234.5, 2500]),
        (["0,31", "1,5E-3", "1.234", "1,000", "31,5 %"], [0.31, 0.0015, 1234, 1, 0.315]),
        (["1.234,5", "1\u00a0234\u00a0567,5", "1'234.5", "0.310"], [1234.5, 1234567.5, 1234.5, 0.31]),
        (["1.234", "1.000"], [1.234, 1]),
        (["", " ", "NA", None], [None] * 4),
    ],
)
def test_spellings_of_a_number(values, expected):
    assert texts(values, SCORE) == expected


def test_text_that_is_no_number():
    assert all(map(math.isnan, texts(["high", "1_0", "#DIV/0!", "1,2,3", "%", "-", ".", "about 0.5"], SCORE)))


@pytest.mark.parametrize(
    "content", ['id,score\n1,"1,234"\n', "id;score\n1;1.234\n2;950\n", "id;score\n1;1.234\n2;0,5\n3;0.5\n"]
)
def test_a_mark_that_could_mean_either_needs_its_key(tmp_path, content):
    path = save(tmp_path / "a.csv", content)
    with pytest.raises(InputError, match=r"'score' of .*a\.csv.*Set `decimal.*'1[.,]234'"):
        read(path, [SCORE])
    assert {read(path, [SCORE], decimal=mark).rows[0][0] for mark in ".,"} == {1.234, 1234}


def test_marks_follow_the_other_columns_of_their_own_file(tmp_path):
    save(tmp_path / "a.csv", "score;w\n0,5;1.234\n")
    save(tmp_path / "b.csv", "score;w\n0.5;1.234\n")
    assert read(tmp_path, [SCORE, Wanted("weight", "w", Kind.NUMBER, "weight")]).rows == [(0.5, 1234), (0.5, 1.234)]


@pytest.mark.parametrize(("value", "expected"), [("0.25::DECIMAL(5, 2)", 0.25), ("true", 1), ("3::UTINYINT", 3)])
def test_typed_numbers(value, expected):
    assert cast([value], SCORE) == [expected]
