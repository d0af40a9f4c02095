"""Which version of a model is the newest, and which one an analysis is about."""

import re
from dataclasses import dataclass

import numpy as np

from monitor.analysis.finding import CannotAnalyse
from monitor.errors import suggest
from monitor.refresh.shared_ids import SharedIds
from monitor.refresh.snapshot import ModelResult
from monitor.tables import Ints, Objects, Windows
from monitor.windows import EARLIEST, LATEST, Calendar
from monitor.wording import listing


@dataclass(frozen=True, eq=False)
class Versions:
    names: list[str]  # oldest first
    rank: Ints  # each row's index into `names`

    @classmethod
    def of(cls, column: Objects, time: Ints, calendar: Calendar, *, by_arrival: bool = False) -> "Versions":
        """In order of their last window, so that one rolled back is old; then of their first; then of their names.

        `by_arrival` leaves out the first of these.
        """
        import pandas as pd

        codes, names = pd.factorize(column)
        spans = pd.Series(time).groupby(codes).agg(["min"] if by_arrival else ["max", "min"]).to_numpy().tolist()

        def age(code: int) -> tuple[object, ...]:
            natural = re.sub(r"\d+", lambda digits: digits[0].zfill(20), names[code])
            return *map(calendar.window_of, spans[code]), natural

        order = sorted(range(len(names)), key=age)
        return cls(names[order].tolist(), np.argsort(order)[codes])

    def find(self, name: str) -> int:
        if name not in self.names:
            hint = suggest(name, reversed(self.names))
            raise CannotAnalyse(f"Version {name!r} has no labelled row in a final window of this period. {hint}")
        return self.names.index(name)


def version_in_breach(result: ModelResult) -> str | None:
    """Of versions that score the same ids, the one that pages. None if no versions do so at the end of the results."""
    model, summaries = result.config, Windows.concat([version.windows for version in result.versions]).by_start()
    lately = int(summaries.start.max(initial=EARLIEST)) - model.patience
    shared = SharedIds.among(model, summaries.starting_between(lately, LATEST))
    if not (shared and shared.is_routine):
        return None
    breached = [
        one.version
        for one in result.versions
        if one.version in shared.rows_by_version
        and any(check.pages and check.state == "breach" for check in one.checks)
    ]
    if len(breached) != 1:
        raise CannotAnalyse(
            f"Versions {listing(shared.rows_by_version, 10)} of {model.name} score the same ids, and "
            f"{'several are' if breached else 'none is'} in breach. Choose one with --version, or name those that do "
            "not decide as `shadow` in the config."
        )
    return breached[0]
