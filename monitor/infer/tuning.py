"""The settings that follow from the rows themselves: window, label delay, baseline, threshold and floors."""

import math
from zoneinfo import ZoneInfo

import numpy as np

from monitor.config import Model
from monitor.engine.time_index import BASELINE_SPAN, first_settled
from monitor.infer.draft import Draft
from monitor.results import Baseline
from monitor.stats.metrics import measure
from monitor.tables import Ints, Rows, Windows
from monitor.windows import DAY, HOUR, NO_TIME, Calendar, Width, rfc3339

_RARE = 0.2  # a class with a smaller share than this
_CASES_PER_WINDOW = 20
_BASELINE_CASES = 100
_FEWEST_CASES = 5  # in the baseline, for a floor
_STEP = 0.05


def _support(rows: Rows) -> Ints:
    return np.bincount(rows.label, minlength=rows.classes + 1)[:-1]


def _scarce_class(support: Ints) -> int:
    """The rarest class that is common enough to size windows by."""
    usable = support >= min(support.max(), _BASELINE_CASES if len(support) > 2 else 1)
    return int(np.flatnonzero(usable)[support[usable].argmin()])


def correct_positive(draft: Draft, model: Model, rows: Rows) -> bool:
    """A score that is clearly higher for the other class is that class's. Returns whether it was."""
    positive = model.positive_index
    if positive is None or not model.predictions.score:
        return False
    own, other = (rows.score(positive)[rows.label == index] for index in (positive, 1 - positive))
    if min(len(own), len(other)) > 1:
        error = math.sqrt(rows.score(positive).var() * (1 / len(own) + 1 / len(other)))
        if other.mean() - own.mean() > 4 * error:
            note = "GUESS: the class that `score` is the probability of, since its cases score higher."
            draft.set("positive", to=model.classes[1 - positive], note=note)
            return True
    return False


