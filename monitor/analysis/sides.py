"""The two sides of a comparison: which versions or periods they are, and their rows, paired by id where possible."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from monitor.analysis.asking import period_of
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.lacks import Lacks
from monitor.analysis.omissions import unanswered_in, unlogged_by
from monitor.analysis.one_scale import on_one_scale
from monitor.analysis.present_scores import score_moves
from monitor.analysis.sample import FEWEST_CASES, Sample, choose_class, is_usable, select
from monitor.analysis.unanswered import is_answered
from monitor.analysis.versions import oldest_first
from monitor.config import Model
from monitor.engine.key_index import NOT_FOUND, KeyIndex
from monitor.errors import InputError
from monitor.refresh.cases import Cases
from monitor.tables import Bools, Ints
from monitor.windows import LATEST
from monitor.wording import listing, plural


@dataclass(frozen=True, eq=False)
class Sides:
    before: Sample
    after: Sample
    names: tuple[str, str]
    of_versions: bool
    pairs: tuple[Ints, Ints] | None  # the positions in the cases of the rows that share an id
    answered_only: bool = False  # unanswered rows are left out, even those that count as missed
    _for_areas: dict[int, "Sides"] = field(default_factory=dict, init=False)  # by class

    @classmethod
    def of(cls, model: Model, cases: Cases, scope: Scope, baseline: Sample | None, against: Scope | None) -> "Sides":
        """`scope` is the newer side, and `against` the one to set it against. `cases` are `with_unanswered`."""
        before, after = _samples(model, cases, scope, baseline, against)
        if before is baseline:
            return cls(before, after, (f"the baseline ({before.period})", _name(after, before)), False, None)
        of_versions = before.scope.version != after.scope.version
        pairs = _pairs(before, after) if of_versions else None
        if of_versions and not (pairs or _has_period(against)) and before.span[1] >= after.span[1]:
            before = before.between(after.span[0], LATEST)  # the days that they ran side by side
        return cls(before, after, (_name(before, after), _name(after, before)), of_versions, pairs)

    @cached_property
    def lacks(self) -> tuple[Lacks, Lacks]:
        """Of the side before, and of the side after."""
        old, new = self._matched
        if self.pairs is None:
            return Lacks(self.names[0], unanswered_in(old, old), None), Lacks(
                self.names[1], unanswered_in(new, new), None
            )
        return (
            Lacks(self.names[0], unanswered_in(new, old, new), unlogged_by(self.before, self.after)),
            Lacks(self.names[1], unanswered_in(new, new, old), unlogged_by(self.after, self.before)),
        )

    @property
    def where_answered(self) -> "Sides | None":
        """For a second look, without the rows that count as missed. None if there are none, or no others."""
        rest = replace(self, answered_only=True)
        return rest if any(one.counts_as_missed for one in self.lacks) and all(map(len, rest.compared())) else None

    def for_areas(self, class_index: int) -> "Sides":
        """With each side's scores of a class on one scale. These very sides, unless the scores moved within one."""
        if class_index not in self._for_areas:
            both = (self.before, self.after)
            ranked = [side for side in both if side.cases.rows.ranks_every_class and not side.offline]
            # Both are cut at the moves of either, so that paired rows are treated alike.
            moves = sorted({move for side in ranked for move in score_moves(side, class_index, brief_too=True)})
            before, after = (on_one_scale(side, class_index, moves) if side in ranked else side for side in both)
            self._for_areas[class_index] = (
                self if (before, after) == both else replace(self, before=before, after=after)
            )
        return self._for_areas[class_index]

    def compared(self, segment: tuple[str, str] | None = None) -> tuple[Sample, Sample]:
        """The rows of each side, or those with one value in a column."""
        old, new = self._compared
        if segment is None:
            return old, new
        return old.take((new if self.pairs else old).have(*segment)), new.take(new.have(*segment))

    @property
    def _matched(self) -> tuple[Sample, Sample]:
        """If they are paired, the side before is in the order of the other, and so not by time."""
        if self.pairs is None:
            return self.before, self.after
        return replace(self.before, selection=self.pairs[0]), replace(self.after, selection=self.pairs[1])

    @cached_property
    def _compared(self) -> tuple[Sample, Sample]:
        keeps_old, keeps_new = (
            ~one.unanswered.omitted | (one.counts_as_missed and not self.answered_only) for one in self.lacks
        )
        if self.pairs:
            keeps_old = keeps_new = keeps_old & keeps_new
        old, new = self._matched
        return old.take(keeps_old), new.take(keeps_new)

    @property
    def note(self) -> str:
        old, new = map(len, self._compared)
        if self.pairs:
            return f"Paired on {plural(new, 'id')} that both logged."
        return f"Unpaired: {old:,} and {new:,} labelled rows of final windows."

    def json(self) -> dict[str, object]:
        pairs, (old, new) = len(self._compared[0]) if self.pairs else 0, self.lacks
        before, after = self.before.extent() | old.json(), self.after.extent() | new.json()
        return {"before": before, "after": after, "paired": bool(pairs), "pairs": pairs}


