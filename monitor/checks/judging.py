"""From one version's summaries to its checks and incidents."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.checks.batch import Batch, Part
from monitor.checks.open_window import OpenWindow, with_open_window
from monitor.checks.outputs import OutputChecks
from monitor.checks.selection import coverage_terms
from monitor.checks.series import SeriesChecks
from monitor.config import Model
from monitor.results import Baseline, Check, Incident
from monitor.segments import Segments
from monitor.stats.pooling import pool
from monitor.stats.quantiles import Quantiles
from monitor.stats.sampling import sampling_of
from monitor.stats.sketch import sketches_of
from monitor.stats.widening import widened, widened_like
from monitor.tables import Floats, Scoring, Windows
from monitor.windows import DAY, HOUR, LATEST, NO_TIME

_MOST_STRAYS = 7
_SINGLE_STEPS = 2048  # the rules that need scores take this many sub-hour windows one by one, then pool by hour
_SEGMENT_GONE_AFTER = 28 * DAY
_NOWHERE = np.empty(0, np.intp)

Results = tuple[tuple[Check, ...], tuple[Incident, ...]]
_Series = dict[tuple[str, str] | None, SeriesChecks]  # by segment column and value; None is all rows


@dataclass
class Memo:
    """Lets `judge` resume from where its inputs changed. Each version needs its own."""

    series: _Series = field(default_factory=dict)
    outputs: OutputChecks | None = None
    first_start: int = NO_TIME
    closed_until: int = NO_TIME
    final_until: int = NO_TIME
    now: int = NO_TIME
    is_sampled: bool = False
    results: Results = ((), ())


def judge(
    model: Model,
    windows: Windows,
    segments: Segments,
    baseline: Baseline | None,
    now: int,
    *,
    memo: Memo | None = None,
    changed_from: int | None = None,
    model_variety: float | None = None,
    model_reference: Windows | None = None,
) -> Results:
    """Returns the present checks, and all incidents in the order they were raised.

    `memo` and `changed_from` only save time. By giving `changed_from`, the caller promises that the config, the
    baseline and all earlier summaries are unchanged since the last call with this memo.

    For a model with several versions, `model_variety` is its `usual_variety`, and `model_reference` is a summary of
    what was usual for the model as a whole.
    """
    memo = memo or Memo()
    closed = windows.take(slice(int(windows.end.searchsorted(now, side="right"))))
    closed = closed.take(slice(_strays(model, closed), None))
    outputs, memo.outputs = memo.outputs, None  # if this call fails half way, the next starts afresh
    if changed_from is None or outputs is None:
        outputs = OutputChecks(model, baseline)
    outputs.update(changed_from or NO_TIME, Windows.concat([closed, _days_so_far(windows, now)]))
    checks, incidents = _judge_labels(model, closed.with_rows(), segments, baseline, now, memo, changed_from)
    checks = with_open_window(model, checks, windows, segments, now)
    output_checks, output_incidents = outputs.conclude(
        now, OpenWindow.of(model, windows, now), model_variety, model_reference
    )
    memo.outputs = outputs
    return (*checks, *output_checks), tuple(sorted((*incidents, *output_incidents), key=lambda one: one.raised))


def _judge_labels(
    model: Model,
    closed: Windows,
    segments: Segments,
    baseline: Baseline | None,
    now: int,
    memo: Memo,
    changed_from: int | None,
) -> Results:
    first_start, closed_until = (int(closed.start[0]), int(closed.end[-1])) if len(closed) else (LATEST, NO_TIME)
    final_until = int(closed.end[len(closed) - 1 - closed.final[::-1].argmax()]) if closed.final.any() else NO_TIME
    hourly = model.window.nominal < HOUR and len(closed) > _SINGLE_STEPS

    weighted = bool(model.outcomes and model.outcomes.weight)
    sampling = sampling_of(closed) if weighted else None
    if (sampling is not None) != memo.is_sampled:  # sampling changes how earlier windows count, so replay them all
        memo.is_sampled, changed_from = sampling is not None, None
    quantiles = _quantiles(model, baseline, closed)
    if quantiles and baseline is None:  # without a baseline, every new window changes the quantiles
        changed_from = None
    if changed_from is None or first_start != memo.first_start or not memo.series:
        memo.series, since = {None: _whole(model, baseline, quantiles)}, NO_TIME
    elif now == memo.now and changed_from >= closed_until == memo.closed_until:
        return memo.results
    else:
        since = min(changed_from, closed_until, memo.closed_until)
        if model.window.nominal < HOUR:  # an hour is judged as a whole, once it is all final
            since = since if final_until == memo.final_until else min(since, final_until, memo.final_until)
            since = since // HOUR * HOUR
    series, memo.series = memo.series, {}  # if this call fails half way, the next starts afresh

    def batch_of(table: Windows) -> Batch:
        hourly_from = int(closed.start[_SINGLE_STEPS]) if hourly else None
        summaries = table.starting_between(max(since, first_start), closed_until)
        return Batch(summaries, weighted, hourly_from, final_until, quantiles, sampling)

    whole = batch_of(closed)
    series[None].update(since, Part(whole, np.arange(len(whole.windows))))
    if model.segment_floors:
        _update_segments(model, series, batch_of(closed.take(slice(0))), baseline, since)
        all_rows = widened(model.calendar, closed)
        for chunk in segments.between(max(since, first_start), closed_until).chunks():
            _update_segments(model, series, batch_of(widened_like(all_rows, chunk)), baseline, int(chunk.start[0]))
    is_one_version = len(closed) > 0 and closed.version[0] is not None
    memo.now, memo.results = now, _results(model, series, now, final_until, is_one_version)
    memo.series, memo.first_start, memo.closed_until, memo.final_until = series, first_start, closed_until, final_until
    return memo.results


def _days_so_far(windows: Windows, now: int) -> Windows:
    """The open window up to its newest row, if that spans over a day. Output checks then need not wait for a week."""
    still_open = windows.take(slice(int(windows.end.searchsorted(now, side="right")), None))
    still_open = still_open.where((still_open.start <= now) & (still_open.newest - still_open.start >= DAY + HOUR))
    return still_open.replace(end=still_open.newest + 1)


def _strays(model: Model, windows: Windows) -> int:
    """How many leading windows to ignore as bad timestamps: a few small ones, over a year before the rest."""
    head = min(len(windows), _MOST_STRAYS + 1)
    gaps = windows.start[1:head] - windows.end[: max(head - 1, 0)]
    for count in np.flatnonzero(gaps > max(366 * DAY, 12 * model.window.nominal))[::-1].tolist():
        if windows.rows[: count + 1].sum() < windows.rows[count + 1 :].sum():
            return int(count + 1)
    return 0


def _quantiles(model: Model, baseline: Baseline | None, closed: Windows) -> list[Quantiles]:
    """The quantiles of raw scores, by class. They come from the baseline or, until there is one, from all windows."""
    if model.scoring is not Scoring.RAW or not len(reference := baseline.total if baseline else pool(closed)):
        return []
    return [Quantiles.of(sketches_of(reference.sketch, index)) for index in range(reference.classes)]


def _whole(model: Model, baseline: Baseline | None, quantiles: list[Quantiles]) -> SeriesChecks:
    one = SeriesChecks(model, None, coverage_terms(baseline.total)[0] if baseline and len(baseline.total) else None)
    one.watch_drift(baseline, quantiles)
    one.watch_ceilings()
    return one


def _update_segments(model: Model, series: _Series, batch: Batch, baseline: Baseline | None, since: int) -> None:
    positions = batch.windows.indexes_by("segment", "value")
    if new := [key for key in {*positions, *model.named_segments} if key not in series and model.floors_for(*key)]:
        usual: dict[tuple[str, str], Floats] = {}
        if baseline:
            keys = zip(baseline.segments.segment, baseline.segments.value, strict=True)
            usual = dict(zip(keys, coverage_terms(baseline.segments), strict=True))
        series.update({key: SeriesChecks(model, key, usual.get(key)) for key in new})
    for key, one in series.items():
        if key:
            one.update(since, Part(batch, positions.get(key, _NOWHERE)))


def _results(model: Model, series: _Series, now: int, final_until: int, is_one_version: bool) -> Results:
    (checks, incidents), named = (
        series[None].conclude(now, final_until, may_end=is_one_version),
        set(model.named_segments),
    )
    for key in sorted(filter(None, series)):
        one = series[key]
        own, raised = one.conclude(now, final_until, may_end=is_one_version)
        gone = (one.labels.newest_end or NO_TIME) + max(_SEGMENT_GONE_AFTER, model.patience)
        if key in named or (one.labels.newest_end is not None and gone > final_until):
            checks += own
            incidents += raised
        else:  # the segment value no longer occurs, so close its incidents, which could never clear
            incidents += [old if old.cleared else replace(old, cleared=gone) for old in raised]
    return tuple(checks), tuple(incidents)