def set_window(draft: Draft, model: Model, rows: Rows) -> None:
    """The shortest that holds enough cases and is rarely empty, short of leaving fewer than four windows."""
    scarce, chosen = _scarce_class(_support(rows)), ("1h", 0.0)
    hours = np.unique(rows.time // HOUR).astype(np.int64) * HOUR
    for text in ("1h", "1d", "1w", "1mo"):
        width = Width.parse(text)
        starts, ends = Calendar(width, ZoneInfo("UTC")).spanning(hours, hours)
        if len(starts) < 4 and text != "1h" and (text != "1d" or hours[-1] - hours[0] < DAY):
            break
        window = starts.searchsorted(rows.time, "right") - 1
        labelled = np.unique(window[rows.label < rows.classes])
        cases = np.bincount(window[rows.label == scarce], minlength=len(starts))[labelled]
        chosen = text, float(np.median(cases))
        if chosen[1] >= _CASES_PER_WINDOW and (text != "1h" or np.mean(starts[1:] == ends[:-1]) > 0.99):
            break
    name = model.classes[scarce][:40]
    draft.set("window", to=chosen[0], note=f"A typical window holds {chosen[1]:,.0f} cases of the class {name!r}.")


def set_label_delay(draft: Draft, model: Model, rows: Rows) -> None:
    labelled = rows.label < rows.classes
    if rows.label_time is not None and (timed := labelled & (rows.label_time != NO_TIME)).any():
        delays = (rows.label_time - rows.time)[timed]
        # The newest predictions have only their quick labels yet.
        delay = float(np.quantile(delays[: len(delays) // 2 + 1], 0.995, method="higher"))
        note = "99.5% of the labels of the older predictions arrived within this."
    elif model.labels_complete_after is not None or not labelled.all():
        day = (rows.time[-1] - rows.time) // DAY
        days = np.unique(day)
        coverage = np.bincount(day, labelled)[days] / np.bincount(day)[days]
        delay = DAY * max(1, int(days[np.argmax(coverage >= 0.97 * np.median(coverage))]))
        note = "GUESS: how long labels take to arrive. The data has no label times to tell."
    else:
        return
    unit, size = ("h", HOUR) if delay < DAY else ("d", DAY)
    draft.set("labels_complete_after", to=f"{max(1, math.ceil(delay / size))}{unit}", note=note)


def set_baseline(draft: Draft, model: Model, windows: Windows) -> tuple[int, int] | None:
    """The first 28 days, or more for a rare class, but no more than half the final windows."""
    settled = first_settled(windows.start, windows.end, windows.rows, model.window.nominal)
    usable = windows.take(slice(settled, None))
    usable = usable.where(usable.final & (usable.labeled > 0))
    if not len(usable):
        return None
    cases = usable.support[:, _scarce_class(usable.support.sum(axis=0))].cumsum()
    enough = (cases >= _BASELINE_CASES) & (usable.end >= usable.start[0] + BASELINE_SPAN)
    enough[(len(usable) - 1) // 2] = True
    start, end = int(usable.start[0]), int(usable.end[enough.argmax()])
    bounds = {key: rfc3339(time).removesuffix("T00:00:00Z") for key, time in (("from", start), ("to", end))}
    draft.set("baseline", to=bounds, note="Drift is measured against this. Choose a time when the model was healthy.")
    return start, end


def set_threshold(draft: Draft, rows: Rows, positive: int) -> None:
    """0.5 if that suits balanced classes, and else the one with the best sum of the two recalls."""
    rows = rows.take(rows.label < rows.classes)
    scores, is_positive, threshold = rows.score(positive), rows.label == positive, 0.5
    shares = is_positive.mean(), (scores >= 0.5).mean()
    if 0 < shares[0] < 1 and not all(_RARE <= share <= 1 - _RARE for share in shares):
        candidates = np.unique([_rounded(score) for score in np.quantile(scores[is_positive], np.linspace(0, 0.9, 46))])
        missed, cleared = (
            np.sort(scores[side]).searchsorted(candidates) / side.sum() for side in (is_positive, ~is_positive)
        )
        threshold = float(candidates[np.argmax(cleared - missed)])
    note = "GUESS: replace this with the threshold used in production, then review the floors, which depend on it."
    draft.set("threshold", to=threshold, note=note)


def _rounded(score: float) -> float:
    """Down, to two digits of its distance from 0 or 1."""
    digits = min(15, 1 - math.floor(math.log10(min(score, 1 - score) or 1)))
    return math.floor(score * 10.0**digits) / 10.0**digits


def set_floors(draft: Draft, model: Model, baseline: Baseline | None) -> None:
    """Recall and PR-AUC for rare classes; recall and ROC-AUC for balanced ones."""
    note = (
        "GUESS: each is a little under the baseline's value. Replace them with what the business needs: "
        "a page fires when the evidence says that a class is under its floor."
    )
    draft.set("floors", to={}, note=note)
    if baseline:
        whole, each = measure(baseline.total), measure(baseline.windows)
        shares = whole.classes["prevalence"][0]
        is_rare = shares < _RARE * 2 / len(shares)
        for index, name in enumerate(model.classes):
            if baseline.total.support[0, index] < _FEWEST_CASES or (len(shares) == 2 and is_rare[1 - index]):
                continue
            chance = {"recall": 0.0} | ({"pr_auc": shares[index]} if is_rare[index] else {"roc_auc": 0.5})
            if not is_rare[index] and model.positive_index == 1 - index:
                del chance["roc_auc"]  # the same as the other class's
            for metric, useless in chance.items():
                value = whole.classes[metric][0, index]
                if np.isnan(value):
                    continue
                # No window of the baseline may be clearly under it either.
                most = min(
                    value - 0.02, whole.intervals[metric][0][0, index], np.nanmin(each.intervals[metric][1][:, index])
                )
                step = _STEP if most > 4 * _STEP else 0.01
                if (floor := round(math.floor(most / step) * step, 2)) > useless:
                    draft.set("floors", name, metric, to=floor, note=f"{value:.3f} in the baseline")
    if not draft.settings["floors"]:
        note = "The baseline has too few caught cases to propose any. Nothing pages until you set one."
        draft.set("floors", to={}, note=note)
