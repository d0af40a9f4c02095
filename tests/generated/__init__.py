"""The files that are made from the config's schema, the commands and the catalog of gauges."""

from pathlib import Path

from monitor.config import load_config
from monitor.prometheus.dashboards.fleet import fleet_dashboard
from monitor.prometheus.dashboards.model import model_dashboard
from monitor.prometheus.rules import rule_file, to_yaml
from tests.generated import commands, config_keys, gauges

CHECKOUT = Path(__file__).parents[2]
NOTICE = "Written by `make generated`. Do not edit."
DEMO_SPAN = "15m"  # its clock is fast


def generated_files():
    demo = list(load_config(CHECKOUT / "monitor/demo/recallwatch.yml").models.values())
    texts = {
        "deploy/generated/rules.yml": f"# For the demo. {NOTICE}\n{to_yaml(rule_file(demo))}",
        "deploy/generated/dashboards/fleet.json": fleet_dashboard(demo, DEMO_SPAN),
        "deploy/generated/dashboards/model.json": model_dashboard(demo, DEMO_SPAN, is_replay=True),
        "deploy/helm/recallwatch/files/rules.yml": f"# For any models. {NOTICE}\n{to_yaml(rule_file([]))}",
    }
    references = {"docs/commands.md": commands, "docs/config.md": config_keys, "docs/gauges.md": gauges}
    texts |= {name: _page(CHECKOUT / name, module.blocks()) for name, module in references.items()}
    return {CHECKOUT / name: text for name, text in texts.items()}


def _page(path, blocks):
    """The page's own introduction, followed by the generated blocks of Markdown."""
    marker = f"<!-- From here on: {NOTICE} -->"
    introduction = path.read_text(encoding="utf-8").partition(marker)[0]
    return introduction + "\n\n".join([marker, *blocks]) + "\n"
