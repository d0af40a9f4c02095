"""A first threshold. Only a logged decision can tell the one that is used in production."""

import math
from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.infer import evidence
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.draft import Draft
from monitor.infer.outputs import Output
from monitor.tables import Rows

RARE = 0.2  # a class with a smaller share than this
_NOTE = "GUESS: replace this with the threshold used in production, then review the floors, which depend on it."


def set_threshold_of_decisions(draft: Draft, output: Output, decisions: Sequence[ColumnProfile]) -> None:
    """Sets the threshold from a two-valued column that changes at one score, to the roundest number at that point."""
    name = draft.settings["predictions"].get("score")
    score = output.profile.find(name) if name else None
    for column in decisions:
        if score and column.distinct == 2 and (borders := evidence.cuts(column, score.numbers)):
            [(below, above)] = borders
            sign = -1 if draft.settings.get("lower_is_positive") else 1
            flagged, cleared = (above, below) if sign > 0 else (-below, -above)
            rounded = (_rounded_down(flagged, digits) for digits in range(-3, 16))
            value = sign * next((value for value in rounded if value > cleared), flagged)
            draft.set("threshold", to=_plain(value), note=f"GUESS: the score at which {column.name} changes.")
            return


def set_usual_threshold(draft: Draft) -> bool:
    """Sets a default threshold if the model needs one. Returns whether `set_threshold` should improve on it."""
    settings, output = draft.settings, draft.settings["predictions"]
    is_raw = "score_kind" in settings
    if "predicted" in output or "threshold" in settings:
        return False
    if settings.get("multi_label"):
        note = f"{_NOTE} For one each, write {{{settings['classes'][0]}: 0.3, ...}}."
        draft.set("threshold", to=0 if is_raw else 0.5, note=note)
        return False
    if "score" in output or (len(settings["classes"]) == 2 and not is_raw):
        draft.set("threshold", to=0.5)
        return True
    return False


def set_threshold(draft: Draft, model: Model, rows: Rows) -> None:
    """0.5 if that suits balanced classes, and else the one with the best sum of the two recalls."""
    rows, positive, is_raw = rows.take(rows.label < rows.classes), model.positive_index or 0, model.score_kind == "raw"
    scores, is_positive = rows.score(positive), rows.label == positive
    threshold = float(np.median(scores)) if is_raw and len(scores) else 0.5
    shares = is_positive.mean(), (scores >= 0.5).mean()
    if 0 < shares[0] < 1 and (is_raw or not all(RARE <= share <= 1 - RARE for share in shares)):
        quantiles = np.quantile(scores[is_positive], np.linspace(0, 0.9, 46), method="lower")
        # Round to two significant digits of the scores' spread, or of a probability's distance from 0 or 1.
        spread = np.ptp(np.quantile(scores, [0.3, 0.7])) or scores.std()
        sizes = np.full(len(quantiles), spread) if is_raw else np.minimum(quantiles, 1 - quantiles)
        digits = (min(15, 1 - math.floor(math.log10(size or 1))) for size in sizes)
        candidates = np.unique(list(map(_rounded_down, quantiles, digits)))
        missed, cleared = (
            np.sort(scores[side]).searchsorted(candidates) / side.sum() for side in (is_positive, ~is_positive)
        )
        threshold = float(candidates[np.argmax(cleared - missed)])
    draft.set("threshold", to=_plain(model.as_logged(threshold, positive)), note=_NOTE)


def _rounded_down(score: float, digits: int) -> float:
    return round(math.floor(round(score * 10.0**digits, 6)) / 10.0**digits, digits)


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number
