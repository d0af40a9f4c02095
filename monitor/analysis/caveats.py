"""What keeps an analysis from being `fine`, whatever it found: the verdict on the model, and selected labels."""

from dataclasses import replace

from monitor.analysis.asking import period_of
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.sample import positions_of
from monitor.checks import selection
from monitor.checks.sentences import REASONS
from monitor.refresh.cases import Cases
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.verdicts import verdict
from monitor.stats.pooling import pool
from monitor.stats.ragged import Runs
from monitor.stats.sampling import falls_short
from monitor.stats.summarise import summarise
from monitor.tables import Windows
from monitor.wording import capitalised

# These bend the very rows that an analysis goes by.
_SKEWING = ("rejected_cases", "rejected_labels", "uneven_labels", "unreported_misses")
_PARTLY_REVIEWED = (
    "weighted reviews stand for only a part of the rows; give the time that they cover as --from and --to"
)
_ON_A_BREACH = (
    "Start from the breach, which this finding does not account for. `recallwatch explain` looks for its cause. If it "
    "began partway through these rows, give that time as --from."
)
_ON_A_DOUBT = (
    "First mend the data, and trust no other advice until then: `recallwatch evaluate` says what is wrong. "
    "To ask about the past alone, give --to."
)


def under_verdict(finding: Finding, result: ModelResult, *, is_past: bool = False) -> Finding:
    """With the verdict on the model, now or at the end of a past period."""
    found = verdict(result)
    found = replace(found, text="at the end of this period, " * is_past + found.text)
    finding = replace(finding, model_verdict=found)
    words = f"{capitalised(found.text)}. Apart from that: {finding.verdict}"
    if result.breached and finding.status == "fine":
        return replace(finding, status="act", verdict=words, advice=(_ON_A_BREACH, *finding.advice))
    skews = {check.reason for check in result.active_checks if check.kind == "floor" and check.reason in _SKEWING}
    if skews or (result.cannot_tell and finding.status == "fine"):
        is_explained = finding.explains_unscored_rows and skews <= {"rejected_cases"} and not result.stale
        if is_explained and finding.status == "act":
            return finding
        return replace(
            finding,
            status="unknown" if finding.status == "fine" else finding.status,
            verdict=words,
            advice=finding.advice if is_explained else (_ON_A_DOUBT, *finding.advice),
        )
    return finding


def warn_of_selected_labels(finding: Finding, cases: Cases, scope: Scope) -> Finding:
    """Labels that were selected flatter every figure, so an analysis of them says so first."""
    if not (selected := selection_among(cases, scope)):
        return finding
    return replace(
        finding,
        status="act" if finding.status == "act" else "unknown",
        verdict=f"The labels were selected, so these figures cannot be trusted. {finding.verdict}",
        advice=(f"First mend the labels: {selected}.", *finding.advice),
    )


def selection_among(cases: Cases, scope: Scope) -> str | None:
    """`selection_in` the final windows of a period."""
    period = slice(*cases.rows.time.searchsorted(period_of(scope)))
    rows, wanted = replace(cases.rows, scores=(), label_time=None).take(period), cases.final[period]
    if rows.assumed is None and not (wanted & (rows.label == rows.classes)).any():
        return None
    rows = rows.take(positions_of(wanted))
    return selection_in(summarise(rows, Runs.of_sizes([len(rows)])))


def selection_in(final: Windows) -> str | None:
    """In words, how the labelled rows of these windows were picked, if that bends their metrics."""
    terms = selection.coverage_terms(final).sum(axis=0)
    if not terms[:, [selection.PENDING, selection.ASSUMED]].any():
        return None
    questions = final.confusion.questions
    each = [selection.of_question(terms, index, questions) for index in range(questions)]
    if any(map(selection.only_flagged_labeled, each)):
        return REASONS["only_flagged_labeled"]
    if all(map(selection.only_one_class_labeled, each)):
        return REASONS["one_class_labeled"]
    if selection.unevenly_labeled(terms[None], questions).any():
        return REASONS["uneven_labels"]
    return _PARTLY_REVIEWED if falls_short(pool(final.without_scores())) else None
