"""What a `Scope` asks for. A multi-label model is analysed one class at a time, as a model of two classes."""

from dataclasses import replace

from monitor.analysis.finding import Finding, Scope
from monitor.config import Model, find_class
from monitor.errors import InputError
from monitor.refresh.snapshot import ModelResult
from monitor.results import STATES
from monitor.windows import EARLIEST, LATEST, Span


def period_of(scope: Scope) -> Span:
    return Span(EARLIEST if scope.start is None else scope.start, LATEST if scope.end is None else scope.end)


def class_asked_for(model: Model, name: str) -> int:
    try:
        return find_class(name, model.classes)
    except ValueError as error:
        raise InputError(f"--class: {error}") from None


def models_to_analyse(result: ModelResult, scope: Scope) -> list[Model]:
    """The model itself. Of a multi-label one, the class asked for or else all, those with the worst floors first."""
    model = result.config
    if not model.multi_label:
        return [model]
    if scope.class_name is not None:
        return [model.asking(class_asked_for(model, scope.class_name))]
    floors = [check for check in result.active_checks if check.kind == "floor"]
    floors.sort(key=lambda one: (STATES.index(one.state), (one.value or 0) - (one.limit or 0)))
    names = dict.fromkeys([*(str(check.class_name) for check in floors), *model.classes])
    return [model.asking(model.classes.index(name)) for name in names]


def with_class_named(finding: Finding, model: Model, scope: Scope) -> Finding:
    if model.question is None or scope.class_name is not None:
        return finding
    return replace(
        finding, notes=(*finding.notes, f"This is about class {model.positive} alone. --class picks another.")
    )
