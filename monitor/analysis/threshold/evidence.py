"""The figures, tables and chart behind the advice."""

from typing import Any

import numpy as np

from monitor.analysis.finding import Cell, Chart, Curve, ReportTable
from monitor.analysis.measured import ClassMetrics, against_rest, plain
from monitor.analysis.threshold.choice import Chooser, Tried
from monitor.analysis.threshold.replay import Alerts
from monitor.analysis.threshold.search import ALL, EARLIER, LATER, Goal, Search
from monitor.checks.sentences import DATED_BY_EVIDENCE
from monitor.refresh.verdicts import describe
from monitor.results import Incident
from monitor.tables import Ints, Scoring
from monitor.windows import rfc3339
from monitor.wording import metric_name

Figures = dict[str, Any]

_SHARES = ("recall", "precision", "f1")
_SHOWN = (*_SHARES, "specificity", "predicted_share")
_COUNTS = ("flagged", "missed", "false_alarms")
_CHART_POINTS = 200


def outcome(goal: Goal, predicted: Ints, *, later: bool) -> Figures:
    """On the earlier or the later windows, given the classes of all the sample's rows."""
    sample, costs, cut = goal.later if later else goal.earlier, goal.costs, len(goal.earlier)
    flagged = (predicted[cut:] if later else predicted[:cut]) == goal.measured
    measured = ClassMetrics.of(against_rest(sample.rows, goal.measured, flagged))
    counts = {name: measured[name] / sample.cases.share for name in _COUNTS}
    errors = (counts["missed"], counts["false_alarms"])
    misses, alarms = errors if goal.measured == goal.scored else errors[::-1]
    return {
        **sample.extent(),
        **measured.json(*_SHOWN),
        **counts,
        "recall_interval": list(map(plain, measured.intervals["recall"])),
        "cost": costs and costs.false_negative * misses + costs.false_positive * alarms,
    }


def figures_at(search: Search, step: int, parts: list[int]) -> Figures:
    counts = search.counts(search.goal.measured, parts)
    flagged = float(counts.true_positive[step] + counts.false_positive[step]) / search.goal.sample.cases.share
    return {metric: plain(counts.value(metric)[step]) for metric in _SHARES} | {"flagged": flagged}


def hindsight(chooser: Chooser) -> Figures | None:
    """The best single threshold that keeps the floors on all the rows, with no margin at all."""
    search = chooser.search
    step = search.best(search.keeps(ALL), ALL)
    return None if step is None else {"threshold": chooser.logged(step), **figures_at(search, step, ALL)}


def over_folds(chooser: Chooser) -> list[Figures]:
    """The best threshold without a margin on all folds but one, measured on that one."""
    search, found = chooser.search, []
    for fold in EARLIER:
        rest = [other for other in EARLIER if other != fold]
        step = search.best(search.keeps(rest), rest)
        figures = {} if step is None else {"threshold": chooser.logged(step), **figures_at(search, step, [fold])}
        found.append({name: figures.get(name) for name in ("threshold", *_SHARES)})
    return found


def floors_json(search: Search, step: int) -> list[Figures]:
    return [
        one.demand.as_json() | {"value": plain(one.value(ALL)[step]), "risk": float(one.risk[step])}
        for one in search.standings
    ]


def alerts_json(alerts: Alerts) -> Figures:
    return {
        "pages": len(alerts.pages),
        "tickets": len(alerts.tickets),
        "alerts": [incident_json(one.incident) for one in alerts.all],
    }


def incident_json(incident: Incident) -> Figures:
    return {
        "kind": incident.kind,
        "class": incident.class_name,
        "metric": incident.metric,
        "segment": incident.segment,
        "pages": incident.pages,
        "raised": rfc3339(incident.raised),
        "cleared": incident.cleared and rfc3339(incident.cleared),
    }


def outcome_table(goal: Goal, value: float | None, earlier: Figures, later: Figures, as_run: Figures) -> ReportTable:
    names = (*_SHARES, "flagged", "missed", *(("cost",) if goal.costs else ()))
    lines = (("earlier", value, earlier), ("later", value, later), ("later, as run", None, as_run))
    rows = [
        (windows, cut, *(figures[name] if name in _SHARES else round(figures[name]) for name in names))
        for windows, cut, figures in lines
    ]
    note = f"Earlier windows: {goal.earlier.period}; later: {goal.later.period}."
    return ReportTable("threshold", "What it gives", ("windows", "threshold", *names), rows, note)


def floor_table(search: Search, step: int) -> ReportTable:
    rows: list[tuple[Cell, ...]] = [
        (str(one.demand), plain(one.value(ALL)[step]), plain(one.value(LATER)[step]), round(float(one.risk[step]), 3))
        for one in sorted(search.standings, key=lambda one: -one.risk[step])
    ]
    note = "`risk` is the chance that the next period is under the floor, if it is like the weakest stretch so far."
    return ReportTable("floors", "Floors", ("floor", "all windows", "later", "risk"), rows, note)


def replay_table(chooser: Chooser, alerts: Alerts) -> ReportTable:
    label = chooser.model.calendar.label
    rows = [
        (
            "page" if one.pages else "ticket",
            describe(one),
            label(one.raised),
            label(one.cleared) if one.cleared else "open",
        )
        for one in (alert.incident for alert in alerts.all)
    ]
    columns = ("alert", "about", "decided", "cleared")
    return ReportTable("replay", "Incidents that would have alerted", columns, rows, DATED_BY_EVIDENCE)


def fold_table(folds: list[Figures]) -> ReportTable:
    rows = [(number, *fold.values()) for number, fold in enumerate(folds, 1)]
    note = "Each is chosen on four fifths of the earlier rows, with no margin, and measured on the rest."
    return ReportTable("folds", "Steadiness over five stratified folds", ("fold", *folds[0]), rows, note)


def chart(chooser: Chooser, shown: Tried) -> Chart:
    model, goal, count = chooser.model, chooser.goal, len(chooser.cuts)
    # The highest few flag too little for their precision to mean anything.
    steps = np.unique(np.linspace(count // 100, count - 1, _CHART_POINTS).astype(int))
    log_x = 0 < shown.value < 0.05 and model.scoring is Scoring.PROBABILITY
    steps = steps[chooser.cuts[steps] > 0] if log_x else steps
    logged = np.array(list(map(chooser.logged, steps.tolist())))
    curves = tuple(
        Curve(
            f"{metric_name(metric)}, {name}", logged, chooser.search.counts(goal.measured, parts).value(metric)[steps]
        )
        for name, parts in (("earlier", EARLIER), ("later", LATER))
        for metric in ("recall", "precision")
    )
    marks = {"tried": shown.value}
    if (in_use := model.present_threshold(goal.scored)) is not None and (in_use > 0 or not log_x):
        marks["in use"] = in_use
    return Chart("Recall and precision by threshold", "threshold", "share", curves, marks, log_x=log_x)
