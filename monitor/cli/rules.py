from enum import StrEnum
from typing import Annotated

import typer

from monitor.cli.options import ConfigPath, ModelOption


class Form(StrEnum):
    plain = "plain"
    prometheus_rule = "prometheus-rule"


def command(
    path: ConfigPath,
    form: Annotated[
        Form, typer.Option("--format", help="A rule file, or a resource for the Prometheus Operator.")
    ] = Form.plain,
    job: Annotated[str, typer.Option(metavar="NAME", help="The job that scrapes the daemon.")] = "recallwatch",
    model: ModelOption = None,
) -> None:
    """Print Prometheus alert rules for the config's models.

    Each alert says what was seen, carries its model's `labels`, and links to the status page and the runbook. The rules
    also cover models that are added later, unless you choose some with --model. It reads no source and needs no secret.

    Example: recallwatch rules recallwatch.yml > rules.yml
    """
    from monitor.cli.selection import Selection
    from monitor.config.directions import Directions
    from monitor.prometheus.rules import RuleSettings, prometheus_rule, rule_file, to_yaml

    selection = Selection.of(path, model, needs_environment=False)
    config = selection.config
    settings = RuleSettings(
        job=job,
        runbook_url=config.runbook_url,
        external_url=config.external_url,
        fallback_url=Directions.of(config, path, config.listen).url,
        covers_other_models=not model,
    )
    rules = rule_file(selection.models, settings)
    typer.echo(to_yaml(rules if form is Form.plain else prometheus_rule(rules)).encode(), nl=False)
    selection.exit()
