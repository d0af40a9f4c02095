"""A recall that is under its floor, though no fall is sure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.falls import FAIRLY_SURE, SURE, Fall
from monitor.analysis.explain.leads import Lead
from monitor.analysis.explain.rates import FEWEST_TRIALS, Rate
from monitor.results import Check
from monitor.windows import LATEST, WEEK, Span


@dataclass(frozen=True, eq=False)
class RecallUnderFloor:
    recall: Fall  # there may be no rows before it
    floor: float
    segment: tuple[str, str] | None


def shortfall_in(brief: Brief, leads: Sequence[Lead], compared: Fall | None) -> RecallUnderFloor | None:
    """By the floors' own checks, or else by the comparison that the answer gives."""
    found = [one for lead in leads for one in _by_the_checks(brief, lead)]
    if compared is not None and compared.contrast.after.value < (
        floor := compared.rate.floor_in(leads[0].search.model)
    ):
        found += [RecallUnderFloor(compared, floor, None)] * (leads[0].segment is None)
    return min(found, key=lambda one: one.segment is not None, default=None)


def _by_the_checks(brief: Brief, lead: Lead) -> Iterator[RecallUnderFloor]:
    """One poor day is under the floor now and then. It counts if it is hardly chance, or has lasted."""
    rate = Rate("recall", lead.class_index)
    for check in _below(brief, lead.search.model.classes[lead.class_index]):
        if check.since is None or check.limit is None:
            continue
        part = replace(lead, segment=check.segment).part
        if not len(part.rows):  # such as the folded "(other)"
            continue
        history = part.so_far(rate) if check.provisional else part.history(rate)
        recall = lead.search.at(
            rate, history.between(lead.search.earliest, check.until or LATEST), Span(check.since, LATEST)
        )
        after = recall.contrast.after
        has_lasted = len(after) >= FEWEST_TRIALS and after.time[-1] - after.time[0] >= WEEK
        is_plain = recall.contrast.sureness >= (FAIRLY_SURE if check.segment is None else SURE)
        if after.value < check.limit and (has_lasted or is_plain):
            yield RecallUnderFloor(recall, check.limit, check.segment)


def _below(brief: Brief, class_name: str) -> list[Check]:
    return [
        check
        for check in brief.checks
        if (check.kind, check.metric, check.class_name, check.state) == ("floor", "recall", class_name, "below")
    ]
