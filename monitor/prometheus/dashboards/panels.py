"""The kinds of panel that the dashboards use, and their assembly."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from monitor.config import Model
from monitor.windows import DAY, HOUR, WEEK

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE, NUMBER, SECONDS, TIME = "percentunit", "none", "dtdurations", "dateTimeAsIso"

Panel = Builder[schema.Panel]
Names = Sequence[tuple[str, str]]  # the text and colour of the values 0, 1, 2 ...
_Panel = TypeVar("_Panel", barchart.Panel, stat.Panel, statetimeline.Panel, tables.Panel, timeseries.Panel)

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


def chart(title: str, about: str, lines: Sequence[PanelLine], unit: str = NUMBER, width: int = 12) -> timeseries.Panel:
    targets = [_target(line.query).range().legend_format(line.legend) for line in lines]
    panel = (
        _panel(timeseries.Panel(), title, about, width, 8, targets)
        .unit(unit)
        .line_interpolation(options.LineInterpolation.STEP_AFTER)
        .show_points(options.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )
    for name, line in zip(ascii_uppercase, lines, strict=False):
        style = {
            "color": line.colour and {"mode": "fixed", "fixedColor": line.colour},
            "custom.lineStyle": line.dashed and {"fill": "dash", "dash": [6, 6]},
            "custom.fillBelowTo": line.band_to,
            "custom.fillOpacity": line.band_to and 15,
        }
        if properties := _properties(style):
            panel.override_by_query(name, properties)
    return panel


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
    title: str, about: str, columns: Sequence[PanelColumn], width: int = 24, *, worst_first: bool = True
) -> tables.Panel:
    """A row per set of labels, in order of the first column: falling, unless `worst_first` is False."""
    panel = _joined(tables.Panel(), title, about, columns, width).filterable(True).no_value("–")
    for column in columns:
        style = {
            "unit": column.unit,
            "mappings": _mappings(column.names),
            "custom.cellOptions": column.names and {"type": "color-text"},
        }
        panel.override_by_name(column.title, _properties(style))
    return panel.sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(worst_first)])


def bars(title: str, about: str, label: str, columns: Sequence[PanelColumn], width: int = 12) -> barchart.Panel:
    return (
        _joined(barchart.Panel(), title, about, columns, width)
        .with_transformation(_transformation("sortBy", sort=[{"field": label}]))
        .x_field(label)
        .unit(columns[0].unit)
        .legend(common.VizLegendOptions().show_legend(True))
    )


def matrix(title: str, about: str, query: str, row: str, column: str) -> tables.Panel:
    pivot = _transformation("groupingToMatrix", rowField=row, columnField=column, valueField="Value")
    return _panel(tables.Panel(), title, about, 12, 8, [_table_target(query)]).with_transformation(pivot)


def variable(name: str, series: str, chosen: str | list[str]) -> dashboard.QueryVariable:
    """The values of the label `name`."""
    query = f"label_values({series}, {name})"
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(query)
        .definition(query)
        .refresh(schema.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(schema.VariableSort.ALPHABETICAL_ASC)
        .current(schema.VariableOption(True, chosen, chosen))
    )


def several(built: dashboard.QueryVariable) -> dashboard.QueryVariable:
    return built.multi(True).include_all(True)


def usual_span(models: Sequence[Model]) -> str:
    """A time range that holds some dozens of windows."""
    longest = max(model.window.nominal for model in models)
    return "6h" if longest < HOUR else "7d" if longest < DAY else "90d" if longest < WEEK else "1y"


def assemble(
    view: str, span: str, variables: Sequence[dashboard.QueryVariable], rows: Mapping[str, Sequence[Panel | None]]
) -> str:
    """The dashboard's JSON. None among the panels is one that the config has no data for."""
    others = dashboard.DashboardLink("recallwatch").type(schema.DashboardLinkType.DASHBOARDS).tags(["recallwatch"])
    board = (
        dashboard.Dashboard(f"recallwatch: {view}")
        .uid(f"recallwatch-{view}")
        .tags(["recallwatch"])
        .time(f"now-{span}", "now")
        .refresh("30s")
        .tooltip(schema.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True))
        .variables([dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"), *variables])
    )
    for heading, panels in rows.items():
        if any(panels):
            board.with_row(dashboard.Row(heading))
        for panel in filter(None, panels):
            board.with_panel(panel)
    built = board.build()
    for number, placed in enumerate(built.panels or (), 1):
        placed.id_val = number
    return json.dumps(built, cls=JSONEncoder, indent=2, ensure_ascii=False) + "\n"


def _panel(
    panel: _Panel, title: str, about: str, width: int, height: int, targets: Sequence[prometheus.Dataquery]
) -> _Panel:
    for name, target in zip(ascii_uppercase, targets, strict=False):
        panel.with_target(target.ref_id(name))
    return panel.title(title).description(about).datasource(SOURCE).span(width).height(height)


def _joined(panel: _Panel, title: str, about: str, columns: Sequence[PanelColumn], width: int) -> _Panel:
    names = {f"Value #{name}": column.title for name, column in zip(ascii_uppercase, columns, strict=False)}
    return (
        _panel(panel, title, about, width, 8, [_table_target(column.query) for column in columns])
        .with_transformation(_transformation("merge"))
        .with_transformation(_transformation("organize", excludeByName={"Time": True}, renameByName=names))
    )


def _target(query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(query)


def _table_target(query: str) -> prometheus.Dataquery:
    return _target(query).instant().format(PromQueryFormat.TABLE)


def _transformation(name: str, **settings: Any) -> schema.DataTransformerConfig:
    return schema.DataTransformerConfig(name, options=settings)


def _properties(style: Mapping[str, Any]) -> list[schema.DynamicConfigValue]:
    return [schema.DynamicConfigValue(name, setting) for name, setting in style.items() if setting]


def _mappings(names: Names) -> list[schema.ValueMapping]:
    results = {str(index): schema.ValueMappingResult(*name, index=index) for index, name in enumerate(names)}
    return [schema.ValueMap(options=results)] if names else []
