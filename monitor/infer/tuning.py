"""The settings that follow from running the config: the window, the label delay and the baseline."""

import math
from collections.abc import Callable
from zoneinfo import ZoneInfo

import numpy as np

from monitor.config import Model
from monitor.engine.time_index import BASELINE_SPAN, first_settled
from monitor.errors import InputError
from monitor.infer import evidence, thresholds
from monitor.infer.draft import Draft
from monitor.infer.floors import set_floors
from monitor.refresh.cases import case_reader
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import ModelResult
from monitor.tables import Ints, Rows, Windows
from monitor.windows import DAY, HOUR, NO_TIME, Calendar, Width, rfc3339
from monitor.wording import counts_by_name, percent

_CASES_PER_WINDOW = 20
_BASELINE_CASES = 100
_MOST_REJECTED = 0.05  # a higher share of rejected rows means that a column was guessed wrongly


def tune(draft: Draft, now: int, warn: Callable[[str], object]) -> ModelResult:
    """Runs the config as it goes, and returns what it gives."""
    must_choose = thresholds.set_usual_threshold(draft)
    model, warnings = draft.model(), list[str]()
    first = evaluate(model, now, warnings.append)
    _refuse_if_misread(draft, first, warnings)
    support = first.versions[0].windows.support.sum(axis=0)[: len(model.classes)]
    scarce = _scarce_class(support)
    asked = model.asking(scarce) if model.multi_label else model
    rows = case_reader(asked, now)(asked).rows
    if model.predictions.score and _turn_score_round(draft, model, rows):
        drafted = draft.model()
        rows = case_reader(drafted, now)(drafted).rows
    _set_window(draft, rows, model.classes[scarce], asked.classes.index(model.classes[scarce]))
    _set_label_delay(draft, model, rows)
    model = draft.model()
    span = _set_baseline(draft, model, evaluate(model, now).versions[0].windows, scarce)
    if must_choose:
        thresholds.set_threshold(draft, model, rows.take(slice(*rows.time.searchsorted(span))) if span else rows)
    model = draft.model()
    result = evaluate(model, now, warn)
    set_floors(draft, model, result.versions[0].baseline)
    return result


def _refuse_if_misread(draft: Draft, result: ModelResult, warnings: list[str]) -> None:
    windows, rejected = result.versions[0].windows, result.quality.rejected
    count, causes = sum(rejected.values()), " ".join(warnings)
    left_out = count - int(windows.rejected_labels.sum()) // draft.model().questions
    if count > max(1, _MOST_REJECTED * (windows.rows.sum() + left_out)):
        share = percent(min(1, count / (windows.rows.sum() + left_out)))
        raise InputError(
            f"The config that fits best would reject {share} of the rows ({counts_by_name(rejected)}), so there is "
            "none. If a column was guessed wrongly, name it with --time, --score, --predicted, --label or --id.",
            causes,
        )
    if not windows.support.any():
        raise InputError("predictions: there is no labelled prediction from before now.", causes)


def _turn_score_round(draft: Draft, model: Model, rows: Rows) -> bool:
    """Reverses the score if it is clearly higher for the other class, and returns whether it did.

    This uses all rows, since the sample may have too few cases to show it.
    """
    positive = model.positive_index or 0
    ranks = evidence.ranks(rows.score(positive))
    own, other = (ranks[rows.label == index] for index in (positive, 1 - positive))
    if min(len(own), len(other)) < 2:
        return False
    if other.mean() - own.mean() <= 4 * math.sqrt(ranks.var() * (1 / len(own) + 1 / len(other))):
        return False
    if model.score_kind == "raw":
        draft.set("lower_is_positive", to=not model.lower_is_positive, note="Set by whether cases score low or high.")
    else:
        note = "GUESS: the class that `score` is the probability of, since its cases score higher."
        draft.set("positive", to=model.classes[1 - positive], note=note)
    return True


def _scarce_class(support: Ints) -> int:
    """The rarest class that is common enough to size windows by."""
    usable = support >= min(support.max(), _BASELINE_CASES if len(support) > 2 else 1)
    return int(np.flatnonzero(usable)[support[usable].argmin()])


def _set_window(draft: Draft, rows: Rows, name: str, scarce: int) -> None:
    """Sets the shortest window that holds enough cases and is rarely empty, but that leaves at least four windows."""
    chosen = ("1h", 0.0)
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
    draft.set("window", to=chosen[0], note=f"A typical window holds {chosen[1]:,.0f} cases of the class {name[:40]!r}.")


def _set_label_delay(draft: Draft, model: Model, rows: Rows) -> None:
    labelled = rows.label < rows.classes
    if rows.label_time is not None and (timed := labelled & (rows.label_time != NO_TIME)).any():
        delays = (rows.label_time - rows.time)[timed]
        # Use the older half only, since the newest predictions still lack their slow labels.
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


def _set_baseline(draft: Draft, model: Model, windows: Windows, scarce: int) -> tuple[int, int] | None:
    """The first 28 days, or more for a rare class, but no more than half the final windows."""
    settled = first_settled(windows.start, windows.end, windows.rows, model.window.nominal)
    usable = windows.take(slice(settled, None))
    usable = usable.where(usable.final & (usable.labeled > 0))
    if not len(usable):
        return None
    cases = usable.support[:, scarce].cumsum()
    enough = (cases >= _BASELINE_CASES) & (usable.end >= usable.start[0] + BASELINE_SPAN)
    enough[(len(usable) - 1) // 2] = True
    start, end = int(usable.start[0]), int(usable.end[enough.argmax()])
    bounds = {key: rfc3339(time).removesuffix("T00:00:00Z") for key, time in (("from", start), ("to", end))}
    draft.set("baseline", to=bounds, note="Drift is measured against this. Choose a time when the model was healthy.")
    return start, end
