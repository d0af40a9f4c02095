"""The rows that an explanation rests on, and which of their labels can be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from monitor.analysis.caveats import selection_in
from monitor.analysis.explain.columns import as_measured
from monitor.analysis.explain.falls import by_window
from monitor.analysis.explain.labelling import blind_spans
from monitor.analysis.explain.rates import Observed, Rate, evenly
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample
from monitor.analysis.shadow_caveats import refuse_if_never_answered
from monitor.config import Model
from monitor.errors import InputError, suggest
from monitor.refresh.cases import Cases
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Ints
from monitor.windows import LATEST, Span

_MOST_ROWS = 1_000_000  # for the share of rows flagged
_BY_CHANCE = 2  # standard errors


@dataclass(frozen=True, eq=False)
class Ground:
    rows: Sample  # labelled or not, from the first up to the end of the period
    labels_are_selected: bool
    whole: "Ground | None" = None  # that it is a part of

    @classmethod
    def of(cls, inquiry: Inquiry, model: Model, cases: Cases, version: str | None) -> "Ground":
        """A version's rows follow the live ones from before its time, so that its coming shows as a change."""
        scope, time = inquiry.scope, cases.rows.time
        wanted = cases.live if version is None else _of_version(model, cases, version)
        positions = np.flatnonzero(wanted & (time < (LATEST if scope.end is None else scope.end)))
        if not len(positions) or (scope.start is not None and time[positions[-1]] < scope.start):
            _refuse_unless_unscored(model, cases, scope, has_history=bool(len(positions)))
        measured = {name: as_measured(own) for name, own in cases.columns.items() if name not in model.segments}
        rows = Sample(
            model, replace(cases, columns=cases.columns | measured), positions, replace(scope, version=version)
        )
        windows = inquiry.result_at_end.versions[0].windows
        return cls(rows, selection_in(windows.take(windows.final)) is not None)

    def within(self, segment: tuple[str, str]) -> "Ground":
        column, value = segment
        return replace(self, rows=self.rows.take(self.rows.pick(self.rows.cases.columns[column]) == value), whole=self)

    def outside(self, segment: tuple[str, str]) -> "Ground":
        column, value = segment
        return replace(self, rows=self.rows.take(self.rows.pick(self.rows.cases.columns[column]) != value), whole=self)

    def history(self, rate: Rate) -> Observed:
        if rate.needs_labels:
            return rate.observe(self.rows.take(self._is_settled & self._can_show(rate)))
        return rate.observe(self.rows.take(evenly(len(self.rows), _MOST_ROWS)))

    @cached_property
    def labeled(self) -> Sample:
        return self.rows.take(self._is_labeled)

    @cached_property
    def settled(self) -> Sample:
        """Labelled rows of windows that wait for no more labels, and whose labels show misses."""
        return self.rows.take(self._is_labeled & self._is_settled & ~self._is_blind)

    @cached_property
    def blind(self) -> list[Span]:
        """When the labels hid misses."""
        inherited = [] if self.whole is None else self.whole.blind
        if self.whole is not None and self.rows.cases.rows.assumed is not None:
            return inherited  # a small part may well have no miss to report
        return inherited + blind_spans(self.rows, self.unsettled_since)

    @cached_property
    def blind_since(self) -> int | None:
        """The time from which no settled label shows misses."""
        rows = self._is_settled & self._is_labeled
        return _time_after_the_last(self.rows.pick(self.rows.cases.rows.time)[rows], ~self._is_blind[rows])

    @cached_property
    def unsettled_since(self) -> int | None:
        """The time from which no window has settled."""
        return _time_after_the_last(self.rows.pick(self.rows.cases.rows.time), self._is_settled)

    def so_far(self, rate: Rate) -> Observed:
        """Also the labels of windows that wait for more, unless those would make recall look worse than it is."""
        windows, is_flagged = self._windows, self.rows.pick(self.rows.cases.rows.predicted) == rate.class_index
        sides = np.column_stack((is_flagged, ~is_flagged)).astype(np.int64)
        rows, labeled = windows.sum(sides), windows.sum(sides * self._is_labeled[:, None])
        share, both = ratio(labeled, rows), labeled.sum(axis=1) / rows.sum(axis=1)
        error = np.sqrt(both * (1 - both) * ratio(np.ones(rows.shape), rows).sum(axis=1))
        misses_come_first = share[:, 0] < share[:, 1] - _BY_CHANCE * error
        is_usable = self._is_settled | ~windows.spread(misses_come_first)
        return rate.observe(self.rows.take(is_usable & self._can_show(rate)))

    def _can_show(self, rate: Rate) -> Bools:
        """Precision needs only the labels of flagged rows."""
        return self._is_labeled if rate.metric == "precision" else self._is_labeled & ~self._is_blind

    @cached_property
    def _is_blind(self) -> Bools:
        time, is_blind = self.rows.pick(self.rows.cases.rows.time), np.zeros(len(self.rows), bool)
        for span in self.blind:
            is_blind |= span.holds(time)
        return is_blind

    @cached_property
    def _is_labeled(self) -> Bools:
        every = self.rows.cases.rows
        is_labeled = self.rows.pick(every.label) < every.classes
        return is_labeled if every.weight is None else is_labeled & (self.rows.pick(every.weight) > 0)

    @cached_property
    def _is_settled(self) -> Bools:
        is_complete = self._windows.spread(self._windows.reduce(np.minimum, self._is_labeled))
        return np.asarray(self.rows.pick(self.rows.cases.final) | is_complete)

    @cached_property
    def _windows(self) -> Runs:
        return by_window(self.rows)


def _time_after_the_last(time: Ints, is_marked: Bools) -> int | None:
    marked = np.flatnonzero(is_marked)
    first = marked[-1] + 1 if len(marked) else 0
    return int(time[first]) if first < len(time) else None


def to_the_newest(rows: Sample) -> Sample:
    """With the live rows that came after them."""
    later = np.flatnonzero(rows.cases.live)
    return replace(rows, positions=np.append(rows.positions, later[later > rows.positions[-1]]))


def arrivals(rows: Sample) -> dict[str, int]:
    """When each version but the first came in, oldest first."""
    if rows.cases.version is None:
        return {}
    firsts = pd.Series(rows.pick(rows.cases.version)).drop_duplicates().iloc[1:]
    return dict(zip(firsts, rows.pick(rows.cases.rows.time)[firsts.index].tolist(), strict=True))


def arrival_of(rows: Sample) -> int | None:
    """That of the version that the rows are about, unless it was the first."""
    return None if rows.scope.version is None else arrivals(rows).get(rows.scope.version)


def _of_version(model: Model, cases: Cases, version: str) -> Bools:
    if cases.version is None:
        raise InputError(f"--version: {model.name} has no `version` column in its config.")
    refuse_if_never_answered(cases, version)
    is_own = cases.version == version
    if not is_own.any():
        raise CannotAnalyse(f"Version {version!r} has no predictions. {suggest(version, pd.unique(cases.version))}")
    return np.asarray(is_own | (cases.live & (cases.rows.time < cases.rows.time[is_own.argmax()])))


def _refuse_unless_unscored(model: Model, cases: Cases, scope: Scope, *, has_history: bool) -> None:
    """A period whose rows all lack a score has no cases, and is what needs explaining."""
    unscored = cases.unscored
    if has_history and unscored is not None and (unscored.rows.time >= (scope.start or 0)).any():
        return
    is_whole = scope.start is None and scope.end is None
    hint = "yet. `recallwatch check` shows what is read" if is_whole else "in this period. Check --from and --to"
    raise CannotAnalyse(f"{model.name} has no predictions {hint}.")
