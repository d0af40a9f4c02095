"""The embedded engine: DuckDB runs the query a slice of time at once, and NumPy summarises its rows exactly."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor import limits
from monitor.errors import InputError
from monitor.sources.embedded import Connection
from monitor.sources.engine import Columns, Plan, Rejections
from monitor.sources.grouping import Coded, summarise_groups
from monitor.sources.query import Mark, Query
from monitor.sources.repeats import survey
from monitor.stats.ragged import Runs
from monitor.tables import Ints, Objects, Rows, Windows

_VALUES_AT_ONCE = 48_000_000  # fetched in one slice: about 400 MB
_ROWS_IN_A_BLOCK = 100_000  # summarised by one thread, within its cache
_THREADS = min(os.cpu_count() or 1, 8)


@dataclass(frozen=True, eq=False)
class Fetched:
    """Rows as the query gives them, rejected ones too."""

    rows: Rows
    mark: Ints
    groupings: dict[str, Coded]
    columns: Columns


class LocalEngine:
    def __init__(self, db: Connection, query: Query) -> None:
        self.db, self.query = db, query

    def fetch(self, sql: str) -> Columns:
        named = set(re.findall(r"\$(\w+)", sql))
        parameters = {name: value for name, value in self.query.parameters.items() if name in named}
        return self.db.execute(sql, parameters).fetchnumpy()

    def survey_ids(self) -> tuple[int, int]:
        if not self.query.aliases("id_"):
            return 0, 0
        self.query, outcomes, unmatched = survey(self.query, self.fetch, self._keep)
        return outcomes, unmatched

    def summarise(self, plan: Plan) -> tuple[Windows, Rejections]:
        model = self.query.model
        summaries, rejections = [Windows.blank(0, len(model.classes))], []
        width = 3 + len(self.query.aliases("score_")) + len(self.query.aliases("weight"))
        for part in Runs.of_sizes(plan.rows).blocks(_VALUES_AT_ONCE // width, limits.WINDOWS):
            starts, ends = plan.starts[part], plan.ends[part]
            fetched = self.fetch_rows(int(starts[0]), int(ends[-1]), plan.final_before)
            rejections.append(_rejections(fetched, starts))
            for summary in self._summaries(fetched, starts, plan.outlook_from):
                summaries.append(summary.replace(start=starts[summary.start], end=ends[summary.start]))
                refuse_too_many(self.query, sum(map(len, summaries)))
            del fetched
        return Windows.concat(summaries), Rejections.concat(rejections)

    def fetch_rows(self, start: int, end: int, final_before: int) -> Fetched:
        query, sql = self.query, self.query.rows(start, end, final_before)
        values = self._values
        if values:  # numbers cross into NumPy many times faster than text
            coded = ", ".join(f"enum_code(CAST({alias} AS {alias}_values)) AS {alias}" for alias in values)
            sql = f"SELECT * REPLACE ({coded}) FROM ({sql}) AS named"
        columns = self.fetch(sql)
        # Only rejected rows have NULL here, so masks can go.
        plain = {name: np.asarray(column) for name, column in columns.items()}
        classes, weight, label_weight = len(query.model.classes), plain.get("weight"), plain.get("label_weight")
        scores = tuple(plain.get(f"score_{index}") for index in range(classes)) if query.aliases("score_") else ()
        rows = Rows(
            classes,
            plain["time"],
            plain["label"],
            plain["predicted"],
            scores,
            weight=weight if label_weight is None else label_weight if weight is None else weight * label_weight,
            prediction_weight=weight,
            assumed=None if query.model.unlabeled_as is None else plain["mark"] == int(Mark.ASSUMED),
            label_time=plain.get("label_time"),
        )
        return Fetched(rows, plain["mark"], {alias: Coded.of(plain[alias], values[alias]) for alias in values}, columns)

    def _summaries(self, fetched: Fetched, starts: Ints, outlook_from: int | None) -> Iterator[Windows]:
        order, runs = by_window(fetched, starts)
        filled = np.flatnonzero(runs.sizes)
        runs = Runs.of_sizes(runs.sizes[filled])
        with_outlook = starts[filled] >= (np.inf if outlook_from is None else outlook_from)

        def summarise_block(block: slice) -> Windows:
            bounds = runs.bounds[block.start : block.stop + 1]
            chosen = slice(bounds[0], bounds[-1]) if order is None else order[bounds[0] : bounds[-1]]
            groupings = {alias: coded.take(chosen) for alias, coded in fetched.groupings.items()}
            rows, windows = fetched.rows.take(chosen), Runs(bounds - bounds[0])
            summary = summarise_groups(self.query.model, rows, windows, groupings, with_outlook[block])
            return summary.replace(start=filled[block][summary.start])

        cells = len(self.query.model.classes) ** 2 * (1 + 100 * len(fetched.groupings))
        threads = ThreadPoolExecutor(_THREADS)
        try:
            yield from threads.map(summarise_block, runs.blocks(_ROWS_IN_A_BLOCK, max(1, 10_000_000 // cells)))
        finally:
            threads.shutdown(cancel_futures=True)

    @cached_property
    def _values(self) -> dict[str, Objects]:
        """The distinct values of each version and segment column, for which it makes enum types."""
        query, values = self.query, {}
        for alias in query.groupings:
            most = limits.VERSIONS if alias == "version" else limits.SEGMENT_VALUES
            written = f"SELECT DISTINCT {alias} FROM ({query.predictions.sql}) AS every"
            distinct = f"SELECT DISTINCT {query.name(alias)} AS name FROM ({written}) AS written LIMIT {most + 1}"
            self.fetch(f"CREATE TEMP TABLE {alias}_names AS {distinct}")
            names = [name for (name,) in self.db.execute(f"FROM {alias}_names ORDER BY name").fetchall()]
            if len(names) > most:
                column = query.model.predictions.version if alias == "version" else query.model.segments[int(alias[8:])]
                raise InputError(
                    f"models.{query.model.name}: the column {column!r} has more than {most:,} distinct values, "
                    "which is the limit. Group them with `query`, or choose another column."
                )
            self.db.execute(f"CREATE TYPE {alias}_values AS ENUM (FROM {alias}_names ORDER BY name)")
            values[alias] = np.array(names, object)
        return values

    def _keep(self, name: str, keys: Ints) -> str:
        self.db.register(name, {"key": keys})
        return name


def refuse_too_many(query: Query, summaries: int) -> None:
    if summaries * len(query.model.classes) ** 2 > limits.CONFUSION_CELLS:
        raise InputError(
            f"models.{query.model.name}: windows, versions and segment values, times classes squared, exceed "
            f"{limits.CONFUSION_CELLS:,}, which is the limit. Use a longer `window` or fewer `segments`."
        )


def by_window(fetched: Fetched, starts: Ints) -> tuple[Ints | None, Runs]:
    """The positions of the accepted rows, window by window (None if that is how they lie), and the windows' runs."""
    time, rejected = fetched.rows.time, fetched.mark >= int(Mark.BAD_SCORE)
    if not rejected.any() and (time[1:] >= time[:-1]).all():
        return None, Runs(np.append(time.searchsorted(starts), len(time)))
    window = np.empty(len(time), np.min_scalar_type(len(starts)))

    def place(first: int) -> None:
        part = slice(first, first + _ROWS_IN_A_BLOCK)
        window[part] = starts[1:].searchsorted(time[part], "right")

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(place, range(0, len(time), _ROWS_IN_A_BLOCK)))
    window[rejected] = len(starts)
    order = np.argsort(window, kind="stable")
    return order, Runs(window[order].searchsorted(np.arange(len(starts) + 1, dtype=window.dtype)))


def _rejections(fetched: Fetched, starts: Ints) -> Rejections:
    marked = np.flatnonzero(fetched.mark > int(Mark.ASSUMED))
    time = fetched.rows.time[marked]
    cells = (starts.searchsorted(time, "right") - 1) * len(Mark) + fetched.mark[marked]
    cells, firsts, rows = np.unique(cells, return_index=True, return_counts=True)
    return Rejections(starts[cells // len(Mark)], cells % len(Mark), rows, time[firsts])
