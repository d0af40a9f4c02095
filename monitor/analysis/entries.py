"""Each analysis from a config alone: reads what it needs, and only then loads the libraries for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from monitor.analysis.asking import models_to_analyse, with_class_named
from monitor.analysis.caveats import under_verdict, warn_of_selected_labels
from monitor.analysis.finding import Finding, Scope
from monitor.analysis.inputs import Warn, baseline_sample, feature_columns, read_sets, searchable
from monitor.config import Model
from monitor.errors import InputError
from monitor.refresh.cases import Cases, case_reader
from monitor.refresh.evaluation import evaluate
from monitor.refresh.period import at_the_end_of, within
from monitor.refresh.snapshot import ModelResult
from monitor.windows import EARLIEST, Span
from monitor.wording import listing

_Reader = Callable[..., Cases]  # takes the `start`, `end` and `columns` of `case_reader`


def threshold(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    def analysis(asked: Model, read: _Reader) -> Finding:
        return _threshold(asked, read(start=scope.start, end=scope.end), scope)

    return _run(analysis, model, now, scope, warn)


def calibrate(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    return _run(lambda asked, read: _calibrate(asked, read(), scope), model, now, scope, warn)


def explain(model: Model, now: int, scope: Scope, columns: Sequence[str] = (), *, warn: Warn = None) -> Finding:
    """Searches the segments and `columns`; with neither, the columns that look like they describe a case."""

    def analysis(asked: Model, read: _Reader) -> Finding:
        searched = list(dict.fromkeys(columns)) if model.segments or columns else feature_columns(model)
        return _explain(asked, read(columns=searched), scope, columns=columns)

    return _run(analysis, model, now, scope, warn)


def compare(model: Model, now: int, scope: Scope, against: Scope | None = None, *, warn: Warn = None) -> Finding:
    """Of a multi-label model it compares every class, and shows the first that got worse."""
    result = evaluate(model, now)
    cases_of, asked = (
        case_reader(model, now, warn=warn, stalls=result.versions[0].stalls),
        models_to_analyse(result, scope),
    )
    findings = [_compare(one, cases_of(one), scope, against=against) for one in asked]
    finding = min(findings, key=lambda one: one.status != "act")
    if len(findings) > 1:
        worse = listing(str(one.class_name) for one in findings if one.status == "act") or "none"
        note = f"All {len(findings)} classes were compared. Worse: {worse}. --class shows another's figures."
        finding = replace(finding, notes=(*finding.notes, note))
    return _judged(finding, result, scope)


def leakage(model: Model, now: int, scope: Scope, *, warn: Warn = None) -> Finding:
    return _run(
        lambda asked, read: _leakage(asked, read(columns=feature_columns(model)), scope), model, now, scope, warn
    )


def every_finding(result: ModelResult, scope: Scope) -> list[Finding]:
    """From one read, and not yet `under_verdict`. An analysis that cannot run gives an `unknown` finding."""
    model, baseline = models_to_analyse(result, scope)[0], result.versions[0].baseline
    span = Span(baseline.start, baseline.end) if baseline and baseline.start is not None and baseline.end else None
    cases = case_reader(model, result.as_of, columns=feature_columns(model), stalls=result.versions[0].stalls)(model)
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
            findings.append(with_class_named(analysis(), model, scope))
        except InputError as reason:
            findings.append(Finding(kind=kind, model=model.name, title=title, status="unknown", verdict=reason.summary))
    return findings


def _run(analysis: Callable[[Model, _Reader], Finding], model: Model, now: int, scope: Scope, warn: Warn) -> Finding:
    result = evaluate(model, now)
    asked = models_to_analyse(result, scope)[0]
    reader = partial(case_reader, model, now, warn=warn, stalls=result.versions[0].stalls)
    finding = analysis(asked, lambda **wanted: reader(**wanted)(asked))
    return _judged(with_class_named(finding, asked, scope), result, scope)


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
