"""The findings under an audit's first screen, held to its conclusion so that none contradicts it."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.analysis.caveats import under_verdict
from monitor.analysis.explain import blames_an_event
from monitor.analysis.finding import Finding, Status
from monitor.refresh.snapshot import ModelResult
from monitor.report.audit.data import AuditData
from monitor.report.audit.doubts import Doubt
from monitor.report.audit.failures import Failure
from monitor.windows import LATEST, parse_time
from monitor.wording import capitalised

TUNING = ("threshold", "calibrate")
_CASES_TO_QUOTE = 50  # a fall that breached nothing is not worth a reader's worry on fewer
_FAULT_IS_OVER = "Nothing is in breach now, so do not apply this. It is what would have kept the floor in the fault."
_NOTHING_ON_OFFER = {
    "threshold": "No other threshold is a sure gain on these rows.",
    "calibrate": "The scores are not exact probabilities, and no correction of them held up on these rows.",
}


def class_section(finding: Finding, failures: Sequence[Failure], doubts: Sequence[Doubt]) -> Finding:
    """A class's stability, which is of recall alone, led by whatever else is wrong with the class."""
    own = [failure for failure in failures if failure.subject.class_name == finding.class_name]
    if finding.status == "act" and own:
        return finding
    if own:
        verdict = f"{capitalised(own[0].what)}. {own[0].story} Apart from that: {finding.verdict}"
        return replace(finding, status="act", verdict=verdict, advice=own[0].advice)
    bearing = (doubt for doubt in doubts if not (failures and doubt.is_about_later))
    doubt = next((doubt for doubt in bearing if doubt.class_name in (None, finding.class_name)), None)
    if doubt and finding.status != "unknown":
        return _in_doubt(replace(finding, advice=()), doubt.why)
    return finding


def row_section(finding: Finding, evidence: AuditData, at_end: ModelResult, outcome: Status) -> Finding:
    """An analysis asks a question of its own. Only a period that failed lets it call for action, save for a leak."""
    held = under_verdict(finding, at_end, is_past=evidence.period.bounds.end < evidence.period.now)
    finding = replace(finding, model_verdict=held.model_verdict)
    if outcome == "act":
        if finding.kind == "threshold" and finding.config and _is_over(evidence):
            finding = replace(finding, advice=(_FAULT_IS_OVER,), config="")
        return replace(finding, status=held.status)
    is_open = finding.status == "unknown" and "sampled_share" in finding.data  # more rows might have found something
    if finding.kind != "leakage" and finding.data and not is_open:  # without data it could not run
        finding = replace(_calm(finding, evidence), status="fine")
    return (
        _in_doubt(finding, "there is too little evidence")
        if (outcome, finding.status) == ("unknown", "fine")
        else finding
    )


def _is_over(evidence: AuditData) -> bool:
    pages = [one for version in evidence.result.versions for one in version.incidents if one.pages]
    return bool(pages) and not evidence.history.breached


def after_an_event(finding: Finding, analyses: Sequence[Finding]) -> Finding:
    """Retraining or a new threshold would only fit the model to dead scores, a broken input or a bad version."""
    is_moot = finding.kind not in ("explain", "leakage") and event_to_blame(analyses)
    return replace(finding, advice=(), config="") if is_moot else finding


def event_to_blame(analyses: Sequence[Finding]) -> Finding | None:
    """The explanation, if an event accounts for most of what failed."""
    return next(
        (one for one in analyses if (one.kind, one.status) == ("explain", "act") and blames_an_event(one)), None
    )


def _in_doubt(finding: Finding, why: str) -> Finding:
    return replace(finding, status="unknown", verdict=f"Cannot tell: {why}. In what was seen: {finding.verdict}")


def _calm(finding: Finding, evidence: AuditData) -> Finding:
    if finding.kind in TUNING:
        has_an_offer = finding.config or finding.data.get("method", "none") != "none"
        if has_an_offer or finding.status == "fine":
            return finding
        return replace(finding, verdict=_NOTHING_ON_OFFER[finding.kind], advice=())
    if _rests_on_enough(finding, evidence):
        return replace(finding, advice=())
    verdict = "Too few cases lie outside the baseline to compare with it."
    if finding.kind == "explain":
        verdict = "No fall rests on enough cases to be worth explaining."
    return replace(finding, verdict=verdict, advice=(), tables=(), notes=(), charts=())


def _rests_on_enough(finding: Finding, evidence: AuditData) -> bool:
    model = evidence.result.config
    if finding.kind == "compare":
        since, until = finding.data["after"]["from"], finding.data["after"]["to"]
    elif finding.data["fall"] and not blames_an_event(finding):
        since, until = finding.data["fall"]["since"], finding.data["fall"]["until"]
    else:
        return True
    span = parse_time(since, model.timezone), parse_time(until, model.timezone) if until else LATEST
    cases = evidence.final.starting_between(*span).support[:, model.classes.index(str(finding.class_name))]
    return bool(cases.sum() >= _CASES_TO_QUOTE)
