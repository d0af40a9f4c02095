"""The audit's sections that need rows."""

from dataclasses import replace

from monitor.analysis import calibrate, compare, explain, leakage, threshold
from monitor.analysis.explain.columns import columns_to_read
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import feature_columns
from monitor.analysis.inquiry import Inquiry
from monitor.config import Model
from monitor.errors import InputError
from monitor.memory import release_freed_memory
from monitor.refresh.cases.scan import SpareScan
from monitor.refresh.snapshot import ModelResult
from monitor.refresh.verdicts import verdict
from monitor.windows import EARLIEST
from monitor.wording import capitalised


def _explain(inquiry: Inquiry) -> Finding:
    """An audit is of a period, so what went wrong in it counts even if it is over."""
    start = EARLIEST if inquiry.asked.start is None else inquiry.asked.start
    return explain.analyse(replace(inquiry, asked=replace(inquiry.asked, start=start)), lists_rows=False)


def _compare(inquiry: Inquiry) -> Finding:
    """Without the verdict on the model in front, since the audit has its own."""
    finding, opening = compare.analyse(inquiry), f"{capitalised(verdict(inquiry.result_at_end).text)}. "
    return replace(finding, verdict=finding.verdict.removeprefix(opening))


_SECTIONS = (
    ("explain", explain.TITLE, _explain),
    ("threshold", "Threshold", threshold.analyse),
    ("calibrate", "Calibration", calibrate.analyse),
    ("compare", "Comparison", _compare),
    ("leakage", "Is the baseline believable?", leakage.analyse),
)


def columns_of_an_audit(model: Model) -> list[str]:
    return list(dict.fromkeys([*feature_columns(model), *columns_to_read(model)]))


def every_finding(result: ModelResult, scope: Scope, scan: SpareScan | None = None) -> list[Finding]:
    """From one read, and not yet `under_verdict`. An analysis that cannot run gives an `unknown` finding."""
    inquiry = Inquiry(result, scope, dates_by_the_data=True, spare_scan=scan or SpareScan())
    inquiry = inquiry.reading_once(columns_of_an_audit(result.config))
    findings = []
    for kind, title, analyse in _SECTIONS:
        release_freed_memory()
        try:
            findings.append(analyse(inquiry))
        except InputError as error:
            findings.append(Finding(kind=kind, model=result.name, title=title, status="unknown", verdict=error.summary))
    return findings
