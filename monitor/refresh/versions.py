"""From a model's summaries to each version's baseline, checks and incidents."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from monitor.checks import Memo, judge
from monitor.checks.inputs import InputJudge
from monitor.checks.notifications import speaks_for_all
from monitor.checks.open_window import OpenWindow
from monitor.checks.outputs import usual_variety
from monitor.checks.stalls import label_stalls
from monitor.config import Model
from monitor.engine.time_index import BASELINE_SPAN, first_settled
from monitor.refresh.baseline import build_baseline, span_of
from monitor.refresh.retirement import is_retired, stopped_at, without_outputs
from monitor.refresh.unlabeled_segments import UnlabeledSegments, doubting
from monitor.results import Baseline, Incident, Record, VersionResult
from monitor.stats.pooling import pool
from monitor.stats.widening import widened, widened_like
from monitor.tables import NO_WINDOWS, Ints, Windows
from monitor.windows import DAY, EARLIEST, LATEST, NO_TIME, Span


@dataclass
class _Progress:
    span: Span | None = None
    baseline: Baseline | None = None
    memo: Memo = field(default_factory=Memo)


def judged_as_of(model: Model, now: int) -> int:
    """The last moment at which the clock alone could change a check: a window closed, or a fix or version went live."""
    moments = chain(model.fixes, *model.accepted_inputs.values(), *(shadow.span for shadow in model.shadow))
    return max([model.calendar.window_of(now)[0], *(moment for moment in moments if moment <= now)])


@dataclass(frozen=True, eq=False)
class _Conclusion:
    record: Record
    as_of: int
    versions: tuple[VersionResult, ...]


class VersionJudge:
    """Remembers how far each version's replay has come, so that a refresh pays only for what changed."""

    def __init__(self, model: Model, *, widens_intervals: bool = True) -> None:
        """Widening intervals for clusters and uneven days takes time, and no check depends on it."""
        self._model, self._widens_intervals = model, widens_intervals
        self._inputs = InputJudge(model, measures_drift=widens_intervals)
        self._progress: dict[str | None, _Progress] = {}
        self._last: _Conclusion | None = None

    def conclude(self, record: Record, now: int, changed: Ints = NO_WINDOWS) -> tuple[VersionResult, ...]:
        """`changed` holds the starts of the windows that differ from those of the last call."""
        last, as_of = self._last, judged_as_of(self._model, now)
        is_same = last and last.record.windows is record.windows and last.record.reference is record.reference
        if last and is_same and last.record.profiles is record.profiles and last.as_of == as_of:
            return last.versions
        changed_from = self._resumes_at(last, record, now, changed) if last else NO_TIME
        model = self._model
        names = dict.fromkeys([None, *record.windows.version.tolist()]) if model.predictions.version else [None]
        ever_live = [
            name
            for name in names
            if name is not None and not (model.is_shadow(name, EARLIEST) and model.is_shadow(name, now))
        ]
        variety = usual_variety(model, record.windows.of_version(None)) if len(ever_live) > 1 else None
        # A failure part way must leave no half-advanced replay behind.
        progress, self._progress, self._last = self._progress, {}, None
        progress = {name: progress.get(name) or _Progress() for name in names}
        versions = tuple(self._conclude(name, record, now, changed_from, progress, variety) for name in names)
        # Retiring a version in the middle of its alert would resolve that, and open another for the same fault.
        versions = tuple(
            replace(one, retired=False) if one.retired and speaks_for_all(model, one, versions[0]) else one
            for one in versions
        )
        self._progress, self._last = progress, _Conclusion(record, as_of, versions)
        return versions

    def _resumes_at(self, last: _Conclusion, record: Record, now: int, changed: Ints) -> int:
        if record.reference is not last.record.reference:
            return NO_TIME
        old, new = last.record.segments.days, record.segments.days
        days = [day for day in old.keys() | new.keys() if old.get(day) is not new.get(day)]
        was_open = self._model.calendar.window_of(min(now, last.as_of))[0]
        return min(int(changed.min(initial=was_open)), min(days, default=LATEST // DAY) * DAY)

    def _conclude(
        self,
        name: str | None,
        record: Record,
        now: int,
        changed_from: int,
        of_all: dict[str | None, _Progress],
        variety: float | None,
    ) -> VersionResult:
        """All versions together come first."""
        progress = of_all[name]
        model, summaries, reference = self._model, record.windows, record.reference
        judged, segments = summaries.of_version(name), record.segments.of_version(name)
        windows, whole = judged.with_rows(), summaries.of_version(None)
        if len(windows):
            segments = segments.between(windows.start[0], windows.end[-1])
        span, before = span_of(model, name, windows), progress.baseline
        is_test_set = before is not None and before.end is None
        if changed_from == NO_TIME or not (
            is_test_set or (span == progress.span and (not span or changed_from >= span[1]))
        ):
            progress.span = span
            progress.baseline = build_baseline(model, span, windows, segments, reference.of_version(name))
        resumes = changed_from != NO_TIME and progress.baseline is before
        checks, incidents = judge(
            model,
            judged,
            segments,
            progress.baseline,
            judged_as_of(model, now),
            memo=progress.memo,
            changed_from=changed_from if resumes else None,
            model_variety=variety,
            model_reference=None if progress.baseline else _usual_before(judged, whole, of_all[None].baseline),
        )
        if name is not None and (stopped := stopped_at(judged, whole, now)):
            checks, incidents = without_outputs(checks, incidents, stopped)
        retired = name is not None and is_retired(model, judged, whole)
        result = VersionResult(
            name,
            windows,
            segments,
            progress.baseline,
            checks,
            incidents,
            retired=retired,
            shadow=model.is_shadow(name, now),
        )
        result = doubting(result, UnlabeledSegments(model, result).at_the_end_of(Span(EARLIEST, LATEST)))
        if name is None:
            result = self._with_what_all_versions_share(result, record, now, progress.span)
        if not self._widens_intervals:
            return result
        windows = _widened(model, windows, incidents)
        return replace(
            result, windows=windows, segments=segments.adjusted(partial(widened_like, windows)), unwidened=result
        )

    def _with_what_all_versions_share(
        self, whole: VersionResult, record: Record, now: int, baseline: Span | None
    ) -> VersionResult:
        as_of = judged_as_of(self._model, now)
        still_open = OpenWindow.of(self._model, record.windows.of_version(None), as_of) if record.profiles else None
        inputs = self._inputs.conclude(record.profiles, as_of, baseline, still_open)
        return replace(
            whole,
            checks=whole.checks + inputs.checks,
            incidents=tuple(sorted(whole.incidents + inputs.incidents, key=lambda incident: incident.raised)),
            stalls=label_stalls(self._model, whole.windows),
            profiles=record.profiles,
            inputs=inputs.columns,
        )


def _usual_before(own: Windows, whole: Windows, baseline: Baseline | None) -> Windows | None:
    """One summary of the model as a version found it: its baseline, or else its first weeks."""
    if baseline:
        return baseline.total
    if not (len(own) and len(whole)):
        return None
    first = whole.starting_between(whole.start[0], min(whole.start[0] + BASELINE_SPAN, own.start[0])).with_rows()
    return pool(first) if len(first) else None


def _widened(model: Model, windows: Windows, incidents: tuple[Incident, ...]) -> Windows:
    """Neither strays nor a class's incidents show how its days vary."""
    settled = first_settled(windows.start, windows.end, windows.rows, model.window.nominal)
    strays, windows = windows.take(slice(settled)), windows.take(slice(settled, None))
    calm = np.ones(windows.support.shape, bool)
    for incident in incidents:
        if incident.segment is None and incident.kind in ("floor", "drift"):
            first, stop = windows.start.searchsorted((incident.since, incident.cleared or LATEST))
            name = incident.class_name
            calm[first:stop, slice(None) if name is None else model.classes.index(name)] = False
    return Windows.concat([strays, widened(model.calendar, windows, calm)])
