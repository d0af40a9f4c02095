"""From one version's summaries to its checks and incidents."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.checks.batch import Batch, Part
from monitor.checks.scope import Scope
from monitor.checks.selection import coverage_terms
from monitor.config import Model
from monitor.results import Baseline, Check, Incident
from monitor.tables import Floats, Windows
from monitor.windows import DAY, HOUR, LATEST, NO_TIME

_MOST_STRAYS = 7
_SINGLE_STEPS = 2048  # windows shorter than an hour that the rules which need scores take one by one
_SEGMENT_GONE_AFTER = 28 * DAY
_NOWHERE = np.empty(0, np.intp)

Results = tuple[tuple[Check, ...], tuple[Incident, ...]]
_Scopes = dict[tuple[str, str] | None, Scope]  # by segment column and value; None is all rows


@dataclass
class Memo:
    """Lets `judge` resume where its inputs changed. One serves one version."""

    scopes: _Scopes = field(default_factory=dict)
    first_start: int = NO_TIME
    closed_until: int = NO_TIME
    final_until: int = NO_TIME
    now: int = NO_TIME
    results: Results = ((), ())


def judge(
    model: Model,
    windows: Windows,
    segments: Windows,
    baseline: Baseline | None,
    now: int,
    *,
    memo: Memo | None = None,
    changed_from: int | None = None,
) -> Results:
    """The checks as they stand, and all incidents in the order they were raised.

    `changed_from` promises that the config, the baseline and the summaries that start before it are what they were
    at the last call with this memo. The results are the same without either.
    """
    memo = memo or Memo()
    closed = windows.take(slice(int(windows.end.searchsorted(now, side="right"))))
    closed = closed.take(slice(_strays(model, closed), None))
    first_start, closed_until = (int(closed.start[0]), int(closed.end[-1])) if len(closed) else (LATEST, NO_TIME)
    final_until = int(closed.end[len(closed) - 1 - closed.final[::-1].argmax()]) if closed.final.any() else NO_TIME
    hourly = model.window.nominal < HOUR and len(closed) > _SINGLE_STEPS

    if changed_from is None or first_start != memo.first_start or not memo.scopes:
        memo.scopes, since = {None: _whole(model, baseline)}, NO_TIME
    elif now == memo.now and changed_from >= closed_until == memo.closed_until:
        return memo.results
    else:
        since = min(changed_from, closed_until, memo.closed_until)
        if model.window.nominal < HOUR:  # an hour is judged as a whole, once it is all final
            since = since if final_until == memo.final_until else min(since, final_until, memo.final_until)
            since = since // HOUR * HOUR
    scopes, memo.scopes = memo.scopes, {}  # if this call fails half way, the next starts afresh

    def batch_of(table: Windows) -> Batch:
        low, high = table.start.searchsorted((max(since, first_start), closed_until)).tolist()
        hourly_from = int(closed.start[_SINGLE_STEPS]) if hourly else None
        weighted = bool(model.outcomes and model.outcomes.weight)
        return Batch(table.take(slice(low, high)), weighted, hourly_from, final_until)

    whole = batch_of(closed)
    scopes[None].update(since, Part(whole, np.arange(len(whole.windows))))
    if model.segment_floors:
        _update_segments(model, scopes, batch_of(segments), baseline, since)
    memo.now, memo.results = now, _results(model, scopes, now, final_until)
    memo.scopes, memo.first_start, memo.closed_until, memo.final_until = scopes, first_start, closed_until, final_until
    return memo.results


def _strays(model: Model, windows: Windows) -> int:
    """How many of the first windows hold only bad times: a few, with few rows, over a year before the rest."""
    head = min(len(windows), _MOST_STRAYS + 1)
    gaps = windows.start[1:head] - windows.end[: max(head - 1, 0)]
    for count in np.flatnonzero(gaps > max(366 * DAY, 12 * model.window.nominal))[::-1].tolist():
        if windows.rows[: count + 1].sum() < windows.rows[count + 1 :].sum():
            return int(count + 1)
    return 0


def _whole(model: Model, baseline: Baseline | None) -> Scope:
    scope = Scope(model, None, coverage_terms(baseline.total)[0] if baseline and len(baseline.total) else None)
    scope.watch_drift(baseline)
    scope.watch_ceilings()
    return scope


def _named_segments(model: Model) -> set[tuple[str, str]]:
    return {(entry.segment, value) for entry in model.segment_floors for value in entry.values}


def _update_segments(model: Model, scopes: _Scopes, batch: Batch, baseline: Baseline | None, since: int) -> None:
    positions = batch.windows.indexes_by("segment", "value")
    if new := [key for key in {*positions, *_named_segments(model)} if key not in scopes and model.floors_for(*key)]:
        usual: dict[tuple[str, str], Floats] = {}
        if baseline:
            keys = zip(baseline.segments.segment, baseline.segments.value, strict=True)
            usual = dict(zip(keys, coverage_terms(baseline.segments), strict=True))
        scopes.update({key: Scope(model, key, usual.get(key)) for key in new})
    for key, scope in scopes.items():
        if key:
            scope.update(since, Part(batch, positions.get(key, _NOWHERE)))


def _results(model: Model, scopes: _Scopes, now: int, final_until: int) -> Results:
    checks, incidents, named = scopes[None].checks(now), scopes[None].incidents(now), _named_segments(model)
    for key in sorted(filter(None, scopes)):
        scope = scopes[key]
        gone = (scope.labels.newest_end or NO_TIME) + max(_SEGMENT_GONE_AFTER, model.patience)
        if key in named or (scope.labels.newest_end is not None and gone > final_until):
            checks += scope.checks(now)
            incidents += scope.incidents(now)
        else:  # a value that no longer occurs could never clear
            incidents += [old if old.cleared else replace(old, cleared=gone) for old in scope.incidents(now)]
    return tuple(checks), tuple(sorted(incidents, key=lambda incident: incident.raised))
