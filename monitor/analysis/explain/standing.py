"""The weak spots of a period: where errors gather, whether or not that is new."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.analysis.explain.explanation import Explanation
from monitor.analysis.explain.ground import arrival_of
from monitor.analysis.explain.leads import MOST_CLASSES
from monitor.analysis.explain.rates import FEWEST_TRIALS
from monitor.analysis.explain.weak_spots import LEAST_ODDS_RATIO, Errors, Where, describe, weak_spots
from monitor.analysis.features import Feature
from monitor.analysis.sample import FEWEST_CASES, Sample, classes_by_need
from monitor.refresh.cases import joined
from monitor.windows import EARLIEST, LATEST

Kind = Literal["miss", "false_alarm", "error"]


@dataclass(frozen=True)
class WeakSpot:
    where: dict[str, str]
    description: str
    kind: Kind
    class_index: int | None  # None: errors of any class
    rows: int
    errors: int
    rate: float
    rate_elsewhere: float
    excess: float
    excess_share: float
    standing: bool  # it was weak before the fall too, or nothing fell


def period_of(found: Explanation, labeled: Sample) -> Sample:
    """The rows asked about. With no --from, those of the fall, if it has cases enough. Of a version, only its own."""
    labeled = labeled.between(arrival_of(found.ground.rows) or EARLIEST, LATEST)
    start = labeled.scope.start
    if start is None and found.fall is not None:
        during = labeled.between(*found.fall.span)
        if during.count(found.class_index) >= FEWEST_TRIALS:
            return during
    return labeled.between(EARLIEST if start is None else start, LATEST)


def weak_spots_of(found: Explanation, class_index: int | None) -> list[WeakSpot]:
    """Misses first, each kind by the share of its errors that would go if the spot matched the rest."""
    settled = found.ground.settled
    period = period_of(found, settled)
    if not len(period):
        return []
    earlier = settled.between(EARLIEST, found.fall.since) if found.fall else settled.take(slice(0))
    earlier = earlier.take(slice(-len(period) * 4, None))
    targets: list[tuple[Kind, int | None]] = [("miss", class_index), ("false_alarm", class_index)]
    if class_index is None:
        targets = [*(("miss", each) for each in classes_by_need(period)[:MOST_CLASSES]), ("error", None)]
    features = _features(found, period, earlier)
    spots = []
    for kind, index in targets if features else ():
        errors, before = _errors(period, kind, index, 0), _errors(earlier, kind, index, len(period))
        if len(errors.members) >= FEWEST_TRIALS:
            spots += _measured(weak_spots(errors, features, len(targets)), errors, before, kind, index)
    return sorted(spots, key=lambda spot: (spot.kind != "miss", -spot.excess_share))


def _features(found: Explanation, *parts: Sample) -> list[Feature]:
    model, cases = found.ground.rows.model, found.ground.rows.cases
    columns = {name: cases.columns[name] for name in found.columns.searched}
    if model.predictions.version and cases.version is not None:
        columns.setdefault(model.predictions.version, cases.version)
    features = (
        Feature.of(name, joined([column[part.selection] for part in parts])) for name, column in columns.items()
    )
    return [feature for feature in features if feature.codes.min() < feature.codes.max()]


def _errors(sample: Sample, kind: Kind, class_index: int | None, first: int) -> Errors:
    label, predicted, weights = sample.label, sample.pick(sample.cases.rows.predicted), sample.weight
    if kind == "false_alarm":
        members, wrong = np.flatnonzero(label != class_index), predicted == class_index
    else:
        members = np.arange(len(label)) if kind == "error" else np.flatnonzero(label == class_index)
        wrong = predicted != label
    weight, wrong = np.broadcast_to(1.0, len(members)) if weights is None else weights[members], wrong[members]
    members += first
    return Errors(members, weight, weight * wrong)


def _measured(
    spots: list[Where], errors: Errors, before: Errors, kind: Kind, class_index: int | None
) -> list[WeakSpot]:
    """Figures over all rows. A row in two spots adds to the excess of the clearer one alone."""
    insides = [errors.meeting(where) for where in spots]
    if not insides:
        return []
    elsewhere = errors.take(~np.logical_or.reduce(insides)).rate
    measured, unclaimed = [], np.ones(len(errors.members), bool)
    for where, inside in zip(spots, insides, strict=True):
        part, own = errors.take(inside), errors.take(inside & unclaimed)
        unclaimed &= ~inside
        excess = float(own.wrong.sum() - elsewhere * own.weight.sum())
        conditions, description = describe(where)
        spot = WeakSpot(
            where=conditions,
            description=description,
            kind=kind,
            class_index=class_index,
            rows=len(part.members),
            errors=int(np.count_nonzero(part.wrong)),
            rate=part.rate,
            rate_elsewhere=elsewhere,
            excess=excess,
            excess_share=float(excess / errors.wrong.sum()),
            standing=not len(before.members) or _was_weak(before, where),
        )
        measured.append(spot)
    return measured


def _was_weak(before: Errors, where: Where) -> bool:
    inside = before.meeting(where)
    if min(inside.sum(), (~inside).sum()) < FEWEST_CASES:
        return False
    there, elsewhere = before.take(inside).rate, before.take(~inside).rate
    return there * (1 - elsewhere) > LEAST_ODDS_RATIO * elsewhere * (1 - there)
