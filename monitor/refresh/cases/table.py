"""The rows that an analysis goes by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.engine.keys import Keys
from monitor.refresh.cases.texts import Column, Texts, joined
from monitor.tables import Bools, Rows, Selection


@dataclass(frozen=True, eq=False)
class Cases:
    rows: Rows  # by time
    final: Bools
    version: Texts | None
    keys: Keys | None  # of the ids; NO_ID where a row has none
    columns: dict[str, Column]
    has_output: bool = True  # False for a set without scores or predictions
    set_aside: Bools | None = None  # a shadow's rows, and those whose id another version scored first
    unscored: "Cases | None" = None  # the rows rejected for their score, if there are any. `take` leaves them behind
    undecided: "Cases | None" = None  # likewise, those rejected for their prediction
    share: float = 1  # of the log's rows. Less, if the log is too large to hold and these are a random sample

    @classmethod
    def concat(cls, parts: Sequence["Cases"]) -> "Cases":
        """Of one read. They stay in the order given, and not by time."""
        rows = {name: joined([getattr(part.rows, name) for part in parts]) for name in vars(parts[0].rows)}
        rows["scores"] = tuple(map(joined, zip(*(part.rows.scores for part in parts), strict=True)))
        return cls(
            Rows(**rows),
            joined([part.final for part in parts]),
            joined([part.version for part in parts]),
            joined([part.keys for part in parts]),
            {name: joined([part.columns[name] for part in parts]) for name in parts[0].columns},
            parts[0].has_output,
            None if all(part.set_aside is None for part in parts) else ~joined([part.live for part in parts]),
            share=parts[0].share,
        )

    @property
    def live(self) -> Bools:
        """The rows that count for all versions together."""
        return np.ones(len(self.rows), bool) if self.set_aside is None else ~self.set_aside

    @property
    def unanswered(self) -> list["Cases"]:
        return [part for part in (self.unscored, self.undecided) if part is not None]

    def are_of(self, version: str | None) -> Bools:
        """The rows that count for a version or, with None, for all versions together."""
        if version is None:
            return self.live
        return np.zeros(len(self.rows), bool) if self.version is None else self.version.is_among(version)

    def have(self, column: str, value: str) -> Bools:
        own = self.columns[column]
        return own.is_among(value) if isinstance(own, Texts) else np.zeros(len(own), bool)

    def live_or_of(self, *versions: str | None) -> "Cases":
        if self.set_aside is None or self.version is None:
            return self
        kept = self.live | self.version.is_among(*filter(None, versions))
        unscored, undecided = (part and part.live_or_of(*versions) for part in (self.unscored, self.undecided))
        return replace(self if kept.all() else self.take(kept), unscored=unscored, undecided=undecided)

    def take(self, selection: Selection) -> "Cases":
        return Cases(
            self.rows.take(selection),
            self.final[selection],
            None if self.version is None else self.version[selection],
            None if self.keys is None else self.keys[selection],
            {name: column[selection] for name, column in self.columns.items()},
            self.has_output,
            None if self.set_aside is None else self.set_aside[selection],
            share=self.share,
        )
