"""What the terminal, the status page and the audit all show beside the verdict."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.refresh.snapshot import ModelResult, UnloadedModel
from monitor.refresh.verdicts import LEVELS, Level, Verdict, is_mirror, level_of
from monitor.results import DataQuality, VersionResult
from monitor.tables import Windows
from monitor.wording import counts_by_name, date_range, number, percent, plural


def coverage(summaries: Windows, row: int) -> str:
    """Rounded down, so that 100% means every row."""
    return f"{100 * summaries.labeled[row] // max(summaries.rows[row], 1)}%"


def verdict_without_results(model: UnloadedModel) -> Verdict:
    return Verdict("unknown", "cannot tell: the model is down", model.error)


def notices(result: ModelResult) -> list[str]:
    """Sentences on whatever is wrong with the data or with this process."""
    health, found = result.health, []

    if result.is_misconfigured:
        found.append(f"Its config cannot be used, so these results use the last valid config. {health.error}")
    elif health.is_starting:
        found.append("The first read has not finished, so these results may be out of date.")
    elif not health.source_up:
        found.append(f"The source could not be read, so these results may be out of date. {health.error or ''}".strip())
    if not health.state_up:
        found.append("The newest results could not be stored.")
    if fault := result.quality.row_store_fault:
        found.append(
            "The row store cannot be used, so every refresh reads the sources whole, and open windows whose rows have "
            f"expired take no labels. {fault}"
        )
    elif result.row_store_lost_lately:
        found.append(
            "Files of the row store were missing or damaged. It is rebuilt from the sources, but without the rows "
            "that have expired from them."
        )
    if health.audit_ok is False:
        found.append("The last scheduled audit failed.")
    if kept := int(result.versions[0].windows.kept.sum()):
        found.append(f"Rows of {plural(kept, 'window')} have expired from the source, and still count.")
    return found + freshness_notices(result) + _left_out_notices(result)


def lacking_rows_notices(quality: DataQuality) -> list[str]:
    found = [quality.outage.message] if quality.outage else []
    if quality.stranded_windows:
        found.append(
            f"{plural(quality.stranded_windows, 'window')} cannot become final: the source lost the rows while no row "
            "store held them. Keep predictions for longer than `labels_complete_after`, or shorten that."
        )
    return found


def freshness_notices(result: ModelResult) -> list[str]:
    quality, label = result.quality, result.config.calendar.label
    found = lacking_rows_notices(quality)
    if result.predictions_stale and quality.newest_prediction is not None:
        found.append(f"Stale: the newest prediction is from {label(quality.newest_prediction)}.")
    if result.all_labels_stalled:
        newest = quality.newest_label
        found.append(
            f"Stale: {'no label has arrived' if newest is None else f'the newest label is from {label(newest)}'}."
        )
    for stall in () if result.all_labels_stalled else result.stalled_classes:
        found.append(
            f"Stale: rows predicted as {stall.predicted} have had no label since {label(stall.newest_label)}, while "
            "other rows have. No window becomes final until their labels are back. If none of them is an error, "
            "label a sample of them."
        )
    return found


def _left_out_notices(result: ModelResult) -> list[str]:
    quality, found = result.quality, []
    rows = "live rows" if result.config.shadow else "rows"
    if rejected := counts_by_name(quality.rejected):
        found.append(f"Rejected: {rejected} ({percent(quality.rejected_share)} of the newest 28 days' {rows}).")
    if quality.unmatched_outcomes:
        found.append(f"No prediction matches {plural(quality.unmatched_outcomes, 'outcome')}.")
    return found


@dataclass(frozen=True)
class InputRow:
    column: str
    level: Level
    empty: str
    drift: str
    message: str


def input_rows(result: ModelResult) -> list[InputRow]:
    """Broken ones first, then by their drift."""
    whole = result.versions[0]
    checks = {check.column: check for check in whole.checks}
    return [
        InputRow(
            one.column,
            level_of(checks[one.column], result),
            "-" if one.empty_share is None else percent(one.empty_share),
            number(one.drift, 2),
            checks[one.column].message,
        )
        for one in whole.inputs
        if one.column in checks
    ]


def baseline_range(model: Model, version: VersionResult) -> str:
    baseline = version.baseline
    if baseline is None:
        return "none yet"
    if baseline.start is None or baseline.end is None:
        return "the test set"
    return date_range(model.calendar, baseline.start, baseline.end)


def headline_summaries(version: VersionResult, now: int) -> tuple[list[str], Windows]:
    """The newest final window, the newest closed one with labels if that is later, and the baseline, by name."""
    windows = version.windows
    final = np.flatnonzero(windows.final)[-1:]
    latest = np.flatnonzero((windows.end <= now) & (windows.labeled > 0))[-1:]
    latest = latest[~windows.final[latest]]
    parts = {"final": windows.take(final), "latest": windows.take(latest)}
    if version.baseline:
        parts["baseline"] = version.baseline.total
    return [name for name, part in parts.items() if len(part)], Windows.concat(list(parts.values()))


def class_levels(result: ModelResult, version: VersionResult) -> dict[int, Level]:
    """By index, those in trouble first, then those with floors, the positive one, and the rest."""
    model, worst = result.config, dict[str, Level]()
    for check in result.active_checks if version.version is None else version.checks:
        counts = check.kind == "floor" or (check.state == "breach" and not is_mirror(model, check))
        if counts and check.class_name is not None:
            worst[check.class_name] = min(worst.get(check.class_name, "ok"), level_of(check, result), key=LEVELS.index)

    for name in model.floors:
        worst.setdefault(name, "unknown")  # not checked yet

    def concern(index: int) -> tuple[bool, int, bool]:
        name = model.classes[index]
        return name not in worst, LEVELS.index(worst.get(name, "ok")), index != model.positive_index

    return {
        index: worst.get(model.classes[index], "no floor") for index in sorted(range(len(model.classes)), key=concern)
    }


def leading_classes(model: Model, levels: dict[int, Level]) -> list[int]:
    """The classes that people ask about. Of two, the negative one only mirrors the positive, unless it has a floor."""
    positive = model.positive_index
    return [index for index in levels if positive in (None, index) or model.classes[index] in model.floors]
