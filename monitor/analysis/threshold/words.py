"""The verdict on a threshold and the advice, in sentences."""

import math
import shlex
from itertools import groupby
from typing import NamedTuple

import numpy as np

from monitor.analysis.config_change import ConfigChange, written_time
from monitor.analysis.threshold.choice import Chooser, Tried
from monitor.analysis.threshold.demands import FEWEST_CASES
from monitor.analysis.threshold.evidence import Figures, figures_at
from monitor.analysis.threshold.margin import RISK, RISK_TO_KEEP, NextPeriod
from monitor.analysis.threshold.replay import Alerts
from monitor.analysis.threshold.search import ALL, LATER, FloorStanding, Goal, Search
from monitor.checks.advice import BACKWARDS_AREA, how_to_turn_scores
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.verdicts import describe
from monitor.results import DEAD_SCORES, Incident
from monitor.stats.registry import METRICS, Needs
from monitor.tables import AREAS
from monitor.windows import DAY, HOUR, MINUTE
from monitor.wording import listing, metric_name, percent, plural, stretch_of_time

LEAVE = (
    "Leave the threshold as it is: it has kept the floors, though with no margin to rely on. More labelled cases, a "
    "better model or lower floors would give it one."
)

_COSTLY = 0.5  # false-alarm rate


def _length(duration: int) -> str:
    """Such as "3 days"."""
    units = ((DAY, "day"), (HOUR, "hour"))
    size, unit = next(((size, unit) for size, unit in units if duration >= 2 * size), (MINUTE, "minute"))
    return plural(max(duration / size, 1), unit)


def pages(chooser: Chooser, alerts: Alerts) -> str:
    replay, count = chooser.replay, len(alerts.pages)
    others = listing(dict.fromkeys(describe(one) for one in alerts.pages if one not in alerts.avoidable_pages))
    as_run = (
        f"as a live version; {len(replay.as_run.pages):,} as it ran"
        if replay.is_shadow
        else f"you had {len(replay.as_run.pages):,}"
    )
    return (
        f"With this, you would have had {plural(count, 'page')} {stretch_of_time(chooser.model.calendar, *replay.span)}"
        f" ({as_run})." + f" The {others} would page at any threshold." * bool(others)
    )


def holds(chooser: Chooser, advised: Tried, price: str) -> str:
    best = "the lowest cost" if chooser.goal.costs else "the best F1"
    within = " that keeps the floors with a margin" * bool(advised.search.standings)
    (_, own), *others = _named(advised).items()
    beside = listing(f"{value} for class {name}" for name, value in others)
    together = f", together with {beside}," * bool(others)
    stay = f" Nothing changes {_where_it_stays(advised.search)}." if advised.search.staying else ""
    return f"Threshold {own}{together} has {best}{within}.{price}{stay} {pages(chooser, advised.alerts)}"


def _where_it_stays(search: Search) -> str:
    return f"where {search.column} is {listing(search.staying)}"


def _named(tried: Tried) -> dict[str, str]:
    """The thresholds by class, the scored one first."""
    goal, named = tried.search.goal, {}
    for name, (shared, *entries) in groupby(tried.entries, lambda entry: entry.class_name):
        own = listing(
            f"{entry.value!r} where {column} is {values[0]}"
            for entry in entries
            for column, values in entry.where.items()
        )
        named[name or goal.sample.model.classes[goal.scored]] = f"{shared.value!r}{f' ({own})' * bool(own)}"
    return named


def no_gain(chooser: Chooser, price: str) -> str:
    value, has_floors = chooser.present_value, bool(chooser.search.standings)
    name = "What runs today" if value is None else f"Today's threshold, {value!r},"
    fact = "keeps the floors with a margin, and no other is" if has_floors else "is as good as any: no other is"
    return f"{name} {fact} a real gain.{price} {pages(chooser, chooser.present_alerts)}"


