"""The template environment of the status page and the audit. Every value is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.analysis.finding import cell_text
from monitor.analysis.wording import metric_name, plural
from monitor.report import status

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
    "number": status.number,
    "plural": plural,
    "metric": metric_name,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "css": lambda level: level.replace(" ", "-"),
}
_environment.globals |= {"status": status}


def render_template(name: str, **values: object) -> str:
    return _environment.get_template(name).render(values)
