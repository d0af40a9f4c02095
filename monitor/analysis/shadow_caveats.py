"""The verdict on a model leaves its shadows out, so an analysis of one must itself say what it did not answer."""

from dataclasses import replace

from monitor.analysis.asking import period_of
from monitor.analysis.finding import CannotAnalyse, Finding, Scope
from monitor.analysis.lacks import MEND_REJECTED
from monitor.analysis.omissions import unanswered_in
from monitor.analysis.sample import Sample, is_usable
from monitor.analysis.unanswered import with_unanswered
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.tables import Bools


def refuse_if_never_answered(cases: Cases, version: str | None) -> None:
    has_unanswered = version is not None and any(part.are_of(version).any() for part in cases.unanswered)
    if has_unanswered and not cases.are_of(version).any():
        raise CannotAnalyse(f"No row of version {version!r} has a usable score or prediction. {MEND_REJECTED}")


def warn_of_unanswered_rows(finding: Finding, model: Model, cases: Cases, scope: Scope) -> Finding:
    """Those that a comparison would count as missed."""
    if scope.version is None or not any(_of_shadow(part, scope.version).any() for part in cases.unanswered):
        return finding
    every = with_unanswered(cases)
    is_wanted = _of_shadow(every, scope.version) & period_of(scope).holds(every.rows.time)
    sample = Sample.where(model, every, is_wanted & is_usable(every), scope)
    unanswered = unanswered_in(sample, sample)
    if not unanswered.is_many_or_selective:
        return finding
    return replace(
        finding,
        status="act" if finding.status == "act" else "unknown",
        verdict=(
            f"Version {scope.version} has no usable score or prediction for {unanswered.extent}, so these "
            f"figures may flatter it. Apart from that: {finding.verdict}"
        ),
        advice=(MEND_REJECTED, *finding.advice),
    )


def _of_shadow(cases: Cases, version: str) -> Bools:
    return cases.are_of(version) & ~cases.live
