"""Labels that were selected flatter every figure, so an analysis of them says so first and is never `fine`."""

from dataclasses import replace

from monitor.analysis.finding import Finding, Scope
from monitor.checks import selection
from monitor.checks.wording import REASONS
from monitor.pipeline.cases import Cases
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise


def doubting_labels(finding: Finding, cases: Cases, scope: Scope) -> Finding:
    if (reason := _selection_in(cases, scope)) is None:
        return finding
    return replace(
        finding,
        status="act" if finding.status == "act" else "unknown",
        verdict=f"The labels were selected, so these figures cannot be trusted. {finding.verdict}",
        advice=(f"First mend the labels: {REASONS[reason]}.", *finding.advice),
    )


def _selection_in(cases: Cases, scope: Scope) -> str | None:
    """A key of REASONS."""
    rows, wanted = replace(cases.rows, scores=(), label_time=None), cases.final.copy()
    if scope.start is not None:
        wanted &= rows.time >= scope.start
    if scope.end is not None:
        wanted &= rows.time < scope.end
    if not (wanted & ((rows.label == rows.classes) | (False if rows.assumed is None else rows.assumed))).any():
        return None
    rows = rows.take(wanted)
    terms = selection.coverage_terms(summarise(rows, Runs.of_sizes([len(rows)])))
    if selection.only_flagged_labeled(terms[0]):
        return "only_flagged_labeled"
    if selection.only_one_class_labeled(terms[0]):
        return "one_class_labeled"
    return "uneven_labels" if selection.unevenly_labeled(terms).any() else None
