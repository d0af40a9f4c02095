"""What each column of a source looks like."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor import limits
from monitor.config import SourceConfig
from monitor.config.values import label_key
from monitor.errors import InputError, suggest
from monitor.sources.casts.columns import find_column
from monitor.sources.connection import Connection
from monitor.sources.files import list_files, open_files
from monitor.sources.relation import Request, quoted
from monitor.sources.source import Portion
from monitor.tables import Floats

_SAMPLE_CELLS = 500_000
_MOSTLY = 0.9
_DATE = re.compile(
    r"\b(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}年|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})", re.I
)
_EMPTY = ("", "na", "n/a", "nan", "nat", "null", "none")


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    name: str
    sample: Sequence[str]  # the same rows in every column; "" where empty
    profile: "Profile"

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_of(self.name)

    @cached_property
    def given(self) -> list[str]:
        return [value for value in self.sample if value.lower() not in _EMPTY]

    @cached_property
    def numbers(self) -> Floats:
        return np.array([_number(value) for value in self.sample])

    def is_mostly_within(self, low: float, high: float) -> bool:
        return bool(np.count_nonzero((self.numbers >= low) & (self.numbers <= high)) > _MOSTLY * len(self.given))

    @cached_property
    def has_fractions(self) -> bool:
        return bool(np.any(self.numbers[np.isfinite(self.numbers)] % 1))

    @cached_property
    def has_dates(self) -> bool:
        return sum(bool(_DATE.search(value[:25])) for value in self.given[:200]) > _MOSTLY * len(self.given[:200])

    @cached_property
    def counts(self) -> dict[str, int]:
        """The rows of each value over all the data, commonest first. Empty if there are too many for classes."""
        rows = self.profile.fetch(
            f"SELECT {self.text} AS value, count(*) FROM ({self.profile.sql}) WHERE value <> '' "
            f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limits.CLASSES + 1}"
        )
        return {str(value): int(str(count)) for value, count in rows} if len(rows) <= limits.CLASSES else {}

    @cached_property
    def classes(self) -> dict[str, int]:
        """Like `counts`, with spellings that labels take as one (1, 1.0, true) put together."""
        names: dict[object, str] = {}
        classes: dict[str, int] = {}
        for value, count in self.counts.items():
            key = label_key(value)
            is_whole = not isinstance(key, str) and key == key.to_integral_value() and not re.match(r"0\d", value)
            name = names.setdefault(key, f"{key:.0f}" if is_whole else value)
            classes[name] = classes.get(name, 0) + count
        return classes

    def shares_classes_with(self, other: "ColumnProfile") -> bool:
        return bool(set(map(label_key, self.classes)) & set(map(label_key, other.classes)))

    @cached_property
    def is_categorical(self) -> bool:
        distinct = len(set(self.given))
        return distinct <= max(3, len(self.given) / 2) and not self.has_fractions and not self.has_dates

    @property
    def text(self) -> str:
        return f"trim({quoted(self.name)}::VARCHAR)"


class Profile:
    def __init__(self, db: Connection, source: SourceConfig, request: Request) -> None:
        self.db, self.place = db, f"{request.place}: {source.path}"
        relation = open_files(db, source, Portion(list_files(source, request.place)), request)
        self.sql = relation.sql
        self.rows = self.count("count(*)")
        if not self.rows:
            raise InputError(f"{self.place} has no rows.", relation.example)
        step = max(1, self.rows // max(500, min(20_000, _SAMPLE_CELLS // len(relation.types))))
        texts = ", ".join(f"coalesce(trim({quoted(name)}::VARCHAR), '')[:200]" for name in relation.types)
        sample = self.fetch(f"SELECT {texts} FROM ({self.sql}) QUALIFY hash(row_number() OVER ()) % {step} = 0")
        self.columns = [
            ColumnProfile(name, [str(row[index]) for row in sample], self) for index, name in enumerate(relation.types)
        ]

    def fetch(self, sql: str) -> list[tuple[object, ...]]:
        return self.db.execute(sql).fetchall()

    def count(self, aggregate: str) -> int:
        return int(str(self.fetch(f"SELECT {aggregate} FROM ({self.sql})")[0][0]))

    def unique_share(self, columns: Sequence[ColumnProfile]) -> float:
        return self.count(f"count(DISTINCT hash({', '.join(quoted(column.name) for column in columns)}))") / self.rows

    def named(self, name: str, option: str) -> ColumnProfile:
        names = [column.name for column in self.columns]
        if not (found := find_column(name, names)):
            raise InputError(f"{self.place} has no column {name!r} ({option}). {suggest(name, names)}")
        return self.columns[found[0]]

    def lacks(self, what: str, option: str) -> InputError:
        names = ", ".join(column.name[:40] for column in self.columns[:30])
        return InputError(
            f"{self.place} has no column that looks like {what}. Name one with {option}.", f"It has: {names}."
        )


def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def best_named(
    columns: Sequence[ColumnProfile], words: str, *, unless: Callable[[ColumnProfile], bool] | None = None
) -> ColumnProfile | None:
    """The column with the earliest of these words in its name, and then with the fewest others."""
    ranked = words.split()
    fitting = [column for column in columns if set(column.words) & set(ranked) and not (unless and unless(column))]
    return min(
        fitting,
        key=lambda column: (min(ranked.index(word) for word in column.words if word in ranked), len(column.words)),
        default=None,
    )


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").rstrip("% ")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return np.nan
