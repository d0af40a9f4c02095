"""The overview: which models are in trouble."""

from collections.abc import Sequence

from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from monitor.config import Model
from monitor.prometheus import catalog
from monitor.prometheus.catalog import CHECKS, SEGMENT_CHECKS, WHOLE
from monitor.prometheus.dashboards import panels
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
    FINAL,
    FLOOR,
    LATEST,
    OUTPUT,
    QueryScope,
    matcher,
    with_version_named,
)

_TO_MODEL = {
    "title": "Open this model",
    "url": "/d/recallwatch-model?var-model=${__value.text:percentencode}&${datasource:queryparam}&${__url_time_range}",
}


def fleet_dashboard(models: Sequence[Model], span: str | None = None) -> str:
    chosen = matcher("model", (model.name for model in models), several=True)
    together, versions = QueryScope(chosen), QueryScope(chosen, version=None)
    has_floors = any(model.floors or model.overall_floors for model in models)
    verdict = versions.verdict()
    drifting = versions.now(CHECKS.breached["drift"], "model")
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
    overview = panels.table(
        "Models",
        "Worst first. Choose a name to open the model.",
        [
            PanelColumn("State", verdict, names=VERDICTS),
            PanelColumn("Drift", versions.check_state(CHECKS.state, "model", DRIFT), names=STATES),
            PanelColumn("Outputs", versions.check_state(CHECKS.state, "model", OUTPUT), names=STATES),
            *(
                [PanelColumn("Inputs", together.check_state(catalog.INPUT_STATE, "model"), names=STATES)]
                if any(model.inputs for model in models)
                else []
            ),
            PanelColumn("Data", together.data_state(), names=DATA_STATES),
            PanelColumn(
                "Lowest final recall", f"min by (model) ({together.series(WHOLE.classes['recall'], FINAL)})", SHARE
            ),
            PanelColumn("Latest label coverage", together.now(WHOLE.overall["label_coverage"], "model", LATEST), SHARE),
            PanelColumn("Newest prediction", together.age(catalog.NEWEST_PREDICTION), SECONDS),
            PanelColumn("Newest label", together.age(catalog.NEWEST_LABEL), SECONDS),
        ],
    )
    by = "model, version, class, metric"
    floors = panels.table(
        "Floors",
        "Each floor, and the value over the stretch of windows that decided its state.",
        [
            PanelColumn("State", with_version_named(versions.check_state(CHECKS.state, by, FLOOR)), names=STATES),
            PanelColumn("Seen", with_version_named(versions.now(CHECKS.value, by, FLOOR)), SHARE),
            PanelColumn("Floor", with_version_named(versions.now(CHECKS.limit["floor"], by)), SHARE),
        ],
    )
    for linked in (overview, floors):
        linked.override_by_name("model", [DynamicConfigValue("links", [_TO_MODEL])])
    breached = versions.history(CHECKS.breached["floor"], "model")
    if any(model.segment_floors for model in models):
        breached = f"{versions.now(SEGMENT_CHECKS.breached['floor'], 'model')} == 1\nor {breached}"
    history = panels.timeline("Floor breaches", "A gap is unknown.", [PanelLine("{{model}}", breached)], BREACHES)
    refreshes = [
        panels.chart(
            "Refresh time",
            "How long each model's last refresh took.",
            [PanelLine("{{model}}", together.now(catalog.REFRESH_DURATION, "model"))],
            "s",
        ),
        panels.chart(
            "Rejected rows",
            "Their share of the newest 28 days' rows.",
            [PanelLine("{{model}}", together.now(catalog.REJECTED_SHARE, "model"))],
            SHARE,
        ),
    ]
    variable = panels.several(panels.variable("model", catalog.SOURCE_UP.name, "$__all")).all_value("(?s:.+)")
    rows: dict[str, Sequence[Panel]] = {
        "Now": [*counts, overview],
        "Floors": [floors, history] if has_floors else [],
        "Refreshes": refreshes,
    }
    return panels.assemble("fleet", span or panels.usual_span(models), [variable], rows)
