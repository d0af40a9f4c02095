"""How a model is doing, in the words that the terminal, the status page and the audit share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.config import Model
from monitor.refresh.snapshot import ModelResult
from monitor.results import STATES, Check, DataQuality, Subject, VersionResult
from monitor.tables import Windows
from monitor.wording import counts_by_name, date_range, metric_name, percent, plural

Level = Literal["breach", "unknown", "drift", "below", "was ok", "no floor", "ok"]
LEVELS: tuple[Level, ...] = ("breach", "unknown", "drift", "below", "was ok", "no floor", "ok")  # worst first


@dataclass(frozen=True)
class Verdict:
    level: Level
    text: str


def coverage(summaries: Windows, row: int) -> str:
    """Rounded down, so that 100% means every row."""
    return f"{100 * summaries.labeled[row] // max(summaries.rows[row], 1)}%"


def level_of(check: Check, result: ModelResult) -> Level:
    """Only a floor is said to be breached: the rest open tickets. Nothing is ok on data that cannot be trusted."""
    if check.state == "ok" and result.lacks_rows:
        return "unknown"
    if check.state == "ok" and (result.stale or result.rejects_too_many or not result.health.source_up):
        return "was ok"
    return "drift" if check.state == "breach" and check.kind != "floor" else check.state


def describe(subject: Subject, version: str | None = None) -> str:
    """Such as "recall floor of class fraud, region = eu, version 3"."""
    parts = [f"{metric_name(subject.metric)} {subject.kind} of class {subject.class_name}"]
    if subject.segment:
        parts.append(" = ".join(subject.segment))
    if version is not None:
        parts.append(f"version {version}")
    return ", ".join(parts)


def notable_checks(result: ModelResult) -> list[tuple[str | None, Check]]:
    """With their versions and worst first: the model's own floors, and whatever else is not in order."""
    checks = [
        (version.version, check)
        for version in result.versions
        if not version.retired
        for check in version.checks
        if (check.state == "breach" and not _mirrors(result.config, check))
        or (check.kind == "floor" and (check.state != "ok" or (version.version is None and not check.segment)))
    ]
    return sorted(checks, key=lambda pair: (LEVELS.index(level_of(pair[1], result)), pair[1].segment is not None))


def _mirrors(model: Model, check: Check) -> bool:
    """Of two classes, the calibration of one is that of the other."""
    positive = model.positive_index
    return check.metric == "calibration" and positive is not None and check.class_name != model.classes[positive]


def verdict(result: ModelResult) -> Verdict:
    checks = result.active_checks
    floors = {state: sum(check.kind == "floor" and check.state == state for check in checks) for state in STATES}
    total, drifts = sum(floors.values()), sum(level_of(check, result) == "drift" for _, check in notable_checks(result))

    def some_floors(count: int, what: str) -> str:
        return f"the floor is {what}" if total == 1 else f"{count:,} of {total:,} floors {what}"

    obstacles = (
        (not result.health.source_up, "the source is down"),
        (result.lacks_rows, lacking_rows(result)),
        (not len(result.versions[0].windows), "no results yet"),
        (result.predictions_stale, "predictions are stale"),
        (result.labels_stalled, "labels have stalled"),
        (result.rejects_too_many, "too many rows are rejected"),
        (floors["unknown"], some_floors(floors["unknown"], "unknown")),
    )
    obstacle = next((text for applies, text in obstacles if applies), None)
    if floors["breach"]:
        return Verdict("breach", some_floors(floors["breach"], "breached") + (f", and {obstacle}" if obstacle else ""))
    if obstacle:
        return Verdict("unknown", f"cannot tell: {obstacle}")
    if drifts:
        return Verdict("drift", f"no floor is breached, but {plural(drifts, 'other check')} raised a ticket")
    if floors["below"]:
        return Verdict("below", f"under {plural(floors['below'], 'floor')}, which could still be chance")
    if not total:
        return Verdict("no floor", "no floor is set, so nothing can page")
    return Verdict("ok", "the floor holds" if total == 1 else f"all {total:,} floors hold")


def lacking_rows(result: ModelResult) -> str:
    """In a few words, why `ModelResult.lacks_rows`."""
    if outage := result.quality.outage:
        return f"the source of {outage.source} has an outage"
    return f"{plural(result.quality.stranded_windows, 'window')} cannot become final"


def notices(result: ModelResult) -> list[str]:
    """Sentences on whatever is wrong with the data or with this process."""
    health, found = result.health, []

    if not health.source_up:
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
            "that they have expired."
        )
    if health.audit_ok is False:
        found.append("The last scheduled audit failed.")
    if kept := int(result.versions[0].windows.kept.sum()):
        found.append(f"Rows of {plural(kept, 'window')} have expired from the source, and still count.")
    return found + data_notices(result)


def lacking_rows_notices(quality: DataQuality) -> list[str]:
    found = [quality.outage.message] if quality.outage else []
    if quality.stranded_windows:
        found.append(
            f"{plural(quality.stranded_windows, 'window')} cannot become final: the source lost the rows while no row "
            "store held them. Keep predictions for longer than `labels_complete_after`, or shorten that."
        )
    return found


def data_notices(result: ModelResult) -> list[str]:
    quality, label = result.quality, result.config.calendar.label
    found = lacking_rows_notices(quality)
    if result.predictions_stale and quality.newest_prediction is not None:
        found.append(f"Stale: the newest prediction is from {label(quality.newest_prediction)}.")
    if result.labels_stalled:
        newest = quality.newest_label
        found.append(
            f"Stale: {'no label has arrived' if newest is None else f'the newest label is from {label(newest)}'}."
        )
    if rejected := counts_by_name(quality.rejected):
        found.append(f"Rejected: {rejected} ({percent(quality.rejected_share)} of the newest 28 days' rows).")
    if quality.unmatched_outcomes:
        found.append(f"No prediction matches {plural(quality.unmatched_outcomes, 'outcome')}.")
    return found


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
        if check.kind == "floor" or (check.state == "breach" and not _mirrors(model, check)):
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
