"""The view of one model. It shows all versions together, and leaves out panels that no model has data for."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, SEGMENT, SEGMENT_CHECKS, WHOLE
from monitor.prometheus.dashboards import panels
from monitor.prometheus.dashboards.panels import (
    BREACHES,
    DATA_STATES,
    NUMBER,
    SECONDS,
    SHARE,
    STATES,
    TIME,
    VERDICTS,
    Panel,
    PanelColumn,
    PanelLine,
)
from monitor.prometheus.dashboards.queries import (
    BASELINE,
    DRIFT,
    FINAL,
    LATEST,
    QueryScope,
    matcher,
    with_version_named,
)
from monitor.wording import capitalised, metric_name

_WORST_SEGMENTS = 15
_FINALITY = (("final", "green"), ("provisional", "yellow"))
_COVERAGE = WHOLE.overall["label_coverage"]
_DELAY = WHOLE.overall["label_delay_mean_seconds"]


def model_dashboard(models: Sequence[Model], span: str | None = None) -> str:
    """It opens on the first of the models, and on that one's classes that have a floor."""
    classes = matcher("class", (name for model in models for name in model.classes), several=True)
    scope = QueryScope(matcher("model", (model.name for model in models)), classes)
    scored = any(model.has_scores for model in models)
    rows: dict[str, Sequence[Panel | None]] = {
        "State": _state(scope, models),
        "Recall": [_by_window(scope, models, "recall")],
        "PR-AUC": [_by_window(scope, models, "pr_auc") if any(model.supports("pr_auc") for model in models) else None],
        "Accuracy": [_accuracy(scope) if any(model.overall_floors for model in models) else None],
        "Errors": _errors(scope, models),
        "Calibration": _calibration(scope, models) if scored else [],
        "Segments": _segments(scope, models),
        "Early warning, without labels": _early_warning(scope, scored),
        "Inputs": _inputs(scope) if any(model.inputs for model in models) else [],
        "Labels and freshness": _data(scope, models),
    }
    variables = [
        panels.variable("model", catalog.SOURCE_UP.name, models[0].name),
        panels.several(
            panels.variable("class", QueryScope(scope.model).series(WHOLE.support), list(models[0].floors) or "$__all")
        ),
    ]
    return panels.assemble("model", span or panels.usual_span(models), variables, rows)


