"""A source has lost rows. Which of them have expired?"""

from dataclasses import dataclass
from statistics import median
from typing import Literal

from monitor.config import Model
from monitor.engine.day_counts import DayCount, DayCounts
from monitor.results import Side

Lost = Literal["predictions", "labels"]

_STRAY_SHARE = 0.1  # of a day's rows may outlive the others
_STRAY_ROWS = 3
_TYPICAL_DAYS = 14


@dataclass(frozen=True)
class Loss:
    """What one refresh found missing."""

    what: Lost
    had: int  # rows in the source before
    expired: int
    removed: int  # the lost rows that have not expired
    superseded: int = 0  # removed too, but their ids have other outcomes, so they are no sign of an outage
    expired_until: int | None = None  # just after the newest expired row


def side_of(model: Model, what: Lost) -> Side:
    return "outcomes" if what == "labels" and model.outcomes else "predictions"


def few_of(rows: float) -> float:
    """So many rows of a day may be left, and the day still counts as gone."""
    return max(_STRAY_SHARE * rows, min(_STRAY_ROWS, rows / 2))


def first_full_day(remaining: DayCounts) -> int | None:
    """The oldest day that has more than strays."""
    days = sorted(day for day, count in remaining.items() if count.rows)
    strays = few_of(median(remaining[day].rows for day in days[-_TYPICAL_DAYS:])) if days else 0
    return next((day for day in days if remaining[day].rows > strays), None)


def old_edge(remaining: DayCounts, lost: DayCounts, *, has_begun: bool) -> int | None:
    """The time before which lost rows have expired: every earlier day has lost nearly all its rows too.

    `has_begun` says that this source has let rows expire before.
    """
    days = _days_with_rows(remaining, lost)
    if not days:
        return None
    strays = few_of(median(_rows(remaining, day) + _rows(lost, day) for day in days[-_TYPICAL_DAYS:]))
    edge = None
    for day, following in zip(days, [*days[1:], None], strict=True):
        left, gone = _rows(remaining, day), _rows(lost, day)
        if gone and left <= few_of(left + gone):
            edge = lost[day].last + 1
            continue
        if gone:  # expiry ends inside a day, while a correction may be spread over many, or be a single row
            ends_here = (
                following is None or _lost_share(remaining, lost, following) < _lost_share(remaining, lost, day) / 2
            )
            # A large loss that is scattered over the day, and not bunched at its start, is a correction too.
            enough = max(_STRAY_SHARE, _reach(remaining[day], lost[day]) / 2)
            is_large = following is not None and _lost_share(remaining, lost, day) >= enough
            if ends_here and (has_begun or edge is not None or is_large):
                edge = lost[day].last + 1
            elif lost[day].first < remaining[day].first and (ends_here or has_begun or edge is not None):
                edge = min(remaining[day].first, lost[day].last + 1)
        if left > strays:
            break
    return edge


def old_edge_of_labels(remaining: DayCounts, lost: DayCounts, *, has_begun: bool) -> int | None:
    """Like `old_edge`, but a rare class may have so few labels a day that all the real ones would pass for strays.

    So strays are counted over all days together, and a first expiry must not go on through the days after its edge.
    """
    if (edge := old_edge(remaining, lost, has_begun=has_begun)) is None:
        return None
    days = _days_with_rows(remaining, lost)
    last = max(day for day in days if day in lost and lost[day].first < edge)
    left, gone = (sum(_rows(counts, day) for day in lost if day < last) for counts in (remaining, lost))
    following = [day for day in days if day > last][:2]
    goes_on = len(following) == 2 and all(_lost_share(remaining, lost, day) >= _STRAY_SHARE for day in following)
    is_one_deletion = goes_on and left + _rows(remaining, last) > 0 and not has_begun
    return None if is_one_deletion or left > few_of(left + gone) else edge


def _days_with_rows(remaining: DayCounts, lost: DayCounts) -> list[int]:
    return sorted(day for day in {*remaining, *lost} if _rows(remaining, day) or _rows(lost, day))


def _reach(remaining: DayCount, lost: DayCount) -> float:
    """The share of the day's span of time that lies before its last lost row."""
    first, last = min(remaining.first, lost.first), max(remaining.last, lost.last)
    return (lost.last - first) / (last - first) if remaining.last > remaining.first else 0


def _rows(counts: DayCounts, day: int) -> int:
    return counts[day].rows if day in counts else 0


def _lost_share(remaining: DayCounts, lost: DayCounts, day: int) -> float:
    return _rows(lost, day) / (_rows(lost, day) + _rows(remaining, day))
