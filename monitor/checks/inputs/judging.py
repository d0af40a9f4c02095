"""From the profiles of a model's inputs to their checks, incidents and drift."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from monitor.checks.inputs.breaks import Watch
from monitor.checks.inputs.drift import distance
from monitor.checks.inputs.replay import Break
from monitor.checks.open_window import OpenWindow
from monitor.config import Model
from monitor.results import Check, Incident, InputStanding, Subject
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, WEEK, Span
from monitor.wording import moment

INTACT = "intact"  # the `metric` of an input's check while no break is open

_EARLIEST_WEEKS = 4 * WEEK
_BLOCKS_AFTER_A_FIX = 3
_DOUBTS = {
    "just_fixed": "has had too few rows since the fix to judge",
    "no_recent_rows": "has too few recent rows to judge",
    "short_history": "has too short a history to judge: that takes a week or more, and several windows of 30 rows",
    "always_empty": "has been empty in every row for a week or more",
}


@dataclass(frozen=True)
class Inputs:
    checks: tuple[Check, ...] = ()
    incidents: tuple[Incident, ...] = ()
    columns: tuple[InputStanding, ...] = ()  # broken ones first, then by their drift


class InputJudge:
    """Remembers how far each input's replay has come."""

    def __init__(self, model: Model, *, measures_drift: bool = True) -> None:
        """`measures_drift` can be turned off to save time, since no check depends on drift."""
        self._model, self._measures_drift = model, measures_drift
        self._watches: dict[str, Watch] = {}

    def conclude(
        self,
        profiles: Mapping[str, Profiles],
        now: int,
        baseline: Span | None = None,
        still_open: OpenWindow | None = None,
    ) -> Inputs:
        """Drift is measured from `baseline`, or from the earliest weeks where that has no profiles."""
        checks, incidents, columns = [], [], []
        earlier, self._watches = self._watches, {}  # so that a failure part way leaves no half-updated replay
        for column, own in profiles.items():
            fixes, accepted = self._model.fixes_of_input(column), self._model.accepted_inputs.get(column, ())
            watch = earlier.get(column) or Watch(own, self._model.calendar, fixes, accepted)
            breaks = watch.update(own, now)
            self._watches[column] = watch
            check = self._check(column, watch, breaks, now)
            if (
                still_open
                and check.state != "breach"
                and (words := watch.plainly_broken(still_open.start, still_open.progress))
            ):
                check = still_open.warning(check, f"{still_open.words}, {column} {words}")
            checks.append(check)
            incidents += [self._incident(column, found) for found in breaks]
            columns.append(self._standing(column, checks[-1], watch.blocks, baseline))
        broken = {check.column for check in checks if check.state in ("breach", "below")}
        columns.sort(key=lambda one: (one.column not in broken, -(one.drift or 0)))
        return Inputs(tuple(checks), tuple(incidents), tuple(columns))

    def _check(self, column: str, watch: Watch, breaks: list[Break], now: int) -> Check:
        if breaks and (found := breaks[-1]).cleared is None:
            subject, message = _subject(column, found.change), self._message(column, found)
            return Check(
                **subject, limit=None, state="breach", message=message, since=found.since, until=found.last_alarm
            )
        subject, blocks = _subject(column, INTACT), watch.blocks
        if reason := self._doubt(column, watch, breaks, now):
            return Check(**subject, limit=None, state="unknown", reason=reason, message=f"{column} {_DOUBTS[reason]}")
        since, until = int(blocks.start[-1]), int(blocks.end[-1])
        return Check(**subject, limit=None, state="ok", message=f"{column} shows no break", since=since, until=until)

    def _doubt(self, column: str, watch: Watch, breaks: list[Break], now: int) -> str | None:
        blocks = watch.blocks
        if not watch.has_judged_newest:
            return "short_history"
        # Where rows are few, the next block takes a while to fill.
        longest = int((blocks.end - blocks.start)[-7:].max())
        if now - blocks.end[-1] > max(self._model.patience, DAY) + 2 * (longest - self._model.window.nominal):
            return "no_recent_rows"
        cleared = breaks[-1].cleared if breaks else None
        if (
            cleared
            and cleared in self._model.fixes_of_input(column)
            and (blocks.start >= cleared).sum() < _BLOCKS_AFTER_A_FIX
        ):
            return "just_fixed"
        recent = _last_week(blocks)
        return "always_empty" if (recent.empty == recent.rows).all() else None

    def _incident(self, column: str, found: Break) -> Incident:
        return Incident(
            **_subject(column, found.change),
            limit=None,
            since=found.since,
            raised=found.raised,
            last_alarm=found.last_alarm,
            cleared=found.cleared,
            message=self._message(column, found),
        )

    def _message(self, column: str, found: Break) -> str:
        return f"since {moment(self._model.calendar, found.since)}, {column} {found.words}"

    def _standing(self, column: str, check: Check, blocks: Profiles, baseline: Span | None) -> InputStanding:
        if not len(blocks) or check.reason == "no_recent_rows":
            return InputStanding(column, None, None)
        empty_share, recent = float(blocks.empty[-1] / blocks.rows[-1]), _last_week(blocks)
        before = blocks.starting_between(*baseline) if baseline else blocks.take(slice(0))
        if not len(before):
            before = blocks.starting_between(blocks.start[0], min(blocks.start[0] + _EARLIEST_WEEKS, recent.start[0]))
        drift = distance(before, recent) if len(before) and self._measures_drift else None
        return InputStanding(column, empty_share, drift)


def _last_week(blocks: Profiles) -> Profiles:
    return blocks.take(slice(int(blocks.end.searchsorted(blocks.end[-1] - WEEK, "right")), None))


def _subject(column: str, metric: str) -> dict[str, Any]:
    return vars(Subject(kind="input", class_name=None, metric=metric, column=column))
