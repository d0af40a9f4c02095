"""Fresh profiles take the place of the stored ones, except where rows have expired."""

from dataclasses import replace

from monitor import limits
from monitor.config import Model
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.plan import Plan
from monitor.refresh.profiling import Profiled, profile_pending
from monitor.results import Record
from monitor.sources.casts.columns import folded
from monitor.stats.profile_sets import ByColumn, differing_starts, joined
from monitor.stats.profiles import Profiles, profile
from monitor.tables import Bools, Ints
from monitor.windows import NO_TIME


def merge_profiles(
    model: Model, plan: Plan, record: Record, read: Profiled, after: Checkpoint
) -> tuple[ByColumn, Profiled]:
    """With all that was read for them. `record` has the new summaries already, which show what has expired.

    Profiles that come out as they were stay the very same objects.
    """
    old, is_whole = record.profiles, plan.sources["predictions"].replaces is None
    if not (len(read.changed) or is_whole):
        return old, read
    newest = after.prediction_times.newest() or NO_TIME

    def have_expired(start: Ints, end: Ints) -> Bools:
        """The newest period never has: a fault in its new rows must show."""
        kept = record.windows.start[record.windows.kept]
        has_kept = kept.searchsorted(end) > kept.searchsorted(start)
        return has_kept & (start < (after.predictions.expired_until or NO_TIME)) & ~((start <= newest) & (newest < end))

    def standing(name: str, stored: Profiles) -> Profiles:
        has_changed = read.changed.hold(stored.start)
        stands = ~(has_changed | is_whole) | have_expired(stored.start, stored.end)
        if name in read.vanished and not plan.occasion.rebuild:  # a dropped column would seem to have always been empty
            stands |= has_changed & (stored.end <= newest)
        return stored.take(stands)

    pending = read.pending.take(~have_expired(read.pending.start, read.pending.end))
    read = profile_pending(model, replace(read, pending=pending), plan, after.prediction_times)
    new = watched(model, joined([{name: standing(name, one) for name, one in old.items()}, read.profiles]))
    new = {name: one if len(differing_starts(old.get(name), one)) else old[name] for name, one in new.items()}
    return old if new == old else new, read


def watched(model: Model, profiles: ByColumn) -> ByColumn:
    """Those that the config asks for, ordered by name."""
    if model.inputs == "auto":
        return _discovered(profiles)
    by_folded = {folded(name): one for name, one in profiles.items()}
    return {name: by_folded[folded(name)] for name in sorted(model.inputs) if by_folded.get(folded(name))}


def _discovered(profiles: ByColumn) -> ByColumn:
    """A column counts from its first value on, and is empty wherever it is absent after that."""
    blanks = joined({"": profile(one.start, one.end, one.rows)} for one in profiles.values())
    found = {}
    for name, one in profiles.items():
        if len(filled := one.start[one.empty < one.rows]):
            whole = joined([{"": one}, blanks])[""]
            found[name] = whole.take(whole.start >= filled[0])
    return {name: found[name] for name in sorted(list(found)[: limits.INPUTS])}
