"""From a file or a mapping to a valid config, or to one message that names the mistake."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, get_args

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from monitor.config.document import Document, Keys
from monitor.config.root import Config
from monitor.config.sources import Frame
from monitor.config.written import WrittenConfig
from monitor.errors import InputError, suggest

_PLAIN_WORDS = {
    "missing": "This key is required.",
    "dict_type": "Expected keys with values here.",
    "model_type": "Expected keys with values here.",
    "tuple_type": "Expected a list here.",
    "too_short": "This cannot be empty.",
}


def load_config(path: Path, *, needs_environment: bool = True) -> Config:
    """Without `needs_environment`, an unset ${NAME} stays as written: rules and dashboards need no secrets."""
    document = Document(path, needs_environment)
    data = document.read()
    return _validate(WrittenConfig(data, path.absolute(), document.sha256), path.absolute().parent, document.place)


def config_from(settings: Mapping[str, Any], folder: Path) -> Config:
    """A config from Python values, which are read as their YAML spelling would be."""
    return _validate(WrittenConfig(_as_text(settings)), folder, lambda _: "config")


def version_name(value: object) -> str:
    """What a version is called whose column holds this value: 2.0 is "2", and True is "true". Text stays as it is."""
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


def _as_text(value: Any, key: str = "") -> Any:
    if isinstance(value, Frame):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    if hasattr(value, "items") and (isinstance(value, Mapping) or key == "threshold"):  # or a Series by class
        # None stands for a key that is left out, but a condition that is left out would hold for every row.
        given = ((name, item) for name, item in value.items() if item is not None or key == "where")
        return {str(name): None if item is None else _as_text(item, name) for name, item in given}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):  # such as a classifier's `classes_`
        return [_as_text(item, key) for item in value]
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return version_name(value) if key in ("version", "shadow") else str(value)


def _validate(written: WrittenConfig, folder: Path, place: Callable[[Keys], str]) -> Config:
    try:
        config = Config.model_validate(written.data, context={"folder": folder})
        config._written = written
        return config
    except ValidationError as invalid:
        # A misspelt key also leaves one missing, and the misspelling says more.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    keys = (*(key for key in error["loc"] if key != "[key]"), *getattr(error.get("ctx", {}).get("error"), "keys", ()))
    raise InputError(f"{place(keys)}: {'.'.join(str(key)[:80] for key in keys)}: {_explain(error)[:1000]}")


def _explain(error: ErrorDetails) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return f"Unknown key. {suggest(str(error['loc'][-1]), _valid_keys(error['loc'][:-1]))}"
    if error["input"] is None:
        return "This key has no value. Give it one, or remove it."
    if kind == "literal_error":
        return f"Expected {context['expected']}."
    if kind == "too_long":
        return f"The limit is {context['max_length']:,} entries."
    return str(context["error"]) if kind == "value_error" else _PLAIN_WORDS.get(kind, error["msg"])


def _valid_keys(keys: Keys) -> list[str]:
    """The keys of the section that these lead to. Those that are names or positions lead to no section."""
    sections: list[type[BaseModel]] = [Config]
    for key in keys[:1] + keys[2:]:  # the second is a model's name
        fields = [section.model_fields[key] for section in sections if key in section.model_fields]
        sections = [inner for field in fields for inner in _sections_in(field.annotation)] or sections
    names = (field.alias or name for section in sections for name, field in section.model_fields.items())
    return [name for name in names if name != "frame"]


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
