"""The generated part of docs/gauges.md."""

from monitor.prometheus import catalog
from tests.generated.markdown import code, table


def blocks():
    for group in catalog.GROUPS:
        yield f"### {group.title}"
        yield f"Labels: {code(*group.labels) or 'none'}."
        yield table(["Gauge", "Meaning"], [[code(gauge), _meaning(gauge, group)] for gauge in group.gauges])


def _meaning(gauge, group):
    more = gauge.labels[len(group.labels) :]
    return f"{gauge.help} Also by {code(*more)}." if more else gauge.help
