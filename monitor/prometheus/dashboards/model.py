"""The view of one model. It shows all versions together, and leaves out panels that no model has data for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, WHOLE
from monitor.prometheus.dashboards import panels, variables
from monitor.prometheus.dashboards.assembly import assemble, usual_span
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
from monitor.prometheus.dashboards.period_charts import period_charts
from monitor.prometheus.dashboards.queries import (
    BASELINE,
    DRIFT,
    FINAL,
    LATEST,
    OUTPUT,
    QueryScope,
    with_version_named,
)
from monitor.prometheus.dashboards.segment_tables import segment_tables
from monitor.prometheus.dashboards.variables import Naming, Variable
from monitor.results import Kind
from monitor.tables import OTHER

_FINALITY = (("final", "green"), ("provisional", "yellow"))
_COVERAGE = WHOLE.overall["label_coverage"]
_FOLDED_ERRORS = rf"\(*{re.escape(OTHER)}\)*"
_SCRAPED_OR_BACKFILLED = f'{{__name__=~"{catalog.SOURCE_UP}|{WHOLE.rows}"}}'
_TO_STATUS_PAGE = "${__field.labels.url:raw}?model=${__field.labels.model:percentencode}"
_WHEN_FINAL = "The newest final window at each time, so a line runs labels_complete_after behind the predictions."
_DELAY = WHOLE.overall["label_delay_mean_seconds"]


def model_dashboard(models: Sequence[Model], span: str | None = None, *, is_replay: bool = False) -> str:
    """It opens on the first of the models. A replay's predictions are dated far outside the time range."""
    naming = Naming.of(models)
    scope = QueryScope(naming.matcher("model"), naming.matcher("class", several=True), namespaces="$namespace")
    charted, binned = (
        replace(scope, classes=naming.matcher("class", name, several=True)) for name in ("charted", "binned")
    )
    scored = any(model.has_scores for model in models)
    rows: dict[str, Sequence[Panel | None]] = {
        "State": _state(scope, models),
        "By prediction time": period_charts(charted, models, follows_time_range=not is_replay),
        "Segments": segment_tables(scope, models),
        "Outputs, without labels": _outputs(scope, scored),
        "Inputs": _inputs(scope) if any(model.inputs for model in models) else [],
        "Errors, dated by when they were known": _errors(scope, models),
        "Calibration, dated by when it was known": _calibration(scope, binned, models) if scored else [],
        "Labels and freshness": _data(scope, models),
    }
    return assemble("model", span or usual_span(models), _variables(naming, scope, models[0].name), rows)


def _variables(naming: Naming, scope: QueryScope, first_model: str) -> list[Variable]:
    """The hidden variables list the chosen classes that have data for a chart, so that no empty chart is repeated."""
    return [
        naming.one_of("model", _SCRAPED_OR_BACKFILLED, first_model),
        variables.label_values("namespace", "namespace", QueryScope(scope.model).series(catalog.SOURCE_UP)),
        variables.open_ended(naming.several_of("class", replace(scope, classes=None).series(WHOLE.support))),
        variables.hidden(
            naming.several_of("class", scope.backfilled.series(catalog.PERIOD_VALUE, 'class!=""'), "charted")
        ),
        variables.hidden(naming.several_of("class", scope.series(catalog.RELIABILITY_ROWS), "binned")),
        variables.hidden(variables.newest_label_value("period", scope.series(catalog.PERIOD_START, 'backfill=""'))),
    ]


def _state(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    """Covers every class, so that choosing one class cannot hide a breach."""
    versions = replace(scope, classes=None, version=None)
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
            versions.verdict(),
            names=VERDICTS,
        ),
        panels.value(
            "Drift", "The worst drift check.", versions.check_state(CHECKS.state, "model", DRIFT), names=STATES
        ),
        panels.value(
            "Outputs",
            "The worst check on the scores and the flag rate.",
            versions.check_state(CHECKS.state, "model", OUTPUT),
            names=STATES,
        ),
        panels.value(
            "Inputs", "The worst input.", scope.check_state(catalog.INPUT_STATE, "model"), names=STATES
        ).no_value("none checked"),
        panels.value("Data", "Whether fresh rows and labels arrive.", scope.data_state(), names=DATA_STATES),
        panels.link(
            "Status page",
            "This model's page, which tells what happened and why.",
            f"topk(1, group by (model, url) ({scope.series(catalog.MODEL_INFO)}))",
            _TO_STATUS_PAGE,
        ),
        panels.value(
            "Final up to",
            "The end of the newest window whose labels are complete.",
            f"1000 * {scope.now(catalog.WINDOW_END, 'model', FINAL)}",
            TIME,
            width=8,
        ),
        panels.value("Newest prediction", "Its age.", scope.age(catalog.NEWEST_PREDICTION), SECONDS, width=8),
        panels.value("Newest label", "Its age.", scope.age(catalog.NEWEST_LABEL), SECONDS, width=8),
        _newest_recall(scope),
        _checks("Checks", scope, [kind for kind in CHECKS.limit if kind != "output"]),
        panels.timeline("Breaches", "Of any version. A gap is unknown.", breaches, BREACHES),
    ]


