"""A multi-label model is analysed one class at a time, as a model of two classes."""

from dataclasses import replace

from monitor.analysis.finding import Finding, Scope
from monitor.config import Model, find_class
from monitor.errors import InputError
from monitor.refresh.snapshot import ModelResult
from monitor.results import STATES


def class_asked_for(model: Model, name: str) -> int:
    try:
        return find_class(name, model.classes)
    except ValueError as error:
        raise InputError(f"--class: {error}") from None


def model_to_analyse(result: ModelResult, scope: Scope) -> Model:
    """Of a multi-label model, the class asked for, or else the one whose floors stand worst."""
    model = result.config
    if not model.multi_label:
        return model
    if scope.class_name is not None:
        return model.asking(class_asked_for(model, scope.class_name))
    floors = [check for check in result.active_checks if check.kind == "floor"]
    worst = min(floors, key=lambda one: (STATES.index(one.state), (one.value or 0) - (one.limit or 0)), default=None)
    return model.asking(model.classes.index(str(worst.class_name)) if worst else 0)


def with_class_named(finding: Finding, model: Model, scope: Scope) -> Finding:
    if model.question is None or scope.class_name is not None:
        return finding
    return replace(
        finding, notes=(*finding.notes, f"This is about class {model.positive} alone. --class picks another.")
    )
