"""The rows that an analysis may use: labelled, in final windows, in scope, and live unless a version is named."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.asking import class_asked_for
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.versions import Versions
from monitor.config import Model
from monitor.errors import InputError
from monitor.refresh.cases import Cases
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.tables import Bools, Ints, Rows, Scoring, Selection
from monitor.windows import rfc3339
from monitor.wording import date_range, plural, stretch_of_time

FOLDS = 5
FEWEST_CASES = 5  # of a class, and of the rest, on each side of a split
_EARLIER_SHARE = 0.7
CASES_TO_STAND_ALONE = 50  # of the newest version, or since the scores changed


@dataclass(frozen=True, eq=False)
class Sample:
    model: Model
    cases: Cases
    positions: Ints  # in `cases`, ascending
    scope: Scope
    offline: bool = False  # a test, training or validation set, whose times are not those of windows
    notes: tuple[str, ...] = ()

    @classmethod
    def of_set(cls, model: Model, cases: Cases) -> "Sample":
        return cls(model, cases, np.flatnonzero(_counting(cases.rows)), Scope(), offline=True)

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def _selection(self) -> Selection:
        """A slice where that will do, since it copies nothing."""
        unbroken = len(self) and self.positions[-1] - self.positions[0] == len(self) - 1
        return slice(self.positions[0], self.positions[-1] + 1) if unbroken else self.positions

    @cached_property
    def rows(self) -> Rows:
        return self.cases.rows.take(self._selection)

    def pick(self, column: NDArray[Any]) -> NDArray[Any]:
        """This sample's part of a column of its cases."""
        return column[self._selection]

    def take(self, selection: Selection) -> "Sample":
        return replace(self, positions=self.positions[selection])

    def count(self, class_index: int) -> int:
        return int(np.count_nonzero(self.pick(self.cases.rows.label) == class_index))

    def unit(self, which: Bools | slice = slice(None)) -> float:
        """The weight of one effective row (Kish)."""
        weight = self.rows.weight
        return 1.0 if weight is None else float(np.square(weight[which]).sum() / weight[which].sum())

    def scored_for(self, class_index: int) -> "Sample":
        """The rows that have a score for a class."""
        return self.take(self.rows.predicted == class_index) if self.rows.scoring is Scoring.CONFIDENCE else self

    def score_table(self, class_index: int) -> ScoreTables:
        rows = self.rows
        score = np.ascontiguousarray(rows.score(class_index))
        return ScoreTables.from_rows(Runs.of_sizes([len(rows)]), score, rows.label == class_index, rows.weight)

    def without(self, baseline: "Sample | None") -> "Sample":
        """The rows outside the baseline's period."""
        if baseline is None or baseline.offline:
            return self
        (start, end), time = baseline.span, self.pick(self.cases.rows.time)
        return self.take((time < start) | (time >= end))

    @property
    def span(self) -> tuple[int, int]:
        """From the start of the first window to the end of the last, within the scope."""
        first, last = self.cases.rows.time[self.positions[[0, -1]]].tolist()
        start, end = self.model.calendar.window_of(first)[0], self.model.calendar.window_of(last)[1]
        scope = self.scope
        return start if scope.start is None else max(start, scope.start), end if scope.end is None else min(
            end, scope.end
        )

    @property
    def period(self) -> str:
        return "the test set" if self.offline else date_range(self.model.calendar, *self.span)

    def extent(self) -> dict[str, Any]:
        start, end = (None, None) if self.offline else map(rfc3339, self.span)
        return {"from": start, "to": end, "version": self.scope.version, "rows": len(self)}

    def describe(self) -> tuple[str, ...]:
        weighted = "" if self.cases.rows.weight is None else " Figures are weighted."
        used = f"Uses {plural(len(self), 'labelled row')} of final windows, {self.period}.{weighted}"
        return used, *self.notes


def _counting(rows: Rows) -> Bools:
    labeled = rows.label < rows.classes
    return labeled if rows.weight is None else labeled & (rows.weight > 0)


def is_usable(cases: Cases) -> Bools:
    return cases.final & _counting(cases.rows)


def select(model: Model, cases: Cases, scope: Scope) -> Sample:
    time = cases.rows.time
    first = 0 if scope.start is None else int(np.searchsorted(time, scope.start))
    last = len(time) if scope.end is None else int(np.searchsorted(time, scope.end))
    if first >= last:
        whole = scope.start is None and scope.end is None
        hint = "yet. `recallwatch check` shows what is read" if whole else "in this period. Check --from and --to"
        raise CannotAnalyse(f"{model.name} has no predictions {hint}.")
    usable = is_usable(cases)
    if scope.version is None:
        usable &= cases.live
    sample = Sample(model, cases, first + np.flatnonzero(usable[first:last]), scope)
    if not len(sample):
        raise CannotAnalyse(
            f"{model.name} has no labelled row in a final window of this period, and labels that are still arriving "
            "would mislead. A window is final once `labels_complete_after` has passed or, without that key, "
            "once every row has a label. Rows that have expired from the source cannot be analysed."
        )
    if scope.version is not None:
        if cases.version is None:
            raise InputError(f"--version: {model.name} has no `version` column in its config.")
        versions = versions_of(sample)
        return sample.take(versions.rank == versions.find(scope.version))
    return sample


