"""From the alarms of an output rule to its incidents and its present check."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from monitor.checks.evidence import Reading
from monitor.checks.open_window import OpenWindow
from monitor.checks.outputs.blocks import FEWEST_ROWS, Blocks
from monitor.config import Model
from monitor.results import Check, Incident, Subject
from monitor.tables import Bools, Ints
from monitor.windows import WEEK
from monitor.wording import stretch_of_time


class Rule(Protocol):
    subject: Subject
    limit: float | None
    blocks: Blocks
    alarms: Bools  # by block
    first: Ints  # by block: where the stretch that alarms at it begins

    def read(self, stretch: range, when: str) -> Reading:
        """`when` is the stretch in words."""

    def recovered(self, began: int, last_alarm: int, stop: int) -> bool:
        """Whether the blocks between the last alarm and `stop` clear the episode whose first block is `began`."""

    def newest(self) -> range:
        """The blocks to report on when no incident is open."""

    def doubted(self, check: Check, still_open: OpenWindow | None) -> Check:
        """Takes a check that is not in breach, and adds any warning from the newest rows."""


@dataclass
class _Episode:
    first: int  # positions of blocks
    raised: int
    last_alarm: int
    cleared: int | None = None  # a time


def quiet_stretch(blocks: Blocks, began: int, last_alarm: int, stop: int) -> range | None:
    """The newest week if it had no alarm, or two weeks after a longer episode. None until that time has passed."""
    wait = 2 * WEEK if blocks.end[last_alarm] - blocks.start[began] > 2 * WEEK else WEEK
    return blocks.newest(wait, stop) if blocks.end[stop - 1] - blocks.end[last_alarm] >= wait else None


def unknown(subject: Subject, reason: str, message: str, limit: float | None = None) -> Check:
    return Check(**vars(subject), limit=limit, state="unknown", reason=reason, message=message)


def conclude(
    model: Model, rule: Rule, fixes: list[int], still_open: OpenWindow | None = None
) -> tuple[Check, list[Incident]]:
    """`fixes` are those that are live, oldest first."""
    blocks = rule.blocks

    def seen(stretch: range) -> Check:
        since, until = int(blocks.start[stretch[0]]), int(blocks.end[stretch[-1]])
        reading = rule.read(stretch, stretch_of_time(model.calendar, since, until))
        return Check(
            **vars(rule.subject),
            limit=rule.limit,
            state="below" if reading.failing else "ok",
            value=reading.value,
            message=reading.words,
            since=since,
            until=until,
        )

    def incident(episode: _Episode) -> Incident:
        return Incident(
            **vars(rule.subject),
            limit=rule.limit,
            since=int(blocks.start[episode.first]),
            raised=int(blocks.end[episode.raised]),
            last_alarm=int(blocks.end[episode.last_alarm]),
            cleared=episode.cleared,
            message=seen(range(episode.first, episode.raised + 1)).message,
        )

    episodes = _episodes(rule, fixes)
    incidents = [incident(episode) for episode in episodes]
    if episodes and episodes[-1].cleared is None:
        last = episodes[-1].last_alarm
        check = replace(seen(range(rule.first[last], last + 1)), state="breach")
        if last + 1 < len(blocks):
            check = replace(check, message=f"{check.message}. Since then: {seen(range(last + 1, len(blocks))).message}")
        return check, [*incidents[:-1], replace(incidents[-1], message=check.message)]
    if not len(blocks) or blocks.era[-1] < len(fixes):
        message = f"closed windows hold fewer than {FEWEST_ROWS} rows{' since the last fix' * bool(fixes)}"
        return rule.doubted(unknown(rule.subject, "too_few_rows", message, rule.limit), still_open), incidents
    return rule.doubted(seen(rule.newest()), still_open), incidents


def _episodes(rule: Rule, fixes: list[int]) -> list[_Episode]:
    episodes: list[_Episode] = []
    blocks, passed = rule.blocks, 0
    for raised in np.flatnonzero(rule.alarms).tolist():
        if raised < passed:
            continue
        episode, era = _Episode(int(rule.first[raised]), raised, raised), blocks.era[raised]
        episodes.append(episode)
        passed = int(blocks.era.searchsorted(era, "right"))
        for block in range(raised + 1, passed):
            if rule.alarms[block]:
                episode.last_alarm = block
            elif rule.recovered(episode.first, episode.last_alarm, block + 1):
                episode.cleared, passed = int(blocks.end[block]), block
                break
        else:
            episode.cleared = fixes[era] if era < len(fixes) else None
    return episodes
