"""A cause, a date and `fine` each need rows that bear them out."""

import numpy as np
import pytest
from scipy.special import expit, logit

from monitor.analysis.explain.falls import FallSearch
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.rates import Rate
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.config import Frame
from monitor.windows import LATEST, Span
from tests.analysis.explaining import CHANGE, THRESHOLD, Story, day, day_of, end_of, explained, kinds, micros, model_of
from tests.benchmarks.explain import FLOOR

SEEDS = range(2)
EARLY = 35  # a day on which recall falls, well before CHANGE


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_of_mix_is_no_fall_in_the_inputs_that_move_with_it(seed):
    data = explained(Story(seed, rows=1_000).mix_behind_inputs(), floors=FLOOR).data
    [cause] = data["causes"]
    assert (cause["kind"], cause["where"]) == ("mix", {"customer": "new"})
    assert day_of(cause["since"]) == day_of(data["fall"]["since"]) == CHANGE


@pytest.mark.parametrize("seed", SEEDS)
def test_a_segment_that_fell_while_the_mix_changed_is_still_found(seed):
    story = Story(seed, rows=1_000)
    is_hard = story.random.random(len(story.day)) < np.where(story.later, 0.45, 0.15)
    has_fallen = story.later & (story.columns["region"] == "eu")
    table = story.log(1.6 * is_hard + 1.8 * has_fallen, customer=np.where(is_hard, "new", "known"))
    assert [cause["where"] for cause in explained(table).data["causes"]] == [{"region": "eu"}, {"customer": "new"}]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_segment_whose_scores_all_sank_is_named_whole(seed):
    story = Story(seed, rows=1_000)
    risk = story.noise + 3 * story.is_case + 0.3 * story.random.normal(size=len(story.day))
    table = story.log(lower=1.3 * (story.later & (story.columns["region"] == "eu")), risk=risk)
    assert [cause["where"] for cause in explained(table).data["causes"]] == [{"region": "eu"}]


def recalibrated(table, since, shift=2.0):
    """With the thresholds that keep every decision."""
    score = table.score.mask(table.ts >= day(since), expit(logit(table.score) + shift))
    mapped = {"value": float(expit(logit(THRESHOLD) + shift)), "from": str(day(since))}
    return table.assign(score=score), [{"value": THRESHOLD}, mapped]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("since", [EARLY - 5, EARLY + 3, EARLY + 15])
def test_a_threshold_that_moved_with_the_scores_is_not_blamed(seed, since):
    story = Story(seed, rows=1_000)
    risk = story.noise + 3 * story.is_case + story.random.normal(size=len(story.day))
    table, thresholds = recalibrated(story.log(lower=1.0 * (story.day >= EARLY), risk=risk), since)
    finding = explained(table, threshold=thresholds, floors=FLOOR)
    assert (kinds(finding), day_of(finding.data["fall"]["since"])) == (["everywhere"], EARLY)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_threshold_that_was_raised_against_a_flood_of_flags_is_blamed(seed):
    story = Story(seed)
    table = story.log(lower=-0.9 * (story.later & ~story.is_case))
    thresholds = [{"value": THRESHOLD}, {"value": 0.85, "from": str(day(CHANGE))}]
    assert kinds(explained(table, threshold=thresholds, floors=FLOOR)) == ["threshold"]


def test_a_poor_day_on_the_eve_of_a_new_threshold_does_not_clear_it():
    assert kinds(explained(Story(1000).threshold(), floors=FLOOR)) == ["threshold"]


@pytest.mark.parametrize("seed", [4, 5])
def test_a_version_that_came_after_the_fall_is_not_blamed(seed):
    story = Story(seed)
    table = story.log(1.0 * (story.day >= EARLY), version=np.where(story.day >= EARLY + 2, "v2", "v1"))
    assert kinds(explained(table, floors=FLOOR)) == ["everywhere"]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_input_that_broke_after_the_fall_and_added_nothing_does_not_lead(seed):
    story = Story(seed)
    risk = np.where(story.later, np.nan, story.noise + story.random.normal(size=len(story.day)))
    first, broken = explained(story.log(1.0 * (story.day >= EARLY), risk=risk), floors=FLOOR).data["causes"]
    assert (first["kind"], broken["kind"], broken["share"]) == ("everywhere", "input", 0)


def reviewed(story, table, is_reviewed, earlier=0.0):
    """Flagged rows have labels. So has a weighted fifth of the others under review, and `earlier` of the rest."""
    is_flagged, luck = table.score >= THRESHOLD, story.random.random(len(table))
    is_labelled = is_flagged | (luck < np.where(is_reviewed, 0.2, earlier))
    weight = np.where(is_labelled & is_reviewed & ~is_flagged, 5.0, 1.0)
    return table.assign(label=table.label.where(is_labelled), weight=weight)