def what_to_change(chooser: Chooser, advised: Tried, change: ConfigChange) -> str:
    model, named = chooser.model, _named(advised)
    side = "at most" if model.lower_is_positive else "at least"
    rule = "predict " + listing(f"class {name} when its score is {side} {value}" for name, value in named.items())
    is_shared = len(advised.entries) == len(named)
    rule += ", in every segment" * (is_shared and any(entry.where for entry in model.threshold))
    rule += f". Where several reach theirs, the {'lowest' if model.lower_is_positive else 'highest'} score wins" * (
        len(named) > 1
    )
    whose = f"version {listing(chooser.versions)}" if chooser.versions else "the model"
    config = "Put the lines below in the model's config, in place of those keys. If it goes live later, move the date."
    if model.predictions.predicted:
        config = "recallwatch reads the decisions from `predicted`, so the config alone changes nothing. " + (
            "The lines below keep it up to date." * bool(change.entries)
        )
    when = written_time(model, change.start)
    return " ".join((f"From {when}, have the code that serves {whose} {rule}. {config}".strip(), *change.caveats))


def effect(goal: Goal, new: Figures, old: Figures) -> str:
    more = new["flagged"] - old["flagged"]
    cost = f" The cost would have been {new['cost']:,.0f}, against {old['cost']:,.0f}." if goal.costs else ""
    return (
        f"On the later windows it flags {abs(more):,.0f} {'more' if more >= 0 else 'fewer'} rows than the model did "
        f"({percent(new['predicted_share'])} of all rows in total) and still misses {plural(new['missed'], 'case')} "
        f"(as it ran: {old['missed']:,.0f}).{cost}"
    )


def steep_price(new: Figures, old: Figures) -> str:
    """A sentence to add to the verdict if the flags would multiply, since a review team may not cope."""
    if not 0 < 3 * old["flagged"] <= new["flagged"]:
        return ""
    times, before, after = new["flagged"] / old["flagged"], percent(old["precision"]), percent(new["precision"])
    return f" But that threshold flags {times:,.0f} times as many rows, and precision goes from {before} to {after}."


def fix(change: ConfigChange, goal: Goal) -> list[str]:
    words = (
        f"A page is open, and would stay open until enough final windows clear it. `fixes` below ends it, with the "
        f"model's other incidents, on {written_time(change.model, change.start)} and starts the evidence afresh. "
        f"The floors are then `unknown` until enough cases after that are final, which takes about "
        f"{_length(_wait_for_cases(goal))}, or longer where cases are few or come in clusters."
    )
    return [words] * change.is_fix


def _wait_for_cases(goal: Goal) -> int:
    """Until the floor with the fewest cases has enough, in whole windows, and their labels are complete."""
    model, label, (start, end) = goal.sample.model, goal.sample.rows.label, goal.sample.span
    cases = [
        np.count_nonzero(label[rows] == model.classes.index(demand.class_name))
        for demand, rows in goal.demands.rows.items()
        if demand.class_name
    ]
    window, gathering = model.window.nominal, FEWEST_CASES * (end - start) / max(min(cases, default=len(label)), 1)
    return math.ceil(gathering / window) * window + (model.labels_complete_after or 0)


def tickets(change: ConfigChange, opened: list[Incident], beside: list[Incident]) -> list[str]:
    words = [f"Expect {plural(len(opened), 'ticket')} after the change: {listing(map(describe, opened))}."] * bool(
        opened
    )
    if beside:
        words.append(
            f"After the change, the status page may show {listing(map(describe, beside), 8)}. "
            "No ticket is sent for an incident that another open alert covers."
        )
    if any(one.kind == "drift" for one in (*opened, *beside)):
        words.append(f"The baseline keeps the old threshold. {change.how_to_move_the_baseline}")
    return [" ".join(words)] if words else []


