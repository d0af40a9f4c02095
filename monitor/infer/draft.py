"""A model's config as it takes shape, with the reason for each choice, and its YAML."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from monitor.config import Model, config_from

_ORDER = (
    *("multi_label", "predictions", "outcomes", "classes", "positive", "score_kind", "lower_is_positive"),
    *("threshold", "window", "path", "url", "table", "query", "time_format", "decimal", "id", "time"),
)
_OPENING = (
    "# Inferred from the data by `recallwatch init`. Review each GUESS, then run `recallwatch check` on this file."
)
_CLOSING = "    # timezone: Europe/Berlin  # of the windows, and of times that carry none. The default is UTC."


@dataclass
class Draft:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    notes: dict[tuple[str, ...], str] = field(default_factory=dict)  # each goes above its key
    remarks: dict[str, list[str]] = field(default_factory=dict)  # comments to print after a top-level key's value
    written: dict[tuple[str, ...], str] = field(default_factory=dict)  # text to print in place of a secret value

    def set(self, *keys: str, to: object, note: str = "") -> None:
        section = self.settings
        for key in keys[:-1]:
            section = section.setdefault(key, {})
        section[keys[-1]] = to
        self.notes[keys] = note

    def model(self) -> Model:
        return config_from({"models": {self.name: self.settings}}, Path.cwd()).models[self.name]

    def as_yaml(self) -> str:
        return "\n".join(
            [_OPENING, "models:", f"  {_scalar(self.name)}:", *self._lines(self.settings, ()), _CLOSING, ""]
        )

    def _lines(self, section: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
        indent = "  " * (len(keys) + 2)
        first = [key for key in _ORDER if key in section and keys in ((), ("predictions",), ("outcomes",))]
        for key in dict.fromkeys([*first, *section]):
            value, start = section[key], f"{indent}{_scalar(key)}:"
            yield from _comment(self.notes.get((*keys, key), ""), indent)
            if (*keys, key) in self.written:
                yield f"{start} {_scalar(self.written[*keys, key])}"
            elif isinstance(value, dict) and value:
                yield start
                yield from self._lines(value, (*keys, key))
            elif key == "query" and isinstance(value, str) and all(map(str.isprintable, value.split("\n"))):
                yield f"{start} |-"
                yield textwrap.indent(_without_variables(value), f"{indent}  ")
            else:
                yield f"{start} {_flow(value)}"
            for remark in [] if keys else self.remarks.get(key, []):
                yield from _comment(remark, f"{indent}  ")


def _comment(note: str, indent: str) -> list[str]:
    printable = "".join(char if char.isprintable() else " " for char in note)
    return textwrap.wrap(printable, 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _without_variables(text: str) -> str:
    """With no ${NAME} left for the environment to fill."""
    return re.sub(r"\$(?=\{\w+\})", "$$", text)


def _flow(value: object) -> str:
    """A value on one line."""
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return _scalar(_without_variables(value)) if isinstance(value, str) else str(value).lower()


def _scalar(text: str) -> str:
    style = None if text.isprintable() else '"'  # the only style that keeps a line break on one line
    return yaml.safe_dump([text], default_flow_style=True, default_style=style, allow_unicode=True, width=10**9)[1:-2]
