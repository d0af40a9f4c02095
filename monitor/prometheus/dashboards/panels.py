"""The kinds of panel that the dashboards use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import (
    barchart,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    timeseries,
    trend,
)
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from monitor.prometheus.dashboards.variables import SOURCE

SHARE, NUMBER, SECONDS, TIME = "percentunit", "none", "dtdurations", "dateTimeAsIso"
_PREDICTION_TIME = "Prediction time"
# How many scrapes in the time range a chart by prediction time reads. Each holds many periods, but a range of over
# about 1,500 periods skips some.
_LOOKS_BACK = 100

Panel = Builder[schema.Panel]
Names = Sequence[tuple[str, str]]  # the text and colour of the values 0, 1, 2 ...
_Panel = TypeVar("_Panel", barchart.Panel, stat.Panel, statetimeline.Panel, tables.Panel, timeseries.Panel, trend.Panel)
_Chart = TypeVar("_Chart", timeseries.Panel, trend.Panel)

STATES: Names = (("ok", "green"), ("below", "yellow"), ("unknown", "purple"), ("breach", "red"))
VERDICTS: Names = (("no floor", "text"), *STATES[:2], ("cannot tell", "purple"), ("suspect", "orange"), STATES[3])
DATA_STATES: Names = (
    ("fresh", "green"),
    ("rows rejected", "purple"),
    ("labels stalled", "purple"),
    ("predictions stale", "purple"),
    ("windows stranded", "purple"),
    ("source outage", "purple"),
    ("source down", "purple"),
)
BREACHES: Names = (("no breach", "green"), ("breach", "red"))


@dataclass(frozen=True)
class PanelColumn:
    title: str
    query: str
    unit: str = NUMBER
    names: Names = ()


@dataclass(frozen=True)
class PanelLine:
    legend: str
    query: str
    colour: str | None = None
    dashed: bool = False
    band_to: str | None = None  # the legend of the line down to which it is shaded
    is_backdrop: bool = False  # it shades the chart's whole height where it is 1
    has_points: bool = False


def value(title: str, about: str, query: str, unit: str = NUMBER, names: Names = (), width: int = 4) -> stat.Panel:
    return (
        _panel(stat.Panel(), title, about, width, 4, [_target(query).instant()])
        .unit(unit)
        .mappings(_mappings(names))
        .no_value("no data")
        .color_scheme(dashboard.FieldColor().mode(schema.FieldColorModeId.FIXED).fixed_color("text"))
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def link(title: str, about: str, query: str, url: str) -> stat.Panel:
    """The query gives one series with the value 1, whose labels `url` may use."""
    panel = value(title, about, query, names=(("", "text"), ("Open", "blue")))
    return panel.data_links([dashboard.DashboardLink(title).url(url).target_blank(True)])


def chart(title: str, about: str, lines: Sequence[PanelLine], unit: str = NUMBER, width: int = 12) -> timeseries.Panel:
    targets = [_target(line.query).range().legend_format(line.legend) for line in lines]
    panel = _stepped(_panel(timeseries.Panel(), title, about, width, 8, targets)).unit(unit)
    for name, line in zip(ascii_uppercase, lines, strict=False):
        if properties := _properties(_line_style(line)):
            panel.override_by_query(name, properties)
    return panel


def dated_chart(
    title: str, about: str, lines: Sequence[PanelLine], *, follows_time_range: bool
) -> timeseries.Panel | trend.Panel:
    """A chart of shares whose time axis is the label `start`, in seconds."""
    columns = [PanelColumn(line.legend, line.query) for line in lines]
    panel: timeseries.Panel | trend.Panel
    if follows_time_range:
        panel = _stepped(_joined(timeseries.Panel(), title, about, ["start"], columns, 24))
    else:
        panel = _stepped(_joined(trend.Panel(), title, about, ["start"], columns, 24)).x_field(_PREDICTION_TIME)
    milliseconds = {
        "left": {"matcher": {"id": "byName", "options": "start"}},
        "operator": "*",
        "right": {"fixed": "1000"},
    }
    steps = [
        _conversion("start", "number"),
        _transformation("calculateField", mode="binary", binary=milliseconds, alias=_PREDICTION_TIME),
        _transformation("organize", excludeByName={"start": True}, indexByName={_PREDICTION_TIME: 0}),
        _sorting(_PREDICTION_TIME),
        *([_conversion(_PREDICTION_TIME, "time")] if follows_time_range else []),
    ]
    for step in steps:
        panel.with_transformation(step)
    panel.override_by_name(_PREDICTION_TIME, _properties({"unit": TIME}))
    for line in lines:
        scale = [schema.DynamicConfigValue("min", 0), schema.DynamicConfigValue("max", 1)]
        panel.override_by_name(line.legend, [*scale, *_properties({"unit": SHARE} | _line_style(line))])
    return panel.max_data_points(_LOOKS_BACK).height(10)


def timeline(title: str, about: str, lines: Sequence[PanelLine], names: Names) -> statetimeline.Panel:
    targets = [_target(line.query).range().legend_format(line.legend) for line in lines]
    return (
        _panel(statetimeline.Panel(), title, about, 24, 8, targets)
        .mappings(_mappings(names))
        .color_scheme(dashboard.FieldColor().mode(schema.FieldColorModeId.FIXED).fixed_color("text"))
        .merge_values(True)
        .fill_opacity(80)
        .show_value(options.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True))
    )


def table(
    title: str, about: str, labels: str, columns: Sequence[PanelColumn], width: int = 24, *, worst_first: bool = True
) -> tables.Panel:
    """A row per set of `labels`, in order of the first column: falling, unless `worst_first` is False."""
    panel = _joined(tables.Panel(), title, about, labels.split(", "), columns, width).filterable(True)
    panel.unit("string")  # or a name such as 007 is shown as a number
    for column in columns:
        style = {
            "unit": column.unit,
            "noValue": "–",
            "mappings": _mappings(column.names),
            "custom.cellOptions": column.names and {"type": "color-text"},
        }
        panel.override_by_name(column.title, _properties(style))
    return panel.sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(worst_first)])


def bars(title: str, about: str, label: str, columns: Sequence[PanelColumn], width: int = 12) -> barchart.Panel:
    return (
        _joined(barchart.Panel(), title, about, [label], columns, width)
        .with_transformation(_sorting(label))
        .x_field(label)
        .unit(columns[0].unit)
        .legend(common.VizLegendOptions().show_legend(True))
    )


def matrix(title: str, about: str, query: str, row: str, column: str, last_column: str) -> tables.Panel:
    """Rows and columns are in one order, whichever cells are missing. `last_column` is a regular expression."""
    by_name = f'label_replace({query}, "order", "a$1", "{column}", "(?s)(.*)")'
    ordered = f'label_replace({by_name}, "order", "b", "{column}", `{last_column}`)'
    corner = f"{row}\\{column}"
    return (
        _panel(tables.Panel(), title, about, 12, 8, [_table_target(ordered)])
        .with_transformation(_sorting("order"))
        .with_transformation(_transformation("groupingToMatrix", rowField=row, columnField=column, valueField="Value"))
        .with_transformation(_sorting(corner))
        .override_by_name(corner, _properties({"unit": "string"}))
    )


def _panel(
    panel: _Panel, title: str, about: str, width: int, height: int, targets: Sequence[prometheus.Dataquery]
) -> _Panel:
    for name, target in zip(ascii_uppercase, targets, strict=False):
        panel.with_target(target.ref_id(name))
    return panel.title(title).description(about).datasource(SOURCE).span(width).height(height)


def _joined(
    panel: _Panel, title: str, about: str, labels: Sequence[str], columns: Sequence[PanelColumn], width: int
) -> _Panel:
    """Joins the columns' queries. The column order is explicit, because an empty query result would change it."""
    titles: dict[str, str] = {
        f"Value #{name}": column.title for name, column in zip(ascii_uppercase, columns, strict=False)
    }
    order = {name: place for place, name in enumerate([*labels, *titles])}
    tidying = _transformation("organize", excludeByName={"Time": True}, indexByName=order, renameByName=titles)
    return (
        _panel(panel, title, about, width, 8, [_table_target(column.query) for column in columns])
        .with_transformation(_transformation("merge"))
        .with_transformation(tidying)
    )


