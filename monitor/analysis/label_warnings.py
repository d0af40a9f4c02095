"""Labels that were selected flatter every figure, so an analysis of them says so first and is never `fine`."""

from dataclasses import replace

from monitor.analysis.finding import Finding, Scope
from monitor.checks import selection
from monitor.checks.sentences import REASONS
from monitor.refresh.cases import Cases
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.tables import Windows


def warn_of_selected_labels(finding: Finding, cases: Cases, scope: Scope) -> Finding:
    rows, wanted = replace(cases.rows, scores=(), label_time=None), cases.final.copy()
    if scope.start is not None:
        wanted &= rows.time >= scope.start
    if scope.end is not None:
        wanted &= rows.time < scope.end
    if rows.assumed is None and not (wanted & (rows.label == rows.classes)).any():
        return finding
    rows = rows.take(wanted)
    if not (selected := selection_in(summarise(rows, Runs.of_sizes([len(rows)])))):
        return finding
    return replace(
        finding,
        status="act" if finding.status == "act" else "unknown",
        verdict=f"The labels were selected, so these figures cannot be trusted. {finding.verdict}",
        advice=(f"First mend the labels: {selected}.", *finding.advice),
    )


def selection_in(final: Windows) -> str | None:
    """In words, how the labelled rows of these windows were picked, if that bends their metrics."""
    terms = selection.coverage_terms(final).sum(axis=0)
    if not terms[:, [selection.PENDING, selection.ASSUMED]].any():
        return None
    if selection.only_flagged_labeled(terms):
        return REASONS["only_flagged_labeled"]
    if selection.only_one_class_labeled(terms):
        return REASONS["one_class_labeled"]
    return REASONS["uneven_labels"] if selection.unevenly_labeled(terms[None]).any() else None
