"""YAML as plain data: every scalar stays text, and every key remembers its line."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from monitor import limits
from monitor.errors import InputError

Keys = tuple[str | int, ...]

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_BEFORE_A_PASSWORD = re.compile(r"[\w+.-]+://[^:/]*:")
_NOTHING = ("", "~", "null")


class Expanded(str):
    """A value that holds environment variables."""

    written: str  # with each ${NAME}
    values: list[str]  # of those variables


@dataclass
class Document:
    path: Path
    needs_environment: bool
    lines: dict[Keys, int] = field(default_factory=dict)
    sha256: str | None = None  # of the file, once it is read
    _values: int = 0

    def read(self) -> Any:
        try:
            with self.path.open("rb") as file:
                content = file.read(limits.CONFIG_BYTES + 1)
        except OSError as error:
            raise InputError(f"{self.path}: the config cannot be read: {error.strerror}.") from None
        if len(content) > limits.CONFIG_BYTES:
            raise InputError(f"{self.path}: a config may hold up to {limits.CONFIG_BYTES:,} bytes.")
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            self._check_depth(content)
            root = yaml.compose(content, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            fix = "Indent with spaces, and put quotes around values that hold `*`, `{`, `:` or `#`."
            if pasted := re.search(rb"\xc2\xa0|```", content):
                line = content.count(b"\n", 0, pasted.start()) + 1
                fix = (
                    "Remove the Markdown fence." if pasted[0] == b"```" else "Replace the no-break space with a space."
                )
            raise InputError(f"{self.path}:{line}: this is not valid YAML: {error.problem}. {fix}") from None
        except yaml.YAMLError:
            raise InputError(f"{self.path}: this is not UTF-8 text. Save the config as UTF-8.") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{self.path}: this is not a config, which starts with `models:`. `init` writes one.")
        # Keys that start with x- only hold anchors.
        return {key: value for key, value in self._plain(root, ()).items() if not key.startswith("x-")}

    def place(self, keys: Keys) -> str:
        """The file, and the line of the innermost of these keys that it has."""
        known = (keys[:length] for length in range(len(keys), 0, -1))
        return f"{self.path}:{next((self.lines[some] for some in known if some in self.lines), 1)}"

    def _refusal(self, item: Any, message: str) -> InputError:
        return InputError(f"{self.path}:{item.start_mark.line + 1}: {message}")

    def _too_deep(self, item: Any) -> InputError:
        return self._refusal(item, f"a config may nest up to {limits.CONFIG_DEPTH} levels deep.")

    def _check_depth(self, content: bytes) -> None:
        """Composing recurses in C, so depth is checked on the stream of events first."""
        depth = 0
        for event in yaml.parse(content, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.CONFIG_DEPTH:
                raise self._too_deep(event)

    def _plain(self, node: yaml.Node, keys: Keys, depth: int = 0) -> Any:
        self._values += 1
        if self._values > limits.CONFIG_VALUES:
            raise self._refusal(node, f"a config may hold up to {limits.CONFIG_VALUES:,} values, aliases expanded.")
        if depth > limits.CONFIG_DEPTH:
            raise self._too_deep(node)
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys, depth + 1)
        self.lines |= {(*keys, index): item.start_mark.line + 1 for index, item in enumerate(node.value)}
        return [self._plain(item, (*keys, index), depth + 1) for index, item in enumerate(node.value)]

    def _scalar(self, node: yaml.ScalarNode) -> str:
        text = _VARIABLE.sub(lambda found: self._expand(found, node), node.value)
        if not (values := [self._expand(found, node) for found in _VARIABLE.finditer(node.value) if not found[1]]):
            return text
        expanded = Expanded(text)
        expanded.written, expanded.values = node.value, values
        return expanded

    def _mapping(self, node: yaml.MappingNode, keys: Keys, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._refusal(key, "a key must be plain text. Put quotes around a value that holds `{`.")
            if key.value in own:
                raise self._refusal(
                    key, f"{key.value!r} is repeated; it is also on line {own[key.value][0]}. Keep one."
                )
            if key.value != "<<":
                own[key.value] = (key.start_mark.line + 1, value)
                continue
            for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(other, yaml.MappingNode):
                    raise self._refusal(key, "`<<` merges mappings only.")
                merged = self._plain(other, keys, depth) | merged
        for name, (line, value) in own.items():
            self.lines[(*keys, name)] = line
            merged[name] = self._plain(value, (*keys, name), depth)
        classes = merged.get("classes")
        absent = [text for text in _NOTHING if not isinstance(classes, list) or text not in classes]
        # An empty key becomes None, which the schema refuses unless the key is optional.
        return merged | {
            name: None
            for name, (_, value) in own.items()
            if isinstance(value, yaml.ScalarNode) and not value.style and value.value in absent
        }

    def _expand(self, found: re.Match[str], node: yaml.Node) -> str:
        if found[1]:
            return found[0][1:]
        value = os.environ.get(found[2])
        if value is None:
            if self.needs_environment:
                raise self._refusal(node, f"the environment variable {found[2]} is not set.")
            return found[0]
        is_password = _BEFORE_A_PASSWORD.fullmatch(found.string, 0, found.start()) and found.string.startswith(
            "@", found.end()
        )
        return quote(value, safe="", errors="surrogateescape") if is_password else value
