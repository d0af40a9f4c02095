"""When the scores were dead, by the rule of that check, but day by day however long the model's windows are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.causes import DeadScores
from monitor.analysis.explain.falls import finest_calendar, windows_around
from monitor.analysis.explain.ground import Ground, arrivals
from monitor.analysis.explain.rates import between
from monitor.analysis.sample import Sample
from monitor.checks.outputs import dead_scores
from monitor.checks.outputs.blocks import Blocks
from monitor.checks.outputs.episodes import conclude
from monitor.checks.outputs.modes import Modes
from monitor.results import DEAD_SCORES, Incident
from monitor.stats.ragged import Runs
from monitor.stats.summarise import outlook
from monitor.tables import Ints, Windows
from monitor.windows import LATEST


def outages_in(brief: Brief, ground: Ground, earliest: int) -> tuple[DeadScores, ...]:
    """With an open incident that the rows do not show, such as one that only its baseline tells."""
    rows = between(ground.rows, earliest, LATEST)
    unscored = [between(part, earliest, LATEST).rows.time for part in brief.unscored(ground)]
    times = np.concatenate([rows.rows.time[:0], *unscored])
    found = list(_outages(rows, times, has_versions=bool(arrivals(rows))))
    alarmed = [_as_cause(one.incident) for one in brief.alarms if one.incident.metric == DEAD_SCORES]
    return (*(one for one in alarmed[:1] if not any(own.span.end > one.since for own in found)), *found)


def _outages(scored: Sample, unscored: Ints, *, has_versions: bool) -> Iterator[DeadScores]:
    """Newest first. `unscored` are the times of the rows that have no score."""
    model = scored.model
    if not (model.has_scores and len(scored)):
        return
    windows = _days(scored, unscored)
    variety = dead_scores.usual_variety(model, windows) if has_versions else None
    blocks = Blocks.of(windows, ())
    rule = dead_scores.DeadScores(model, windows, Modes.of(model, windows), blocks, None, variety)
    for one in reversed(conclude(model, rule, [])[1]):
        stretch = range(*blocks.start.searchsorted((one.since, one.last_alarm)).tolist())
        yield replace(_as_cause(one), words=rule.read(stretch, "in that time" if one.cleared else "since then").words)


def _as_cause(outage: Incident) -> DeadScores:
    return DeadScores(since=outage.since, until=outage.cleared and outage.last_alarm, words=outage.message)


def _days(scored: Sample, unscored: Ints) -> Windows:
    rows = scored.rows
    time = np.sort(np.append(rows.time, unscored), kind="stable")
    starts, ends = windows_around(finest_calendar(scored.model), time)
    with_score, every = (one.searchsorted(ends) - one.searchsorted(starts) for one in (rows.time, time))
    windows = Windows.blank(len(starts), rows.classes).replace(
        start=starts,
        end=ends,
        rows=with_score,
        unscored=every - with_score,
        outlook=outlook(rows, Runs.of_sizes(with_score)),
    )
    return windows.take(every > 0)
