"""Results cut to a period."""

from collections.abc import Iterator
from dataclasses import fields, replace

from monitor.checks import judge
from monitor.config import Model
from monitor.refresh.snapshot import ModelResult
from monitor.results import WITHOUT_LABELS, Check, Subject, VersionResult
from monitor.windows import DAY, EARLIEST, LATEST, Span


def within(result: ModelResult, period: Span) -> ModelResult:
    """The period's windows and incidents, and the checks as they stood at its end."""
    whole, *versions = (_cut(result.config, version, period) for version in result.versions)
    return replace(result, versions=(whole, *(version for version in versions if len(version.windows))))


def at_the_end_of(result: ModelResult, period: Span) -> ModelResult:
    """Data that went stale after a period is no fault of the period."""
    return replace(result, as_of=min(result.as_of, period.end))


def with_rejections_of(result: ModelResult, period: Span) -> ModelResult:
    """Rows that were rejected after a period are no fault of the period.

    Windows do not count every kind of rejection, so a period that ends with the data keeps the model's share too.
    """
    windows, quality = result.versions[0].windows.starting_between(*period), result.quality
    unusable = windows.unscored.sum() + windows.rejected_labels.sum() / windows.confusion.questions
    share = float(unusable / max((windows.rows + windows.unscored).sum(), 1))
    if period.end > (quality.newest_prediction or EARLIEST) - DAY:
        share = max(share, quality.rejected_share)
    return replace(result, quality=replace(quality, rejected_share=share))


def judged_afresh(result: ModelResult, period: Span) -> tuple[VersionResult, ...]:
    """The live versions, with the incidents that the period raises by itself. Earlier days only show how days vary."""
    model = result.config.model_copy(update={"fixes": (*result.config.fixes, period.start)})

    def afresh(version: VersionResult) -> VersionResult:
        judged = version.unwidened or version
        windows = judged.windows.starting_between(EARLIEST, period.end)
        _, incidents = judge(model, windows, judged.segments, version.baseline, min(period.end, result.as_of))
        return replace(version, incidents=tuple(one for one in incidents if one.raised > period.start))

    return tuple(afresh(version) for version in result.versions if not version.shadow)


def _cut(model: Model, version: VersionResult, period: Span) -> VersionResult:
    windows, checks = version.windows.starting_between(*period), version.checks
    went_stale = any(check.reason in ("stale", "old_evidence") for check in checks)
    if len(windows) and (went_stale or windows.end[-1] < version.windows.end[-1]):
        judged = version.unwidened or version
        earlier = judged.windows.starting_between(EARLIEST, period.end)
        checks, _ = judge(model, earlier, judged.segments, version.baseline, int(windows.end[-1]))
        checks = (
            *(check for check in checks if check.kind not in WITHOUT_LABELS),
            *_open_at(version, int(windows.end[-1])),
        )
    elif len(version.windows) and not len(windows):
        checks = ()
    # An incident is dated by the ends of the windows that raised and cleared it, and those may have no usable row.
    last = int(windows.end.max(initial=period.end))
    incidents = tuple(one for one in version.incidents if one.raised <= last and (one.cleared or LATEST) > period.start)
    segments = version.segments.between(*period)
    return replace(version, windows=windows, segments=segments, checks=checks, incidents=incidents)


def _open_at(version: VersionResult, time: int) -> Iterator[Check]:
    """The checks without labels that were in breach. Later rows and labels do not bear on them."""
    for one in version.incidents:
        if one.kind in WITHOUT_LABELS and one.raised <= time < (one.cleared or LATEST):
            subject = {field.name: getattr(one, field.name) for field in fields(Subject)}
            yield Check(**subject, limit=one.limit, state="breach", message=one.message, since=one.since)
