"""The audit's sections that need rows."""

from dataclasses import replace

from monitor.analysis import calibrate, compare, explain, leakage, threshold
from monitor.analysis.explain.columns import columns_to_read
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import feature_columns
from monitor.analysis.inquiry import Inquiry
from monitor.errors import InputError
from monitor.refresh.snapshot import ModelResult
from monitor.windows import EARLIEST


def _explain(inquiry: Inquiry) -> Finding:
    """An audit is of a period, so what went wrong in it counts even if it is over."""
    start = EARLIEST if inquiry.asked.start is None else inquiry.asked.start
    return explain.analyse(replace(inquiry, asked=replace(inquiry.asked, start=start)))


_SECTIONS = (
    ("explain", explain.TITLE, _explain),
    ("threshold", "Threshold", threshold.analyse),
    ("calibrate", "Calibration", calibrate.analyse),
    ("compare", "Comparison", compare.analyse),
    ("leakage", "Is the baseline believable?", leakage.analyse),
)


def every_finding(result: ModelResult, scope: Scope) -> list[Finding]:
    """From one read, and not yet `under_verdict`. An analysis that cannot run gives an `unknown` finding."""
    columns = [*feature_columns(result.config), *columns_to_read(result.config, ())]
    inquiry = Inquiry(result, scope, dates_by_the_data=True).reading_once(list(dict.fromkeys(columns)))
    findings = []
    for kind, title, analyse in _SECTIONS:
        try:
            findings.append(analyse(inquiry))
        except InputError as error:
            findings.append(Finding(kind=kind, model=result.name, title=title, status="unknown", verdict=error.summary))
    return findings
