"""When the scores were dead, by the rule of that check, but day by day however long the model's windows are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.causes import DeadScores
from monitor.analysis.explain.falls import finest_calendar, windows_around
from monitor.analysis.explain.ground import Ground, arrivals
from monitor.analysis.explain.rates import FEWEST_TRIALS, model_output
from monitor.analysis.sample import Sample
from monitor.analysis.threads import in_blocks
from monitor.checks.outputs import dead_scores
from monitor.checks.outputs.blocks import Blocks
from monitor.checks.outputs.episodes import conclude
from monitor.checks.outputs.modes import Modes
from monitor.results import DEAD_SCORES, Incident
from monitor.stats.ragged import Runs
from monitor.stats.summarise import outlook
from monitor.tables import Bools, Ints, Objects, Windows
from monitor.windows import LATEST, Span


def outages_in(brief: Brief, ground: Ground, earliest: int) -> tuple[DeadScores, ...]:
    """With an open incident that the rows do not show, such as one that only its baseline tells."""
    rows = ground.rows.between(earliest, LATEST)
    unscored = [part.between(earliest, LATEST).time for part in brief.unscored(ground)]
    times = np.concatenate([rows.cases.rows.time[:0], *unscored])
    found = list(_outages(rows, times, has_versions=bool(arrivals(rows))))
    incidents = (one.incident for one in brief.alarms if one.incident.metric == DEAD_SCORES)
    alarmed = [_as_cause(replace(one, cleared=None) if one.cleared in rows.model.fixes else one) for one in incidents]
    return (*(one for one in alarmed[:1] if not any(own.span.end > one.since for own in found)), *found)


def _outages(scored: Sample, unscored: Ints, *, has_versions: bool) -> Iterator[DeadScores]:
    """Newest first. `unscored` are the times of the rows that have no score."""
    model = scored.model
    if not (model.has_scores and len(scored)):
        return
    windows = _days(scored, unscored)
    variety = dead_scores.usual_variety(model, windows) if has_versions else None
    blocks = Blocks.of(windows, ())
    rule = dead_scores.DeadScoresRule(model, windows, Modes.of(model, windows), blocks, None, variety)
    for one in reversed(conclude(model, rule, [])[1]):
        stretch = range(*blocks.start.searchsorted((one.since, one.last_alarm)).tolist())
        cause = replace(_as_cause(one), words=rule.read(stretch, "in that time" if one.cleared else "since then").words)
        yield _with_part_days(cause, scored, unscored)


def _with_part_days(outage: DeadScores, scored: Sample, unscored: Ints) -> DeadScores:
    """An outage seldom starts or ends at midnight, and the rule passes over a day that is only partly dead."""
    calendar, during = finest_calendar(scored.model), scored.between(*outage.span)
    values, counts = np.unique(model_output(during, 0), return_counts=True)
    dead = values[counts > len(during) / 2]

    def are_dead(window: tuple[int, int]) -> Bools:
        """In order of time."""
        rows, lost = scored.between(*window), unscored[Span(*window).holds(unscored)]
        is_dead = np.append(np.isin(model_output(rows, 0), dead), np.ones(len(lost), bool))
        return is_dead[np.argsort(np.append(rows.time, lost), kind="stable")]

    def is_a_run(is_dead: Bools) -> bool:
        """Whether these start dead, unlike the rest."""
        rest = is_dead[is_dead.argmin() :]
        return len(is_dead) > FEWEST_TRIALS and bool(is_dead[:FEWEST_TRIALS].all() and rest.mean() < 0.5)

    eve = calendar.window_of(outage.since - 1)
    if is_a_run(are_dead(eve)[::-1]):
        outage = replace(outage, since=eve[0])
    if outage.until is not None and is_a_run(are_dead(morrow := calendar.window_of(outage.until))):
        outage = replace(outage, until=morrow[1])
    return outage


def _as_cause(outage: Incident) -> DeadScores:
    return DeadScores(since=outage.since, until=outage.cleared and outage.last_alarm, words=outage.message)


def _days(scored: Sample, unscored: Ints) -> Windows:
    own = scored.time
    time = np.sort(np.append(own, unscored), kind="stable") if len(unscored) else own
    starts, ends = windows_around(finest_calendar(scored.model), time)
    with_score, every = (one.searchsorted(ends) - one.searchsorted(starts) for one in (own, time))
    days = Runs.of_sizes(with_score)

    def outlook_of(block: slice) -> Objects:
        rows = scored.take(slice(*days.bounds[[block.start, block.stop]])).rows
        return outlook(rows, Runs.of_sizes(with_score[block]))

    windows = Windows.blank(len(starts), scored.cases.rows.classes).replace(
        start=starts,
        end=ends,
        rows=with_score,
        unscored=every - with_score,
        outlook=np.concatenate(in_blocks(outlook_of, days)),
    )
    return windows.take(every > 0)
