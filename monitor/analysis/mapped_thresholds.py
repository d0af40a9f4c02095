"""The thresholds that make the same decisions on recalibrated scores, tried on every row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.analysis.calibrators import Calibrator, apply
from monitor.analysis.config_change import ConfigChange, entries_of, next_start, versions_to_name, written_time
from monitor.analysis.decisions import applies_to, class_cut_by, cuts_of, decide, in_force, reaches
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample, positions_of
from monitor.analysis.threads import in_pieces
from monitor.config import Model, Threshold
from monitor.stats.ragged import ratio
from monitor.tables import AREAS, Bools, Floats, Ints, Rows
from monitor.wording import listing, percent, plural

_EXPORT = (
    "Recalibrate scores wherever they are read as probabilities: `calibrate --out FILE` exports the map. "
    "This alone catches no more cases."
)


@dataclass(frozen=True)
class Effect:
    """Of deciding on the mapped scores."""

    changed: int
    rows: int
    recall_before: float
    recall_after: float


@dataclass(frozen=True, eq=False)
class MappedThresholds:
    before: list[float]  # one for each of the change's thresholds
    change: ConfigChange
    effect: Effect | None  # None if the config does not say how decisions are made

    def as_json(self) -> dict[str, Any]:
        pairs = zip(self.before, self.change.thresholds, strict=True)
        thresholds = [{"before": old, "after": new.value} for old, new in pairs]
        return {"thresholds": thresholds, **self.change.as_json(), "decisions": self.effect and vars(self.effect)}

    @property
    def advice(self) -> list[str]:
        lines = " Put the lines below in the model's config, in place of that key." * bool(self.change.lines)
        if self.change.is_fix:
            lines += " The time in `fixes` keeps a floor on PR-AUC or ROC-AUC from mixing the old scores with the new."
        logging = (
            f"If you log the mapped scores, start on {written_time(self.change.model, self.change.start)}.{lines} "
            "Scores then mean something else than in the baseline, which can open a ticket for calibration drift. "
            f"{self.change.how_to_move_the_baseline}"
        )
        return [f"{_EXPORT} {self._on_decisions}", " ".join((logging, *self.change.caveats))]

    @property
    def _on_decisions(self) -> str:
        if (effect := self.effect) is None:
            return "Go on deciding by the scores as they are: the config does not say which threshold made `predicted`."
        pairs = zip(self.before, self.change.thresholds, strict=True)
        moved = listing(f"threshold {old!r} becomes {new.value!r}" for old, new in pairs)
        lead = f"On the new scale {moved}, which" if moved else "Deciding by the mapped scores"
        if not effect.changed:
            return f"{lead} keeps all {plural(effect.rows, 'decision')} as they are."
        return (
            f"{lead} changes {effect.changed:,} of {plural(effect.rows, 'decision')}, and recall goes from "
            f"{percent(effect.recall_before)} to {percent(effect.recall_after)}. To change none, go on deciding by "
            "the scores as they are, and log that as `predicted`."
        )


def map_thresholds(inquiry: Inquiry, sample: Sample, class_index: int, calibrator: Calibrator) -> MappedThresholds:
    model, result = sample.model, inquiry.result
    # An area over scores of both scales reads low, and could page. But a fix would also end a page that is open.
    has_floor_on_an_area = any(check.kind == "floor" and check.metric in AREAS for check in result.active_checks)
    change = ConfigChange(model.whole, next_start(inquiry), is_fix=has_floor_on_an_area and not result.breached)
    if model.predictions.predicted and not (model.threshold and sample.cases.rows.ranks_every_class):
        return MappedThresholds([], change, None)
    versions, cases = versions_to_name(inquiry.result, sample), sample.cases
    entries = in_force(entries_of(model), change.start)
    if versions:
        cases = cases.take(positions_of(applies_to(Threshold.model_construct(version=versions), cases)))
        entries = in_force(_limited_to(versions, entries), change.start)
    rows, cut_class = cases.rows, class_index if model.positive_index is None else model.positive_index

    def mapped(score: Floats) -> Floats:
        """Of two classes, the threshold stays on the positive one's score."""
        return apply(calibrator, score) if cut_class == class_index else 1 - apply(calibrator, 1 - score)

    def moved(entry: Threshold) -> Threshold:
        score = rows.score(cut_class)
        [value] = mapped(np.array([score[reaches(score, entry.value)].min(initial=entry.value)]))
        # A shade lower, so that no rounding, here or in the user's code, loses a row that is right on it.
        value = float(f"{value * (1 - 1e-11):.12g}")
        name = model.classes[cut_class] if model.question else entry.class_name
        return entry.model_copy(update={"value": value, "class_name": name})

    own = [entry for entry in entries if class_cut_by(model, entry) == cut_class]
    change = replace(change, thresholds=list(map(moved, own)))

    def decisions(piece: slice) -> Ints:
        some = cases.take(piece)
        cuts = cuts_of(model, entries, some)
        rescored = _rescored(model, some.rows, cut_class, mapped(some.rows.score(cut_class)))
        new_cuts = cuts | cuts_of(model, change.thresholds, some)
        return np.stack([decide(model, some.rows, cuts), decide(model, rescored, new_cuts)])

    before, after = np.hstack(in_pieces(decisions, len(rows)))
    recalls = (_recall(rows, cases.final & (rows.label == class_index), said) for said in (before, after))
    effect = Effect(int(np.count_nonzero(before != after)), len(rows), *recalls)
    return MappedThresholds([entry.value for entry in own], change, effect)


def _limited_to(versions: tuple[str, ...], entries: list[Threshold]) -> list[Threshold]:
    shared = (tuple(name for name in versions if not entry.version or name in entry.version) for entry in entries)
    return [entry.model_copy(update={"version": own}) for entry, own in zip(entries, shared, strict=True) if own]


def _rescored(model: Model, rows: Rows, class_index: int, score: Floats) -> Rows:
    """Of many classes, each row's scores are divided by their new sum."""
    scores = [score if index == class_index else rows.score(index) for index in range(rows.classes)]
    total = 1 if model.positive_index is not None else np.sum(scores, axis=0)
    return replace(rows, scores=tuple(own / total for own in scores))


def _recall(rows: Rows, is_case: Bools, predicted: Ints) -> float:
    is_caught = predicted[is_case] == rows.label[is_case]
    weight = np.ones(len(is_caught)) if rows.weight is None else rows.weight[is_case]
    return float(ratio(weight[is_caught].sum(), weight.sum()))
