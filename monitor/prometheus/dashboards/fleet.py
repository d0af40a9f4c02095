"""The overview: which models are in trouble."""

from collections.abc import Sequence
from dataclasses import replace

from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, SEGMENT_CHECKS, WHOLE
from monitor.prometheus.dashboards import panels, variables
from monitor.prometheus.dashboards.assembly import assemble, usual_span
from monitor.prometheus.dashboards.panels import (
    BREACHES,
    DATA_STATES,
    SECONDS,
    SHARE,
    STATES,
    VERDICTS,
    Panel,
    PanelColumn,
    PanelLine,
)
from monitor.prometheus.dashboards.queries import (
    DRIFT,
    EACH_MODEL,
    FINAL,
    FLOOR,
    LATEST,
    OUTPUT,
    QueryScope,
    with_version_named,
)
from monitor.prometheus.dashboards.variables import ALL, PATTERN, Naming

_LEGEND = "{{model}} {{namespace}}"


def fleet_dashboard(models: Sequence[Model], span: str | None = None) -> str:
    naming = Naming.of(models)
    together = QueryScope(naming.matcher("model", several=True), namespaces="$namespace")
    versions = replace(together, version=None)
    has_floors = any(model.floors or model.overall_floors for model in models)
    verdict = versions.verdict()
    drifting = versions.highest(CHECKS.breached["drift"], EACH_MODEL)
    counts = [
        panels.value("Models", "Models reported within the last hour.", f"count({verdict})"),
        panels.value("In breach", "Models with a breached floor or dead scores.", f"sum(({verdict}) == bool 5)"),
        panels.value("Suspect", "Models with an output ticket or a broken input.", f"sum(({verdict}) == bool 4)"),
        panels.value(
            "Cannot tell",
            "Models with an unknown floor or bad data.",
            f"sum(({verdict}) == bool 3)",
        ),
        panels.value(
            "Below", "Models under a floor, perhaps by chance, or with a warning.", f"sum(({verdict}) == bool 2)"
        ),
        panels.value("Drifting", "Models that differ from their baseline.", f"sum({drifting})"),
    ]
    overview = _linked_table(
        naming,
        "Models",
        "Worst first. Choose a name to open the model.",
        EACH_MODEL,
        [
            PanelColumn("State", verdict, names=VERDICTS),
            PanelColumn("Drift", versions.check_state(CHECKS.state, EACH_MODEL, DRIFT), names=STATES),
            PanelColumn("Outputs", versions.check_state(CHECKS.state, EACH_MODEL, OUTPUT), names=STATES),
            *(
                [PanelColumn("Inputs", together.check_state(catalog.INPUT_STATE, EACH_MODEL), names=STATES)]
                if any(model.inputs for model in models)
                else []
            ),
            PanelColumn("Data", together.data_state(), names=DATA_STATES),
            PanelColumn(
                "Lowest final recall",
                f"min by ({EACH_MODEL}) ({together.series(WHOLE.classes['recall'], FINAL)})",
                SHARE,
            ),
            PanelColumn(
                "Latest label coverage", together.now(WHOLE.overall["label_coverage"], EACH_MODEL, LATEST), SHARE
            ),
            PanelColumn("Newest prediction", together.age(catalog.NEWEST_PREDICTION), SECONDS),
            PanelColumn("Newest label", together.age(catalog.NEWEST_LABEL), SECONDS),
        ],
    )
    by = f"{EACH_MODEL}, version, class, metric"
    floors = _linked_table(
        naming,
        "Floors",
        "Each floor, and the value over the stretch of windows that decided its state.",
        by,
        [
            PanelColumn("State", with_version_named(versions.check_state(CHECKS.state, by, FLOOR)), names=STATES),
            PanelColumn("Seen", with_version_named(versions.seen(CHECKS, by, FLOOR)), SHARE),
            PanelColumn("Floor", with_version_named(versions.now(CHECKS.limit["floor"], by)), SHARE),
        ],
    )
    breached = versions.history(CHECKS.breached["floor"], EACH_MODEL)
    if any(model.segment_floors for model in models):
        breached = f"{versions.highest(SEGMENT_CHECKS.breached['floor'], EACH_MODEL)} == 1\nor {breached}"
    history = panels.timeline("Floor breaches", "A gap is unknown.", [PanelLine(_LEGEND, breached)], BREACHES)
    refreshes = [
        panels.chart(
            "Refresh time",
            "How long each model's last refresh took.",
            [PanelLine(_LEGEND, together.highest(catalog.REFRESH_DURATION, EACH_MODEL))],
            "s",
        ),
        panels.chart(
            "Rejected rows",
            "Their share of the newest 28 days' rows.",
            [PanelLine(_LEGEND, together.highest(catalog.REJECTED_SHARE, EACH_MODEL))],
            SHARE,
        ),
    ]
    choices = [
        variables.open_ended(naming.several_of("model", catalog.SOURCE_UP.name)),
        variables.open_ended(
            variables.several(variables.label_values("namespace", "namespace", catalog.SOURCE_UP.name))
        ),
    ]
    rows: dict[str, Sequence[Panel]] = {
        "Now": [*counts, overview],
        "Floors": [floors, history] if has_floors else [],
        "Refreshes": refreshes,
    }
    return assemble("fleet", span or usual_span(models), choices, rows)


def _linked_table(naming: Naming, title: str, about: str, labels: str, columns: Sequence[PanelColumn]) -> Panel:
    """A link sets every variable. Otherwise the model's view could keep a class or namespace that hides the breach."""
    columns = [replace(column, query=naming.with_pattern(column.query, "model")) for column in columns]
    parameters = (
        f"var-model=${{__data.fields.{PATTERN if naming.uses_patterns else 'model'}:percentencode}}",
        "var-namespace=${__data.fields.namespace:percentencode}",
        f"var-class={ALL}",
        "${datasource:queryparam}",
        "${__url_time_range}",
    )
    link = {"title": "Open this model", "url": f"/d/recallwatch-model?{'&'.join(parameters)}"}
    table = panels.table(title, about, labels, columns).override_by_name("model", [DynamicConfigValue("links", [link])])
    if naming.uses_patterns:
        table.override_by_name(PATTERN, [DynamicConfigValue("custom.hidden", True)])
    return table
