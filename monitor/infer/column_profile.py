"""What one column looks like, from a sample of its rows. The values inside a nested column are columns too."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from monitor import limits
from monitor.config.values import is_no_value, label_key
from monitor.infer import vocabulary
from monitor.infer.sql import identifier, json_path
from monitor.infer.vocabulary import has_any, words_of
from monitor.sources.paths import spelled
from monitor.tables import Bools, Floats, Ints

if TYPE_CHECKING:
    from monitor.infer.profile import Profile

Path = tuple[str | int, ...]

MOSTLY = 0.9
_MOST_ITEMS = 32  # in a longer list, only the first item is profiled
_DEEPEST = 8
_DATE = re.compile(
    r"\b(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}年|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?, \d{4}|^\d{8}T\d{6})",
    re.I,
)


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    profile: "Profile"
    path: Path
    values: Sequence[Any]  # of the same rows in every column: text, a list, a dict or None
    parent: "ColumnProfile | None" = None
    spelling: Literal["json", "commas"] | None = None  # if its lists or objects are stored as text

    @cached_property
    def name(self) -> str:
        return spelled(str(self.path[0]), map(str, self.path[1:]))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words of the nearest meaningful key. For `output.data[0]`, that is `output`."""
        key = self.path[-1]
        if self.is_tensor:
            return words_of(str(self.present[0]["name"]))
        own = words_of(key) if isinstance(key, str) else ()
        says_nothing = all(word in vocabulary.PAYLOAD.split() or word.isdigit() for word in own)
        return self.parent.words if self.parent and says_nothing else own

    def is_named(self, words: str) -> bool:
        return has_any(self.words, words)

    @property
    def is_in_a_list(self) -> bool:
        return any(isinstance(step, int) for step in self.path)

    def is_within(self, other: "ColumnProfile") -> bool:
        return self.path[: len(other.path)] == other.path

    @cached_property
    def is_input(self) -> bool:
        """Whether it is part of what the model was asked."""
        if self.is_nested and self.is_named(vocabulary.INPUT):
            return True
        return bool(self.parent and self.parent.is_input)

    @cached_property
    def is_output(self) -> bool:
        """Whether it is part of what the model answered."""
        if self.is_input:
            return False
        return (self.is_nested and self.is_named(vocabulary.OUTPUT)) or bool(self.parent and self.parent.is_output)

    @cached_property
    def present(self) -> list[Any]:
        return [value for value in self.values if value is not None]

    def _is_mostly(self, kind: type) -> bool:
        return sum(isinstance(value, kind) for value in self.present) > len(self.present) / 2

    @cached_property
    def is_list(self) -> bool:
        return self._is_mostly(list)

    @cached_property
    def is_object(self) -> bool:
        return self._is_mostly(dict)

    @property
    def is_nested(self) -> bool:
        return self.is_list or self.is_object

    @cached_property
    def is_tensor(self) -> bool:
        """As in the Open Inference Protocol: a name, a shape, and data that may be flattened."""
        return self.is_object and all(
            isinstance(value, dict) and value.keys() >= {"name", "shape", "data"} for value in self.present
        )

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(value) if isinstance(value, list) else 0 for value in self.values])

    @cached_property
    def items(self) -> list[Any]:
        """Of all its lists together."""
        return [item for value in self.values if isinstance(value, list) for item in value]

    @cached_property
    def children(self) -> list["ColumnProfile"]:
        keys: Sequence[str | int] = []
        if self.is_tensor:
            keys = ["data"]
        elif self.is_object:
            keys = list({key: None for value in self.present if isinstance(value, dict) for key in value if key})
        elif self.is_list:
            keys = range(self.lengths.max() if self.lengths.max() <= _MOST_ITEMS else 1)
        found = (self.child(key) for key in keys[: limits.CLASSES] if len(self.path) < _DEEPEST)
        return [child for child in found if child.present]

    def child(self, key: str | int) -> "ColumnProfile":
        if isinstance(key, str):
            values = [value.get(key) if isinstance(value, dict) else None for value in self.values]
        else:
            values = [value[key] if isinstance(value, list) and key < len(value) else None for value in self.values]
        return column_of(self.profile, (*self.path, key), values, self)

    @cached_property
    def sample(self) -> list[str]:
        """Each row's value as text, which is empty for none."""
        return ["" if value is None else str(value).strip() for value in self.values]

    @cached_property
    def is_given(self) -> Bools:
        nothing = {value for value in set(self.sample) if is_no_value(value)}
        return np.array([value not in nothing for value in self.sample])

    @cached_property
    def given(self) -> list[str]:
        return [value for value, is_given in zip(self.sample, self.is_given, strict=True) if is_given]

    @cached_property
    def numbers(self) -> Floats:
        return np.array([number_of(value) for value in self.sample])

    def is_mostly_within(self, low: float, high: float) -> bool:
        return bool(np.count_nonzero((self.numbers >= low) & (self.numbers <= high)) > MOSTLY * len(self.given))

    @cached_property
    def is_numeric(self) -> bool:
        return self.is_mostly_within(-np.inf, np.inf)

    @cached_property
    def has_fractions(self) -> bool:
        return bool(np.any(self.numbers[np.isfinite(self.numbers)] % 1))

    @cached_property
    def has_dates(self) -> bool:
        return sum(bool(_DATE.search(value[:25])) for value in self.given[:200]) > MOSTLY * len(self.given[:200])

    @cached_property
    def distinct(self) -> int:
        return len(set(self.given))

    @cached_property
    def is_categorical(self) -> bool:
        return self.distinct <= max(3, len(self.given) / 2) and not self.has_fractions and not self.has_dates

    @cached_property
    def is_yes_or_no(self) -> bool:
        return 0 < self.distinct <= 6 and set(map(label_key, self.given)) <= {0, 1}

    @cached_property
    def counts(self) -> dict[str, int]:
        """The rows of each value over all the data, commonest first. Empty if there are too many for classes."""
        return self.profile.counts_of(self.text)

    @cached_property
    def classes(self) -> dict[str, int]:
        return classes_among(self.counts)

    @property
    def could_be_classes(self) -> bool:
        return self.is_categorical and bool(self.classes)

    def shares_classes_with(self, classes: Collection[str]) -> bool:
        own, other = set(map(label_key, self.classes)), set(map(label_key, classes))
        covered = sum(count for name, count in self.classes.items() if label_key(name) in other)
        return 2 * len(own & other) >= max(len(own), len(other)) or covered > MOSTLY * sum(self.classes.values())

    @property
    def value(self) -> str:
        """In DuckDB's SQL. A value inside another is text."""
        return self.parent.inside(json_path(self.path[-1:])) if self.parent else identifier(str(self.path[0]))

    @property
    def text(self) -> str:
        return f"trim({self.value}::VARCHAR)"

    def inside(self, path: str) -> str:
        """SQL for the text at a JSON path below this column, such as `.a[0]`. With `[*]`, a list of texts."""
        if self.parent and not self.spelling:
            return self.parent.inside(json_path(self.path[-1:]) + path)
        escaped = path.replace("'", "''")
        whole = f"string_split({self.value}, ',')" if self.spelling == "commas" else self.value
        return f"(TRY_CAST({whole} AS JSON) ->> '${escaped}')"


