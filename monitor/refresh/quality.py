"""The condition of a model's data: how fresh it is, and how much of it was rejected."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from monitor.config import Model
from monitor.engine.interface import Rejections
from monitor.engine.query import Mark
from monitor.engine.time_index import TimeIndex
from monitor.errors import InputError
from monitor.refresh.listing import Knowledge
from monitor.refresh.reading import Reading
from monitor.results import DataQuality
from monitor.tables import Windows
from monitor.windows import DAY, NO_TIME

_RECENT = 28 * DAY


def quality_of(model: Model, reading: Reading, summaries: Windows, before: DataQuality) -> DataQuality:
    known = reading.knowledge
    expired = before.newest_label if summaries.kept.any() else None
    return DataQuality(
        newest_prediction=int(summaries.newest.max()) if len(summaries) else None,
        newest_label=known.labels.newest() or expired,
        longest_label_gap=known.labels.longest_gap(model.window.nominal),
        rows_read=reading.rows_read,
        unmatched_outcomes=known.unmatched,
        outcomes=known.outcomes,
        rejected=_rejected(known),
        rejected_share=_rejected_share(model, known),
    )


def refuse_if_all_rejected(model: Model, reading: Reading) -> None:
    """A source without one usable row, or whose every label is foreign, is misconfigured and not just noisy."""
    rejected, summaries = _rejected(reading.knowledge), reading.summaries
    if reading.since != NO_TIME or not rejected:
        return
    reason = max(rejected, key=rejected.__getitem__)
    example = f"For example, {reading.examples[reason]}." if reason in reading.examples else ""
    predictions = reading.knowledge.predictions
    still_to_come = predictions.rows.sum() - predictions.count()
    if not len(summaries) and sum(rejected.values()) > still_to_come:
        raise InputError(f"models.{model.name}.predictions: every row was rejected ({_counts(rejected)}).", example)
    if len(summaries) and not summaries.sourced.any() and rejected.get("bad_label", 0) >= summaries.totals().rows.sum():
        raise InputError(
            f"models.{model.name}.classes: no label is one of {', '.join(model.classes[:20])}. "
            "List the labels that the data uses in `classes`.",
            example,
        )


def warnings_of(model: Model, quality: DataQuality, reading: Reading) -> list[str]:
    warnings = [
        f"{model.name}: {quality.rejected[reason]:,} rejected as {reason}. For example, {example.rstrip('.')}."
        for reason, example in reading.examples.items()
        if reason in quality.rejected
    ]
    if quality.unmatched_outcomes:
        warnings.append(
            f"{model.name}: {quality.unmatched_outcomes:,} of {quality.outcomes:,} outcomes match no prediction."
        )
    for files in (reading.knowledge.prediction_files, reading.knowledge.outcome_files):
        names = (file.name for file, serial in files.serials.items() if serial in files.unsettled)
        warnings += [f"{model.name}: {name} is still being written, so its windows wait for it." for name in names]
    return warnings


def _counts(rejected: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} as {reason}" for reason, count in rejected.items())


def _rejected(known: Knowledge) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for code, rows in enumerate(np.bincount(known.rejections.mark, known.rejections.rows)):
        counts[Mark(code).reason] += int(rows)
    counts["bad_time"] = int(known.predictions.rows[known.predictions.untimed].sum())
    counts["malformed_row"] = sum(
        sum(files.malformed.values()) for files in (known.prediction_files, known.outcome_files)
    )
    return dict(sorted((+counts).items()))


def _rejected_share(model: Model, known: Knowledge) -> float:
    newest, predictions = known.predictions.newest(), known.predictions
    since = NO_TIME if newest is None else newest - _RECENT + 1
    untimed = predictions.take(predictions.untimed)
    by_file = Counter(dict(zip(untimed.file.tolist(), untimed.rows.tolist(), strict=True)))
    lost = _recent_part(by_file + Counter(known.prediction_files.malformed), predictions, since)
    timed_outcomes = known.labels if model.outcomes and model.outcomes.time else TimeIndex()
    lost += _recent_part(known.outcome_files.malformed, timed_outcomes, since)
    seen = predictions.seen()
    rows = lost + int(seen.rows[seen.last >= since].sum())
    return min(1.0, (lost + _recent_rejections(model, known.rejections, seen, since)) / rows) if rows else 0.0


def _recent_rejections(model: Model, rejections: Rejections, seen: TimeIndex, since: int) -> float:
    """They are counted by window, so those of the window that `since` cuts are taken to be spread like its rows."""
    whole, cut = int(rejections.rows[rejections.start >= since].sum()), rejections.start < since
    if not (rejections.time[cut] >= since).any():
        return whole
    start, end = model.calendar.window_of(since)
    window = seen.take((seen.last >= start) & (seen.first < end))
    share = window.rows[window.last >= since].sum() / window.rows.sum()
    return float(whole + share * rejections.rows[rejections.start == start].sum())


def _recent_part(by_file: Mapping[int, int], census: TimeIndex, since: int) -> float:
    """Rows without a time are taken to be spread like the other rows of their file."""
    seen, length = census.seen(), 1 + max(by_file, default=0)
    rows, recent = (np.bincount(seen.file, part, length) for part in (seen.rows, seen.rows * (seen.last >= since)))
    return float(sum(count * (recent[file] / rows[file] if rows[file] else 1) for file, count in by_file.items()))
