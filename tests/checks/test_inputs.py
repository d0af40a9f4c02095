from functools import cache

import numpy as np
import pandas as pd
import pytest

from monitor.checks.inputs import InputJudge, breaks_of, distance
from monitor.refresh.evaluation import evaluate
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, HOUR, WEEK, Span
from tests.benchmarks.input_logs import FAULTS, FIRST_DAY, broken_column, profiles_of, simulated, with_fault
from tests.builders import model_config

DAILY = model_config()


def day(number):
    return FIRST_DAY + pd.Timedelta(days=number)


def at(number):
    return day(number).value // 1000


@cache
def payments(days=90, rows=300):
    return simulated(7, days, rows)


@cache
def weather():
    """A year of hourly readings, each shared by that hour's rows. Fronts pass, and fog and rain come with them."""
    random, hour = np.random.default_rng(3), np.arange(365 * 24)
    front, damp = (pd.Series(random.normal(size=len(hour))).ewm(span=70).mean().to_numpy() * 8.4 for _ in range(2))
    celsius = (12 - 12 * np.cos(hour / 1394) + 4 * front - 3 * np.cos(hour * np.pi / 12)).round(0)
    is_wet = damp > 1.3
    table = pd.DataFrame(
        {
            "ts": FIRST_DAY + pd.to_timedelta(hour, "h"),
            "celsius": celsius,
            "temp": (celsius * 1.8 + 32 + random.integers(0, 4, len(hour)) / 4).round(2),
            "precip": is_wet * random.exponential(0.05, len(hour)).round(2),
            "visib": np.where(is_wet, random.integers(1, 10, len(hour)), 10.0),
            "gust": np.where(front > 0.8, random.integers(20, 35, len(hour)), np.nan),
            "sky": np.where(is_wet, np.where(celsius < 0, "snow", "rain"), "clear"),
            "month_name": (FIRST_DAY + pd.to_timedelta(hour, "h")).month_name(),
            "local_date": (FIRST_DAY + pd.to_timedelta(hour - 5, "h")).strftime("%F"),
            "month_cosine": np.cos(np.pi / 6 * (FIRST_DAY + pd.to_timedelta(hour - 5, "h")).month),
        }
    )
    return table.loc[table.index.repeat(4)].reset_index(drop=True)


def judged(table, values, now, model=DAILY, baseline=None):
    profiles = profiles_of(table.ts, values, model.calendar)
    return InputJudge(model).conclude({"x": profiles}, at(now), baseline)


def broken(column, fault, since, until=None, table=None):
    table = payments().table if table is None else table
    return broken_column(table, column, fault, day(since), until and day(until))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("column", ["amount", "age", "tenure", "miles", "temperature", "country"])
def test_a_fault_opens_one_ticket_on_its_day_and_clears_when_it_ends(column, fault):
    found = judged(payments().table, broken(column, fault, 40, 60), 90)
    [ticket] = found.incidents
    assert (ticket.kind, ticket.column, ticket.class_name, ticket.since) == ("input", "x", None, at(40))
    assert ticket.raised <= at(43)
    assert (ticket.last_alarm, ticket.cleared, found.checks[0].state) == (at(60), at(63), "ok")


@pytest.mark.parametrize(
    ("column", "fault", "metric", "words"),
    [
        ("amount", "missing", "missing", "is empty in 100% of rows, against 0% as a rule"),
        ("amount", "stuck at 0", "stuck", "is stuck at 0 in 100% of rows"),
        ("amount", "frozen", "stuck", "is stuck at one number in 100% of rows"),
        ("amount", "placeholder", "stuck", "is stuck at one number"),
        ("age", "x100", "range", "times their usual size"),
        ("age", "/100", "range", "has numbers about 1/"),
        ("amount", "sign", "range", "has numbers of the opposite sign"),
        ("age", "offset", "range", "has numbers"),
        ("device", "unit", "category", "has new categories in 100% of rows: 'DESKTOP', 'MOBILE' and 'TABLET'"),
        ("device", "stuck at 0", "stuck", "is stuck at 'unknown' in 100% of rows"),
        ("daily_high", "frozen", "stuck", "is stuck at one number"),
        ("order_number", "stuck at 0", "stuck", "is stuck at 0"),
    ],
)
def test_the_check_says_how_it_broke(column, fault, metric, words):
    [check] = judged(payments().table, broken(column, fault, 40), 50).checks
    assert (check.state, check.metric, check.since) == ("breach", metric, at(40))
    assert check.message.startswith("since 10 February 2025, x ")
    assert words in check.message
    assert "999" not in check.message


