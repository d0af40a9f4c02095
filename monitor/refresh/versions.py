"""From a model's summaries to each version's baseline, checks and incidents."""

from dataclasses import dataclass, field

from monitor.checks import Memo, judge
from monitor.config import Model
from monitor.engine.time_index import first_settled
from monitor.refresh.baseline import Span, build_baseline, span_of
from monitor.results import Baseline, VersionResult
from monitor.segments import Segments
from monitor.tables import Windows
from monitor.windows import NO_TIME


@dataclass
class _Progress:
    span: Span | None = None
    baseline: Baseline | None = None
    memo: Memo = field(default_factory=Memo)


def judged_as_of(model: Model, now: int) -> int:
    """The last moment at which the clock alone could change a check: a window closed, or a fix went live."""
    return max([model.calendar.window_of(now)[0], *(fix for fix in model.fixes if fix <= now)])


class VersionJudge:
    """Remembers how far each version's replay has come, so that a refresh pays only for what changed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._progress: dict[str | None, _Progress] = {}

    def conclude(
        self, windows: Windows, segments: Segments, reference: Windows, now: int, changed_from: int = NO_TIME
    ) -> tuple[VersionResult, ...]:
        """Summaries that start before `changed_from`, and the reference, are as they were at the last call."""
        names = dict.fromkeys([None, *windows.version.tolist()]) if self._model.predictions.version else [None]
        # A failure part way must leave no half-advanced replay behind.
        progress, self._progress = self._progress, {}
        progress = {name: progress.get(name) or _Progress() for name in names}
        results = tuple(
            self._conclude(name, windows, segments.of_version(name), reference, now, changed_from, progress[name])
            for name in names
        )
        self._progress = progress
        return results

    def _conclude(
        self,
        name: str | None,
        summaries: Windows,
        segments: Segments,
        reference: Windows,
        now: int,
        changed_from: int,
        progress: _Progress,
    ) -> VersionResult:
        model, windows = self._model, summaries.of_version(name)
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
            windows,
            segments,
            progress.baseline,
            judged_as_of(model, now),
            memo=progress.memo,
            changed_from=changed_from if resumes else None,
        )
        retired = name is not None and windows.newest.max() < summaries.newest.max() and _is_done(model, windows)
        return VersionResult(name, windows, segments, progress.baseline, checks, incidents, bool(retired))


def _is_done(model: Model, windows: Windows) -> bool:
    """Whether all windows are final, strays aside."""
    return bool(windows.final[first_settled(windows.start, windows.end, windows.rows, model.window.nominal) :].all())
