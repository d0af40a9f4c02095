"""Which version of a model is the newest, and which one an analysis is about."""

import re

from monitor.analysis.finding import CannotAnalyse
from monitor.refresh.cases import Texts, decoded
from monitor.refresh.shared_ids import SharedIds
from monitor.refresh.snapshot import ModelResult
from monitor.tables import Ints, Windows
from monitor.windows import EARLIEST, LATEST, Calendar
from monitor.wording import listing


def oldest_first(column: Texts, time: Ints, calendar: Calendar, *, by_arrival: bool = False) -> list[str]:
    """In order of their last window, so that one rolled back is old; then of their first; then of their names.

    `by_arrival` leaves out the first of these. The times ascend.
    """
    firsts, lasts = column.first_rows(), len(column) - 1 - column[::-1].first_rows()
    first, last = (dict(zip(decoded(column[rows]), time[rows].tolist(), strict=True)) for rows in (firsts, lasts))

    def age(name: str) -> tuple[object, ...]:
        natural = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
        return *map(calendar.window_of, [first[name]] if by_arrival else [last[name], first[name]]), natural

    return sorted(first, key=age)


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
