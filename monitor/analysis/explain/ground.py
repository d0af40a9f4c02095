"""The rows that an explanation rests on, and which of their labels can be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.analysis.asking import period_of
from monitor.analysis.caveats import selection_in
from monitor.analysis.counting import count_by_run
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
from monitor.refresh.cases import Cases, decoded
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools
from monitor.windows import EARLIEST, Span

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
        scope = inquiry.scope
        wanted = cases.live if version is None else _of_version(model, cases, version)
        rows = Sample.where(model, cases, wanted, replace(scope, version=version)).between(
            EARLIEST, period_of(scope).end
        )
        if not len(rows) or (scope.start is not None and rows.time_at(-1) < scope.start):
            _refuse_unless_unscored(model, cases, scope, has_history=bool(len(rows)))
        measured = {name: as_measured(own) for name, own in cases.columns.items() if name not in model.segments}
        rows = replace(rows, cases=replace(cases, columns=cases.columns | measured))
        windows = inquiry.result_at_end.versions[0].windows
        return cls(rows, selection_in(windows.take(windows.final)) is not None)

    def within(self, segment: tuple[str, str]) -> "Ground":
        return replace(self, rows=self.rows.take(self.rows.have(*segment)), whole=self)

    def outside(self, segment: tuple[str, str]) -> "Ground":
        return replace(self, rows=self.rows.take(~self.rows.have(*segment)), whole=self)

    def history(self, rate: Rate) -> Observed:
        if rate.needs_labels:
            return rate.observe(self.rows, self._is_settled & self._can_show(rate))
        return rate.observe(self._thinned)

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
        if not self.blind:
            return None
        rows = self._is_settled & self._is_labeled
        return _time_after_the_last(self.rows.take(rows), ~self._is_blind[rows])

    @cached_property
    def unsettled_since(self) -> int | None:
        """The time from which no window has settled."""
        return _time_after_the_last(self.rows, self._is_settled)

    def so_far(self, rate: Rate) -> Observed:
        """Also the labels of windows that wait for more, unless those would make recall look worse than it is."""
        windows, is_flagged = self._windows, self.rows.pick(self.rows.cases.rows.predicted) == rate.class_index
        rows, labeled = (
            np.column_stack([count_by_run(windows, side & among) for side in (is_flagged, ~is_flagged)])
            for among in (True, self._is_labeled)
        )
        share, both = ratio(labeled, rows), labeled.sum(axis=1) / rows.sum(axis=1)
        error = np.sqrt(both * (1 - both) * ratio(np.ones(rows.shape), rows).sum(axis=1))
        misses_come_first = share[:, 0] < share[:, 1] - _BY_CHANCE * error
        is_usable = self._is_settled | ~windows.spread(misses_come_first)
        return rate.observe(self.rows, is_usable & self._can_show(rate))

    def _can_show(self, rate: Rate) -> Bools:
        """Precision needs only the labels of flagged rows."""
        return self._is_labeled if rate.metric == "precision" else self._is_labeled & ~self._is_blind

    @cached_property
    def _thinned(self) -> Sample:
        return self.rows.take(evenly(len(self.rows), _MOST_ROWS))

    @cached_property
    def _is_blind(self) -> Bools:
        is_blind = np.zeros(len(self.rows), bool)
        for span in self.blind:
            is_blind[slice(*self.rows.rows_before(span))] = True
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


def _time_after_the_last(rows: Sample, is_marked: Bools) -> int | None:
    first = len(rows) - int(is_marked[::-1].argmax()) if is_marked.any() else 0
    return rows.time_at(first) if first < len(rows) else None


def to_the_newest(rows: Sample) -> Sample:
    """With the live rows that came after them."""
    is_wanted = rows.cases.live
    is_wanted[: rows.take(slice(-1, None)).positions[0]] = False
    is_wanted[rows.selection] = True
    return Sample.where(rows.model, rows.cases, is_wanted, rows.scope)


def arrivals(rows: Sample) -> dict[str, int]:
    """When each version but the first came in, oldest first."""
    if rows.cases.version is None:
        return {}
    firsts = rows.take(rows.versions.first_rows()[1:])
    return dict(zip(decoded(firsts.versions), firsts.time.tolist(), strict=True))


def arrival_of(rows: Sample) -> int | None:
    """That of the version that the rows are about, unless it was the first."""
    return None if rows.scope.version is None else arrivals(rows).get(rows.scope.version)


def _of_version(model: Model, cases: Cases, version: str) -> Bools:
    if cases.version is None:
        raise InputError(f"--version: {model.name} has no `version` column in its config.")
    refuse_if_never_answered(cases, version)
    is_own = cases.are_of(version)
    if not is_own.any():
        known = cases.version.by_appearance().values
        raise CannotAnalyse(f"Version {version!r} has no predictions. {suggest(version, known)}")
    return np.asarray(is_own | (cases.live & (cases.rows.time < cases.rows.time[is_own.argmax()])))


def _refuse_unless_unscored(model: Model, cases: Cases, scope: Scope, *, has_history: bool) -> None:
    """A period whose rows all lack a score has no cases, and is what needs explaining."""
    unscored = cases.unscored
    if has_history and unscored is not None and (unscored.rows.time >= (scope.start or 0)).any():
        return
    is_whole = scope.start is None and scope.end is None
    hint = "yet. `recallwatch check` shows what is read" if is_whole else "in this period. Check --from and --to"
    raise CannotAnalyse(f"{model.name} has no predictions {hint}.")
