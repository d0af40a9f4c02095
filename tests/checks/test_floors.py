import numpy as np
import pytest

from monitor.checks import tails
from monitor.tables import Windows
from monitor.windows import DAY, HOUR, WEEK
from tests.builders import START, daily_summaries, model_config, scaled
from tests.checks.histories import baseline_of, counted, judged, ranked, recalls


def floor(metric="recall", limit="0.8", **settings):
    return model_config(floors={"1": {metric: limit}}, **settings)


def days(incidents):
    return [tuple(time and (time - START) / DAY for time in (one.raised, one.cleared)) for one in incidents]


def test_tails_are_those_of_scipy():
    from scipy.stats import binom, poisson

    random = np.random.default_rng(0)
    for size, share in zip(random.integers(1, 3000, 60).tolist(), random.uniform(0.002, 0.998, 60), strict=True):
        counts = np.arange(size + 1)
        for level in (tails.RAISE_LEVEL, tails.CLEAR_LEVEL):
            found = [tails.too_few(count, size, share, level) for count in counts.tolist()]
            assert found == (binom.cdf(counts, size, share) <= level).tolist()
        raising = binom.cdf(counts, size, share) <= tails.RAISE_LEVEL
        assert tails.may_raise(counts, np.full(size + 1, size), share)[raising].all()
        mean = np.full((size + 1, 1), size * share / 2)
        assert (tails.any_too_many(counts[:, None], mean, [1e-5]) == (poisson.sf(counts - 1, mean[0]) < 1e-5)).all()


def test_an_incident_is_raised_once_says_what_was_seen_and_clears():
    result = judged(floor(), recalls([18] * 10 + [7] * 10 + [19] * 10))
    assert days(result.incidents) == [(11, 28)]
    assert result.incidents[0].message == "caught 7 of 20 (35%) on 11 January 2026; the floor is 80%"
    assert (result.check().state, result.check().value) == ("ok", 0.95)


def test_a_breach_describes_the_whole_incident():
    check = judged(floor(), recalls([18] * 10 + [0] * 5)).check()
    assert (check.state, check.value) == ("breach", 0)
    assert check.message == (
        "caught 0 of 100 (0%) from 11 January to 15 January 2026; the floor is 80%. "
        "First evidence: caught 0 of 20 (0%) on 11 January 2026"
    )


def test_an_open_incident_has_the_present_figures_and_says_what_ends_it():
    [incident] = judged(floor(), recalls([18] * 10 + [0] * 5 + [20] * 3, final=np.arange(18) < 17)).incidents
    assert incident.message.startswith("caught 60 of 160 (38%) from 11 January to 18 January 2026 (provisional);")
    assert "Lately: caught 40 of 40 (100%)" in incident.message and "`fixes`" in incident.message


def test_unlabelled_rows_do_not_pass_for_a_recovery():
    bad, waiting = [[500, 10], [12, 8], [0, 0]], [[0, 0], [0, 0], [500, 30]]
    check = judged(floor(), counted([bad] * 5 + [waiting] * 20, final=np.arange(25) < 5)).check()
    assert check.value == 0.4 and "Lately" not in check.message
    assert (
        "Up to now: recall is 40% on the labels so far; "
        "at best, if every missing label proves the model right, caught 640 of 700 (91%)"
    ) in check.message


@pytest.mark.parametrize(("caught", "state"), [(13, "ok"), (11, "below"), (6, "breach")])
def test_states(caught, state):
    assert judged(floor(), recalls([18, 18, caught])).check().state == state


@pytest.mark.parametrize(
    ("metric", "value"), [("recall", 0.5), ("precision", 0.25), ("specificity", 0.7), ("f1", 1 / 3)]
)
def test_each_proportion(metric, value):
    windows = counted([[[700, 300], [100, 100], [0, 0]]] * 4)
    check = judged(floor(metric), windows).check(metric=metric)
    assert (check.state, check.value) == ("breach", pytest.approx(value))
    assert judged(floor(metric, str(value)), windows).check(metric=metric).state == "ok"


