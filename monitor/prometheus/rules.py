"""The alert rules for a config's models, with their routing labels.

The Helm chart confines them to its release by adding matchers after each `name{`, so every selector has braces.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from monitor.config import Model
from monitor.config.root import DEFAULT_ADDRESS
from monitor.errors import InputError
from monitor.prometheus import catalog
from monitor.prometheus.alerts import DAEMON_ALERTS, MODEL_ABSENT, MODEL_ALERTS, Alert
from monitor.prometheus.catalog import ALERT, ALERT_TEXT, ALERTS_KNOWN
from monitor.windows import MINUTE, SECOND

HOLD = "6h"  # how long a daemon's alert and its text are kept after the daemon goes down
_ANY_MODEL = 'model!=""'
_LONGEST_WAIT, _SHORTEST_WAIT = 10 * MINUTE, 10 * SECOND


@dataclass(frozen=True)
class RuleSettings:
    job: str = catalog.JOB
    runbook_url: str | None = None
    external_url: str | None = None  # without it, the rules ask the daemon for its address
    fallback_url: str = f"http://{DEFAULT_ADDRESS}/"  # for when no daemon is there to ask
    covers_other_models: bool = True  # so that a model which is added later can page


@dataclass(frozen=True)
class _Route:
    """A set of routing labels, and the models whose alerts carry them."""

    labels: dict[str, str]
    models: Sequence[Model] = ()

    @property
    def target_labels(self) -> tuple[str, ...]:
        """The Prometheus Operator routes by `namespace`, so the target's is kept unless the route sets its own."""
        return () if "namespace" in self.labels else ("namespace",)


_USUAL_SETTINGS = RuleSettings()


def rule_file(models: Sequence[Model], settings: RuleSettings = _USUAL_SETTINGS) -> dict[str, Any]:
    wait = max(_SHORTEST_WAIT, min([_LONGEST_WAIT, *(2 * model.refresh for model in models)]))

    def rule(alert: Alert, route: _Route, **parts: str) -> dict[str, Any]:
        parts["job"] = _quoted(settings.job)
        return {
            "alert": alert.name,
            "expr": re.sub(r"\$(\w+)", lambda found: parts[found[1]], _expression(alert, route)),
            **({"for": f"{wait // SECOND}s"} if alert.waits else {}),
            "labels": {name: _Text(_literal(value)) for name, value in route.labels.items()},
            "annotations": _annotations(alert, route, settings),
        }

    rules = []
    for alert in MODEL_ALERTS:
        routes = _routes(alert, models)
        if settings.covers_other_models:
            usual = _Route({"severity": alert.severity})
            usual = next((route for route in routes if route.labels == usual.labels), usual)
            routes = [route for route in routes if route is not usual]
            others = [model for route in routes for model in route.models]
            rules.append(rule(alert, usual, models=f"model!~{_any_of(others)}" if others else _ANY_MODEL))
        rules += [rule(alert, route, models=f"model=~{_any_of(route.models)}") for route in routes]
    for route in _routes(MODEL_ABSENT, models):
        absent = (f"absent({catalog.SOURCE_UP}{{model={_quoted(model.name)}}})" for model in route.models)
        rules.append(rule(MODEL_ABSENT, route, absent="\nor ".join(absent)))
    # Alerts about the daemon itself get the routing labels that all its models share.
    shared = set.intersection(*(set(model.labels.items()) for model in models)) if models else set()
    rules += [rule(alert, _Route(dict(sorted(shared)) | {"severity": alert.severity})) for alert in DAEMON_ALERTS]
    return {"groups": [{"name": "recallwatch", "rules": rules}]}


def prometheus_rule(rules: dict[str, Any]) -> dict[str, Any]:
    """The same rules as a resource of the Prometheus Operator."""
    metadata = {"name": "recallwatch", "labels": {"app.kubernetes.io/name": "recallwatch"}}
    return {"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule", "metadata": metadata, "spec": rules}


def to_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _routes(alert: Alert, models: Sequence[Model]) -> list[_Route]:
    """A model's `severity` never turns a ticket into a page."""
    members = defaultdict(list)
    for model in models:
        severity = model.labels.get("severity", "page") if alert.severity == "page" else alert.severity
        members[tuple(sorted((model.labels | {"severity": severity}).items()))].append(model)
    return [_Route(dict(labels), some) for labels, some in members.items()]


def _expression(alert: Alert, route: _Route) -> str:
    condition = alert.condition or f'{ALERT}{{alert="{alert.name}", $models}} or {_still_firing(alert, route)}'
    return f"max by ({', '.join((*route.target_labels, *alert.labels))}) ({condition})"


