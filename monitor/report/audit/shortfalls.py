"""Figures of a period that lie under a floor. Only the checks make one a breach, but none is evidence of health."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from monitor.analysis.stability import Stability
from monitor.report.audit.data import AuditData
from monitor.report.audit.figures import Figure
from monitor.results import Incident, Subject
from monitor.windows import LATEST, Span


@dataclass(frozen=True)
class Shortfall:
    subject: Subject
    span: Span
    figure: Figure
    limit: float
    incident: Incident | None  # one of the same floor and time, whenever it was raised


def shortfalls_of(evidence: AuditData, stabilities: Mapping[str, Stability]) -> Iterator[Shortfall]:
    """Over a class's failing stretch if it has one, and else over the whole period."""
    model, final = evidence.result.config, evidence.final
    for check in evidence.result.versions[0].checks if len(final) else ():
        if check.kind != "floor" or check.segment or check.limit is None:
            continue
        found = stabilities.get(str(check.class_name)) if check.metric == "recall" else None
        subject, stretch = check.about, found.failing if found and found.failing else final
        span = Span(int(stretch.start[0]), int(stretch.end[-1]))
        figure = Figure.of(model, subject, final.starting_between(*span))
        if figure and figure.value < check.limit:
            overlapping = (
                one
                for one in evidence.history.versions[0].incidents
                if one.about == subject and one.since < span.end and span.start < (one.cleared or LATEST)
            )
            yield Shortfall(subject, span, figure, check.limit, next(overlapping, None))