def _checks(title: str, scope: QueryScope, kinds: Sequence[Kind]) -> Panel:
    versions, by = replace(scope, classes=None, version=None), "version, class, metric, kind"
    of_kinds = f'kind=~"{"|".join(kinds)}"'
    limits = " or ".join(
        f'label_replace({versions.series(CHECKS.limit[kind])}, "kind", "{kind}", "", "")' for kind in kinds
    )
    since = versions.highest(CHECKS.since, by, of_kinds)
    columns = [
        PanelColumn("State", with_version_named(versions.check_state(CHECKS.state, by, of_kinds)), names=STATES),
        PanelColumn("Seen", with_version_named(versions.seen(CHECKS, by, of_kinds))),
        PanelColumn("Limit", with_version_named(f"max by ({by}) ({limits})")),
        PanelColumn("Breached since", with_version_named(f"1000 * {since}"), TIME),
    ]
    about = "Of every class. Seen is the value over the stretch of windows that decided the state."
    return panels.table(title, about, by, columns)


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
    return panels.table("Recall in the newest windows", about, "class", columns, worst_first=False)


def _final(scope: QueryScope, title: str, about: str, gauge: catalog.Gauge, unit: str = SHARE) -> Panel:
    by, legend = ("class", "{{class}}") if "class" in gauge.labels else ("model", title)
    return panels.chart(title, f"{about} {_WHEN_FINAL}", [PanelLine(legend, scope.history(gauge, by, FINAL))], unit)


def _errors(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    confusion = replace(scope, classes=None).now(catalog.CONFUSION, "class, predicted", FINAL)
    by_version = replace(scope, version=None).history(WHOLE.classes["recall"], "version, class", FINAL)
    return [
        panels.matrix(
            "Confusion matrix",
            "The newest final window. Rows are true classes.",
            confusion,
            "class",
            "predicted",
            _FOLDED_ERRORS,
        ),
        _final(scope, "Recall", "Of the class's cases.", WHOLE.classes["recall"]),
        _final(scope, "Precision", "Of the rows predicted as the class.", WHOLE.classes["precision"]),
        _final(scope, "Prevalence", "Precision and PR-AUC move with it.", WHOLE.classes["prevalence"]),
        _final(scope, "Missed cases", "False negatives in a window.", catalog.OUTCOMES["false_negative"], NUMBER),
        _final(scope, "Cost", "Of a window's errors.", WHOLE.overall["cost"], NUMBER)
        if any(m.costs for m in models)
        else None,
        panels.chart(
            "Recall by version",
            f"A retired version has no line. {_WHEN_FINAL}",
            [PanelLine("{{class}}, version {{version}}", with_version_named(by_version))],
            SHARE,
        )
        if any(model.predictions.version for model in models)
        else None,
    ]


def _calibration(scope: QueryScope, binned: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    drift = [
        PanelLine("{{class}} " + name, scope.history(WHOLE.classes[f"calibration_{name}"], "class", FINAL))
        for name in ("drift", "tilt")
    ]
    reliability = [
        PanelColumn("Mean score", binned.now(catalog.RELIABILITY_EXPECTED, "bin", FINAL), SHARE),
        PanelColumn("Observed", binned.now(catalog.RELIABILITY_OBSERVED, "bin", FINAL), SHARE),
        PanelColumn("Observed in the baseline", binned.now(catalog.RELIABILITY_OBSERVED, "bin", BASELINE), SHARE),
    ]
    about = "The newest final window, by tenth of the score. If scores are calibrated, the first two bars match."
    shown: list[Panel | None] = [
        panels.chart(
            "Calibration drift",
            "0 is as in the baseline. At +0.69 the outcome has twice the odds that it had at the same scores.",
            drift,
        ),
        _final(scope, "Calibration error", "ECE.", WHOLE.classes["ece"], NUMBER),
        panels.bars("Reliability of ${binned:text}", about, "bin", reliability, 24)
        .repeat("binned")
        .repeat_direction("h")
        .max_per_row(2),
    ]
    return shown if any(model.supports("ece") for model in models) else shown[:1]


def _outputs(scope: QueryScope, scored: bool) -> list[Panel | None]:
    def lines(**legends: str) -> list[PanelLine]:
        gauges = catalog.EARLY_WARNING
        return [PanelLine("{{class}} " + legend, scope.now(gauges[name], "class")) for name, legend in legends.items()]

    shifts = lines(predicted_share_shift="predicted share") + (lines(score_shift="scores") if scored else [])
    estimates = lines(estimated_recall="recall", estimated_precision="precision", estimated_pr_auc="PR-AUC")
    about = "They hold only if scores still mean what they did in the baseline, so they never page."
    about += " Precision is the least reliable: on real data it did worse than assuming no change."
    return [
        _checks("Output checks", scope, ["output"]),
        panels.chart("Shift from the baseline", "The newest closed window. 0 is no shift.", shifts),
        panels.chart("Estimates", about, estimates, SHARE) if scored else None,
    ]


def _inputs(scope: QueryScope) -> list[Panel | None]:
    drift, empty = (scope.now(gauge, "column") for gauge in (catalog.INPUT_DRIFT, catalog.INPUT_EMPTY))
    columns = [
        PanelColumn("State", scope.check_state(catalog.INPUT_STATE, "column"), names=STATES),
        PanelColumn("Broken since", f"1000 * {scope.highest(catalog.INPUT_SINCE, 'column')}", TIME),
        PanelColumn("Drift", drift),
        PanelColumn("Empty", empty, SHARE),
    ]
    about = "From 0 to 1, against the baseline. Only a break opens a ticket."
    return [
        panels.table("Input checks", "Broken ones first.", "column", columns, 12),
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