def _still_firing(alert: Alert, route: _Route) -> str:
    """Keeps an alert firing until a daemon has results for the model, or all are up and none has the model.

    Nothing here matches on `instance`, which a restarted pod does not keep.
    """
    known, where = f"{ALERTS_KNOWN}{{{_ANY_MODEL}}}", ", ".join(route.target_labels)
    on_model = f"on ({', '.join((*route.target_labels, 'model'))})"
    all_are_up = f"min by ({where}) (up{{job=$job}}) == 1"
    has_waited = ', alertstate="firing"' * alert.waits
    return (
        f'ALERTS{{alertname="{alert.name}"{has_waited}, $models}}\n'
        f"  unless {on_model} {known} == 1\n"
        f"  and {on_model} ({known} or last_over_time({known}[{HOLD}]) unless on ({where}) {all_are_up})"
    )


def _annotations(alert: Alert, route: _Route, settings: RuleSettings) -> dict[str, str]:
    has_a_page = alert in MODEL_ALERTS
    url = _daemon_url((*route.target_labels, "model") if has_a_page else (), settings)
    usual_runbook = _without_anchor(settings.runbook_url) if settings.runbook_url else f"{url}runbook"
    return {
        "summary": alert.summary,
        "description": alert.description or _daemon_description(alert, route),
        **({"page_url": url + "?model={{ $labels.model | urlquery }}"} if has_a_page else {}),
        "runbook_url": f"{_runbook(route.models, usual_runbook)}#{alert.name.lower()}",
    }


def _runbook(models: Sequence[Model], usual: str) -> str:
    """One rule serves models with several runbooks, since promtool refuses two rules with the same labels."""
    names = defaultdict(list)
    for model in models:
        if model.runbook_url:
            names[_without_anchor(model.runbook_url)].append(_quoted(model.name))
    cases = "else ".join(f"if eq $labels.model {' '.join(some)} }}}}{url}{{{{ " for url, some in names.items())
    return f"{{{{ {cases}else }}}}{usual}{{{{ end }}}}" if cases else usual


def _without_anchor(url: str) -> str:
    return _literal(url.partition("#")[0])


def _daemon_url(shared: Sequence[str], settings: RuleSettings) -> str:
    if settings.external_url:
        return _literal(settings.external_url)
    query = f"{catalog.MODEL_INFO}{{{_same(shared) or _ANY_MODEL}}}"
    return _look_up(query, shared, "url", otherwise=_literal(settings.fallback_url))


def _daemon_description(alert: Alert, route: _Route) -> str:
    """The newest wording, of any replica that raises the alert."""
    shared = (*route.target_labels, *alert.labels)
    query = f'topk(1, last_over_time({ALERT_TEXT}{{alert="{alert.name}",{_same(shared)}}}[{HOLD}]))'
    return _look_up(query, shared, "description", otherwise="See the status page.")


def _same(labels: Sequence[str]) -> str:
    return ",".join(f"{name}=%q" for name in labels)


def _look_up(query: str, shared: Sequence[str], label: str, otherwise: str) -> str:
    """A template that prints one label of the query's result. The alert's `shared` labels fill the query's %q."""
    found = " ".join((f"printf `{query}`", *(f"$labels.{name}" for name in shared), "| query"))
    return f'{{{{ with {found} }}}}{{{{ first . | label "{label}" }}}}{{{{ else }}}}{otherwise}{{{{ end }}}}'


def _quoted(text: str) -> str:
    """A string of PromQL or of a Go template. It has no bare brace, which the Helm chart might take for a selector."""
    if "\ufffd" in text:  # such a rule loads, and then fails every time it is run
        raise InputError(f"Prometheus rules cannot hold the character U+FFFD in {text[:200]!r}. Rename it.")
    return json.dumps(text, ensure_ascii=False).replace("{", r"\x7b")


def _any_of(models: Sequence[Model]) -> str:
    return _quoted("|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", model.name) for model in models))


def _literal(text: str) -> str:
    """Escapes text, because Prometheus runs every label and annotation as a template."""
    return f"{{{{ {_quoted(text)} }}}}" if "{" in text else text


class _Text(str):
    """Always quoted: Kubernetes reads `y` and `1e3` as other types, which PyYAML does not expect."""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if isinstance(text, _Text) else "|" if "\n" in text else ">" if len(text) > 100 else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(_Text, _Dumper.represent_text)