def shadow_on_trial(model: Model, cases: Cases, scope: Scope, other_than: str | None) -> str | None:
    """The shadow that has never been live. Of several, the one that still scores."""
    newest = {name: time for name, time in _untried(model, cases, scope).items() if name != other_than}
    scoring = [name for name, time in newest.items() if time >= max(newest.values()) - model.patience]
    if len(scoring) > 1:
        raise InputError(f"{model.name} has several shadows: {listing(scoring, 10)}. Choose one with --version.")
    return next(iter(scoring), None)


def versions_by_age(model: Model, cases: Cases, scope: Scope, among: Bools) -> list[str]:
    """Those of some rows in the period, oldest first, and without the shadows that have never been live."""
    assert cases.version is not None
    among = among & period_of(scope).holds(cases.rows.time)
    for name in _untried(model, cases, scope):
        among &= ~cases.are_of(name)
    if not among.any():
        return []
    # Of versions that score the same ids, one that lags behind has not been rolled back.
    by_arrival = not cases.live[among].all()
    return oldest_first(cases.version[among], cases.rows.time[among], model.calendar, by_arrival=by_arrival)


def _untried(model: Model, cases: Cases, scope: Scope) -> dict[str, int]:
    """The shadows in the period that have never been live, each with the time of its newest row."""
    time, (start, end), found = cases.rows.time, period_of(scope), {}
    for entry in model.shadow:
        own = time[cases.are_of(entry.version) & (time < end)]
        if len(own) and own[-1] >= start and entry.span.holds(own).all():
            found[entry.version] = int(own[-1])
    return found


def _has_period(against: Scope | None) -> bool:
    return against is not None and (against.start is not None or against.end is not None)


def _samples(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None, against: Scope | None
) -> tuple[Sample, Sample]:
    if against is not None and against.version is None:
        before = select(model, cases, replace(against, version=scope.version))
        return before, _outside(select(model, cases, scope), before)
    if cases.version is None and against is not None:
        raise CannotAnalyse(f"--against-version: {model.name} has no `version` column in its config.")
    if cases.version is not None and (versions := _two_versions(model, cases, scope, against)):
        return versions
    if baseline is None or not baseline.cases.has_output:
        raise CannotAnalyse(
            f"{model.name} has no second version and no baseline yet. "
            "Name the period to compare with: --against-from and --against-to."
        )
    return baseline, _outside(select(model, cases, scope), baseline)


def _two_versions(model: Model, cases: Cases, scope: Scope, against: Scope | None) -> tuple[Sample, Sample] | None:
    usable = is_usable(cases) & is_answered(cases.rows)
    names, other = versions_by_age(model, cases, scope, usable), against.version if against else None
    newest = next((name for name in reversed(names) if name != other), other)
    name = scope.version or shadow_on_trial(model, cases, scope, other) or newest
    after = select(model, cases, replace(scope, version=name))
    if against is not None:
        before = select(model, cases, against if _has_period(against) else replace(scope, version=other))
        return before, _outside(after, before) if name == other else after
    if name in names:
        earlier = names[: names.index(name)]
    else:
        start, end = after.span
        earlier = versions_by_age(model, cases, Scope(start=start, end=end), usable & cases.live) or names
    return (select(model, cases, replace(scope, version=earlier[-1])), after) if earlier else None


def _outside(sample: Sample, other: Sample) -> Sample:
    if not len(outside := sample.without(other)):
        raise CannotAnalyse(
            f"No final window of the period lies outside {other.period}, which it is compared with. "
            "Choose two periods with --from and --to, and --against-from and --against-to."
        )
    return outside


def _name(side: Sample, other: Sample) -> str:
    version = side.scope.version
    by_time = other.offline or version in (None, other.scope.version)
    return f"the period {side.period}" if by_time else f"version {version}"


def _pairs(before: Sample, after: Sample) -> tuple[Ints, Ints] | None:
    """None if too few cases are shared."""
    if (keys := after.cases.keys) is None:
        return None
    match = KeyIndex(before.pick(keys)).find(after.pick(keys))
    shared = after.take(match != NOT_FOUND)
    is_enough = len(shared) and shared.count(choose_class(after)) >= 4 * FEWEST_CASES
    return (before.take(match[match != NOT_FOUND]).positions, shared.positions) if is_enough else None
