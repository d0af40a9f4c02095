"""Each analysis from a config alone: reads what it needs, and only then loads the libraries for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from monitor.analysis.caveats import under_verdict, warn_of_selected_labels
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import Warn, baseline_sample, feature_columns, read_sets, searchable
from monitor.config import Model
from monitor.errors import InputError
from monitor.refresh.cases import Cases, read_cases
from monitor.refresh.evaluation import evaluate
from monitor.refresh.period import at_the_end_of, within
from monitor.refresh.snapshot import ModelResult
from monitor.windows import EARLIEST, Span


def threshold(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    result = evaluate(model, now)
    return _judged(_threshold(model, _read(result, warn, start=scope.start, end=scope.end), scope), result, scope)


def calibrate(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    result = evaluate(model, now)
    return _judged(_calibrate(model, _read(result, warn), scope), result, scope)


def explain(model: Model, now: int, scope: Scope, columns: Sequence[str] = (), *, warn: Warn = None) -> Finding:
    """Searches the segments and `columns`; with neither, the columns that look like they describe a case."""
    result = evaluate(model, now)
    cases = _read(result, warn, list(dict.fromkeys(columns)) if model.segments or columns else feature_columns(model))
    return _judged(_explain(model, cases, scope, columns=columns), result, scope)


def compare(model: Model, now: int, scope: Scope, against: Scope | None = None, *, warn: Warn = None) -> Finding:
    result = evaluate(model, now)
    return _judged(_compare(model, _read(result, warn), scope, against=against), result, scope)


def leakage(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    result = evaluate(model, now)
    return _judged(_leakage(model, _read(result, warn, feature_columns(model)), scope), result, scope)


def every_finding(result: ModelResult, scope: Scope) -> list[Finding]:
    """From one read, and not yet `under_verdict`. An analysis that cannot run gives an `unknown` finding."""
    model, baseline = result.config, result.versions[0].baseline
    span = Span(baseline.start, baseline.end) if baseline and baseline.start is not None and baseline.end else None
    cases = _read(result, None, feature_columns(model))
    analyses: dict[tuple[str, str], Callable[[], Finding]] = {
        ("explain", "Where the errors are"): lambda: _explain(model, cases, scope, span),
        ("threshold", "Threshold"): lambda: _threshold(model, cases, scope),
        ("calibrate", "Calibration"): lambda: _calibrate(model, cases, scope, span),
        ("compare", "Comparison"): lambda: _compare(model, cases, scope, span),
        ("leakage", "Is the baseline believable?"): lambda: _leakage(model, cases, scope, span),
    }
    findings = []
    for (kind, title), analysis in analyses.items():
        try:
            findings.append(analysis())
        except InputError as reason:
            findings.append(Finding(kind=kind, model=model.name, title=title, status="unknown", verdict=reason.summary))
    return findings


def _read(
    result: ModelResult, warn: Warn, columns: Sequence[str] = (), start: int | None = None, end: int | None = None
) -> Cases:
    return read_cases(result.config, result.as_of, start, end, columns, warn, result.versions[0].stalls)


def _judged(finding: Finding, result: ModelResult, scope: Scope) -> Finding:
    """A period that is over is held to the verdict at its end."""
    if scope.end is not None and scope.end < result.as_of:
        period = Span(EARLIEST, scope.end)
        return under_verdict(finding, at_the_end_of(within(result, period), period), is_past=True)
    return under_verdict(finding, result)


def _threshold(model: Model, cases: Cases, scope: Scope) -> Finding:
    from monitor.analysis.threshold import threshold

    return warn_of_selected_labels(threshold(model, cases, scope), cases, scope)


def _calibrate(model: Model, cases: Cases, scope: Scope, span: Span | None = None) -> Finding:
    from monitor.analysis.calibrate import calibrate

    baseline = baseline_sample(model, cases, scope, span)
    return warn_of_selected_labels(calibrate(model, cases, scope, baseline), cases, scope)


def _explain(
    model: Model, cases: Cases, scope: Scope, span: Span | None = None, columns: Sequence[str] = ()
) -> Finding:
    from monitor.analysis.explain import explain

    named = [*model.segments, *columns] or searchable(model, cases)
    cases = replace(cases, columns={name: cases.columns[name] for name in named})
    baseline = baseline_sample(model, cases, scope, span, named)
    return warn_of_selected_labels(explain(model, cases, scope, baseline), cases, scope)


def _compare(
    model: Model, cases: Cases, scope: Scope, span: Span | None = None, against: Scope | None = None
) -> Finding:
    from monitor.analysis.compare import compare

    baseline = None if against else baseline_sample(model, cases, scope, span)
    return warn_of_selected_labels(compare(model, cases, scope, baseline, against), cases, scope)


def _leakage(model: Model, cases: Cases, scope: Scope, span: Span | None = None) -> Finding:
    from monitor.analysis.leakage import leakage

    return leakage(model, cases, scope, baseline_sample(model, cases, scope, span, None), read_sets(model))