def test_numbers_that_turn_into_text():
    table = payments().table
    before, after = table[table.ts < day(40)], table[table.ts >= day(40)]
    parts = (
        profiles_of(before.ts, before.age, DAILY.calendar),
        profiles_of(after.ts, after.age.map("{} y".format), DAILY.calendar),
    )
    [found] = breaks_of(Profiles.concat(parts), DAILY.calendar)
    assert (found.change, found.since) == ("type", at(40))


def test_rare_texts_are_not_named():
    table = payments().table
    names = pd.Series(table.index // 4).map("person {}".format)
    [check] = judged(table, table.country.mask(table.ts >= day(40), names), 50).checks
    assert check.state == "breach"
    assert "person" not in check.message


@pytest.mark.parametrize("window", ["1d", "1w", "1mo"])
def test_seasons_weekends_counters_and_free_text_open_nothing(window):
    log, calendar = payments(364, 150), model_config(window=window).calendar
    found = {
        name: breaks_of(profiles_of(log.table.ts, log.table[name], calendar), calendar, now=at(364))
        for name in log.inputs
    }
    assert not any(found.values())


@pytest.mark.parametrize("window", ["6h", "1d"])
def test_weather_opens_nothing(window):
    table, calendar = weather(), model_config(window=window).calendar
    found = {name: breaks_of(profiles_of(table.ts, table[name], calendar), calendar) for name in table.columns[1:]}
    assert {name: breaks for name, breaks in found.items() if breaks} == {}


@pytest.mark.parametrize(("since", "until"), [(35, 200), (180, 350), (100, 110)])
def test_celsius_is_one_ticket_whatever_the_seasons(since, until):
    [ticket] = judged(weather(), broken("temp", "unit", since, until, weather()), 365).incidents
    assert (ticket.since, ticket.cleared) == (at(since), at(until + 3))
    assert ticket.raised <= at(since + 3)


def test_a_fault_at_noon_is_dated_to_that_day():
    for fault in FAULTS:
        assert [one.since for one in judged(payments().table, broken("income", fault, 40.6), 50).incidents] == [at(40)]


def test_short_windows_raise_within_hours_and_only_once():
    table, model = payments(30, 3000).table, model_config(window="1h")
    [ticket] = judged(table, broken("amount", "missing", 20.5, 23, table), 30, model).incidents
    assert (ticket.since, ticket.raised, ticket.cleared) == (at(20.5), at(20.5) + HOUR, at(26))


def test_few_rows_are_pooled():
    table = payments(120, 12).table
    [ticket] = judged(table, broken("amount", "x100", 80, table=table), 120).incidents
    assert at(76) <= ticket.since <= at(82)
    assert ticket.cleared is None


def test_a_second_fault_in_place_of_the_first_keeps_the_ticket():
    table = payments().table
    values = broken("age", "missing", 40, 50).mask(table.ts >= day(50), table.age * 100)
    [ticket] = judged(table, values, 90).incidents
    assert (ticket.since, ticket.cleared) == (at(40), None)
    assert "their usual size" in ticket.message


@pytest.mark.parametrize(("column", "fault"), [("age", "x100"), ("miles", "unit"), ("country", "unit")])
def test_a_change_that_is_accepted_is_the_new_normal(column, fault):
    table, values = payments().table, broken(column, fault, 40)
    model = model_config(inputs="x", accepted_inputs={"x": "2025-02-20"})
    states = [judged(table, values, now, model).checks[0].state for now in (49, 50, 52, 55, 70)]
    assert states == ["breach", "unknown", "unknown", "unknown", "ok"]
    again = broken_column(table.assign(**{column: values}), column, "placeholder", day(75))
    assert [(one.since, one.cleared) for one in judged(table, again, 90, model).incidents] == [
        (at(40), at(50)),
        (at(75), None),
    ]


@pytest.mark.parametrize("window", ["1d", "6h"])
@pytest.mark.parametrize("since", [22, 40, 49], ids=["long ago", "with a ticket", "just before"])
@pytest.mark.parametrize(
    ("column", "fault"), [("amount", name) for name in FAULTS] + [("miles", "unit"), ("country", "unit")]
)
def test_a_break_that_outlasts_a_fix_has_a_ticket_until_it_ends(column, fault, since, window):
    table, model = payments().table, model_config(window=window, fixes=["2025-02-20"])
    found = judged(table, broken(column, fault, since, 80), 90, model)
    [again] = (one for one in found.incidents if one.raised > at(50))
    assert at(50) <= again.since and again.raised <= at(53) and at(80) < again.cleared <= at(84)
    mended = judged(table, broken(column, fault, since, 50), 90, model)
    assert (mended.checks[0].state, [one for one in mended.incidents if one.raised > at(50)]) == ("ok", [])


@pytest.mark.parametrize("fault", ["missing", "stuck at 0"])
def test_no_fix_is_meant_to_lose_an_input(fault):
    found = judged(payments().table, broken("age", fault, 50), 90, model_config(fixes=["2025-02-20"]))
    assert [(one.since, one.cleared) for one in found.incidents] == [(at(50), None)]


def test_a_fix_that_mends_the_input_or_announces_its_change():
    table, model = payments().table, model_config(fixes=["2025-02-20"])
    mended = judged(table, broken("age", "x100", 40, 50), 53, model)
    assert (mended.checks[0].state, [one.cleared for one in mended.incidents]) == ("ok", [at(50)])
    assert judged(table, broken("age", "x100", 50), 90, model).incidents == ()


@pytest.mark.parametrize(
    ("rows", "is_empty", "now", "reason"),
    [
        (0, False, 5, "short_history"),
        (None, False, 5, "short_history"),
        (None, False, 99, "no_recent_rows"),
        (None, True, 90, "always_empty"),
    ],
)
def test_unknown_without_evidence(rows, is_empty, now, reason):
    table = payments().table
    profiles = profiles_of(table.ts, table.age * (np.nan if is_empty else 1), DAILY.calendar).take(slice(rows))
    found = InputJudge(DAILY).conclude({"x": profiles}, at(now))
    assert (found.checks[0].state, found.checks[0].reason) == ("unknown", reason)


@pytest.mark.parametrize(("window", "seed"), [("1d", 0), ("1d", 1), ("6h", 2)])
def test_resuming_gives_what_a_fresh_replay_gives(window, seed):
    random, table = np.random.default_rng(seed), payments().table
    model = model_config(window=window, fixes=["2025-03-01T09:00"])
    judge = InputJudge(model)
    stories = [
        {
            name: profiles_of(
                table.ts, broken(name, str(random.choice(list(FAULTS))), since, since + 25), model.calendar
            )
            for name in ("miles", "country")
        }
        for since in (20, 45)
    ]
    for now in np.cumsum(random.integers(-2 * DAY, WEEK + 3 * DAY, 22)) + at(5):
        profiles = {name: own.starting_between(0, now) for name, own in stories[int(random.random() < 0.3)].items()}
        assert judge.conclude(profiles, now) == InputJudge(model).conclude(profiles, now)


def test_drift_is_ranked_and_opens_nothing():
    table = payments(364, 150).table
    profiles = {name: profiles_of(table.ts, table[name], DAILY.calendar) for name in ("age", "temperature", "tenure")}
    found = InputJudge(DAILY).conclude(profiles, at(150))
    assert (found.columns[0].column, found.incidents) == ("temperature", ())
    assert found.columns[0].drift > 0.3 > 0.1 > found.columns[1].drift
    assert InputJudge(DAILY).conclude(profiles, at(150), Span(at(143), at(150))).columns[0].drift == 0


def test_distance_is_the_share_of_rows_that_must_change():
    table = payments().table

    def moved(column, fault):
        return distance(
            *(profiles_of(table.ts, one, DAILY.calendar) for one in (table[column], broken(column, fault, 0)))
        )

    assert moved("amount", "half missing") == pytest.approx(0.5, abs=0.03)
    assert moved("amount", "placeholder") == pytest.approx(0.3, abs=0.07)
    assert moved("country", "placeholder") == pytest.approx(0.3, abs=0.02)
    assert moved("country", "unit") == pytest.approx(1, abs=0.01)


def test_evaluate_opens_the_only_ticket_without_labels(tmp_path):
    log = with_fault(payments(), "miles", "unit", day(60))
    log.table.assign(label=np.nan).to_parquet(tmp_path / "rows.parquet")
    [whole] = evaluate(model_config(tmp_path, inputs=list(log.inputs)), at(63)).versions
    assert [(one.column, one.since) for one in whole.incidents if one.kind == "input"] == [("miles", at(60))]