def _stepped(panel: _Chart) -> _Chart:
    return (
        panel.line_interpolation(options.LineInterpolation.STEP_AFTER)
        .show_points(options.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )


def _line_style(line: PanelLine) -> dict[str, Any]:
    return {
        "color": line.colour and {"mode": "fixed", "fixedColor": line.colour},
        "custom.lineStyle": line.dashed and {"fill": "dash", "dash": [6, 6]},
        "custom.fillBelowTo": line.band_to,
        "custom.fillOpacity": (line.band_to or line.is_backdrop) and 15,
        "custom.showPoints": line.has_points and "always",
    }


def _target(query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(query)


def _table_target(query: str) -> prometheus.Dataquery:
    return _target(query).instant().format(PromQueryFormat.TABLE)


def _transformation(name: str, **settings: Any) -> schema.DataTransformerConfig:
    return schema.DataTransformerConfig(name, options=settings)


def _sorting(field: str) -> schema.DataTransformerConfig:
    return _transformation("sortBy", sort=[{"field": field}])


def _conversion(field: str, kind: str) -> schema.DataTransformerConfig:
    return _transformation("convertFieldType", conversions=[{"targetField": field, "destinationType": kind}])


def _properties(style: Mapping[str, Any]) -> list[schema.DynamicConfigValue]:
    return [schema.DynamicConfigValue(name, setting) for name, setting in style.items() if setting]


def _mappings(names: Names) -> list[schema.ValueMapping]:
    results = {str(index): schema.ValueMappingResult(*name, index=index) for index, name in enumerate(names)}
    return [schema.ValueMap(options=results)] if names else []
