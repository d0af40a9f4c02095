"""Thresholds: one value, or entries that each apply to a class, a segment, a version or a time onwards."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator

from monitor.config.values import (
    Instant,
    Misfit,
    Name,
    Names,
    Section,
    SegmentValues,
    as_list,
    read_amount,
    read_share,
    read_text,
)

_ENTRY_KEYS = {"value", "from", "where", "version", "class"}


def _score(value: Any) -> float:
    """Raw scores have any size and sign, so the model checks the range."""
    text = read_text(value).strip()
    if text.endswith("%"):
        return read_share(text)
    return -read_amount(text[1:]) if text.startswith("-") else read_amount(text)


class Threshold(Section):
    value: Annotated[float, PlainValidator(_score)] = Field(description="The score from which the class is predicted.")
    start: Instant | None = Field(
        default=None,
        alias="from",
        description="Applies the entry to predictions from this time on, so that a change does not rewrite the past.",
    )
    where: dict[Name, SegmentValues] = Field(
        default_factory=dict,
        description="Applies the entry to rows that have one of the given values in each given column.",
        examples=["{region: [eu, uk]}"],
    )
    version: Names = Field(default=(), description="Applies the entry to these versions only.")
    class_name: Name | None = Field(default=None, alias="class", description="Applies the entry to this class only.")

    @property
    def is_general(self) -> bool:
        """Whether it applies to every segment and version."""
        return not (self.where or self.version)

    def overrides(self, earlier: "Threshold") -> bool:
        """Whether it applies to every row that an earlier entry applies to."""
        return (
            self.class_name in (None, earlier.class_name)
            and (self.start is None or (earlier.start is not None and self.start <= earlier.start))
            and (not self.version or _is_within(earlier.version, self.version))
            and all(_is_within(earlier.where.get(column, ()), values) for column, values in self.where.items())
        )


def _is_within(some: Sequence[str], others: Sequence[str]) -> bool:
    return bool(some) and set(some) <= set(others)


def _entries(value: Any) -> list[Any]:
    """Every spelling as a flat list of entries: {spam: 0.3} is [{class: spam, value: 0.3}]."""
    entries = []
    for entry in as_list(value):
        if not isinstance(entry, dict):
            entries.append({"value": entry})
        elif not entry.keys() & _ENTRY_KEYS:
            entries += [own | {"class": name} for name, inner in entry.items() for own in _entries(inner)]
        elif isinstance(entry.get("value"), dict):
            entries += [entry | {"class": name, "value": number} for name, number in entry["value"].items()]
        else:
            entries.append(entry)
    return entries


Thresholds = Annotated[tuple[Threshold, ...], BeforeValidator(_entries)]


def refuse_dead_entries(entries: Sequence[Threshold]) -> None:
    for index, entry in enumerate(entries):
        if hidden := next((earlier for earlier in entries[:index] if entry.overrides(earlier)), None):
            raise Misfit(
                f"The last entry that applies to a row wins, so this one hides the earlier {hidden.value:g}. List "
                "thresholds oldest first, each later one as {from: 2026-03-01, value: 0.4}, and general ones before "
                "those with `where` or `version`.",
                "threshold",
                index,
            )