def warnings(chooser: Chooser, tried: Tried) -> list[str]:
    search, step, found = tried.search, tried.step, []
    if tried.risk > RISK:
        found.append(
            f"That is a stopgap: it has kept the floors so far, but the chance of missing one in the next "
            f"{_length(chooser.goal.next_period.length)} is up to {percent(tried.risk)}. "
            "Retrain the model, or agree new floors."
        )
    weakest = _at_most_risk(search, step)
    if chooser.goal.sample.scope.start != chooser.replay.inquiry.scope.start:
        found.append(
            f"This is for the scores as they are since {written_time(chooser.model, chooser.goal.sample.span[0])}. If "
            "you did not move them, `recallwatch explain` looks for the cause: if an input broke, mend that and leave "
            "the threshold alone."
        )
    elif weakest and 0 < weakest.margin.risks[:, step].argmax() == len(weakest.margin.seasons) - 1:
        found.append(
            "The newest windows are the weakest, and the margin does not cover a further fall. `recallwatch explain` "
            "looks for the cause: if an input broke, mend that and leave the threshold alone."
        )
    if 1 - search.counts(chooser.goal.scored, LATER).value("specificity")[step] > _COSTLY:
        found.append("This flags most of the other rows too. Only a better model would spare them.")
    return found


def none_holds(chooser: Chooser, closest: Tried, *, has_other_way: bool) -> str:
    search, conflict = closest.search, closest.search.conflict()
    floors = listing(str(one.demand) for one in conflict) + " at once" * (len(conflict) > 1)
    if _is_backwards(chooser):
        return "No threshold holds: the scores rank cases below other rows."
    if not search.is_useful.any():
        is_hopeless = not has_other_way and chooser.model.positive_index is not None
        cure = " The model needs retraining." * is_hopeless
        return f"No threshold holds: none does clearly better than chance.{cure}"
    if not conflict:
        paging = listing(dict.fromkeys(map(describe, closest.alerts.avoidable_pages)))
        return f"No threshold holds: those with a margin would still have paged{f', for the {paging}' * bool(paging)}."
    if (search.keeps(ALL) & search.is_useful).any():
        return f"No threshold holds: no useful one keeps {floors} with a margin.{_season(chooser, closest)}"
    if len(conflict) == 1 and (conflict[0].value(ALL) >= conflict[0].demand.limit).any():
        return f"No threshold holds: {floors} takes flagging nearly everything, or nothing."
    return f"No threshold holds: none keeps {floors}."


class Culprit(NamedTuple):
    """One that comes before any threshold, since the scores will move again once it is mended."""

    verdict: str
    advice: str


def mend_first(result: ModelResult, version: str | None) -> Culprit | None:
    faults = [
        "the scores are dead" if check.metric == DEAD_SCORES else f"the input {check.column} broke"
        for check in result.active_checks
        if check.state == "breach" and (check.kind == "input" or check.metric == DEAD_SCORES)
    ]
    if faults:
        words = f"First mend the fault: {listing(dict.fromkeys(faults))}. A threshold is no cure for that."
        return Culprit(words, f"{words} `recallwatch explain` says since when: give that time as --to.")
    floors = listing(
        describe(check)
        for own in result.versions
        if own.version == version
        for check in own.checks
        if check.state == "breach" and check.kind == "floor" and check.metric in AREAS
    )
    if not floors:
        return None
    return Culprit(
        f"First mend the cause: the scores rank too poorly for the {floors}. A threshold is no cure for that.",
        "First find out why the scores rank poorly: `recallwatch explain` looks for the cause. If an input broke, "
        "mend that and leave the threshold alone. Move the threshold only if the cause cannot be mended soon.",
    )


def ask_again(fact: str, flag: str, value: str) -> str:
    return f"{fact}: run `recallwatch threshold` with {flag} {shlex.quote(value)}."


def _is_backwards(chooser: Chooser) -> bool:
    return bool(chooser.goal.sample.score_table(chooser.goal.scored).roc_auc()[0] < BACKWARDS_AREA)


