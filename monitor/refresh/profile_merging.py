"""Fresh profiles take the place of the stored ones, except where rows have expired."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from monitor import limits
from monitor.config import Model
from monitor.refresh.checkpoint import Checkpoint
from monitor.refresh.profiling import Profiled
from monitor.results import Record
from monitor.sources.casts.columns import folded
from monitor.stats.profile_sets import ByColumn, differing_starts, joined
from monitor.stats.profiles import Profiles, profile
from monitor.tables import Bools


def with_profiles(model: Model, record: Record, fresh: Profiled, checkpoint: Checkpoint) -> Record:
    """`record` has the new summaries already. Profiles that come out as they were stay the very same objects."""
    if not (len(fresh.periods) or fresh.is_whole):
        return record
    old = record.profiles

    def stands(stored: Profiles) -> Bools:
        is_redone = fresh.periods.hold(stored.start) | fresh.is_whole
        return ~is_redone | _have_expired_rows(stored, record, checkpoint)

    standing = {name: one.take(stands(one)) for name, one in old.items()}
    new = watched(model, joined([standing, _spelt_like(old, fresh.profiles)]))
    new = {name: one if len(differing_starts(old.get(name), one)) else old[name] for name, one in new.items()}
    return record if new == old else replace(record, profiles=new)


def watched(model: Model, profiles: ByColumn) -> ByColumn:
    """Those that the config asks for, ordered by name."""
    if model.inputs == "auto":
        return _discovered(profiles)
    spelt = _spelt_like(model.inputs, profiles)
    return {name: spelt[name] for name in sorted(model.inputs) if spelt.get(name)}


def _spelt_like(names: Iterable[str], profiles: ByColumn) -> ByColumn:
    spelling = {folded(name): name for name in names}
    return {spelling.get(folded(name), name): one for name, one in profiles.items()}


def _discovered(profiles: ByColumn) -> ByColumn:
    """A column counts from its first value on, and is empty wherever it is absent after that."""
    blanks = joined({"": profile(one.start, one.end, one.rows)} for one in profiles.values())
    found = {}
    for name, one in profiles.items():
        if len(filled := one.start[one.empty < one.rows]):
            whole = joined([{"": one}, blanks])[""]
            found[name] = whole.take(whole.start >= filled[0])
    return {name: found[name] for name in sorted(list(found)[: limits.INPUTS])}


def _have_expired_rows(profiles: Profiles, record: Record, checkpoint: Checkpoint) -> Bools:
    """The newest period is never among them: a fault in its new rows must show."""
    until, newest = checkpoint.predictions.expired_until, checkpoint.prediction_times.newest()
    if until is None:
        return np.zeros(len(profiles), bool)
    kept = record.windows.start[record.windows.kept]
    has_kept = kept.searchsorted(profiles.end) > kept.searchsorted(profiles.start)
    is_newest = (profiles.start <= newest) & (newest < profiles.end) if newest is not None else False
    return has_kept & (profiles.start < until) & np.logical_not(is_newest)
