"""Whether a source has lost so much that its read cannot be believed."""

import shlex
from typing import Literal

from monitor.config import Model
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.losses import Loss, Lost, side_of
from monitor.refresh.lost_counts import Shrinkage
from monitor.results import DataQuality, Outage
from monitor.windows import EARLIEST, HOUR, NO_TIME

_MISSING_SHARE = 0.01  # of the rows may stay away when an outage ends


def find_outage(
    model: Model,
    before: Checkpoint,
    after: Checkpoint,
    losses: list[Loss],
    shrinkage: Shrinkage,
    quality: DataQuality,
    now: int,
) -> Outage | None:
    """`before` and `quality` are of the last read that was accepted, so from before an outage began."""
    newest: dict[Lost, tuple[int | None, int | None]] = {
        "predictions": (before.prediction_times.newest(), after.prediction_times.newest()),
        "labels": (before.label_times.newest(), after.label_times.newest()),
    }
    stored: dict[Lost, int | None] = {"predictions": quality.newest_prediction, "labels": quality.newest_label}
    for what, (was, is_now) in newest.items():
        was = stored[what] if before.now is None else was  # an upgraded state has no checkpoint yet
        side, ongoing = side_of(model, what), quality.outage
        goes_on = ongoing is not None and ongoing.source == side
        has_newer = was is not None and is_now is not None and is_now > was
        shrunk = next((loss for loss in losses if loss.what == what and _is_large(loss, goes_on, has_newer)), None)
        slack = 0 if goes_on else _longest_window(model)
        reason: Literal["empty", "shrunk", "went_back"]
        if (before.bookmark(side).total or shrunk or was is not None) and not after.bookmark(side).total:
            reason, fault = "empty", "is empty"
        elif was is not None and was < now and (EARLIEST if is_now is None else is_now) < was - slack:
            reason, fault = "went_back", f"has lost its newest {what}, which ran until {model.calendar.label(was)}"
        elif shrunk:
            reason, fault = (
                "shrunk",
                f"has lost or replaced {shrunk.expired + shrunk.removed:,} of its {shrunk.had:,} {what}",
            )
        else:
            continue
        message = f"The source of {side} {fault}. {_advice(model, shrinkage, now)}"
        return Outage(side, reason, ongoing.since if ongoing else now, message)
    return None


def _advice(model: Model, shrinkage: Shrinkage, now: int) -> str:
    """The range starts with the first window that has lost rows, but spares those that rest on expired ones."""
    stored = shrinkage.stored
    is_current = stored.start > stored.start[stored.kept].max(initial=NO_TIME)
    starts = [*stored.start[is_current & shrinkage.has_shrunk][:1], *stored.start[is_current][:1], now]
    first = model.calendar.label(int(starts[0])).replace(" ", "T")
    command = f"recallwatch run CONFIG --once --model {shlex.quote(model.name)} --rebuild --from {first}"
    return (
        "Results and pages stand as they were until the rows are back. If they are gone on purpose, stop the daemon "
        f"and run `{command}`, which drops them from that window on."
    )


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