def retrain(chooser: Chooser) -> str:
    if _is_backwards(chooser):
        return f"{how_to_turn_scores(chooser.model)}."
    words = "Retrain the model on recent data, with better features if it never met the floors; or agree new floors."
    if chooser.model.positive_index is None:
        words += " Thresholds for several classes together are not ruled out, but a search class by class found none."
    return words


def nearest(chooser: Chooser, closest: Tried) -> str:
    search, step, [(name, named)] = closest.search, closest.step, _named(closest).items()
    counts = search.counts(chooser.goal.scored, ALL)
    missed = listing(
        f"{one.demand} (it gives {percent(value)})"
        for one in search.standings
        if (value := one.value(ALL)[step]) < one.demand.limit
    )
    return (
        f"The nearest is {named}, which flags {percent(counts.value('recall')[step])} of class "
        f"{name} and {percent(1 - counts.value('specificity')[step])} of the "
        f"rest.{f' It fails {missed}.' * bool(missed)} {pages(chooser, closest.alerts)}"
    )


def area_advice(goal: Goal) -> list[str]:
    """Floors on PR-AUC and ROC-AUC are about the order of scores."""
    model, later = goal.sample.model, goal.later
    return [
        f"{metric_name(metric)} of class {name} is {area:.3f} on the later windows, under its floor of "
        f"{floor.limit:g}. No threshold changes that: mend the cause, or retrain."
        for name, floors in model.floors.items()
        for metric, floor in floors.items()
        if METRICS[metric].needs is Needs.RANKS
        and (area := getattr(later.score_table(model.classes.index(name)), metric)()[0]) < floor.limit
    ]


def notes(chooser: Chooser, shown: Tried, hindsight: Figures | None) -> list[str]:
    """On the margin, and what it costs."""
    goal, found = chooser.goal, []
    has_margin = shown.search.standings and shown.risk <= RISK
    stays = bool(shown.search.staying)
    except_for = ", apart from those of the values that stay as they are" * stays
    if has_margin:
        found.append(
            f"The margin allows for clusters, uneven days and any weak stretch in these rows. It leaves at most a "
            f"{percent(RISK)} chance of missing a floor in the next {_length(goal.next_period.length)}{except_for}."
            f"{_season(chooser, shown)}"
        )
    if stays:
        found.append(
            f"The floors {_where_it_stays(shown.search)} have held at today's threshold. There is at most a "
            f"{percent(RISK_TO_KEEP)} chance of missing one in the next "
            f"{_length(NextPeriod.after(goal.sample)[-1].length)}. Where the period "
            "has too few cases to tell, earlier ones count too."
        )
    if has_margin and hindsight:
        own = figures_at(shown.search, shown.step, ALL)
        found.append(
            f"In hindsight and with no margin, {hindsight['threshold']!r} was best. It flags "
            f"{plural(hindsight['flagged'], 'row')} at a precision of {percent(hindsight['precision'])}, against "
            f"{own['flagged']:,.0f} at {percent(own['precision'])}."
        )
    if small := goal.demands.too_small:
        found.append(f"Under {FEWEST_CASES} cases leave no margin for {listing(map(str, small))}.")
    return found


def _at_most_risk(search: Search, step: int) -> FloorStanding | None:
    return max(
        (one for one in search.standings if not one.stays),
        key=lambda one: one.margin.risks[:, step].max(),
        default=None,
    )


def _season(chooser: Chooser, tried: Tried) -> str:
    weakest = _at_most_risk(tried.search, tried.step)
    if weakest is None or len(weakest.margin.seasons) < 2:
        return ""
    calendar, season = chooser.model.calendar, weakest.margin.seasons[weakest.margin.risks[:, tried.step].argmax()]
    stretch = stretch_of_time(calendar, calendar.window_of(season.start)[0], calendar.window_of(season.end - 1)[1])
    return f" The weakest stretch was {stretch}."