def _state(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    everything = QueryScope(scope.model, version=None)
    versions = replace(everything, classes="class=~`${class:regex}|`")  # accuracy and dead scores have no class
    by = "version, class, metric, kind"
    limits = " or ".join(
        f'label_replace({versions.series(gauge)}, "kind", "{kind}", "", "")' for kind, gauge in CHECKS.limit.items()
    )
    drift = versions.history(CHECKS.breached["drift"], "class, metric")
    unknown = f"{versions.check_state(CHECKS.state, 'class, metric', DRIFT)} == 2"
    breaches = [PanelLine("{{class}} {{metric}} drift", f"({drift})\nunless {unknown}")]
    breaches.append(PanelLine("{{class}} {{metric}}", versions.history(CHECKS.breached["output"], "class, metric")))
    if any(model.floors or model.overall_floors for model in models):
        breaches.insert(
            0, PanelLine("{{class}} {{metric}} floor", versions.history(CHECKS.breached["floor"], "class, metric"))
        )
    return [
        panels.value(
            "Floors",
            "The worst floor, unless the data, the outputs or an input cast doubt on it.",
            everything.verdict(),
            names=VERDICTS,
        ),
        panels.value(
            "Drift", "The worst drift check.", everything.check_state(CHECKS.state, "model", DRIFT), names=STATES
        ),
        panels.value("Data", "Whether fresh rows and labels arrive.", scope.data_state(), names=DATA_STATES),
        panels.value(
            "Final up to",
            "The end of the newest window whose labels are complete.",
            f"1000 * {scope.now(catalog.WINDOW_END, 'model', FINAL)}",
            TIME,
        ),
        panels.value("Newest prediction", "Its age.", scope.age(catalog.NEWEST_PREDICTION), SECONDS),
        panels.value("Newest label", "Its age.", scope.age(catalog.NEWEST_LABEL), SECONDS),
        _newest_recall(scope),
        panels.table(
            "Checks",
            "Seen is the value over the stretch of windows that decided the state.",
            [
                PanelColumn("State", with_version_named(versions.check_state(CHECKS.state, by)), names=STATES),
                PanelColumn("Seen", with_version_named(versions.now(CHECKS.value, by))),
                PanelColumn("Limit", with_version_named(f"max by ({by}) ({limits})")),
            ],
        ),
        panels.timeline("Breaches", "Of any version. A gap is unknown.", breaches, BREACHES),
    ]


def _newest_recall(scope: QueryScope) -> Panel:
    def for_each_class(gauge: catalog.Gauge) -> str:
        classes = scope.now(WHOLE.support, "class", LATEST)
        return f"0 * {classes} + on () group_left () {scope.now(gauge, 'model', LATEST)}"

    lower, upper = WHOLE.intervals["recall"]
    columns = [
        PanelColumn("Final recall", scope.now(WHOLE.classes["recall"], "class", FINAL), SHARE),
        PanelColumn("95% from", scope.now(lower, "class", FINAL), SHARE),
        PanelColumn("95% to", scope.now(upper, "class", FINAL), SHARE),
        PanelColumn("Cases", scope.now(WHOLE.support, "class", FINAL)),
        PanelColumn("Baseline", scope.now(WHOLE.classes["recall"], "class", BASELINE), SHARE),
        PanelColumn("Latest recall", scope.now(WHOLE.classes["recall"], "class", LATEST), SHARE),
        PanelColumn("Latest is", for_each_class(catalog.PROVISIONAL), names=_FINALITY),
        PanelColumn("Its label coverage", for_each_class(_COVERAGE), SHARE),
    ]
    about = "A provisional value can be far off in either direction, the more so the fewer of its rows have labels."
    return panels.table("Recall in the newest windows", about, columns, worst_first=False)


def _by_window(scope: QueryScope, models: Sequence[Model], metric: str) -> Panel:
    """A chart for each class."""
    gauge, (lower, upper) = WHOLE.classes[metric], WHOLE.intervals[metric]
    lines = [
        PanelLine("final", scope.history(gauge, "class", FINAL), "blue"),
        PanelLine("95% to", scope.history(upper, "class", FINAL), "super-light-blue", band_to="95% from"),
        PanelLine("95% from", scope.history(lower, "class", FINAL), "super-light-blue"),
        PanelLine("baseline", scope.history(gauge, "class", BASELINE), "green", dashed=True),
        PanelLine("latest (may be provisional)", scope.history(gauge, "class", LATEST), "yellow", dashed=True),
        PanelLine("its label coverage", scope.history(_COVERAGE, "model", LATEST), "text", dashed=True),
    ]
    if any(metric in floors for model in models for floors in model.floors.values()):
        lines.append(PanelLine("floor", scope.history(CHECKS.limit["floor"], "class", f'metric="{metric}"'), "red"))
    about = "The newest final window at each time, with its 95% interval."
    chart = panels.chart(f"{capitalised(metric_name(metric))} of $class", about, lines, SHARE, 24)
    return chart.min(0).max(1).repeat("class").repeat_direction("h").max_per_row(2)


def _accuracy(scope: QueryScope) -> Panel:
    gauge, floor = WHOLE.overall["accuracy"], CHECKS.limit["floor"]
    lines = [
        PanelLine("final", scope.history(gauge, "model", FINAL), "blue"),
        PanelLine("baseline", scope.history(gauge, "model", BASELINE), "green", dashed=True),
        PanelLine("latest (may be provisional)", scope.history(gauge, "model", LATEST), "yellow", dashed=True),
        PanelLine("floor", QueryScope(scope.model).history(floor, "model", 'metric="accuracy"'), "red"),
    ]
    return panels.chart("Accuracy", "The newest final window at each time.", lines, SHARE, 24)


def _final(scope: QueryScope, title: str, about: str, gauge: catalog.Gauge, unit: str = SHARE) -> Panel:
    by, legend = ("class", "{{class}}") if "class" in gauge.labels else ("model", title)
    return panels.chart(title, f"{about} Final windows.", [PanelLine(legend, scope.history(gauge, by, FINAL))], unit)


def _errors(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    confusion = QueryScope(scope.model).now(catalog.CONFUSION, "class, predicted", FINAL)
    by_version = replace(scope, version=None).history(WHOLE.classes["recall"], "version, class", FINAL)
    return [
        panels.matrix(
            "Confusion matrix", "The newest final window. Rows are true classes.", confusion, "class", "predicted"
        ),
        _final(scope, "Precision", "Of the rows predicted as the class.", WHOLE.classes["precision"]),
        _final(scope, "Prevalence", "Precision and PR-AUC move with it.", WHOLE.classes["prevalence"]),
        _final(scope, "Missed cases", "False negatives in a window.", catalog.OUTCOMES["false_negative"], NUMBER),
        _final(scope, "Cost", "Of a window's errors.", WHOLE.overall["cost"], NUMBER)
        if any(m.costs for m in models)
        else None,
        panels.chart(
            "Recall by version",
            "Final windows. A retired version has no line.",
            [PanelLine("{{class}}, version {{version}}", with_version_named(by_version))],
            SHARE,
        )
        if any(model.predictions.version for model in models)
        else None,
    ]


def _calibration(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    drift = [
        PanelLine("{{class}} " + name, scope.history(WHOLE.classes[f"calibration_{name}"], "class", FINAL))
        for name in ("drift", "tilt")
    ]
    reliability = [
        PanelColumn("Mean score", scope.now(catalog.RELIABILITY_EXPECTED, "bin", FINAL), SHARE),
        PanelColumn("Observed", scope.now(catalog.RELIABILITY_OBSERVED, "bin", FINAL), SHARE),
        PanelColumn("Observed in the baseline", scope.now(catalog.RELIABILITY_OBSERVED, "bin", BASELINE), SHARE),
    ]
    about = "The newest final window, by tenth of the score. If scores are true, the first two bars are level."
    shown: list[Panel | None] = [
        panels.chart(
            "Calibration drift",
            "0 is as in the baseline. At +0.69 the outcome has twice the odds that it had at the same scores.",
            drift,
        ),
        _final(scope, "Calibration error", "ECE.", WHOLE.classes["ece"], NUMBER),
        panels.bars("Reliability of $class", about, "bin", reliability, 24)
        .repeat("class")
        .repeat_direction("h")
        .max_per_row(2),
    ]
    return shown if any(model.supports("ece") for model in models) else shown[:1]


def _segments(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    by, upper = "segment, value, class", SEGMENT.intervals["recall"][1]
    worst = f"bottomk({_WORST_SEGMENTS}, {scope.now(upper, by, FINAL)})"
    columns = [
        PanelColumn("Recall is at most", worst, SHARE),
        PanelColumn("Recall", f"{scope.now(SEGMENT.classes['recall'], by, FINAL)} and {worst}", SHARE),
        PanelColumn("Baseline", f"{scope.now(SEGMENT.classes['recall'], by, BASELINE)} and {worst}", SHARE),
        PanelColumn("Cases", f"{scope.now(SEGMENT.support, by, FINAL)} and {worst}"),
    ]
    floors = [
        PanelColumn("State", scope.check_state(SEGMENT_CHECKS.state, f"{by}, metric"), names=STATES),
        PanelColumn("Seen", scope.now(SEGMENT_CHECKS.value, f"{by}, metric"), SHARE),
        PanelColumn("Floor", scope.now(SEGMENT_CHECKS.limit["floor"], f"{by}, metric"), SHARE),
    ]
    about = "The newest final window, by the upper end of recall's 95% interval, so that a few cases do not lead."
    return [
        panels.table("Worst segments", about, columns, worst_first=False) if any(m.segments for m in models) else None,
        panels.table("Segment floors", "Worst first.", floors) if any(m.segment_floors for m in models) else None,
    ]


def _early_warning(scope: QueryScope, scored: bool) -> list[Panel | None]:
    def lines(**legends: str) -> list[PanelLine]:
        gauges = catalog.EARLY_WARNING
        return [PanelLine("{{class}} " + legend, scope.now(gauges[name], "class")) for name, legend in legends.items()]

    shifts = lines(predicted_share_shift="predicted share") + (lines(score_shift="scores") if scored else [])
    estimates = lines(estimated_recall="recall", estimated_precision="precision", estimated_pr_auc="PR-AUC")
    about = "They hold only if scores still mean what they did in the baseline, so they never page."
    about += " Precision is the least reliable: on real data it did worse than assuming no change."
    return [
        panels.chart("Shift from the baseline", "The newest closed window. 0 is no shift.", shifts),
        panels.chart("Estimates", about, estimates, SHARE) if scored else None,
    ]


def _inputs(scope: QueryScope) -> list[Panel | None]:
    drift, empty = (scope.now(gauge, "column") for gauge in (catalog.INPUT_DRIFT, catalog.INPUT_EMPTY))
    columns = [
        PanelColumn("State", scope.check_state(catalog.INPUT_STATE, "column"), names=STATES),
        PanelColumn("Drift", drift),
        PanelColumn("Empty", empty, SHARE),
    ]
    about = "From 0 to 1, against the baseline. Only a break opens a ticket."
    return [
        panels.table("Inputs", "Broken ones first.", columns),
        panels.chart("Input drift", about, [PanelLine("{{column}}", drift)]),
    ]


def _data(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    def of_windows(gauge: catalog.Gauge) -> list[PanelLine]:
        return [PanelLine("{{window}}", scope.history(gauge, "window", 'window!="baseline"'))]

    ages = [
        PanelLine("prediction", scope.age(catalog.NEWEST_PREDICTION)),
        PanelLine("label", scope.age(catalog.NEWEST_LABEL)),
    ]
    return [
        panels.chart("Label coverage", "Share of a window's rows that have a label.", of_windows(_COVERAGE), SHARE),
        panels.chart("Rows", "Predictions in a window.", of_windows(WHOLE.rows)),
        panels.chart("Freshness", "Age of the newest prediction and label.", ages, SECONDS),
        _final(scope, "Label delay", "Mean time from prediction to label.", _DELAY, SECONDS)
        if any(model.has_label_times for model in models)
        else None,
    ]
