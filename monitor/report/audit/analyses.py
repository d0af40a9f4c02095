"""The audit's sections that need rows."""

from monitor.analysis import calibrate, compare, explain, leakage, threshold
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import feature_columns
from monitor.analysis.inquiry import Inquiry
from monitor.errors import InputError
from monitor.refresh.snapshot import ModelResult

_SECTIONS = (
    ("explain", "Where the errors are", explain.analyse),
    ("threshold", "Threshold", threshold.analyse),
    ("calibrate", "Calibration", calibrate.analyse),
    ("compare", "Comparison", compare.analyse),
    ("leakage", "Is the baseline believable?", leakage.analyse),
)


def every_finding(result: ModelResult, scope: Scope) -> list[Finding]:
    """From one read, and not yet `under_verdict`. An analysis that cannot run gives an `unknown` finding."""
    inquiry = Inquiry(result, scope).reading_once(feature_columns(result.config))
    findings = []
    for kind, title, analyse in _SECTIONS:
        try:
            findings.append(analyse(inquiry))
        except InputError as error:
            findings.append(Finding(kind=kind, model=result.name, title=title, status="unknown", verdict=error.summary))
    return findings
