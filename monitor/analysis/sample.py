"""The rows that an analysis may use: labelled, in final windows, in scope, and live unless a version is named."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.asking import class_asked_for
from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.versions import oldest_first
from monitor.config import Model
from monitor.errors import InputError, suggest
from monitor.refresh.cases import Cases, Column, Texts, decoded
from monitor.stats.ragged import Runs, ratio
from monitor.stats.scores import ScoreTables
from monitor.tables import Bools, Floats, Ints, Rows, Scoring, Selection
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
    selection: Ints | slice  # of `cases`, ascending. A slice, which has both bounds, copies nothing.
    scope: Scope
    offline: bool = False  # a test, training or validation set, whose times are not those of windows
    notes: tuple[str, ...] = ()

    @classmethod
    def where(cls, model: Model, cases: Cases, is_wanted: Bools, scope: Scope) -> "Sample":
        return cls(model, cases, slice(0, len(cases.rows)), scope).take(is_wanted)

    @classmethod
    def of_set(cls, model: Model, cases: Cases) -> "Sample":
        return replace(cls.where(model, cases, _counting(cases.rows), Scope()), offline=True)

    def __len__(self) -> int:
        own = self.selection
        return own.stop - own.start if isinstance(own, slice) else len(own)

    @property
    def positions(self) -> Ints:
        own = self.selection
        return np.arange(own.start, own.stop) if isinstance(own, slice) else own

    @cached_property
    def rows(self) -> Rows:
        """Without label times, which few analyses need."""
        return replace(self.cases.rows, label_time=None).take(self.selection)

    def rows_scored_for(self, class_index: int | None) -> Rows:
        """With the scores of one class alone, or of none."""
        every = replace(self.cases.rows, label_time=None)
        if every.classes > 2 or class_index is None:
            own = tuple(score if index == class_index else None for index, score in enumerate(every.scores))
            every = replace(every, scores=() if class_index is None else own)
        return every.take(self.selection)

    def pick(self, column: NDArray[Any]) -> NDArray[Any]:
        """This sample's part of a column of its cases."""
        return column[self.selection]

    @property
    def time(self) -> Ints:
        return self._made_rows.time if self._made_rows else self.pick(self.cases.rows.time)

    @property
    def label(self) -> Ints:
        return self._made_rows.label if self._made_rows else self.pick(self.cases.rows.label)

    def score(self, class_index: int) -> Floats:
        """Of many classes, `rows` would copy the scores of all."""
        if self._made_rows:
            return self._made_rows.score(class_index)
        column = self.cases.rows.scores[class_index]
        return 1 - self.score(1 - class_index) if column is None else self.pick(column)

    @property
    def weight(self) -> Floats | None:
        return None if self.cases.rows.weight is None else self.pick(self.cases.rows.weight)

    @property
    def _made_rows(self) -> Rows | None:
        return vars(self).get("rows")

    def column(self, name: str) -> Column:
        return self.cases.columns[name][self.selection]

    def texts(self, column: str) -> Texts:
        """Its part of a column that is known to be text, such as a segment."""
        own = self.column(column)
        assert isinstance(own, Texts)
        return own

    def values(self, column: str) -> NDArray[Any]:
        """Its part of any column. Text comes as Python objects, which suits a few rows."""
        return decoded(self.column(column))

    def have(self, column: str, value: str) -> Bools:
        return self.pick(self.cases.have(column, value))

    @property
    def versions(self) -> Texts:
        """Without a version column, all rows have the same one."""
        column = self.cases.version
        return Texts.of([""], np.zeros(len(self), np.uint8)) if column is None else column[self.selection]

    def take(self, selection: Selection) -> "Sample":
        own, selection = self.selection, positions_of(selection)
        if not isinstance(own, slice):
            own = own[selection]
        elif isinstance(selection, slice):
            part = range(own.start, own.stop)[selection]
            own = (
                slice(part.start, part.start + len(part))
                if part.step == 1
                else np.arange(part.start, part.stop, part.step)
            )
        else:
            own = selection + own.start if own.start else selection
        taken = replace(self, selection=own)
        if self._made_rows and isinstance(selection, slice) and selection.step is None:
            vars(taken)["rows"] = self._made_rows.take(selection)  # a view, where `rows` would copy them again
        return taken

    def between(self, start: int, end: int) -> "Sample":
        return self.take(slice(*self.rows_before([start, end]).tolist()))

    def rows_before(self, times: Ints | Sequence[int]) -> Ints:
        """How many are earlier than each of these times."""
        own, places = self.selection, self.cases.rows.time.searchsorted(times)
        return (places - own.start).clip(0, len(self)) if isinstance(own, slice) else own.searchsorted(places)

    def time_at(self, index: int) -> int:
        own = self.selection
        return int(self.cases.rows.time[range(own.start, own.stop)[index] if isinstance(own, slice) else own[index]])

    def count(self, class_index: int) -> int:
        return int(np.count_nonzero(self.label == class_index))

    def unit(self, which: Bools | slice = slice(None)) -> float:
        """The weight of one effective row (Kish)."""
        weight = self.weight
        return 1.0 if weight is None else float(np.square(weight[which]).sum() / weight[which].sum())

    def scored_for(self, class_index: int) -> "Sample":
        """The rows that have a score for a class."""
        every = self.cases.rows
        return self.take(self.pick(every.predicted) == class_index) if every.scoring is Scoring.CONFIDENCE else self

    def score_table(self, class_index: int) -> ScoreTables:
        score = np.ascontiguousarray(self.score(class_index))
        return ScoreTables.from_rows(Runs.of_sizes([len(self)]), score, self.label == class_index, self.weight)

    def without(self, baseline: "Sample | None") -> "Sample":
        """The rows outside the baseline's period."""
        if baseline is None or baseline.offline:
            return self
        is_outside = np.ones(len(self), bool)
        is_outside[slice(*self.rows_before(baseline.span))] = False
        return self.take(is_outside)

    @property
    def span(self) -> tuple[int, int]:
        """From the start of the first window to the end of the last, within the scope."""
        first, last = self.time_at(0), self.time_at(-1)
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