def with_reviews(table, **settings):
    """The weights are those of the outcomes."""
    table = table.assign(id=np.arange(len(table)))
    outcomes = {"frame": Frame(table.dropna(subset="label")), "id": "id", "label": "label", "weight": "weight"}
    predictions = {"frame": Frame(table.drop(columns=["label", "weight"])), "id": "id", "time": "ts", "score": "score"}
    return explained(table, predictions=predictions, outcomes=outcomes, **settings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("earlier", [0, 0.1])
@pytest.mark.parametrize("settings", [{"labels_complete_after": "1d"}, {"labels_complete_after": "90d"}])
def test_the_start_of_reviews_is_no_fall(seed, earlier, settings):
    story = Story(seed, rows=1_000)
    table = reviewed(story, story.healthy(), story.day >= EARLY, earlier)
    assert with_reviews(table, start=day(EARLY), **settings).data["fall"] is None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fall_during_reviews_is_set_against_reviewed_days(seed):
    story = Story(seed, rows=1_000)
    table = reviewed(story, story.log(1.3 * story.later), story.day >= 20)
    fall = with_reviews(table, labels_complete_after="1d").data["fall"]
    assert (fall["metric"], fall["before"]) == ("recall", pytest.approx(0.88, abs=0.04))
    assert day_of(fall["since"]) == pytest.approx(CHANGE, abs=2)


def history_of(table):
    inquiry = Inquiry.of(model_of(table), end_of(table), Scope())
    return Ground.of(inquiry, inquiry.model, inquiry.cases(), None).history(Rate("recall", 1))


def test_hits_alone_do_not_pass_for_many_cases_where_a_miss_weighs_much():
    table = Story(0).healthy()
    history = history_of(table.assign(weight=np.where(table.score < THRESHOLD, 30.0, 1.0)))
    hits = history.take(np.flatnonzero(history.success)[:50])
    assert hits.size(history) < 10


def test_two_lucky_days_are_no_level_to_fall_from():
    story = Story(0, rows=1_000)
    history = history_of(story.log(np.where((story.day >= 66) & (story.day < 68), -3, 1)))
    search = FallSearch(history.sample.model, None, None)
    compared = search.at(Rate("recall", 1), history, Span(micros(day(68)), LATEST))
    assert compared.contrast.before.value == pytest.approx(compared.contrast.after.value, abs=0.1)


@pytest.mark.parametrize("seed", SEEDS)
def test_days_whose_labels_hide_misses_do_not_vouch_for_the_model(seed):
    story = Story(seed)
    table, is_lucky = story.healthy(), story.random.random(len(story.day)) < 0.1
    table["label"] = table.label.where((story.day < 60) | (table.score >= THRESHOLD) | is_lucky)
    finding = explained(table, labels_complete_after="1d")
    assert finding.status == "unknown"
    assert "The labels from 2 March 2026 on hide misses." in finding.verdict


def with_every_case(table, every, recall):
    """So few cases, with exactly this recall, which may differ by row."""
    cases = np.flatnonzero(table.label)
    kept = cases[::every]
    is_hit = np.diff(np.floor(np.cumsum(np.append(0, np.broadcast_to(recall, len(table))[kept])))) > 0
    table.loc[kept, "score"] = np.where(is_hit, 0.9, 0.1)
    return table.drop(np.setdiff1d(cases, kept))


def test_a_recall_that_was_always_a_little_under_its_floor_is_not_fine():
    finding = explained(with_every_case(Story(0).healthy(), 10, 0.77), floors=FLOOR)
    assert finding.status == "unknown"
    assert finding.verdict.startswith("Recall of class 1 is under its floor of 80%: 7")


def test_a_rare_class_that_may_have_fallen_under_its_floor_is_unknown():
    story = Story(0, rows=100, days=180)
    finding = explained(with_every_case(story.healthy(), 12, np.where(story.day >= 100, 0.7, 0.92)), floors=FLOOR)
    assert (finding.status, finding.data["fall"]) == ("unknown", None)
    assert "is under its floor of 80%" in finding.verdict


def test_cases_too_few_to_show_a_large_fall_are_not_fine():
    few, enough = (explained(with_every_case(Story(0).healthy(), every, 0.7)) for every in (60, 10))
    assert (few.status, enough.status) == ("unknown", "fine")
    assert "too few cases to rule out a fall of 20 points" in few.verdict


@pytest.mark.parametrize("seed", range(6))
def test_a_fall_in_a_segment_has_one_span_and_the_figures_of_that_span(seed):
    story = Story(seed, rows=800)
    has_fallen = (story.day >= 50) & (story.day < 54) & (story.columns["region"] == "eu")
    table = story.log(2.5 * has_fallen)
    data = explained(table, start=day(40), segments=["region"], floors=FLOOR).data
    [cause], fall = data["causes"], data["fall"]
    assert (
        (day_of(cause["since"]), day_of(cause["until"])) == (day_of(fall["since"]), day_of(fall["until"])) == (50, 54)
    )
    assert cause["after"] == pytest.approx((table.score[has_fallen & story.is_case] >= THRESHOLD).mean())


def test_figures_that_leave_out_the_start_of_a_fall_say_so():
    finding = explained(Story(0).everywhere(), start=day(CHANGE + 5), floors=FLOOR)
    assert "of the period asked about, from 2 March 2026." in finding.verdict