def versions_of(sample: Sample) -> Versions:
    column = sample.cases.version
    names = np.full(len(sample), "", object) if column is None else sample.pick(column)
    return Versions.of(names, sample.pick(sample.cases.rows.time), sample.model.calendar)


def select_scores(model: Model, cases: Cases, scope: Scope, command: str) -> tuple[Sample, int]:
    """Rows and the class for work on scores. Each version scores in its own way, so the newest stands alone."""
    if not model.has_scores:
        raise CannotAnalyse(f"`{command}` needs scores. Add `score` or `scores` to the predictions of {model.name}.")
    sample = select(model, cases, scope)
    index = choose_class(sample)
    if cases.version is None or scope.version is not None:
        return sample, index
    versions = versions_of(sample)
    if len(versions.names) == 1:
        return sample, index
    name = versions.names[-1]
    newest = select(model, cases, replace(scope, version=name))
    if newest.count(index) >= CASES_TO_STAND_ALONE and newest.span[0] < newest.take([-1]).span[0]:
        return replace(newest, notes=(f"Only the newest version, {name}, is used. --version picks another.",)), index
    note = f"All versions are used together: the newest, {name}, has too few cases or windows of its own."
    return replace(sample, notes=(*sample.notes, note)), index


def choose_class(sample: Sample) -> int:
    """The class asked for, or the positive one of two, or else the one whose recall is furthest under its floor."""
    model, name = sample.model, sample.scope.class_name
    if name is not None:
        return class_asked_for(model, name)
    return classes_by_need(sample)[0] if model.positive_index is None else model.positive_index


def classes_by_need(sample: Sample) -> list[int]:
    """Classes with enough cases first; of those, the ones with floors; then by how low their recall is."""
    model, rows = sample.model, sample.rows
    cases = np.bincount(rows.label, minlength=rows.classes)
    caught = np.bincount(rows.label[rows.label == rows.predicted], minlength=rows.classes)
    recall = np.nan_to_num(ratio(caught, cases), nan=1)

    def need(index: int) -> tuple[bool, bool, float]:
        floors = model.floors.get(model.classes[index], {})
        return cases[index] < 4 * FEWEST_CASES, not floors, recall[index] - getattr(floors.get("recall"), "limit", 0)

    return sorted(range(rows.classes), key=need)


def class_note(sample: Sample, class_index: int) -> tuple[str, ...]:
    if sample.model.positive_index is not None:
        return ()
    hint = "" if sample.scope.class_name else " --class picks another."
    if sample.rows.scoring is Scoring.CONFIDENCE:
        return (f"Only the rows predicted as {sample.model.classes[class_index]} have a score for it.{hint}",)
    return (f"Class {sample.model.classes[class_index]} is set against all the others.{hint}",)


def split_in_time(sample: Sample, class_index: int) -> tuple[Sample, Sample]:
    """Earlier and later windows, cut at the edge that leaves nearest 70% of the class's cases before it."""
    model, time = sample.model, sample.pick(sample.cases.rows.time)
    before = np.concatenate(([0], np.cumsum(sample.pick(sample.cases.rows.label) == class_index)))
    total = before[-1]
    middle = min(int(np.searchsorted(before[1:], _EARLIER_SHARE * total)), len(time) - 1)
    cuts = np.searchsorted(time, model.calendar.window_of(int(time[middle]))).tolist()
    for cut in sorted(cuts, key=lambda cut: abs(before[cut] - _EARLIER_SHARE * total)):
        earlier, later = before[cut], total - before[cut]
        if min(earlier, later, cut - earlier, len(time) - cut - later) >= FEWEST_CASES:
            return sample.take(slice(cut)), sample.take(slice(cut, None))
    cases, others = f"{plural(total, 'case')} of class {model.classes[class_index]}", len(time) - total
    when = stretch_of_time(model.calendar, *sample.span)
    if min(total, others) < 2 * FEWEST_CASES:
        lack = "Too few cases"
        found = f"That takes {2 * FEWEST_CASES} of each kind, and there are {cases} and {others:,} other rows {when}."
    else:
        lack = "Too few windows with cases"
        found = f"Nearly all of the {cases} {when}, or of the other rows, lie in one window."
    raise CannotAnalyse(
        f"{lack} to choose on earlier windows and confirm on later ones. {found} "
        "Widen --from and --to, shorten `window`, or wait for more labels."
    )


def folds(sample: Sample, class_index: int) -> Ints:
    """Each row's fold, at random, but with the class's cases and the other rows shared out evenly."""
    positive, generator = sample.rows.label == class_index, np.random.default_rng(0)
    fold = np.empty(len(sample), np.uint8)
    for side in (positive, ~positive):
        fold[side] = generator.permutation(np.arange(np.count_nonzero(side)) % FOLDS)
    return fold
