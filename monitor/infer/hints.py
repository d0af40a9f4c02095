"""What the user tells `init`, which is then not inferred."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hints:
    time: str | None = None
    score: str | None = None
    predicted: str | None = None
    confidence: str | None = None
    label: str | None = None
    id: Sequence[str] = ()  # each a column, or the predictions' and the outcomes' with = between them
    reading: dict[str, str] = field(default_factory=dict)  # keys of every source, such as `encoding`
    tables: Sequence[str] = ()  # one for each database, the predictions' first
