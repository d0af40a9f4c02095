"""What goes into the state and comes out of it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monitor.config import Model, config_from
from monitor.config.definition import shape
from monitor.results import Event, Record


@dataclass(frozen=True)
class Standing:
    """What the event log last said of a model, so that a restart repeats nothing."""

    settings: dict[str, Any] | None = None  # None: not in the config
    alerts: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Entry:
    """A model's record under one shape."""

    key: str
    definition: dict[str, Any]  # enough of the config to show the record after the config has moved on
    record: Record
    last_success: int

    def model(self, name: str) -> Model:
        """A config with no sources or floors, under which the record can be shown."""
        settings = dict(self.definition)
        scores = dict.fromkeys(settings["classes"], "-") if settings.pop("has_scores") else None
        predictions = dict.fromkeys(("path", "time", "predicted", "label"), "-") | {"scores": scores}
        return config_from({"models": {name: settings | {"predictions": predictions}}}, Path()).models[name]


@dataclass(frozen=True, eq=False)
class Change:
    """An entry, and how it differs from the one in the state."""

    entry: Entry
    replaces: int | None  # the `last_success` of that one
    days: set[int]
    new_reference: bool


@dataclass(frozen=True, eq=False)
class Stored:
    record: Record | None  # under the model's present shape
    events: list[Event]
    archived: list[Entry]  # under its other shapes, oldest first
    last_success: int | None


def to_text(value: Any) -> str:
    return json.dumps(value, default=lambda number: number.item())


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def key_of(model: Model) -> str:
    return digest(json.dumps([model.name, shape(model)], sort_keys=True))


def entry_of(model: Model, record: Record, last_success: int) -> Entry:
    definition = {
        "classes": model.classes,
        "positive": model.positive,
        "window": str(model.window),
        "timezone": model.timezone.key,
        "segments": model.segments,
        "has_scores": model.has_scores,
    }
    return Entry(key_of(model), definition, record, last_success)
