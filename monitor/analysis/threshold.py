"""The threshold that keeps the floors best: chosen on earlier windows, confirmed on later ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.analysis.finding import CannotAnalyse, Cell, Chart, Curve, Finding, ReportTable, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import ClassMetrics, against_rest, plain
from monitor.analysis.sample import FOLDS, Sample, class_note, folds, select_scores, split_in_time
from monitor.analysis.sweep import Goal, Search, Shortfall, Sweep
from monitor.checks.advice import BACKWARDS_AREA, how_to_turn_scores
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.stats.registry import METRICS, Needs
from monitor.tables import Scoring
from monitor.wording import listing, metric_name, percent, plural

_SHOWN = ("recall", "precision", "f1", "specificity", "predicted_share", "flagged", "missed", "false_alarms")
_SMALL_GAIN = 0.02  # of F1 or cost, relative: not worth a change in production
_COSTLY = 0.5  # false-alarm rate
_CHART_POINTS = 200


def analyse(inquiry: Inquiry) -> Finding:
    scope = inquiry.scope
    cases = inquiry.cases(start=scope.start, end=scope.end)
    return inquiry.with_caveats(threshold(inquiry.model, cases, scope), cases)


def threshold(model: Model, cases: Cases, scope: Scope) -> Finding:
    if model.scoring is Scoring.CONFIDENCE:
        raise CannotAnalyse("`threshold` needs every class's score, and `confidence` gives only the predicted one's.")
    sample, index = select_scores(model, cases, scope, "threshold")
    scored = index if model.positive_index is None else model.positive_index
    earlier, later = (Search(part, scored) for part in split_in_time(sample, index))
    costs = model.costs if model.costs and (model.costs.false_negative or model.costs.false_positive) else None
    choice = _Choice(earlier, later, Goal(int(index == scored), costs))
    status, verdict, advice = _conclude(choice)
    chosen_on, confirmed_on = (choice.outcome(search.sample, choice.value) for search in (earlier, later))
    current, steadiness = choice.outcome(later.sample, None), choice.over_folds()
    found = [fold["threshold"] for fold in steadiness if fold["threshold"] is not None]
    return Finding(
        kind="threshold",
        model=model.name,
        class_name=model.classes[index],
        title=f"Threshold for class {model.classes[index]}",
        status=status,
        verdict=verdict,
        advice=(*advice, *_area_advice(later)),
        notes=(
            *sample.describe(),
            *class_note(sample, index),
            f"A row is flagged when its score for class {model.classes[scored]} is {choice.comparison} the threshold.",
        ),
        tables=(_outcome_table(choice, chosen_on, confirmed_on, current), _fold_table(steadiness, found)),
        charts=(_chart(choice),),
        data={
            "threshold": choice.logged(choice.value),
            "reachable": choice.reachable,
            "confirmed": choice.reachable and not choice.shortfalls,
            "objective": "cost" if costs else "f1",
            "threshold_with_margin": None if choice.with_margin is None else choice.logged(choice.with_margin),
            "chosen_on": chosen_on,
            "confirmed_on": confirmed_on,
            "current": current,
            "more_flagged": confirmed_on["flagged"] - current["flagged"],
            "still_missed": confirmed_on["missed"],
            "floors": [
                {"class": floor.class_name, "metric": floor.metric, "limit": floor.limit, "segment": floor.segment}
                for floor in earlier.demands
            ],
            "folds": steadiness,
        },
    )


@dataclass(frozen=True, eq=False)
class _Choice:
    earlier: Search
    later: Search
    goal: Goal

    @cached_property
    def within_floors(self) -> float | None:
        return self.goal.best(self.earlier.sweep, self.earlier.keeping)

    @cached_property
    def value(self) -> float:
        """Where no threshold keeps the floors, the best one without them."""
        return self.goal.best_of_all(self.earlier.sweep) if self.within_floors is None else self.within_floors

    @cached_property
    def reachable(self) -> bool:
        return self.earlier.reaches_floors

    @cached_property
    def with_margin(self) -> float | None:
        search = self.earlier
        return self.goal.best(search.sweep, search.surely_keeping() & search.selective) if search.demands else None

    @cached_property
    def shortfalls(self) -> list[Shortfall]:
        return self.later.missed_at(self.value)

    def logged(self, cut: float) -> float:
        """A threshold in the units of the log. Everything that is shown goes through here."""
        return self.earlier.sample.model.as_logged(cut, self.earlier.scored)

    @property
    def comparison(self) -> str:
        return "at most" if self.earlier.sample.model.lower_is_positive else "at least"

    def outcome(self, sample: Sample, cut: float | None) -> dict[str, Any]:
        """Without a cut, of the predictions as they were made."""
        rows, scored, costs = sample.rows, self.earlier.scored, self.goal.costs
        binary = against_rest(rows, scored, None if cut is None else rows.score(scored) >= cut)
        measured = ClassMetrics.of(binary, self.goal.side)
        errors = (measured["missed"], measured["false_alarms"])[:: 1 if self.goal.side else -1]
        return {
            **sample.extent(),
            **measured.json(*_SHOWN),
            "recall_interval": list(map(plain, measured.intervals["recall"])),
            "cost": costs and costs.false_negative * errors[0] + costs.false_positive * errors[1],
        }

    def over_folds(self) -> list[dict[str, Any]]:
        sample, results = self.earlier.sample, []
        fold = np.zeros(len(sample.cases.rows), np.uint8)
        fold[sample.positions] = folds(sample, self.earlier.scored)
        for number in range(FOLDS):
            sweep, keeping = self.earlier.leaving_out(fold == number)
            cut = self.goal.best_of_all(sweep) if self.within_floors is None else self.goal.best(sweep, keeping)
            outcome = {} if cut is None else self.outcome(sample.take(sample.pick(fold) == number), cut)
            logged = None if cut is None else self.logged(cut)
            results.append({"threshold": logged, **{name: outcome.get(name) for name in _SHOWN[:3]}})
        return results

    def _effect(self, cut: float) -> str:
        """What a threshold would have changed on the later windows."""
        new, old = (self.outcome(self.later.sample, value) for value in (cut, None))
        more = new["flagged"] - old["flagged"]
        cost = f" The cost would have been {new['cost']:,.0f}, against {old['cost']:,.0f}." if self.goal.costs else ""
        return (
            f"On the later windows it flags {abs(more):,.0f} {'more' if more >= 0 else 'fewer'} rows than production "
            f"did ({percent(new['predicted_share'])} of all rows in total) and still misses "
            f"{plural(new['missed'], 'case')} "
            f"(production: {old['missed']:,.0f}).{cost}"
        )

    @property
    def reach(self) -> str:
        sweep = self.earlier.at(self.value)
        caught, others = percent(sweep.value("recall")[0]), percent(1 - sweep.value("specificity")[0])
        return (
            f"flags {caught} of class {self.earlier.sample.model.classes[self.earlier.scored]} and {others} of the rest"
        )

    def advice(self, cut: float) -> str:
        return f"{self._setting(cut)} {self._effect(cut)}"

    def _setting(self, cut: float) -> str:
        model, value = self.earlier.sample.model, self.logged(cut)
        name = model.classes[self.earlier.scored]
        dated = "" if model.predictions.predicted else ", and add it to `threshold` in the config as a dated entry"
        if dated and (model.question or model.positive_index is None):
            dated += f" with `class: {name}`"
        if model.positive_index is None:
            logged = dated or ", and log that as `predicted`"
            return f"Predict {name} whenever its score is {self.comparison} {value!r}{logged}."
        whose = f" of class {name}" * bool(model.question)
        everywhere = "" if all(entry.is_general for entry in model.threshold) else ", for every segment and version"
        return f"Set the threshold{whose} to {value!r} in production{everywhere}{dated}."


def _conclude(choice: _Choice) -> tuple[Status, str, list[str]]:
    earlier, later, value = choice.earlier, choice.later, choice.value
    if not choice.reachable:
        return "act", *_unreachable(choice)
    best = "the lowest cost" if choice.goal.costs else "the best F1"
    verdict = f"Threshold {choice.logged(value):.6g} has {best}{' that keeps the floors' if earlier.demands else ''}"
    missed = _listed(choice.shortfalls)
    if any(each.beyond_chance for each in choice.shortfalls):
        since = later.sample.model.calendar.label(later.sample.span[0])
        advice = (
            f"The scores have moved. Run `recallwatch threshold` with --from '{since}' to choose on recent windows. "
            "A threshold that has to keep moving is a stopgap: retrain on recent data."
            if later.reaches_floors
            else "Retrain the model: on the later windows no useful threshold keeps the floors."
        )
        return "act", f"{verdict} on the earlier windows, but on the later ones it fails {missed}.", [advice]
    verdict += f". The later windows fall just short, which could be chance: {missed}." if missed else "."
    if not missed and earlier.demands:
        verdict += " The later windows, which the choice never saw, keep them too."
    other = choice.goal.best(earlier.sweep, earlier.keeping & earlier.selective)
    if other is not None and _current_will_do(choice):
        return "fine", f"{verdict} It is no real gain over production.", ["Keep the threshold as it is."]
    if not earlier.selective[earlier.sweep.thresholds == value].all():
        verdict += f" But it hardly tells the classes apart: it {choice.reach}."
        if other is None:
            return "act", verdict, ["Retrain the model: no threshold does clearly better than chance."]
        return "act", verdict, [f"Take the best threshold that does tell the classes apart. {choice.advice(other)}"]
    steps = [choice.advice(value)]
    if 1 - later.at(value).value("specificity")[0] > _COSTLY:
        steps[0] += " That is most of the other rows too, so take it as a stopgap and retrain the model."
    if choice.with_margin is not None and choice.with_margin != value:
        steps.append(
            f"That threshold sits on a floor, so ordinary noise will often put it under. "
            f"{choice.logged(choice.with_margin)!r} keeps the floors with a 95% margin."
        )
    return "act", verdict, steps


def _current_will_do(choice: _Choice) -> bool:
    new, old = (choice.outcome(choice.later.sample, cut) for cut in (choice.value, None))
    if choice.goal.costs:
        gain = new["cost"] < (1 - _SMALL_GAIN) * old["cost"]
    else:
        gain = new["f1"] > (1 + _SMALL_GAIN) * old["f1"]
    return not gain and choice.later.production_keeps_floors()


def _unreachable(choice: _Choice) -> tuple[str, list[str]]:
    floors, model = listing(map(str, choice.earlier.demands)), choice.earlier.sample.model
    if choice.earlier.table.roc_auc()[0] < BACKWARDS_AREA:
        return f"No threshold keeps {floors}: the scores rank cases below other rows.", [
            f"{how_to_turn_scores(model)}."
        ]
    retrain = "Retrain the model on recent data, with better features if it never met the floors; or agree new floors."
    if choice.within_floors is not None:
        why = f"No useful threshold keeps {floors}: {choice.logged(choice.value):.6g} does, but it {choice.reach}."
        warning = "Do not just move the threshold: flagging nearly everything, or nothing, meets a floor in name only."
        return f"{why} The model needs retraining.", [retrain, warning]
    why = f"No threshold keeps {floors}{' at once' if len(choice.earlier.demands) > 1 else ''}."
    missed = _listed(choice.earlier.missed_at(choice.value))
    stopgap = (
        f"Until then, {choice.logged(choice.value)!r} is the best threshold without the floors. It fails {missed}."
    )
    return f"{why} The model needs retraining.", [retrain, stopgap]


def _listed(shortfalls: list[Shortfall]) -> str:
    return listing(f"{each.demand} (it gives {percent(each.value)})" for each in shortfalls)


def _area_advice(later: Search) -> list[str]:
    """Floors on PR-AUC and ROC-AUC are about the order of scores."""
    model, sides = later.sample.model, {later.scored: later.table}
    if len(model.classes) == 2 and model.classes[1 - later.scored] in model.floors:
        sides[1 - later.scored] = later.table.mirrored()
    return [
        f"{metric_name(metric)} of class {model.classes[index]} is {area:.3f} on the later windows, under its floor of "
        f"{floor.limit:g}. No threshold changes that: it takes retraining."
        for index, table in sides.items()
        for metric, floor in model.floors.get(model.classes[index], {}).items()
        if METRICS[metric].needs is Needs.RANKS and (area := getattr(table, metric)()[0]) < floor.limit
    ]


def _outcome_table(choice: _Choice, *outcomes: dict[str, Any]) -> ReportTable:
    figures = ("recall", "precision", "f1", "flagged", "missed", *(("cost",) if choice.goal.costs else ()))
    labels = [("earlier", choice.logged(choice.value)), ("later", choice.logged(choice.value)), ("later, as run", None)]
    rows = [
        (*label, *(outcome[name] if name in _SHOWN[:3] else round(outcome[name]) for name in figures))
        for label, outcome in zip(labels, outcomes, strict=True)
    ]
    note = f"Chosen on the earlier windows, {choice.earlier.sample.period}; later: {choice.later.sample.period}."
    return ReportTable("threshold", "Chosen and confirmed", ("windows", "threshold", *figures), rows, note)


def _fold_table(steadiness: list[dict[str, Any]], found: list[float]) -> ReportTable:
    rows: list[tuple[Cell, ...]] = [(number, *fold.values()) for number, fold in enumerate(steadiness, 1)]
    note = "Each is chosen on four fifths of the earlier rows and measured on the rest."
    if found:
        note += f" The thresholds run from {min(found):.4g} to {max(found):.4g}."
    return ReportTable("folds", "Steadiness over five stratified folds", ("fold", *steadiness[0]), rows, note)


def _chart(choice: _Choice) -> Chart:
    every = choice.earlier.sweep.thresholds
    # The highest few flag too little for their precision to mean anything.
    cuts = every[np.unique(np.linspace(len(every) // 100, len(every) - 1, _CHART_POINTS).astype(int))]
    model = choice.earlier.sample.model
    log_x = bool(0 < choice.value < 0.05) and model.scoring is Scoring.PROBABILITY
    cuts = cuts[cuts > 0] if log_x else cuts
    logged = np.array(list(map(choice.logged, cuts.tolist())))
    curves = tuple(
        Curve(f"{metric_name(metric)}, {name}", logged, Sweep.of(search.table, cuts).value(metric, choice.goal.side))
        for name, search in (("earlier", choice.earlier), ("later", choice.later))
        for metric in ("recall", "precision")
    )
    marks = {"chosen": choice.logged(choice.value)}
    if (in_use := model.present_threshold(choice.earlier.scored)) is not None and (in_use > 0 or not log_x):
        marks["in use"] = in_use
    return Chart("Recall and precision by threshold", "threshold", "share", curves, marks, log_x=log_x)