def test_windows_without_cases_neither_dilute_nor_clear():
    cases = np.tile([1] + [0] * 999, 8)
    windows = recalls(np.zeros(8000, int), cases, width=HOUR)
    (incident,) = judged(floor(window="1h"), windows).incidents
    assert (incident.raised, incident.cleared) == (windows.end[5000], None)


@pytest.mark.parametrize(("caught", "state"), [(0, "below"), (14, "ok")])
def test_the_open_window_can_be_a_dip_but_raises_nothing(caught, state):
    found = judged(floor(), recalls([18, caught]), now=START + 2 * DAY - 1)
    assert (found.check().state, list(found.incidents)) == (state, [])


def test_windows_that_wait_for_labels_do_not_hide_a_dip_in_the_final_ones():
    waiting = [[[0, 0], [0, 0], [500, 100]]] * 7
    matrix = [[[500, 10], [100 - caught, caught], [0, 0]] for caught in [88] * 20 + [74, 67]] + waiting
    found = judged(
        floor(window="1w", labels_complete_after="45d"), counted(matrix, final=np.arange(29) < 22, width=WEEK)
    )
    assert (found.check().state, found.check().until, found.incidents) == ("below", START + 22 * WEEK, ())


def test_weekly_windows_clear_after_eight_days():
    (incident,) = judged(floor(window="1w"), recalls([50, 99, 99, 99], 100, width=WEEK)).incidents
    assert incident.cleared == START + 3 * WEEK


@pytest.mark.parametrize("limit", ["0.8", {"limit": "0.8", "rule": "plain"}])
@pytest.mark.parametrize("stray", [[[0, 0], [9, 0], [0, 0]], [[0, 0], [0, 0], [1, 0]]])
def test_a_stray_window_in_1970_changes_nothing(limit, stray):
    windows = recalls([13] * 12)
    old = counted([stray], final=not stray[2][0]).replace(start=np.array([0]), end=np.array([DAY]))
    assert judged(floor(limit=limit), Windows.concat([old, windows])) == judged(floor(limit=limit), windows)


def test_the_plain_rule_and_a_floor_of_one():
    plain = floor(limit={"limit": "0.8", "rule": "plain"})
    assert days(judged(plain, recalls([16, 15, 14, 16, 15])).incidents) == [(2, 4), (5, None)]
    assert days(judged(floor(limit="1"), recalls([20, 19, 20])).incidents) == [(2, 3)]
    assert days(judged(plain, recalls([15, 20], final=[True, False])).incidents) == [(1, None)]
    assert not judged(floor(limit="0"), recalls([0] * 30)).incidents


def test_weights_count_as_their_effective_size():
    label, score = np.repeat([1, 1, 0], [1, 50, 50]), np.repeat([0.1, 0.9, 0.1], [1, 50, 50])
    one_heavy_miss = daily_summaries(np.zeros(101, int), label, score, weight=np.repeat([500.0, 1], [1, 100]))
    assert judged(floor(), one_heavy_miss).check().reason == "too_few_cases"
    for scale in (1e-6, 1e6):
        windows = recalls([18] * 3 + [7] * 3 + [19] * 9)
        weighted = windows.replace(confusion=scaled(windows.confusion, scale), predicted=windows.predicted * scale)
        assert days(judged(floor(), weighted).incidents) == days(judged(floor(), windows).incidents) == [(4, 14)]


def test_a_fix_closes_the_incident_and_starts_afresh():
    model, windows = floor(fixes="2026-01-06"), recalls([5] * 5 + [15, 2])
    assert judged(model, windows, now=START + 5 * DAY - 1).check().state == "breach"
    fixed = judged(model, windows, now=START + 5 * DAY)
    assert (fixed.check().reason, days(fixed.incidents)) == ("no_evidence", [(1, 5)])
    assert judged(model, windows, now=START + 6 * DAY).check().value == 0.75
    assert days(judged(model, windows).incidents) == [(1, 5), (7, None)]


