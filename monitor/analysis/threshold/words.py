"""The verdict on a threshold and the advice, in sentences."""

import shlex

from monitor.analysis.config_change import ConfigChange, written_time
from monitor.analysis.threshold.choice import Chooser, Tried
from monitor.analysis.threshold.demands import FEWEST_CASES
from monitor.analysis.threshold.evidence import Figures, figures_at
from monitor.analysis.threshold.margin import RISK
from monitor.analysis.threshold.replay import Alerts
from monitor.analysis.threshold.search import ALL, LATER, Goal, Search, Standing
from monitor.checks.advice import BACKWARDS_AREA, how_to_turn_scores
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.verdicts import describe
from monitor.results import DEAD_SCORES, Incident
from monitor.stats.registry import METRICS, Needs
from monitor.windows import format_duration
from monitor.wording import listing, metric_name, percent, plural, stretch_of_time

LEAVE = (
    "Leave the threshold as it is: it has kept the floors, though with no margin to rely on. More labelled cases, a "
    "better model or lower floors would give it one."
)

_COSTLY = 0.5  # false-alarm rate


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
        f" ({as_run})." + f" No threshold moves the {others}." * bool(others)
    )


def holds(chooser: Chooser, advised: Tried) -> str:
    best = "the lowest cost" if chooser.goal.costs else "the best F1"
    within = " that keeps the floors with a margin" * bool(advised.search.standings)
    return f"Threshold {_named(advised)} has {best}{within}. {pages(chooser, advised.alerts)}"


def _named(tried: Tried) -> str:
    own = listing(
        f"{entry.value!r} where {column} is {values[0]}"
        for entry in tried.entries
        for column, values in entry.where.items()
    )
    return f"{tried.value!r} ({own})" if own else repr(tried.value)


def no_gain(chooser: Chooser) -> str:
    value, has_floors = chooser.present_value, bool(chooser.search.standings)
    name = "What runs today" if value is None else f"Today's threshold, {value!r},"
    fact = "keeps the floors with a margin, and no other is" if has_floors else "is as good as any: no other is"
    return f"{name} {fact} a real gain. {pages(chooser, chooser.present_alerts)}"


def what_to_change(chooser: Chooser, advised: Tried, change: ConfigChange) -> str:
    model, name = chooser.model, chooser.model.classes[chooser.goal.scored]
    side = "at most" if model.lower_is_positive else "at least"
    rule = f"predict class {name} when its score is {side} {_named(advised)}"
    rule += ", in every segment" * (len(advised.entries) == 1 and any(entry.where for entry in model.threshold))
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


def fix(change: ConfigChange) -> list[str]:
    words = (
        f"A page is open, and would stay open until enough final windows clear it. `fixes` below ends it, with the "
        f"model's other incidents, on {written_time(change.model, change.start)} and starts the evidence afresh."
    )
    return [words] * change.is_fix


def tickets(change: ConfigChange, opened: list[Incident]) -> list[str]:
    words = f"Expect {plural(len(opened), 'ticket')} after the change: {listing(map(describe, opened))}."
    if any(one.kind == "drift" for one in opened):
        words += f" The baseline keeps the old threshold. {change.how_to_move_the_baseline}"
    return [words] if opened else []


def warnings(chooser: Chooser, tried: Tried) -> list[str]:
    search, step, found = tried.search, tried.step, []
    if tried.risk > RISK:
        found.append(
            f"That is a stopgap: it has kept the floors so far, but the chance that the next "
            f"{format_duration(chooser.goal.next_period.length)} miss one is up to {percent(tried.risk)}. "
            "Retrain the model, or agree new floors."
        )
    weakest = _at_most_risk(search, step)
    if weakest and 0 < weakest.margin.risks[:, step].argmax() == len(weakest.margin.seasons) - 1:
        found.append(
            "The newest windows are the weakest, and the margin does not cover a further fall. `recallwatch explain` "
            "looks for the cause: if an input broke, mend that and leave the threshold alone."
        )
    if 1 - search.counts(chooser.goal.scored, LATER).value("specificity")[step] > _COSTLY:
        found.append("This flags most of the other rows too. Only a better model would spare them.")
    return found


