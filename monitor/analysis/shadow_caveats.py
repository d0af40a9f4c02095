"""The verdict on a model leaves its shadows out, so an analysis of one must itself say what it did not answer."""

from dataclasses import replace

import numpy as np

from monitor.analysis.asking import period_of
from monitor.analysis.finding import CannotAnalyse, Finding, Scope
from monitor.analysis.lacks import MEND_REJECTED, Lacks
from monitor.analysis.omissions import unanswered_in
from monitor.analysis.sample import Sample, is_usable
from monitor.analysis.unanswered import with_unanswered
from monitor.config import Model
from monitor.refresh.cases import Cases


def refuse_if_never_answered(cases: Cases, version: str | None) -> None:
    if _has_unanswered(cases, version) and not np.any(cases.version == version):
        raise CannotAnalyse(f"No row of version {version!r} has a usable score or prediction. {MEND_REJECTED}")


def warn_of_unanswered_rows(finding: Finding, model: Model, cases: Cases, scope: Scope) -> Finding:
    """Those that a comparison would count as missed."""
    if not _has_unanswered(cases, scope.version):
        return finding
    every = with_unanswered(cases)
    is_wanted = (every.version == scope.version) & ~every.live & period_of(scope).holds(every.rows.time)
    sample = Sample(model, every, np.flatnonzero(is_wanted & is_usable(every)), scope)
    lacks = Lacks(f"version {scope.version}", unanswered_in(sample, sample.rows), None)
    if not lacks.counts_as_missed:
        return finding
    return replace(
        finding,
        status="act" if finding.status == "act" else "unknown",
        verdict=(
            f"Version {scope.version} has no usable score or prediction for {lacks.unanswered.extent}, so these "
            f"figures may flatter it. Apart from that: {finding.verdict}"
        ),
        advice=(MEND_REJECTED, *finding.advice),
    )


def _has_unanswered(cases: Cases, version: str | None) -> bool:
    parts = (part for part in (cases.unscored, cases.undecided) if part is not None)
    return version is not None and any(np.any(part.version == version) for part in parts)
