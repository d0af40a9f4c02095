"""The checks on one series of windows: all rows of a version, or one segment value."""

from dataclasses import replace
from math import isnan

import numpy as np

from monitor.checks import selection
from monitor.checks.areas import AreaEvidence, PlainArea
from monitor.checks.batch import Part
from monitor.checks.calibration import CalibrationDrift, EceCeiling
from monitor.checks.drift_limits import DriftLimits
from monitor.checks.ledger import Ledger
from monitor.checks.proportions import PlainProportion, ProportionEvidence
from monitor.checks.replay import Evidence
from monitor.checks.watch import Watch, unknown
from monitor.config import Model
from monitor.results import Baseline, Check, Incident, Subject
from monitor.stats.counts import PROPORTIONS
from monitor.tables import Floats
from monitor.windows import DAY, NO_TIME

_EXPECTED_CASES = 10
_RECENT = 28 * DAY


def _floor_evidence(class_index: int, limit: float, metric: str, *, plain: bool = False) -> Evidence:
    if metric in PROPORTIONS:
        return (PlainProportion if plain else ProportionEvidence)(class_index, limit, metric)
    return (PlainArea if plain else AreaEvidence)(class_index, limit, metric)


class Scope:
    def __init__(self, model: Model, segment: tuple[str, str] | None, usual: Floats | None) -> None:
        """`usual` holds the baseline's `coverage_terms`."""
        self._model, self._segment, self._usual = model, segment, usual
        self._labels = Ledger(len(model.classes) * selection.TERMS)  # of final windows
        self._windows = Ledger(1)  # of all closed windows: 1 if provisional
        self._watches: list[Watch | Subject] = []  # a bare subject lacks a baseline
        for name, floors in (model.floors_for(*segment) if segment else model.floors).items():
            for metric, floor in floors.items():
                subject = Subject(kind="floor", class_name=name, metric=metric, segment=segment)
                evidence = _floor_evidence(model.classes.index(name), floor.limit, metric, plain=floor.plain)
                self._watches.append(Watch(model, subject, evidence))

    @property
    def newest_end(self) -> int | None:
        return self._windows.ends[-1] if len(self._windows) else None

    def watch_ceilings(self) -> None:
        model = self._model
        for name, ceilings in model.ceilings.items():
            for metric, limit in ceilings.items():
                subject = Subject(kind="ceiling", class_name=name, metric=metric)
                self._watches.append(Watch(model, subject, EceCeiling(model.classes.index(name), limit)))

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
                self._watches.append(Watch(model, subject, evidence, since) if evidence and usable else subject)

    def update(self, changed_from: int, part: Part) -> None:
        if not len(part) and self._windows.position(changed_from) == len(self._windows):
            return
        self._windows.rewind(changed_from)
        self._windows.extend(part.start, part.end, 1.0 - part.batch.windows.final[part.positions, None])
        self._labels.rewind(changed_from)
        if len(final := part.final):
            self._labels.extend(final.start, final.end, part.batch.coverage[final.positions].reshape(len(final), -1))
        for fix in self._model.fixes:  # a window that holds a fix is evidence of neither side of it
            part = part.where((part.start >= fix) | (part.end <= fix))
        for watch in self._watches:
            if isinstance(watch, Watch):
                watch.update(changed_from, part)

    def incidents(self, now: int) -> list[Incident]:
        return [incident for watch in self._watches if isinstance(watch, Watch) for incident in watch.incidents(now)]

    def checks(self, now: int) -> list[Check]:
        doubts, checks = _Doubts(self, now), []
        for watch in self._watches:
            if isinstance(watch, Watch):
                check = watch.check(now, doubts.about(watch.evidence.class_index, watch.subject.metric))
            else:
                check = unknown(watch, None, "no_baseline")
            checks.append(check)
            if check.metric == "calibration" and (positive := self._model.positive_index) is not None:
                # Of two classes, one's odds rise as the other's fall: one fact, so two checks but one incident.
                value = None if check.value is None else 0 - check.value
                message = f"as for {check.class_name}: {check.message}"
                checks.append(
                    replace(check, class_name=self._model.classes[1 - positive], value=value, message=message)
                )
        return checks


class _Doubts:
    """The reasons why a scope's labels cannot vouch for a metric."""

    def __init__(self, scope: Scope, now: int) -> None:
        model, windows = scope._model, scope._windows
        self._labels = labels = scope._labels
        old = windows.position(now - model.patience - model.window.nominal)
        self._stuck = model.labels_complete_after is None and bool(windows.over(0, old).item())
        ever = labels.over(0, len(labels)).reshape(-1, selection.TERMS)
        self._usual = ever if scope._usual is None else scope._usual
        self._one_class = selection.only_one_class_labeled(ever)
        self._only_flagged = selection.only_flagged_labeled(ever)
        self._uneven = np.zeros(len(ever), bool)
        if ever[:, selection.PENDING].any():
            recent = labels.over(labels.position(labels.starts[-1] - _RECENT), len(labels))
            self._uneven = selection.unevenly_labeled(recent.reshape(1, -1, selection.TERMS))[0]

    def about(self, class_index: int, metric: str) -> str | None:
        if self._stuck:
            return "never_final"
        # Precision looks at one predicted class alone, so it does not mind how the others were labelled.
        if metric != "precision" and self._only_flagged.any():
            return "only_flagged_labeled"
        if self._one_class:
            return "one_class_labeled"
        if metric != "precision" and self._uneven[class_index]:
            return "uneven_labels"
        if self._vanished(class_index, selection.SUPPORT):
            return "no_cases"
        return "no_cases" if metric == "precision" and self._vanished(class_index, selection.LABELED) else None

    def _vanished(self, class_index: int, term: int) -> bool:
        labels, usual = self._labels, self._usual
        first = labels.newest_holding(class_index * selection.TERMS + term, 2e-6) + 1
        if first == len(labels):
            return False
        rows = labels.over(first, len(labels), slice(selection.SUPPORT, None, selection.TERMS)).sum()
        return bool(rows * usual[class_index, term] >= _EXPECTED_CASES * usual[:, term].sum() > 0)