def column_of(
    profile: "Profile", path: Path, values: Sequence[Any], parent: ColumnProfile | None = None
) -> ColumnProfile:
    """Profiles a column. Text that holds JSON, or a line of CSV, is parsed first."""
    values = [str(value).lower() if isinstance(value, bool) else value for value in values]
    first = [value for value in values if isinstance(value, str) and value][:200]
    plain = ColumnProfile(profile, path, values, parent)
    unread = [value for value in first if _parsed(value) is None]
    if len(unread) < len(first) / 2 and not any("}\n{" in value or "]\n[" in value for value in unread):  # JSON Lines
        parsed = [_parsed(value) if isinstance(value, str) else value for value in values]
        return replace(plain, values=parsed, spelling="json")
    if _is_a_line_of_csv(plain):
        cells = [[cell.strip() for cell in value.split(",")] if value else None for value in plain.sample]
        return replace(plain, values=cells, spelling="commas")
    return plain


def _is_a_line_of_csv(column: ColumnProfile) -> bool:
    """An answer such as `1,0.93` or `0.1,0.7,0.2`. The point tells a separator from a decimal comma."""
    if not column.is_named(f"{vocabulary.SCORE} {vocabulary.OUTPUT}") or column.is_nested:
        return False
    lines = [line for line in column.sample if "," in line]
    has_fields = any(re.search(r"(^|,)\s*-?[01]\.\d.*,|,\s*-?\d\.\d", line) for line in lines[:200])
    return has_fields and not any("\n" in line for line in lines)


def _parsed(value: str) -> Any:
    """The list or object that JSON text spells, with numbers as they are written, or else None."""
    if value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=str, parse_int=str, parse_constant=str)
    return None


def classes_among(counts: dict[str, int]) -> dict[str, int]:
    """Drops the spellings of "no value", and merges the spellings of one label, such as 1, 1.0 and true."""
    names: dict[object, str] = {}
    classes: dict[str, int] = {}
    for value, count in counts.items():
        if not is_no_value(value):
            key = label_key(value)
            is_whole = not isinstance(key, str) and key == key.to_integral_value() and not re.match(r"0\d", value)
            name = names.setdefault(key, f"{key:.0f}" if is_whole else value.strip())
            classes[name] = classes.get(name, 0) + count
    return classes


def best_named(
    columns: Sequence[ColumnProfile], words: str, *, unless: Callable[[ColumnProfile], bool] | None = None
) -> ColumnProfile | None:
    """The column with the earliest of these words in its name, and then with the fewest others."""
    ranked = words.split()
    fitting = [column for column in columns if column.is_named(words) and not (unless and unless(column))]
    return min(
        fitting,
        key=lambda column: (min(ranked.index(word) for word in column.words if word in ranked), len(column.words)),
        default=None,
    )


def number_of(value: object) -> float:
    if not isinstance(value, str):
        return np.nan
    try:
        return float(value.replace(",", ".").rstrip("% ")) / (100 if value.endswith("%") else 1)
    except ValueError:
        return np.nan
