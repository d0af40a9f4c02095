"""The checks on one series of windows: all rows of a version, or one segment value."""

from dataclasses import replace
from math import isnan

from monitor.checks.areas import AreaEvidence, PlainArea
from monitor.checks.batch import Part
from monitor.checks.calibration import CalibrationDrift, EceCeiling
from monitor.checks.drift_limits import DriftLimits
from monitor.checks.history import CheckHistory, unknown
from monitor.checks.labels import Labels
from monitor.checks.proportions import PlainProportion, ProportionEvidence
from monitor.checks.replay import Evidence
from monitor.config import Model
from monitor.results import Baseline, Check, Incident, Subject
from monitor.stats.counts import PROPORTIONS
from monitor.tables import Floats
from monitor.windows import NO_TIME


def _floor_evidence(class_index: int, limit: float, metric: str, *, plain: bool = False) -> Evidence:
    if metric in PROPORTIONS:
        return (PlainProportion if plain else ProportionEvidence)(class_index, limit, metric)
    return (PlainArea if plain else AreaEvidence)(class_index, limit, metric)


class SeriesChecks:
    def __init__(self, model: Model, segment: tuple[str, str] | None, usual: Floats | None) -> None:
        """`usual` holds the baseline's `coverage_terms`."""
        self._model, self.labels = model, Labels(model, usual)
        self._histories: list[CheckHistory | Subject] = []  # a bare subject lacks a baseline
        for name, floors in (model.floors_for(*segment) if segment else model.floors).items():
            for metric, floor in floors.items():
                subject = Subject(kind="floor", class_name=name, metric=metric, segment=segment)
                evidence = _floor_evidence(model.classes.index(name), floor.limit, metric, plain=floor.plain)
                self._histories.append(CheckHistory(model, subject, evidence))

    def watch_ceilings(self) -> None:
        model = self._model
        for name, ceilings in model.ceilings.items():
            for metric, limit in ceilings.items():
                subject = Subject(kind="ceiling", class_name=name, metric=metric)
                self._histories.append(CheckHistory(model, subject, EceCeiling(model.classes.index(name), limit)))

    def watch_drift(self, baseline: Baseline | None) -> None:
        model = self._model
        limits = DriftLimits(baseline) if baseline and len(baseline.total) else None
        since = NO_TIME if baseline is None or baseline.end is None else baseline.end
        for metric in ("recall", "pr_auc", "calibration") if model.has_scores else ("recall",):
            floors = limits.floors(metric).tolist() if limits and metric != "calibration" else None
            for index, name in enumerate(model.classes):
                evidence: Evidence | None = None
                if floors:
                    evidence = _floor_evidence(index, floors[index], metric)
                elif model.positive_index not in (None, index) and metric == "calibration":
                    continue  # `checks` mirrors it
                elif limits:
                    evidence = CalibrationDrift(index, *limits.odds(index))
                subject = Subject(kind="drift", class_name=name, metric=metric)
                usable = evidence is not None and not isnan(evidence.limit)
                self._histories.append(
                    CheckHistory(model, subject, evidence, since) if evidence and usable else subject
                )

    def update(self, changed_from: int, part: Part) -> None:
        if not len(part) and (self.labels.newest_end or NO_TIME) <= changed_from:
            return
        self.labels.update(changed_from, part)
        for fix in self._model.fixes:  # a window that holds a fix is evidence of neither side of it
            part = part.where((part.start >= fix) | (part.end <= fix))
        for history in self._histories:
            if isinstance(history, CheckHistory):
                history.update(changed_from, part)

    def incidents(self, now: int) -> list[Incident]:
        return [
            incident
            for history in self._histories
            if isinstance(history, CheckHistory)
            for incident in history.incidents(now)
        ]

    def checks(self, now: int) -> list[Check]:
        checks = []
        for history in self._histories:
            if isinstance(history, CheckHistory):
                check = history.check(now, self.labels.doubt(history.evidence.class_index, history.subject.metric, now))
            else:
                check = unknown(history, None, "no_baseline")
            checks.append(check)
            if check.metric == "calibration" and (positive := self._model.positive_index) is not None:
                # Of two classes, one's odds rise as the other's fall: one fact, so two checks but one incident.
                value = None if check.value is None else 0 - check.value
                message = f"as for {check.class_name}: {check.message}"
                checks.append(
                    replace(check, class_name=self._model.classes[1 - positive], value=value, message=message)
                )
        return checks
