"""Requests with several predictions each. They are unnested, together with every list of the same length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.infer import vocabulary
from monitor.infer.class_scores import (
    entry_keys,
    holds_distinct_names,
    is_sparse_vector,
    names_beside,
    pairs_lists,
    rows_add_up,
)
from monitor.infer.column_profile import ColumnProfile, number_of
from monitor.infer.log import Log
from monitor.infer.profile import Profile
from monitor.infer.sql import identifier, select
from monitor.tables import Ints

_MOST_LISTS = 20
_FIRST_ONLY = (
    "GUESS: every request so far holds one prediction in {}, and only a request's first is read. If there may be "
    "more, give a `query` with a row for each."
)


@dataclass(frozen=True)
class _Series:
    """A column with several items in a row."""

    column: ColumnProfile
    sizes: Ints
    items: str  # SQL for the list of them
    size: str = ""  # SQL for the list's length, if there is a simpler form than len(items)
    is_stated: bool = False  # the format itself says that each item is a separate prediction

    @property
    def holds_records(self) -> bool:
        return any(isinstance(item, list | dict) for item in self.column.items[:20])

    @property
    def varies(self) -> bool:
        return len(np.unique(self.sizes[self.sizes > 0])) > 1

    @property
    def length(self) -> str:
        return self.size or f"len({self.items})"

    def runs_beside(self, other: "_Series") -> bool:
        rows = other.sizes > 0
        return bool(np.mean(self.sizes[rows] == other.sizes[rows]) > 0.98)


def unnest_predictions(log: Log) -> bool:
    if log.position or any(_is_a_score(column) and not column.is_in_a_list for column in log.profile.columns):
        return False
    every = list(_series_of(log.profile))
    for series in every:
        column = series.column
        is_named = column.is_named(f"{vocabulary.RAW_SCORE} {vocabulary.PREDICTED} results")
        has_scores = any(_is_a_score(inner) and inner.is_within(column) for inner in log.profile.columns)
        if not (column.is_output or is_named or has_scores) or column.is_input:
            continue
        if _is_batch(series, every):
            _unnest(log, series, every)
            return True
        if _is_batch_of_one(series, every):
            if log.source.url:
                log.caution = _FIRST_ONLY.format(column.name)
                return False
            _unnest(log, series, every)
            return True
    return False


def _is_a_score(column: ColumnProfile) -> bool:
    is_named = column.is_named(vocabulary.SCORE) and not column.is_named(vocabulary.ABOUT) and not column.is_input
    return is_named and column.has_fractions and not any("\n" in value for value in column.sample)


def unnest_labels(log: Log) -> bool:
    """Unnests lists of labels. A class repeated in one list shows that it is a batch, and not a multi-label row."""
    every = list(_series_of(log.profile))
    for series in every:
        is_batch = series.sizes.max() > 1 and (series.is_stated or not holds_distinct_names(series.column))
        is_batch_of_one = set(series.sizes.tolist()) == {1} and not log.source.url
        if series.column.is_named(vocabulary.LABEL) and (is_batch or is_batch_of_one):
            _unnest(log, series, every)
            return True
    return False


def _series_of(profile: Profile) -> Iterator[_Series]:
    for column in profile.everything:
        if column.is_list and column.parent and column.parent.is_tensor:
            yield _rows_of_tensor(column.parent, column)
        elif column.is_list:
            is_a_part = is_sparse_vector(column.parent) or pairs_lists(column.parent)
            if not is_a_part and not any(child.is_tensor for child in column.children):
                yield _Series(column, column.lengths, column.inside("[*]"))
        elif not column.is_nested and any("\n" in value for value in column.sample):
            sizes = np.array([len(str(value or "").strip().splitlines()) for value in column.values])
            lines = f"regexp_extract_all({column.value}, '[^\\r\\n]+')"
            is_payload = column.is_named(f"{vocabulary.OUTPUT} {vocabulary.INPUT} {vocabulary.TRUTH}")
            if is_payload and not _is_prose(column):
                yield _Series(column, sizes, lines, is_stated=True)


def _is_prose(column: ColumnProfile) -> bool:
    lines = [line for value in column.given[:200] for line in value.splitlines() if not line.startswith(("{", "["))]
    return sum(len(line.replace(", ", ",").split()) for line in lines) > 2 * len(lines)


def _rows_of_tensor(tensor: ColumnProfile, data: ColumnProfile) -> _Series:
    """The first dimension is the batch. Data that is flattened is cut into its rows again."""
    sizes = np.nan_to_num([number_of(size) for size in tensor.child("shape").child(0).values]).astype(int)
    width, items = int(data.lengths.sum() // max(1, sizes.sum())), data.inside("[*]")
    if width > 1:
        items = f"[{items}[cut:cut + {width - 1}]\n    FOR cut IN range(1, len({items}), {width})]"
    return _Series(
        data,
        sizes,
        items,
        f"TRY_CAST({tensor.inside('.shape[0]')} AS INTEGER)",
        is_stated=width > 1 or not rows_add_up(data),
    )


def _is_batch(series: _Series, every: Sequence[_Series]) -> bool:
    column = series.column
    if series.sizes.max() <= 1:  # the sample may have missed a few
        return column.profile.count(f"max({series.length})") > 1
    if series.is_stated:
        return True
    if rows_add_up(column) or entry_keys(column) or names_beside(column):
        return False
    if series.holds_records or (series.varies and not holds_distinct_names(column)):
        return True
    return any(
        (other.column.is_input and (other.holds_records or other.varies)) or other.column.is_named(vocabulary.ID)
        for other in every
        if other is not series and other.runs_beside(series)
    )


def _is_batch_of_one(series: _Series, every: Sequence[_Series]) -> bool:
    """Whether a list that has always held one item is of a form that takes several predictions."""
    column = series.column
    if series.sizes.max() != 1:
        return False
    if column.parent and column.parent.is_tensor:
        return True
    is_plural = column.is_named("predictions preds results outputs") and not isinstance(column.path[-1], int)
    has_cases_beside = any(
        (other.column.is_input or other.column.is_named(vocabulary.ID)) and other.runs_beside(series)
        for other in every
        if other is not series and not other.column.is_within(column) and not column.is_within(other.column)
    )
    # A single entry such as {label, score} is more often the top class of one prediction than a batch.
    return has_cases_beside or (is_plural and not entry_keys(column) and not names_beside(column))


def _unnest(log: Log, leader: _Series, every: Sequence[_Series]) -> None:
    log.require_files(f"{leader.column.name!r} must be unnested")
    chosen = [leader]
    for series in every:
        is_inside = any(series.column.is_within(other.column) for other in chosen)
        if not is_inside and series.runs_beside(leader) and _could_matter(series):
            chosen.append(series)
    chosen = chosen[:_MOST_LISTS]
    # The columns that held the lists are dropped, or each would be repeated for every item.
    roots = dict.fromkeys(str(series.column.path[0]) for series in chosen)
    columns = [f"* EXCLUDE ({', '.join(map(identifier, roots))})"] if len(roots) < len(log.profile.top) else []
    for column in log.profile.columns:
        is_useful = column.is_named(f"{vocabulary.ID} {vocabulary.TIME} version") and column.parent
        if column.path[0] in roots and not column.is_in_a_list and is_useful:
            columns.append(f"{column.value} AS {identifier(log.new_name('_'.join(column.words)))}")
    chosen = [_as_queries_see_it(series) for series in chosen]
    columns += [f"unnest({series.items}) AS {identifier(_item_name(log, series.column))}" for series in chosen]
    log.position = log.new_name("item_index")
    columns.append(f"unnest(range({chosen[0].length})) AS {log.position}")
    log.add_step("unnested", select(columns, f"FROM {log.rows}"), f"Each item of {leader.column.name} becomes a row.")


def _as_queries_see_it(series: _Series) -> _Series:
    """Python-printed values are not JSON, so address them by field name, which makes the query parse them."""
    root, *steps = series.column.path
    if root not in series.column.profile.printed:
        return series
    path = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{identifier(step)}" for step in steps)
    return replace(series, items=identifier(str(root)) + path)


def _could_matter(series: _Series) -> bool:
    column = series.column
    is_named = column.is_named(f"{vocabulary.ID} {vocabulary.LABEL} {vocabulary.TIME} {vocabulary.RAW_SCORE}")
    return is_named or column.is_output or series.holds_records


def _item_name(log: Log, column: ColumnProfile) -> str:
    """A name for the unnested column that keeps the words from which its role is guessed."""
    name = "_".join(column.words) or "item"
    if column.is_input and not column.is_named(vocabulary.INPUT):
        name = f"input_{name}"
    elif column.is_output and not column.is_named(vocabulary.OUTPUT):
        name = f"output_{name}"
    return name if name == column.name else log.new_name(name)
