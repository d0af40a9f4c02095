"""Changes that are no fault: a threshold that was chosen and keeps the floors, and a segment that was launched."""

from dataclasses import replace
from typing import get_args

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.changed_inputs import ChangedInput
from monitor.analysis.explain.leads import Lead
from monitor.analysis.explain.rates import FEWEST_TRIALS, Metric, Rate
from monitor.analysis.explain.thresholds import ThresholdChange, decided_otherwise
from monitor.config import Model
from monitor.results import Check
from monitor.windows import WEEK

_REPLAYED = 4 * WEEK


def is_launch(model: Model, changed: ChangedInput) -> bool:
    """A new value of a segment that the config does not call an input."""
    is_input = model.inputs != "auto" and changed.column in model.inputs
    return changed.only_adds and changed.column in model.segments and not is_input


def is_meant(brief: Brief, lead: Lead, change: ThresholdChange) -> bool:
    """Some floor must be seen to hold: without one, nothing says that what the change costs was accepted."""
    has_paged = any(
        one.kind == "floor" and (one.cleared is None or one.raised > change.since) and one.since < change.span.end
        for one in (alarm.incident for alarm in brief.alarms)
    )
    if has_paged or not change.is_configured:
        return False
    kept = {_keeps(lead, change, check) for check in brief.checks if check.kind == "floor"}
    return True in kept and False not in kept


def _keeps(lead: Lead, change: ThresholdChange, floor: Check) -> bool | None:
    """False if it lowers a rate to under this floor, which need not have paged yet. None if the rows cannot tell."""
    model = lead.search.model
    classes = model.classes if model.positive_index is not None else [model.classes[lead.class_index]]
    if floor.limit is None or floor.class_name not in (None, *classes):
        return None
    if (metric := next((one for one in get_args(Metric) if one == floor.metric), None)) is None:
        return {"ok": True, "unknown": None}.get(floor.state, False)
    rate = Rate(metric, lead.class_index if floor.class_name is None else model.classes.index(floor.class_name))
    part = replace(lead, segment=floor.segment).part
    if not len(part.rows):  # such as the folded "(other)"
        return None
    history = part.history(rate)
    if len(since := history.between(*change.span)) >= FEWEST_TRIALS:
        return since.value >= min(floor.limit, change.undone(rate, since).value)
    # Until its own labels are in, the new threshold is tried on the labelled rows before it.
    before = history.between(change.since - _REPLAYED, change.since)
    if len(before) < FEWEST_TRIALS or rate.metric == "precision":
        return None
    index = rate.class_index if model.positive_index is None else model.positive_index
    lost, gained = decided_otherwise(before.sample, part.rows.between(*change.span), index)
    return replace(before, success=before.success ^ (lost | gained)).value >= min(floor.limit, before.value)
