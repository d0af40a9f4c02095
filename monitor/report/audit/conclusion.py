"""An audit's first screen: one verdict on the period, its story in plain words, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from monitor.analysis.finding import Finding, Status
from monitor.checks.notifications import alerts_of
from monitor.report import status
from monitor.report.audit.data import AuditData
from monitor.report.audit.doubts import Doubt
from monitor.report.audit.failures import Failure, is_of_the_period
from monitor.report.audit.figures import Figure, floor_of, yardsticks
from monitor.report.audit.sections import event_to_blame
from monitor.results import Subject
from monitor.windows import parse_time
from monitor.wording import capitalised, moment, percent, plural

_MOST_TOLD = 3
_MOST_STEPS = 4
_NEARLY_ALL = 0.9
_TERMS = {
    "case": "A row that truly belongs to the class.",
    "recall": "The share of a class's cases that the model catches.",
    "precision": "The share of the rows that it flags which really are cases.",
    "specificity": "The share of the other rows that it leaves alone.",
    "accuracy": "The share of all rows that it gets right.",
    "F1": "Recall and precision in one figure, from 0 to 1.",
    "PR-AUC": "How well its scores put cases first, from 0 to 1.",
    "ROC-AUC": "How well its scores put cases first. Guessing gives 0.5, and the best is 1.",
    "label": "What a row really turned out to be.",
    "floor": "The least that was agreed to be acceptable.",
    "threshold": "The score from which the model flags a row.",
}


@dataclass(frozen=True)
class Conclusion:
    status: Status
    verdict: str
    story: list[str]  # paragraphs
    advice: list[str]


def conclude(evidence: AuditData, failures: Sequence[Failure], doubts: Sequence[Doubt], leading: str) -> Conclusion:
    """What failed is said however little was seen. Stable is what remains when nothing failed or is in doubt."""
    if failures:
        first, *others = failures
        story = [first.story, *(f"Also, {one.what}. {one.story}" for one in others[: _MOST_TOLD - 1])]
        story += _rest(len(failures), "fault")
        verdict = f"{'Not stable' if first.is_a_change else 'Needs attention'}: {first.what}."
        return Conclusion("act", verdict, story, _remedies(evidence, failures))
    if doubts:
        story = [doubts[0].story, *(f"Also, {one.why}. {one.story}" for one in doubts[1:_MOST_TOLD])]
        story += _rest(len(doubts), "doubt")
        advice = list(dict.fromkeys(step for one in doubts[:_MOST_TOLD] for step in one.advice))
        return Conclusion("unknown", f"Cannot tell: {doubts[0].why}.", [part.strip() for part in story if part], advice)
    held = "no floor was breached" if evidence.result.config.has_floors else "recall held"
    leaks = [one for one in evidence.analyses if (one.kind, one.status) == ("leakage", "act")]
    advice = [" ".join((one.verdict, *one.advice[:1])) for one in leaks]
    story = [*_how_it_did(evidence, leading), *_alerts(evidence)]
    return Conclusion("fine", f"Stable: {held}.", story, advice)


def terms_in(evidence: AuditData, conclusion: Conclusion) -> dict[str, str]:
    """The words of the first screen that need explaining."""
    dates = status.baseline_range(evidence.result.config, evidence.result.versions[0])
    terms = _TERMS | {"baseline": f"What the model is measured against: {dates}."}
    text = " ".join((conclusion.verdict, *conclusion.story, *conclusion.advice)).replace("recallwatch", "")
    return {term: meaning for term, meaning in terms.items() if term in text or capitalised(term) in text}


def _rest(count: int, noun: str) -> list[str]:
    return [f"And {plural(count - _MOST_TOLD, f'more {noun}')}."] if count > _MOST_TOLD else []


def _how_it_did(evidence: AuditData, leading: str) -> Iterator[str]:
    model, whole = evidence.result.config, evidence.result.versions[0]
    floors: list[Subject] = [check for check in whole.checks if check.kind == "floor" and check.segment is None]
    for subject in floors[:_MOST_TOLD] or [Subject(kind="drift", class_name=leading, metric="recall")]:
        if figure := Figure.of(model, subject, evidence.final):
            words = capitalised(figure.words(floor_of(model, subject)))
            yield f"{words}. {yardsticks(model, whole, subject)}".strip()
    if (labelled := evidence.final.labeled.sum() / evidence.final.rows.sum()) < _NEARLY_ALL:
        yield f"These figures rest on the {percent(labelled)} of rows that have a label."
    if not model.has_floors:
        yield "No floor is set, so this says that the model did not get much worse, and not that it is good enough."


def _alerts(evidence: AuditData) -> Iterator[str]:
    """Those that a reader will meet further down, and that change nothing."""
    incidents = [alert.incident for alert in alerts_of(evidence.result.config, evidence.result.versions)]
    if any(one.pages for one in incidents):
        yield "An alert from before this period cleared during it. The period's own results did not breach."
    if any(not one.pages and is_of_the_period(evidence, one) for one in incidents):
        yield "It had early warnings, listed under Incidents, but no breach in this period."


def _remedies(evidence: AuditData, failures: Sequence[Failure]) -> list[str]:
    found = {finding.kind: finding for finding in evidence.analyses if finding.status == "act"}
    if event := event_to_blame(evidence.analyses):
        return [_cause(evidence, event), *event.advice][:_MOST_STEPS]
    explained = found.get("explain")
    steps = [step for failure in failures[:_MOST_TOLD] for step in failure.advice]
    if explained and any(cause["kind"] != "everywhere" for cause in explained.data["causes"][:1]):
        steps.insert(0, _cause(evidence, explained))
    if (tuned := found.get("threshold")) and tuned.config and _is_for_a_threshold(evidence, failures[0]):
        steps.append("Consider the new threshold under Tuning, which says what it would have changed.")
    steps = list(dict.fromkeys(steps))[:_MOST_STEPS]
    return steps + [" ".join((one.verdict, *one.advice[:1])) for one in found.values() if one.kind == "leakage"]


def _is_for_a_threshold(evidence: AuditData, failure: Failure) -> bool:
    """One that would have kept the floor through a fault is too low once that is over, and outside its segment."""
    return failure.subject.segment is None and (evidence.history.breached or not failure.is_a_change)


def _cause(evidence: AuditData, explained: Finding) -> str:
    model, cause = evidence.result.config, explained.data["causes"][0]
    since = parse_time(cause["since"], model.timezone)
    when = "before this period" if since < evidence.span.start else moment(model.calendar, since)
    return f"Start from the likely cause: {cause['message']} ({when})."