def test_the_window_that_holds_a_fix_is_no_evidence():
    result = judged(floor(fixes="2026-01-03T12:00"), recalls([5, 5, 5, 18]))
    assert (result.check().state, days(result.incidents)) == ("ok", [(1, 2.5)])


@pytest.mark.parametrize(("metric", "limit"), [("pr_auc", "0.6"), ("roc_auc", "0.85")])
def test_area_floors_raise_and_clear(metric, limit):
    windows = ranked(np.random.default_rng(0), np.repeat([3, 0.5, 3], 20))
    result = judged(floor(metric, limit), windows)
    ((raised, cleared),) = days(result.incidents)
    assert 20 < raised <= 23 and 47 <= cleared <= 56
    assert result.check(metric=metric).state == "ok"
    assert not judged(floor(metric, limit), windows.replace(final=np.zeros(60, bool))).incidents
    assert days(judged(floor(metric, {"limit": limit, "rule": "plain"}), windows).incidents) == [(21, 41)]


@pytest.mark.parametrize(("limit", "pages"), [("0.28", True), ("0.24", False)])
def test_tied_scores_do_not_slip_through_the_screen(limit, pages):
    label, score = np.tile([1, 0, 0, 0, 0], 10_000), np.tile([0.9, 0.9, 0.9, 0.9, 0.1], 10_000)
    windows = daily_summaries(np.arange(50_000) // 500, label, score)
    assert bool(judged(floor("pr_auc", limit), windows).incidents) == pages


def test_narrow_scores_are_judged_by_their_order():
    random = np.random.default_rng(0)
    label = (random.random(20_000) < 0.1) * 1
    for direction, pages in ((1, False), (-1, True)):
        score = 0.55 + 1e-4 * (random.normal(size=20_000) + 3 * direction * label)
        windows = daily_summaries(np.arange(20_000) // 500, label, score)
        assert bool(judged(floor("pr_auc", "0.7"), windows).incidents) == pages


def test_areas_are_pooled_over_windows_of_one_case():
    windows = ranked(np.random.default_rng(0), np.repeat([3, 1], 150), cases=1, others=30)
    ((raised, cleared),) = days(
        judged(floor("pr_auc", "0.6"), windows, baseline_of(windows)).incidents_of("floor", "pr_auc")
    )
    assert 150 < raised < 210 and cleared is None


def by_region(**caught):
    parts = [
        recalls(counts).replace(
            segment=np.full(len(counts), "region", object), value=np.full(len(counts), name, object)
        )
        for name, counts in caught.items()
    ]
    return Windows.concat(parts).by_start()


def test_segment_floors():
    entries = [
        {"segment": "region", "floors": {"1": {"recall": "0.8"}}},
        {"segment": "region", "values": ["us", "mars"], "floors": {"1": {"recall": "0.2"}}},
    ]
    model = floor(segments="region", segment_floors=entries)
    result = judged(model, recalls([18] * 5), segments=by_region(eu=[6] * 5, us=[6] * 5))
    states = {one.segment: one.state for one in result.checks if one.kind == "floor"}
    assert states == {None: "ok", ("region", "eu"): "breach", ("region", "us"): "ok", ("region", "mars"): "unknown"}
    assert [one.segment for one in result.incidents] == [("region", "eu")]


def test_a_segment_value_that_is_gone_stops_paging():
    model = model_config(segments="region", segment_floors=[{"segment": "region", "floors": {"1": {"recall": "0.8"}}}])
    segments = by_region(eu=[6] * 2)
    assert judged(model, recalls([18] * 29), segments=segments).check(segment=("region", "eu")).state == "breach"
    later = judged(model, recalls([18] * 30), segments=segments)
    assert days(later.incidents) == [(1, 30)] and not any(one.segment for one in later.checks)
