"""An explanation as JSON and as tables."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from monitor.analysis.explain.causes import BrokenInput, Cause, ChangedMix
from monitor.analysis.explain.explanation import Explanation
from monitor.analysis.explain.falls import SURE, Fall, finest_calendar
from monitor.analysis.explain.segments import Cells, mixes
from monitor.analysis.explain.standing import WeakSpot
from monitor.analysis.explain.wording import headline, input_message
from monitor.analysis.finding import ReportTable
from monitor.windows import rfc3339

Figures = dict[str, Any]


def figures(found: Explanation, spots: Sequence[WeakSpot]) -> Figures:
    return {
        "incident": _incident(found),
        "segment": found.segment and dict([found.segment]),
        "fall": found.fall and _fall(found, found.fall),
        **changes(found),
        "columns": list(found.columns.searched),
        "empty_columns": list(found.columns.empty),
        "drop": found.recall and _drop(found, found.recall),
        "segments": [_spot(found, spot) for spot in spots],
    }


def changes(found: Explanation) -> Figures:
    return {
        "causes": [_cause(found, cause) for cause in found.causes],
        "inputs": [
            {
                "column": one.column,
                "change": one.change,
                "segment": one.segment and dict([one.segment]),
                "since": rfc3339(one.since),
                "until": one.until and rfc3339(one.until),
                "effect": one.effect,
                "message": input_message(found.model, one),
            }
            for one in found.inputs
        ],
    }


def _incident(found: Explanation) -> Figures | None:
    if found.alarm is None:
        return None
    one = found.alarm.incident
    return {
        "kind": one.kind,
        "metric": one.metric,
        "class": one.class_name,
        "segment": one.segment and dict([one.segment]),
        "column": one.column,
        "version": found.alarm.version,
        "since": rfc3339(one.since),
    }


def _fall(found: Explanation, fall: Fall) -> Figures:
    return {
        "metric": fall.rate.metric,
        "class": found.model.classes[fall.rate.class_index],
        "since": rfc3339(fall.since),
        "until": fall.until and rfc3339(fall.until),
        "before": fall.contrast.before.value,
        "after": fall.contrast.after.value,
        "provisional": found.is_provisional,
        "confused_with": found.rival and {"class": found.rival.name, "share": found.rival.share},
    }


def _cause(found: Explanation, cause: Cause) -> Figures:
    own = {field.name: getattr(cause, field.name) for field in fields(cause) if field.name not in ("input", "words")}
    own |= {"column": cause.input.column} if isinstance(cause, BrokenInput) else {}
    own |= {"since": rfc3339(cause.since), "until": cause.until and rfc3339(cause.until)}
    own |= {"failed_fix": cause.failed_fix and rfc3339(cause.failed_fix)}
    return {"kind": cause.kind, **own, "message": headline(found, cause)}


def _drop(found: Explanation, recall: Fall) -> Figures:
    """The change in recall. Broken values are no change of mix, however much they look like one."""
    contrast, is_the_fall = recall.contrast, recall is found.fall
    change, broken = -contrast.drop, {one.column for one in found.inputs if one.is_broken and one.effect}
    cells = Cells(contrast.thinned(), [name for name in found.columns.searched if name not in broken])
    by_column = mixes(cells)
    parts = [(one.column, -one.drop) for one in by_column if one.is_sure][:1]
    if is_the_fall:
        of_mix = [cause for cause in found.causes if isinstance(cause, ChangedMix)]
        parts = [(next(iter(cause.where)), change * (cause.share or 0)) for cause in of_mix]
    mix = sum((part for _, part in parts), 0.0)
    return {
        "class": found.model.classes[recall.rate.class_index],
        "baseline": contrast.before.value,
        "recall": contrast.after.value,
        "change": change,
        "beyond_chance": is_the_fall or contrast.sureness >= SURE,
        "column": next((column for column, _ in parts), None),
        "mix": mix,
        "decay": change - mix,
        "by_column": [{"column": one.column, "mix": -one.drop, "decay": change + one.drop} for one in by_column],
    }


def _spot(found: Explanation, spot: WeakSpot) -> Figures:
    own = asdict(spot)
    index = own.pop("class_index")
    return own | {"class": None if index is None else found.model.classes[index]}


def causes_table(found: Explanation) -> ReportTable:
    label = finest_calendar(found.model).label
    rows = [(headline(found, cause), label(cause.since), cause.share) for cause in found.causes]
    return ReportTable("causes", "What changed", ("cause", "since", "share of the drop"), rows)


def inputs_table(found: Explanation) -> ReportTable:
    label = finest_calendar(found.model).label
    rows = [(one.column, one.change, label(one.since), one.effect) for one in found.inputs]
    note = "`effect` is how far the change moves the model's output, in standard deviations."
    return ReportTable("inputs", "Inputs that changed", ("column", "change", "since", "effect"), rows, note)


def spots_table(found: Explanation, spots: Sequence[WeakSpot], *, many_classes: bool) -> ReportTable:
    shown = {"where": "description", "kind": "kind", "class": "class", "rows": "rows", "rate": "rate"}
    shown |= {"elsewhere": "rate_elsewhere", "excess": "excess", "new": "new"}
    if not many_classes:
        del shown["class"]
    if found.fall is None:
        del shown["new"]
    described = [_spot(found, spot) | {"excess": round(spot.excess), "new": not spot.standing} for spot in spots]
    note = (
        "`rows` counts the class's cases for a miss, the other rows for a false alarm, and all rows for an error. "
        "`rate` is the share of them that the model got wrong, and `elsewhere` is that share outside all these spots. "
        "`excess` counts the errors beyond that share."
        + " A `new` spot did not stand out before the fall."
        * (found.fall is not None)
    )
    rows = [[spot[key] for key in shown.values()] for spot in described]
    return ReportTable("segments", "Weak spots", tuple(shown), rows, note)
