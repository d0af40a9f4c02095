"""The template environment of the status page and the audit. Every value is escaped."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from monitor.checks.sentences import DATED_BY_EVIDENCE
from monitor.refresh import verdicts
from monitor.report import status
from monitor.wording import (
    capitalised,
    cell_text,
    date_range,
    last_moment,
    metric_name,
    metric_value,
    moment,
    number,
    plural,
    stretch_of_time,
    time_ago,
    wall_clock,
    window_count,
)


def _prose(text: str) -> Markup:
    """Escaped, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_environment = Environment(
    loader=PackageLoader("monitor.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "cell": cell_text,
    "number": number,
    "plural": plural,
    "metric": metric_name,
    "sentence": capitalised,
    "prose": _prose,
    "css": lambda level: level.replace(" ", "-"),
}
_environment.globals |= {"status": status, "verdicts": verdicts, "dated_by_evidence": DATED_BY_EVIDENCE} | {
    function.__name__: function
    for function in (date_range, last_moment, metric_value, moment, stretch_of_time, time_ago, wall_clock, window_count)
}


def render_template(name: str, **values: object) -> str:
    return _environment.get_template(name).render(values)
