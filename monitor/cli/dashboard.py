from enum import StrEnum
from typing import Annotated

import typer

from monitor.cli.options import ConfigPath, ModelOption


class View(StrEnum):
    model = "model"
    fleet = "fleet"


def command(
    path: ConfigPath,
    view: Annotated[View, typer.Option(help="One model at a time, or the overview of all.")] = View.model,
    model: ModelOption = None,
) -> None:
    """Print a Grafana dashboard as JSON, to import or provision.

    The data source, model and class are variables, so one dashboard serves every model. Panels that none of the
    config's models has data for are left out. It reads no source and needs no secret.

    Example: recallwatch dashboard recallwatch.yml --view fleet > fleet.json
    """
    from monitor.cli.selection import Selection
    from monitor.prometheus.dashboards.fleet import fleet_dashboard
    from monitor.prometheus.dashboards.model import model_dashboard

    selection = Selection.of(path, model, needs_environment=False)
    typer.echo((model_dashboard if view is View.model else fleet_dashboard)(selection.models).encode(), nl=False)
    selection.exit()