def none_holds(chooser: Chooser, closest: Tried) -> str:
    search, conflict = closest.search, closest.search.conflict()
    floors = listing(str(one.demand) for one in conflict) + " at once" * (len(conflict) > 1)
    if _is_backwards(chooser):
        return "No threshold holds: the scores rank cases below other rows."
    if not search.is_useful.any():
        return "No threshold holds: none does clearly better than chance. The model needs retraining."
    if not conflict:
        paging = listing(dict.fromkeys(map(describe, closest.alerts.avoidable_pages)))
        return f"No threshold holds: those with a margin would still have paged{f', for the {paging}' * bool(paging)}."
    if (search.keeps(ALL) & search.is_useful).any():
        return f"No threshold holds: no useful one keeps {floors} with a margin.{_season(chooser, closest)}"
    if len(conflict) == 1 and (conflict[0].value(ALL) >= conflict[0].demand.limit).any():
        return f"No threshold holds: {floors} takes flagging nearly everything, or nothing. The model needs retraining."
    return f"No threshold holds: none keeps {floors}. The model needs retraining."


def mend_first(result: ModelResult) -> list[str]:
    """Scores that a fault has bent will move again once it is mended."""
    faults = [
        "the scores are dead" if check.metric == DEAD_SCORES else f"the input {check.column} broke"
        for check in result.active_checks
        if check.state == "breach" and (check.kind == "input" or check.metric == DEAD_SCORES)
    ]
    words = (
        f"First mend the fault: {listing(dict.fromkeys(faults))}. A threshold is no cure for that. "
        "`recallwatch explain` says since when: give that time as --to."
    )
    return [words] if faults else []


def ask_again(fact: str, flag: str, value: str) -> str:
    return f"{fact}: run `recallwatch threshold` with {flag} {shlex.quote(value)}."


def _is_backwards(chooser: Chooser) -> bool:
    return bool(chooser.table.roc_auc()[0] < BACKWARDS_AREA)


def retrain(chooser: Chooser) -> str:
    if _is_backwards(chooser):
        return f"{how_to_turn_scores(chooser.model)}."
    return "Retrain the model on recent data, with better features if it never met the floors; or agree new floors."


def nearest(chooser: Chooser, closest: Tried) -> str:
    search, step = closest.search, closest.step
    counts = search.counts(chooser.goal.scored, ALL)
    missed = listing(
        f"{one.demand} (it gives {percent(value)})"
        for one in search.standings
        if (value := one.value(ALL)[step]) < one.demand.limit
    )
    return (
        f"The nearest is {_named(closest)}, which flags {percent(counts.value('recall')[step])} of class "
        f"{chooser.model.classes[chooser.goal.scored]} and {percent(1 - counts.value('specificity')[step])} of the "
        f"rest.{f' It fails {missed}.' * bool(missed)} {pages(chooser, closest.alerts)}"
    )


def area_advice(goal: Goal) -> list[str]:
    """Floors on PR-AUC and ROC-AUC are about the order of scores."""
    model, later = goal.sample.model, goal.later
    return [
        f"{metric_name(metric)} of class {name} is {area:.3f} on the later windows, under its floor of "
        f"{floor.limit:g}. No threshold changes that: it takes retraining."
        for name, floors in model.floors.items()
        for metric, floor in floors.items()
        if METRICS[metric].needs is Needs.RANKS
        and (area := getattr(later.score_table(model.classes.index(name)), metric)()[0]) < floor.limit
    ]


def notes(chooser: Chooser, shown: Tried, hindsight: Figures | None) -> list[str]:
    """On the margin, and what it costs."""
    goal, found = chooser.goal, []
    has_margin = shown.search.standings and shown.risk <= RISK
    if has_margin:
        found.append(
            f"The margin allows for clusters, uneven days and the seasons seen, and leaves at most a {percent(RISK)} "
            f"chance that the next {format_duration(goal.next_period.length)} miss any floor.{_season(chooser, shown)}"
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


def _at_most_risk(search: Search, step: int) -> Standing | None:
    return max(search.standings, key=lambda one: one.margin.risks[:, step].max(), default=None)


def _season(chooser: Chooser, tried: Tried) -> str:
    weakest = _at_most_risk(tried.search, tried.step)
    if weakest is None or len(weakest.margin.seasons) < 2:
        return ""
    calendar, season = chooser.model.calendar, weakest.margin.seasons[weakest.margin.risks[:, tried.step].argmax()]
    stretch = stretch_of_time(calendar, calendar.window_of(season.start)[0], calendar.window_of(season.end - 1)[1])
    return f" The weakest season was {stretch}."