def positions_of(selection: Selection) -> Ints | slice:
    """Of rows that are marked, a slice where that will do, since it copies nothing."""
    if isinstance(selection, slice):
        return selection
    if (is_wanted := np.asarray(selection)).dtype != bool:
        return np.asarray(selection, np.intp)
    count = int(np.count_nonzero(is_wanted))
    first = int(is_wanted.argmax()) if count else 0
    return slice(first, first + count) if is_wanted[first : first + count].all() else np.flatnonzero(is_wanted)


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
    sample = Sample(model, cases, slice(first, last), scope).take(usable[first:last])
    if not len(sample):
        raise CannotAnalyse(
            f"{model.name} has no labelled row in a final window of this period, and labels that are still arriving "
            "would mislead. A window is final once `labels_complete_after` has passed or, without that key, "
            "once every row has a label. Rows that have expired from the source cannot be analysed."
        )
    if scope.version is not None:
        if cases.version is None:
            raise InputError(f"--version: {model.name} has no `version` column in its config.")
        if not (is_own := sample.versions.is_among(scope.version)).any():
            hint = suggest(scope.version, reversed(versions_of(sample)))
            raise CannotAnalyse(
                f"Version {scope.version!r} has no labelled row in a final window of this period. {hint}"
            )
        return sample.take(is_own)
    return sample


def versions_of(sample: Sample) -> list[str]:
    return oldest_first(sample.versions, sample.time, sample.model.calendar)


def select_scores(model: Model, cases: Cases, scope: Scope, command: str) -> tuple[Sample, int]:
    """Rows and the class for work on scores. Each version scores in its own way, so the newest stands alone."""
    if not model.has_scores:
        raise CannotAnalyse(f"`{command}` needs scores. Add `score` or `scores` to the predictions of {model.name}.")
    sample = select(model, cases, scope)
    index = choose_class(sample)
    if cases.version is None or scope.version is not None:
        return sample, index
    *older, name = versions_of(sample)
    if not older:
        return sample, index
    newest = select(model, cases, replace(scope, version=name))
    if newest.count(index) >= CASES_TO_STAND_ALONE and newest.span[0] < newest.take(slice(-1, None)).span[0]:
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
    model, rows, label = sample.model, sample.cases.rows, sample.label
    cases = np.bincount(label, minlength=rows.classes)
    caught = np.bincount(label[label == sample.pick(rows.predicted)], minlength=rows.classes)
    recall = np.nan_to_num(ratio(caught, cases), nan=1)

    def need(index: int) -> tuple[bool, bool, float]:
        floors = model.floors.get(model.classes[index], {})
        return cases[index] < 4 * FEWEST_CASES, not floors, recall[index] - getattr(floors.get("recall"), "limit", 0)

    return sorted(range(rows.classes), key=need)


def class_note(sample: Sample, class_index: int) -> tuple[str, ...]:
    if sample.model.positive_index is not None:
        return ()
    hint = "" if sample.scope.class_name else " --class picks another."
    if sample.cases.rows.scoring is Scoring.CONFIDENCE:
        return (f"Only the rows predicted as {sample.model.classes[class_index]} have a score for it.{hint}",)
    return (f"Class {sample.model.classes[class_index]} is set against all the others.{hint}",)


def split_in_time(sample: Sample, class_index: int) -> tuple[Sample, Sample]:
    """Earlier and later windows, cut at the edge that leaves nearest 70% of the class's cases before it."""
    model, places = sample.model, np.flatnonzero(sample.label == class_index)
    total = len(places)
    middle = places[math.ceil(_EARLIER_SHARE * total) - 1] if total else 0
    cuts = sample.rows_before(model.calendar.window_of(sample.time_at(middle))).tolist()
    before = dict(zip(cuts, places.searchsorted(cuts).tolist(), strict=True))
    for cut in sorted(cuts, key=lambda cut: abs(before[cut] - _EARLIER_SHARE * total)):
        earlier, later = before[cut], total - before[cut]
        if min(earlier, later, cut - earlier, len(sample) - cut - later) >= FEWEST_CASES:
            return sample.take(slice(cut)), sample.take(slice(cut, None))
    cases, others = f"{plural(total, 'case')} of class {model.classes[class_index]}", len(sample) - total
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
    positive, generator = sample.label == class_index, np.random.default_rng(0)
    fold = np.empty(len(sample), np.uint8)
    for side in (positive, ~positive):
        count = np.count_nonzero(side)
        fold[side] = generator.permutation(np.tile(np.arange(FOLDS, dtype=np.uint8), count // FOLDS + 1)[:count])
    return fold
