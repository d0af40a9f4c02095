"""A model's config as it takes shape, with the reason for each choice, and its YAML."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from monitor.config import Model, config_from

_ORDER = ("predictions", "outcomes", "classes", "positive", "threshold", "window")
_OPENING = (
    "# Inferred from the data by `recallwatch init`. Review each GUESS, then run `recallwatch check` on this file."
)
_CLOSING = "    # timezone: Europe/Berlin  # of the windows, and of times that carry none. The default is UTC."


@dataclass
class Draft:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    notes: dict[tuple[str, ...], str] = field(default_factory=dict)

    def set(self, *keys: str, to: object, note: str = "") -> None:
        section = self.settings
        for key in keys[:-1]:
            section = section.setdefault(key, {})
        section[keys[-1]] = to
        self.notes[keys] = note

    def model(self) -> Model:
        return config_from({"models": {self.name: self.settings}}, Path.cwd()).models[self.name]

    def as_yaml(self) -> str:
        ordered = {key: self.settings[key] for key in (*_ORDER, *self.settings) if key in self.settings}
        return "\n".join([_OPENING, "models:", f"  {_scalar(self.name)}:", *self._lines(ordered, ()), _CLOSING, ""])

    def _lines(self, section: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
        indent = "  " * (len(keys) + 2)
        for key, value in section.items():
            note = "".join(char if char.isprintable() else " " for char in self.notes.get((*keys, key), ""))
            yield from textwrap.wrap(note, 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
            if isinstance(value, dict) and value:
                yield f"{indent}{_scalar(key)}:"
                yield from self._lines(value, (*keys, key))
            else:
                yield f"{indent}{_scalar(key)}: {_flow(value)}"


def _flow(value: object) -> str:
    """A value on one line, with no ${NAME} left for the environment to fill."""
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return _scalar(re.sub(r"\$(?=\{\w+\})", "$$", value)) if isinstance(value, str) else str(value)


def _scalar(text: str) -> str:
    style = None if text.isprintable() else '"'  # the only style that keeps a line break on one line
    return yaml.safe_dump([text], default_flow_style=True, default_style=style, allow_unicode=True, width=10**9)[1:-2]
