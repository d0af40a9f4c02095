"""Each analysis from a config alone: reads what it needs, and only then loads the libraries for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import Warn, baseline_sample, read_for_analysis, read_sets, searchable
from monitor.analysis.label_warnings import warn_of_selected_labels
from monitor.config import Model
from monitor.errors import InputError
from monitor.refresh.cases import Cases, read_cases
from monitor.windows import Span

__all__ = ["calibrate", "compare", "every_finding", "explain", "leakage", "read_for_analysis", "threshold"]


def threshold(model: Model, now: int, scope: Scope, *, warn: Warn = None, cases: Cases | None = None) -> Finding:
    from monitor.analysis.threshold import threshold

    cases = cases or read_cases(model, now, scope.start, scope.end, warn=warn)
    return warn_of_selected_labels(threshold(model, cases, scope), cases, scope)


def calibrate(
    model: Model, now: int, scope: Scope, *, warn: Warn = None, cases: Cases | None = None, span: Span | None = None
) -> Finding:
    from monitor.analysis.calibrate import calibrate

    cases = cases or read_cases(model, now, warn=warn)
    return warn_of_selected_labels(
        calibrate(model, cases, scope, baseline_sample(model, cases, scope, span)), cases, scope
    )


def explain(
    model: Model,
    now: int,
    scope: Scope,
    columns: Sequence[str] = (),
    *,
    warn: Warn = None,
    cases: Cases | None = None,
    span: Span | None = None,
) -> Finding:
    """Searches the segments and `columns`; with neither, the columns that look like they describe a case."""
    from monitor.analysis.explain import explain

    if named := [*model.segments, *columns]:
        cases = cases or read_cases(model, now, columns=list(dict.fromkeys(columns)), warn=warn)
    else:
        cases = cases or read_for_analysis(model, now, warn)
        named = searchable(model, cases)
    cases = replace(cases, columns={name: cases.columns[name] for name in named})
    return warn_of_selected_labels(
        explain(model, cases, scope, baseline_sample(model, cases, scope, span, named)), cases, scope
    )


def compare(
    model: Model,
    now: int,
    scope: Scope,
    against: Scope | None = None,
    *,
    warn: Warn = None,
    cases: Cases | None = None,
    span: Span | None = None,
) -> Finding:
    from monitor.analysis.compare import compare

    cases = cases or read_cases(model, now, warn=warn)
    baseline = None if against else baseline_sample(model, cases, scope, span)
    return warn_of_selected_labels(compare(model, cases, scope, baseline, against), cases, scope)


def leakage(
    model: Model, now: int, scope: Scope, *, warn: Warn = None, cases: Cases | None = None, span: Span | None = None
) -> Finding:
    from monitor.analysis.leakage import leakage

    cases = cases or read_for_analysis(model, now, warn)
    return leakage(model, cases, scope, baseline_sample(model, cases, scope, span, None), read_sets(model))


def every_finding(
    model: Model, now: int, scope: Scope, baseline_span: Span | None = None, cases: Cases | None = None
) -> list[Finding]:
    """From one read. An analysis that cannot run gives an `unknown` finding that says why."""
    cases, span = cases or read_for_analysis(model, now), baseline_span
    analyses: dict[tuple[str, str], Callable[[], Finding]] = {
        ("explain", "Where the errors are"): lambda: explain(model, now, scope, cases=cases, span=span),
        ("threshold", "Threshold"): lambda: threshold(model, now, scope, cases=cases),
        ("calibrate", "Calibration"): lambda: calibrate(model, now, scope, cases=cases, span=span),
        ("compare", "Comparison"): lambda: compare(model, now, scope, cases=cases, span=span),
        ("leakage", "Is the baseline believable?"): lambda: leakage(model, now, scope, cases=cases, span=span),
    }
    findings = []
    for (kind, title), analysis in analyses.items():
        try:
            findings.append(analysis())
        except InputError as reason:
            findings.append(Finding(kind=kind, model=model.name, title=title, status="unknown", verdict=reason.summary))
    return findings
