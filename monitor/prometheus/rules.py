"""The alert rules for a config's models, with their routing labels."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from monitor.config import Model
from monitor.errors import InputError
from monitor.prometheus import catalog
from monitor.prometheus.alerts import DAEMON_ALERTS, MODEL_ABSENT, MODEL_ALERTS, Alert
from monitor.windows import MINUTE, SECOND

DEFAULT_RUNBOOK = "docs/runbook.md"
_LONGEST_WAIT, _SHORTEST_WAIT = 10 * MINUTE, 10 * SECOND


def rule_file(models: Sequence[Model], runbook_url: str | None = None, job: str = catalog.JOB) -> dict[str, Any]:
    """The rules also cover models that are not among these, so that a newly added one can page."""
    wait = max(_SHORTEST_WAIT, min([_LONGEST_WAIT, *(2 * model.refresh for model in models)]))
    runbook = (runbook_url or DEFAULT_RUNBOOK).partition("#")[0]

    def rule(alert: Alert, labels: dict[str, str], **parts: str) -> dict[str, Any]:
        parts["job"] = _quoted(job)
        return {
            "alert": alert.name,
            "expr": re.sub(r"\$(\w+)", lambda found: parts[found[1]], alert.expression),
            **({"for": f"{wait // SECOND}s"} if alert.waits else {}),
            "labels": {name: _Text(_literal(value)) for name, value in labels.items()},
            "annotations": {
                "summary": alert.summary,
                "description": alert.description,
                "runbook_url": _literal(f"{runbook}#{alert.name.lower()}"),
            },
        }

    rules = []
    for alert in MODEL_ALERTS:
        usual = {"severity": alert.severity}
        routed = [(labels, names) for labels, names in _routes(alert, models) if labels != usual]
        others = [name for _, names in routed for name in names]
        rules.append(rule(alert, usual, models=f"model!~{_any_of(others)}" if others else 'model!=""'))
        rules += [rule(alert, labels, models=f"model=~{_any_of(names)}") for labels, names in routed]
    for labels, names in _routes(MODEL_ABSENT, models):
        absent = "\nor ".join(f"absent({catalog.SOURCE_UP}{{model={_quoted(name)}}})" for name in names)
        rules.append(rule(MODEL_ABSENT, labels, absent=absent))
    # The daemon's trouble goes where all of its models' alerts go.
    shared = set.intersection(*(set(model.labels.items()) for model in models)) if models else set()
    rules += [rule(alert, dict(sorted(shared)) | {"severity": alert.severity}) for alert in DAEMON_ALERTS]
    return {"groups": [{"name": "recallwatch", "rules": rules}]}


def prometheus_rule(rules: dict[str, Any]) -> dict[str, Any]:
    """The same rules as a resource of the Prometheus Operator."""
    metadata = {"name": "recallwatch", "labels": {"app.kubernetes.io/name": "recallwatch"}}
    return {"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule", "metadata": metadata, "spec": rules}


def to_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _routes(alert: Alert, models: Sequence[Model]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Each distinct set of labels, with its models. A model's `severity` never turns a ticket into a page."""
    names: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for model in models:
        severity = model.labels.get("severity", "page") if alert.severity == "page" else alert.severity
        names.setdefault(tuple(sorted((model.labels | {"severity": severity}).items())), []).append(model.name)
    return ((dict(labels), members) for labels, members in names.items())


def _quoted(text: str) -> str:
    """A string of PromQL or of a Go template."""
    if "\ufffd" in text:  # such a rule loads, and then fails every time it is run
        raise InputError(f"Prometheus rules cannot hold the character U+FFFD in {text[:200]!r}. Rename it.")
    return json.dumps(text, ensure_ascii=False)


def _any_of(names: Sequence[str]) -> str:
    return _quoted("|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) for name in names))


def _literal(text: str) -> str:
    """Prometheus runs every label and annotation as a template. This one prints the text."""
    return f"{{{{ {_quoted(text)} }}}}" if "{{" in text else text


class _Text(str):
    """Always quoted: Kubernetes reads `y` and `1e3` as other types, which PyYAML does not expect."""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if isinstance(text, _Text) else "|" if "\n" in text else ">" if len(text) > 100 else None
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(_Text, _Dumper.represent_text)
