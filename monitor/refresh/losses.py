"""A source has lost rows. Is that expiry, a correction or an outage?"""

from dataclasses import dataclass
from statistics import median
from typing import Literal

from monitor.config import Model
from monitor.engine.day_counts import DayCounts
from monitor.refresh.checkpoint import Checkpoint
from monitor.results import Outage, Side
from monitor.windows import EARLIEST, HOUR

Lost = Literal["predictions", "labels"]

_STRAY_SHARE = 0.1  # of a day's rows may outlive the others
_STRAY_ROWS = 3
_TYPICAL_DAYS = 14
_MISSING_SHARE = 0.01  # of the rows may stay away when an outage ends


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

    def rows(counts: DayCounts, day: int) -> int:
        return counts[day].rows if day in counts else 0

    def lost_share(day: int) -> float:
        return rows(lost, day) / (rows(lost, day) + rows(remaining, day))

    days = sorted(day for day in {*remaining, *lost} if rows(remaining, day) or rows(lost, day))
    if not days:
        return None
    strays = few_of(median(rows(remaining, day) + rows(lost, day) for day in days[-_TYPICAL_DAYS:]))
    edge = None
    for day, following in zip(days, [*days[1:], None], strict=True):
        left, gone = rows(remaining, day), rows(lost, day)
        if gone and left <= few_of(left + gone):
            edge = lost[day].last + 1
            continue
        if gone:  # expiry ends inside a day, while a correction may be spread over many, or be a single row
            ends_here = following is None or lost_share(following) < lost_share(day) / 2
            is_large = following is not None and lost_share(day) >= _STRAY_SHARE
            if ends_here and (has_begun or edge is not None or is_large):
                edge = lost[day].last + 1
            elif lost[day].first < remaining[day].first:
                edge = min(remaining[day].first, lost[day].last + 1)
        if left > strays:
            break
    return edge


def find_outage(
    model: Model, before: Checkpoint, after: Checkpoint, losses: list[Loss], ongoing: Outage | None, now: int
) -> Outage | None:
    """`before` is the last read that was accepted. During an outage that is the last one before it began."""
    newest: dict[Lost, tuple[int | None, int | None]] = {
        "predictions": (before.prediction_times.newest(), after.prediction_times.newest()),
        "labels": (before.label_times.newest(), after.label_times.newest()),
    }
    for what, (was, is_now) in newest.items():
        side = side_of(model, what)
        goes_on = ongoing is not None and ongoing.source == side
        has_newer = was is not None and is_now is not None and is_now > was
        shrunk = next((loss for loss in losses if loss.what == what and _is_large(loss, goes_on, has_newer)), None)
        reason: Literal["empty", "shrunk", "went_back"]
        if (before.bookmark(side).total or shrunk) and not after.bookmark(side).total:
            reason, fault = "empty", "is empty"
        elif was is not None and was < now and (EARLIEST if is_now is None else is_now) < was - _longest_window(model):
            reason, fault = "went_back", f"has lost its newest {what}, which ran until {model.calendar.label(was)}"
        elif shrunk:
            reason, fault = "shrunk", f"lacks {shrunk.expired + shrunk.removed:,} of its {shrunk.had:,} {what}"
        else:
            continue
        message = (
            f"The source of {side} {fault}. Results and pages stand as they were until the rows are back. If they are "
            "gone on purpose, stop the daemon and use `recallwatch run CONFIG --once --rebuild --from TIME`."
        )
        return Outage(side, reason, ongoing.since if ongoing else now, message)
    return None


def _is_large(loss: Loss, outage_goes_on: bool, has_newer_rows: bool) -> bool:
    """An outage ends only when the rows are back, or newer ones have arrived beside most of the old."""
    if not outage_goes_on:
        return 2 * loss.removed > loss.had - loss.expired
    is_back = loss.removed <= _MISSING_SHARE * loss.had
    return 2 * (loss.expired + loss.removed) > loss.had or not (is_back or has_newer_rows)


def _longest_window(model: Model) -> int:
    """A day may have 25 hours, and a month 31 days."""
    window = model.window
    return window.nominal + (window.months * 24 + (window.nominal > HOUR)) * HOUR
