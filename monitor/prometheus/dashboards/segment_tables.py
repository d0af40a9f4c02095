"""The tables of segments."""

from collections.abc import Sequence
from dataclasses import replace

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import SEGMENT, SEGMENT_CHECKS
from monitor.prometheus.dashboards import panels
from monitor.prometheus.dashboards.panels import SHARE, STATES, TIME, Panel, PanelColumn
from monitor.prometheus.dashboards.queries import BASELINE, FINAL, QueryScope, with_version_named

_BY = "segment, value, class"
_WORST_SEGMENTS = 15
_FALL_STATES = (("fell", "red"), ("fell, provisional", "orange"), ("may have fallen", "yellow"))


def segment_tables(scope: QueryScope, models: Sequence[Model]) -> list[Panel | None]:
    if not any(model.segments for model in models):
        return []
    return [_fallen(scope), _worst(scope), _floors(scope) if any(model.segment_floors for model in models) else None]


def _fallen(scope: QueryScope) -> Panel:
    columns = [
        PanelColumn("Cases lost", f"round({scope.now(catalog.FALL_LOST, _BY)})"),
        PanelColumn("State", scope.now(catalog.FALL_STATE, _BY), names=_FALL_STATES),
        PanelColumn("Recall", scope.now(catalog.FALL_RECALL, _BY), SHARE),
        PanelColumn("Usual", scope.now(catalog.FALL_USUAL, _BY), SHARE),
        PanelColumn("From", f"1000 * {scope.now(catalog.FALL_START, _BY)}", TIME),
        PanelColumn("To", f"1000 * {scope.now(catalog.FALL_END, _BY)}", TIME),
    ]
    about = "Segments whose recent recall is significantly under their own usual, after any fall that all share."
    none = "None found. The status page tells whether there were enough labels to judge."
    return panels.table("Segments that fell", about, _BY, columns).no_value(none)


def _worst(scope: QueryScope) -> Panel:
    worst = f"bottomk({_WORST_SEGMENTS}, {scope.now(SEGMENT.intervals['recall'][1], _BY, FINAL)})"
    columns = [
        PanelColumn("Recall is at most", worst, SHARE),
        PanelColumn("Recall", f"{scope.now(SEGMENT.classes['recall'], _BY, FINAL)} and {worst}", SHARE),
        PanelColumn("Baseline", f"{scope.now(SEGMENT.classes['recall'], _BY, BASELINE)} and {worst}", SHARE),
        PanelColumn("Cases", f"{scope.now(SEGMENT.support, _BY, FINAL)} and {worst}"),
    ]
    about = "The newest final window, by the upper end of recall's 95% interval, so that tiny segments do not lead."
    return panels.table("Worst segments", about, _BY, columns, worst_first=False)


def _floors(scope: QueryScope) -> Panel:
    every, by = replace(scope, classes=None, version=None), f"version, {_BY}, metric"
    columns = [
        PanelColumn("State", with_version_named(every.check_state(SEGMENT_CHECKS.state, by)), names=STATES),
        PanelColumn("Seen", with_version_named(every.seen(SEGMENT_CHECKS, by)), SHARE),
        PanelColumn("Floor", with_version_named(every.now(SEGMENT_CHECKS.limit["floor"], by)), SHARE),
    ]
    return panels.table("Segment floors", "Of every class, worst first.", by, columns)
