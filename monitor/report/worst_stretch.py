"""When an incident's fall began and ended. The stretch that raised it may be only a part of that."""

import numpy as np

from monitor.config import Model
from monitor.report.stages import is_unsettled
from monitor.results import Incident, VersionResult
from monitor.stats.counts import COUNTED, ClassCounts, as_share
from monitor.windows import EARLIEST, LATEST, Span


def worst_stretch(model: Model, version: VersionResult, incident: Incident, now: int) -> Span:
    """The span of the fall, in whole windows.

    For a counted metric, it extends from the raising window for as long as the values are nearer to the fall's level
    than to the limit.
    """
    window_of = model.calendar.window_of
    newest = version.windows.end[version.windows.end <= now].max(initial=incident.last_alarm)
    last = incident.last_alarm if incident.cleared else int(newest)
    if (
        incident.segment
        or incident.kind not in ("floor", "drift")
        or incident.metric not in COUNTED
        or not incident.limit
    ):
        return Span(window_of(incident.since)[0], window_of(max(last - 1, incident.since))[1])
    earlier = (one.cleared for one in version.incidents if one.about == incident.about and one.cleared)
    first = max((time for time in (*earlier, *model.fixes) if time <= incident.since), default=EARLIEST)
    windows = version.windows.starting_between(first, incident.cleared or LATEST)
    windows = windows.where(windows.end <= max(now, incident.raised))
    counts, index = ClassCounts.of(windows.confusion), model.classes.index(incident.class_name or model.classes[0])
    (successes, failures), (may_succeed, _) = counts.trials(incident.metric), counts.pending(incident.metric)
    successes = successes[:, index] + may_succeed[:, index] * is_unsettled(windows)
    trials = successes + failures[:, index]
    alarming = Span(incident.since, incident.last_alarm).holds(windows.start)
    if not trials[alarming].any():  # the alarming windows lie before the audit's period
        return Span(incident.since, last)
    limit = as_share(incident.metric, incident.limit)
    halfway = (limit + min(successes[alarming].sum() / trials[alarming].sum(), limit)) / 2
    raising = max(int(windows.end.searchsorted(incident.raised, "right")), 1)
    before, after = np.split(halfway * trials - successes, [raising])
    start = len(before) - 1 - before[::-1].cumsum().argmax()
    stop = len(before) + np.append(0, after.cumsum()).argmax()
    return Span(int(windows.start[start]), int(windows.end[stop - 1]))
