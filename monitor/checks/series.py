"""The checks on one series of windows: all rows of a version, or one segment value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.checks.areas import AreaEvidence, PlainArea
from monitor.checks.batch import SIDES, Part, Steps
from monitor.checks.calibration import CalibrationDrift, EceCeiling
from monitor.checks.drift_limits import SMALLEST_ODDS_SHIFT, drift_floors
from monitor.checks.evidence import Evidence, Target, UsualCases
from monitor.checks.history import CheckHistory, unknown
from monitor.checks.labels import Labels
from monitor.checks.left_out import shows_all_misses
from monitor.checks.proportions import PlainProportion, ProportionEvidence
from monitor.checks.selection import CASES, MISSED, PREDICTED, of_question
from monitor.checks.standing import Recency
from monitor.config import Model
from monitor.results import Baseline, Check, Incident, Subject
from monitor.stats.quantiles import Quantiles
from monitor.tables import AREAS, Floats
from monitor.windows import NO_TIME


def _floor_evidence(target: Target, *, plain: bool = False) -> Evidence:
    if target.metric not in AREAS:
        return (PlainProportion if plain else ProportionEvidence)(target)
    return (PlainArea if plain else AreaEvidence)(target)


class SeriesChecks:
    def __init__(self, model: Model, segment: tuple[str, str] | None, usual: Floats | None) -> None:
        """`usual` holds the baseline's `coverage_terms`."""
        self._model, self.labels = model, Labels(model, usual)
        self._histories: list[CheckHistory | Subject] = []  # a bare Subject is a check that has no baseline yet
        self._baseline_start = NO_TIME
        by_class = (
            model.floors_for(*segment).items() if segment else [*model.floors.items(), (None, model.overall_floors)]
        )
        for name, floors in by_class:
            for metric, floor in floors.items():
                subject = Subject(kind="floor", class_name=name, metric=metric, segment=segment)
                is_blind = floor.plain or floor.rule == "independent"
                index = 0 if name is None else model.classes.index(name)  # every class has the same accuracy
                target = Target(
                    model,
                    index,
                    metric,
                    floor.limit,
                    is_blind,
                    _usual_cases(model, usual, index) if metric == "recall" else None,
                )
                self._histories.append(CheckHistory(subject, _floor_evidence(target, plain=floor.plain)))

    def watch_ceilings(self) -> None:
        model = self._model
        for name, ceilings in model.ceilings.items():
            for metric, limit in ceilings.items():
                evidence = EceCeiling(Target(model, model.classes.index(name), metric, limit))
                self._histories.append(CheckHistory(Subject(kind="ceiling", class_name=name, metric=metric), evidence))

    def watch_drift(self, baseline: Baseline | None, quantiles: Sequence[Quantiles]) -> None:
        model = self._model
        since = NO_TIME
        if baseline and baseline.start is not None and baseline.end is not None:
            self._baseline_start, since = baseline.start, baseline.end
        steps = (
            (Steps.each_of(baseline.total, quantiles), Steps.each_of(baseline.windows, quantiles)) if baseline else None
        )
        for metric in ["recall", *["pr_auc"] * model.supports("pr_auc"), *["calibration"] * model.has_scores]:
            values = limits = np.full(len(model.classes), np.nan)
            if steps and metric != "calibration":
                values, limits = drift_floors(model.calendar, *steps, metric)
                # A baseline from before the sampled reviews may lack misses.
                if baseline and model.outcomes and model.outcomes.weight:
                    limits = np.where(shows_all_misses(baseline.total)[: len(limits)], limits, np.nan)
            for index, name in enumerate(model.classes):
                subject = Subject(kind="drift", class_name=name, metric=metric)
                if metric == "calibration" and model.positive_index not in (None, index):
                    continue  # `conclude` mirrors it
                if not np.isnan(limits[index]):
                    evidence = _floor_evidence(Target(model, index, metric, float(limits[index])))
                    self._histories.append(CheckHistory(subject, evidence, since, float(values[index])))
                elif metric == "calibration" and steps and _has_both_sides(steps[0], index):
                    evidence = CalibrationDrift(Target(model, index, metric, SMALLEST_ODDS_SHIFT), *steps)
                    self._histories.append(CheckHistory(subject, evidence, since))
                else:
                    self._histories.append(subject)

    def update(self, changed_from: int, part: Part) -> None:
        if not len(part) and (self.labels.newest_end or NO_TIME) <= changed_from:
            return
        self.labels.update(changed_from, part)
        for fix in self._model.fixes:  # a window with a fix inside it mixes before and after, so it is ignored
            part = part.where((part.start >= fix) | (part.end <= fix))
        # Days before the baseline may come from a different model.
        for_drift = part.where(part.start >= self._baseline_start)
        for history in self._histories:
            if isinstance(history, CheckHistory):
                history.update(changed_from, for_drift if history.subject.kind == "drift" else part)

    def conclude(self, now: int, final_until: int, *, may_end: bool) -> tuple[list[Check], list[Incident]]:
        """`final_until` is the end of the newest final window of all rows.

        `may_end` is for a version, whose rows may stop for good. Old evidence then does not make a check unknown.
        """
        model, checks, incidents = self._model, [], []
        # Allow twice `labels_complete_after`: once for the window's labels, and once for the later label that makes it
        # final.
        final_by = max(final_until, now - 2 * (model.labels_complete_after or 0))
        recency = None if may_end else Recency(now - (self.labels.newest_end or now), final_by)
        for history in self._histories:
            if isinstance(history, CheckHistory):
                doubt = self.labels.doubt(history.evidence.target.class_index, history.subject.metric, now)
                own, raised = history.conclude(now, doubt, recency)
                incidents += raised
            else:
                own = [unknown(history, None, "no_baseline")]
            checks += own
            if own[0].metric == "calibration" and model.positive_index is not None:
                checks.append(_mirrored(own[0], model.classes[1 - model.positive_index]))
        return checks, incidents


def _usual_cases(model: Model, terms: Floats | None, class_index: int) -> UsualCases | None:
    """None unless `unlabeled_as` would count an unreported miss as a correct answer, and the baseline has misses."""
    if (
        terms is None
        or model.unlabeled_as in (None, model.classes[class_index])
        or not 0 < terms[class_index, MISSED] < terms[class_index, CASES]
    ):
        return None
    cases, rows = terms[class_index, CASES], of_question(terms, class_index, model.questions)[:, PREDICTED].sum()
    return UsualCases(per_row=cases / rows, missed=terms[class_index, MISSED] / cases)


def _has_both_sides(total: Steps, class_index: int) -> bool:
    [sums] = total.binned(class_index)
    return bool(sums[1:3].all() and sums[SIDES:].any())


def _mirrored(check: Check, other_class: str) -> Check:
    """Copies a calibration check to the other class of a binary model, whose odds move the opposite way."""
    value = None if check.value is None else 0 - check.value
    return replace(check, class_name=other_class, value=value, message=f"as for {check.class_name}: {check.message}")
