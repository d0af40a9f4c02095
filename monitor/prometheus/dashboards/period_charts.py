"""The charts by prediction time."""

from collections.abc import Sequence
from dataclasses import replace

from grafana_foundation_sdk.builders import timeseries, trend

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, WHOLE
from monitor.prometheus.dashboards import panels
from monitor.prometheus.dashboards.assembly import longest_reach
from monitor.prometheus.dashboards.panels import Panel, PanelLine
from monitor.prometheus.dashboards.prediction_time import PeriodQueries
from monitor.prometheus.dashboards.queries import BASELINE, QueryScope
from monitor.prometheus.periods import charted_metrics
from monitor.wording import capitalised, metric_name

_ABOUT = (
    "Dated by the predictions, with the labels known now. Each step pools the windows of the period in the title."
    " Yellow periods are provisional, and can be far off. The band is a 95% interval or, while labels are awaited,"
    " the range of possible values. A gap has no cases."
    " Beside recall and PR-AUC, only a metric with a floor has values. Up to ten classes have charts."
)


def period_charts(scope: QueryScope, models: Sequence[Model], *, follows_time_range: bool) -> list[Panel]:
    """`scope` selects the class of the variable `charted`, for which a chart is repeated."""
    reach = longest_reach(models)

    def chart(title: str, metric: str, selected: QueryScope) -> timeseries.Panel | trend.Panel:
        lines = _lines(PeriodQueries(selected, reach), metric)
        return panels.dated_chart(
            f"{title}, in periods of $period", _ABOUT, lines, follows_time_range=follows_time_range
        )

    of_classes = (metric for model in models for name in model.classes for metric in charted_metrics(model, name))
    of_all = (metric for model in models for metric in model.overall_floors)
    return [
        *(
            chart(f"{capitalised(metric_name(metric))} of ${{charted:text}}", metric, scope)
            .repeat("charted")
            .repeat_direction("h")
            .max_per_row(2)
            for metric in dict.fromkeys(of_classes)
        ),
        *(
            chart(capitalised(metric_name(metric)), metric, replace(scope, classes=None))
            for metric in dict.fromkeys(of_all)
        ),
    ]


def _lines(queries: PeriodQueries, metric: str) -> list[PanelLine]:
    named, gauge = f'metric="{metric}"', (WHOLE.classes | WHOLE.overall)[metric]
    return [
        PanelLine(metric_name(metric), queries.dated(catalog.PERIOD_VALUE, named), "blue", has_points=True),
        PanelLine("upper end", queries.dated(catalog.PERIOD_UPPER, named), "super-light-blue", band_to="lower end"),
        PanelLine("lower end", queries.dated(catalog.PERIOD_LOWER, named), "super-light-blue"),
        PanelLine(
            "provisional", queries.dated(catalog.PERIOD_PROVISIONAL), "yellow", is_backdrop=True, has_points=True
        ),
        PanelLine("label coverage", queries.dated(catalog.PERIOD_COVERAGE), "text", dashed=True),
        PanelLine("baseline", queries.level(gauge, BASELINE), "green", dashed=True),
        PanelLine("floor", queries.level(CHECKS.limit["floor"], named), "red"),
    ]
