"""SQL that groups the query's rows into counts and score tables, so that no row leaves a cluster."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.config import Model
from monitor.engine.expressions import double
from monitor.engine.grouping import keeps_areas, measures_hours
from monitor.engine.interface import WindowPlan
from monitor.engine.query import Mark, Query
from monitor.engine.questions import YES, sql_for
from monitor.stats.sketch import BIN_EDGES
from monitor.tables import OTHER, Ints, Scoring
from monitor.windows import EARLIEST, HOUR, NO_TIME

KEYS = ("window_start", "split", "version", "segment_value")

_KEYS = ", ".join(KEYS)
_ACCEPTED = f"mark < {Mark.BAD_SCORE}"
_EPSILON = float(np.finfo(float).eps)
_COARSE = 0.125  # the fineness of tables that serve intervals, but are never pooled into areas


@dataclass(frozen=True, eq=False)
class Grouped:
    query: Query
    model: Model  # the query's, or one of its questions
    plan: WindowPlan
    crowded: Collection[str]  # the aliases of the segments that have values to fold
    share: tuple[int, int] = (0, 1)  # remainder and divisor of the numbers of the score tables to compute

    @cached_property
    def splits(self) -> list[tuple[bool, str | None]]:
        """The ways to split a window: whether by version, and by which segment. The first is not at all."""
        by_version = (False, True) if self.query.aliases("version") else (False,)
        return [(versioned, segment) for versioned in by_version for segment in (None, *self.model.segments)]

    @cached_property
    def scored(self) -> list[int]:
        """The classes that have scores of their own."""
        if self.model.scoring is Scoring.CONFIDENCE:
            return list(range(len(self.model.classes)))
        return [int(alias.removeprefix("score_")) for alias in self._score_aliases]

    @property
    def _score_aliases(self) -> list[str]:
        aliases = self.query.aliases("score_")
        return [f"score_{YES}"] if aliases and self.model.question else aliases

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The segment values that a floor names, which never fold."""
        model = self.model
        named = model.named_segments
        return {f"segment_{model.segments.index(column)}_{n}": value for n, (column, value) in enumerate(named)}

    def halves(self) -> list["Grouped"]:
        """The same score tables in two shares: by window, then by split and subject. One table cannot be halved."""
        plan, (remainder, shares) = self.plan, self.share
        if middle := len(plan.starts) // 2:
            parts = (slice(middle), slice(middle, None))
            plans = (dataclasses.replace(plan, starts=plan.starts[part], ends=plan.ends[part]) for part in parts)
            return [dataclasses.replace(self, plan=half) for half in plans]
        if remainder + shares >= len(self.splits) * (self._subjects[-1] + 1):
            return [self]
        return [dataclasses.replace(self, share=(first, 2 * shares)) for first in (remainder, remainder + shares)]

    def counts(self) -> str:
        """By group, hour, label, predicted class, mark and `live`. The hour is 0 where it does not matter."""
        query, weight = self.query, "both_weights"
        if query.aliases("cluster_key"):
            of_cluster = f"sum(both_weights) OVER (PARTITION BY {_KEYS}, cluster_key, label, predicted)"
            weight = f"CASE WHEN cluster_key IS NULL THEN both_weights ELSE {of_cluster} END"
        hourly = [index for index, (_, name) in enumerate(self.splits) if measures_hours(self.model, name)]
        hour = f'CASE WHEN {_among("split", hourly)} THEN ("time" - ({EARLIEST})) // {HOUR} ELSE 0 END'
        rows = f"SELECT *, {hour} AS hour_number, {weight} AS cluster_weight FROM ({self._members()}) AS members"
        columns = [
            "count(*) AS n",
            'max("time") AS newest',
            "sum(both_weights) AS weight",
            "sum(both_weights * cluster_weight) AS squares",
            "sum(own_weight) AS own_weight",
        ]
        if self.model.has_label_times:
            delay = 'greatest(label_time - "time", 0)'
            columns += [
                f"sum(CAST({delay} // 1000 AS DOUBLE)) * 1000 AS delay_sum",
                f"count(nullif(label_time, {NO_TIME})) AS delay_count",
                f"max({delay}) AS delay_max",
                "max(label_time) AS newest_label",
            ]
        cell = f"{_KEYS}, hour_number, label, predicted, mark, live"
        return f"SELECT {cell}, {', '.join(columns)} FROM ({rows}) AS weighed GROUP BY {cell}"

    def scores(self) -> str:
        """By group, `subject` and bucket of neighbouring scores. The areas' and errors' terms are taken before that."""
        table = f"{_KEYS}, subject"
        running = f"OVER (PARTITION BY {table} ORDER BY score DESC ROWS UNBOUNDED PRECEDING)"
        ranked = (
            f"SELECT *, sum(positives) {running} AS caught, sum(negatives) {running} AS false_alarms, "
            f"sum(positives) OVER (PARTITION BY {table}) AS all_positives, "
            f"sum(negatives) OVER (PARTITION BY {table}) AS all_negatives, {self._fineness()} AS fineness "
            f"FROM ({self._distinct_scores()}) AS entries"
        )
        edges = [double(edge) for edge in BIN_EDGES]
        bucketed = (
            f"SELECT *, {_bucket('false_alarms - negatives / 2', 'all_negatives')} AS by_negatives, "
            f"{_bucket('all_positives - caught + positives / 2', 'all_positives')} AS by_positives, "
            f"CASE WHEN fineness > 0 THEN {search('score', edges, range(len(edges) + 1))} END AS by_bin "
            f"FROM ({ranked}) AS ranked"
        )
        clipped = f"least(greatest(score, {double(_EPSILON)}), {double(1 - _EPSILON)})"
        mean = "sum(score * (positives + negatives)) / sum(positives + negatives)"
        return (
            f"SELECT {table}, least(greatest({mean}, min(score)), max(score)) AS score, "
            "sum(positives) AS positives, sum(negatives) AS negatives, "
            "sum(positives * caught / (caught + false_alarms)) AS precisions, "
            "sum(negatives * (caught - positives / 2)) AS outranked, "
            "sum(positives * (1 - score) * (1 - score) + negatives * score * score) AS squared_error, "
            f"-sum(positives * ln({clipped})) AS log_error "
            f"FROM ({bucketed}) AS bucketed GROUP BY {table}, by_negatives, by_positives, by_bin"
        )

    @property
    def _subjects(self) -> list[int]:
        """A subject is a class's index or, for its outlook, that plus the number of classes."""
        classes = len(self.model.classes)
        return [*range(classes), *(classes + index for index in self.scored)]

    def _distinct_scores(self) -> str:
        classes = len(self.model.classes)
        in_share = f"(subject * {len(self.splits)} + split) % {self.share[1]} = {self.share[0]}"
        scores = [f"score_{index}" if index in self.scored else f"1 - score_{1 - index}" for index in range(classes)]
        is_scored = "TRUE"
        if self.model.scoring is Scoring.CONFIDENCE:
            scores, is_scored = self._score_aliases * classes, f"predicted = subject % {classes}"
        # Adding 0 turns -0.0 into 0.0, which Spark would group apart.
        score = f"{search(f'subject % {classes}', range(1, classes), scores)} + {double(0)}"
        whole = [index for index, (_, segment) in enumerate(self.splits) if segment is None]
        is_class = f"subject < {classes}"
        cases = (
            f"SELECT {_KEYS}, subject, {score} AS score, "
            f"CASE WHEN {is_class} THEN label ELSE predicted END = subject % {classes} AS is_positive, "
            f"CASE WHEN {is_class} THEN both_weights ELSE own_weight END AS mass "
            f"FROM ({self._members()}) AS members CROSS JOIN {numbers('subject', self._subjects)} "
            f"WHERE {_ACCEPTED} AND {in_share} AND {is_scored} AND CASE WHEN {is_class} THEN label < {classes} "
            f"ELSE {_among('split', whole)} END"
        )
        return (
            f"SELECT {_KEYS}, subject, score, sum(CASE WHEN is_positive THEN mass ELSE 0 END) AS positives, "
            f"sum(CASE WHEN is_positive THEN 0 ELSE mass END) AS negatives "
            f"FROM ({cases}) AS cases WHERE mass > 0 GROUP BY {_KEYS}, subject, score"
        )

    def _fineness(self) -> str:
        """A class that mirrors the other needs only its sums."""
        model = self.model
        mirrors = [index for index in range(len(model.classes)) if index not in self.scored]
        coarse = [index for index, (_, name) in enumerate(self.splits) if name and not keeps_areas(model, name)]
        is_coarse = f"{_among('split', coarse)} OR subject >= {len(model.classes)}"
        return f"CASE WHEN {_among('subject', mirrors)} THEN 0 WHEN {is_coarse} THEN {double(_COARSE)} ELSE 1 END"

    def _members(self) -> str:
        """Each row once per split. Only splits by version have the rows that are not live."""
        query, segments = self.query, self.model.segments
        versioned = [index for index, (by_version, _) in enumerate(self.splits) if by_version]
        values = ["''" if name is None else self._folded(f"segment_{segments.index(name)}") for _, name in self.splits]
        own = "weight" if query.aliases("weight") else double(1)
        of_label = " * label_weight" if query.outcomes and "weight" in query.outcomes.types else ""
        columns = [
            'window_start, split, "time", label, predicted, mark, live',
            f"CASE WHEN {_among('split', versioned)} THEN version ELSE '' END AS version"
            if versioned
            else "'' AS version",
            f"{search('split', range(1, len(values)), values)} AS segment_value",
            f"CASE WHEN {_ACCEPTED} THEN {own} ELSE 0 END AS own_weight",
            f"CASE WHEN {_ACCEPTED} THEN {own}{of_label} ELSE 0 END AS both_weights",
            *self._score_aliases,
            *query.aliases("cluster_key"),
            *["label_time"] * self.model.has_label_times,
        ]
        splits = numbers("split", range(len(self.splits)))
        rows = f"({self._placed()}) AS placed CROSS JOIN {splits}"
        return f"SELECT {', '.join(columns)} FROM {rows} WHERE live = 1 OR {_among('split', versioned)}"

    @property
    def _carried(self) -> list[str]:
        """The columns of the query's rows that all questions share."""
        query = self.query
        columns = ['"time"', "mark", *query.groupings, *query.aliases("weight"), *query.aliases("cluster_key")]
        has_label_weights = query.outcomes is not None and "weight" in query.outcomes.types
        columns += ["live"] * query.marks_live
        return columns + ["label_time"] * self.model.has_label_times + ["label_weight"] * has_label_weights

    def _folded(self, alias: str) -> str:
        if alias not in self.crowded:
            return alias
        unnamed = "".join(f" AND {alias} <> ${name}" for name in self.parameters if name.startswith(f"{alias}_"))
        return f"CASE WHEN {alias}_rank > {self.model.max_segment_values}{unnamed} THEN '{OTHER}' ELSE {alias} END"

    def _placed(self) -> str:
        """The rows with their window, and with the rank in it of each segment value that may fold."""
        starts, ends = self.plan.starts, self.plan.ends
        rows = self.query.rows(int(starts[0]), int(ends[-1]), self.plan.final_before)
        if self.model.question:
            rows = sql_for(self.model, rows, self._carried)
        all_live = "" if self.query.marks_live else ", 1 AS live"
        rows = f"SELECT *, {window_start(starts, ends)} AS window_start{all_live} FROM ({rows}) AS timed"
        for alias in self.crowded:
            counted = f"CASE WHEN {_ACCEPTED} THEN live ELSE 0 END"
            size = f"sum({counted}) OVER (PARTITION BY window_start, {alias}) AS {alias}_size"
            rank = f"dense_rank() OVER (PARTITION BY window_start ORDER BY {alias}_size DESC, {alias}) AS {alias}_rank"
            rows = f"SELECT *, {rank} FROM (SELECT *, {size} FROM ({rows}) AS unsized) AS sized"
        return rows


def window_start(starts: Ints, ends: Ints) -> str:
    """Of the window that holds a row's time."""
    widths = ends - starts
    # Windows of one width and phase need arithmetic only, so there is a case per clock change, not per window.
    firsts = np.flatnonzero(np.append(True, (np.diff(widths) != 0) | (np.diff(starts) % widths[1:] != 0)))
    floors = [f'"time" - ("time" - ({starts[first]})) % {widths[first]}' for first in firsts]
    return search('"time"', starts[firsts[1:]].tolist(), floors)


def _bucket(weight: str, total: str) -> str:
    """Like the cuts of a sketch: by rank, in steps of 2.5% of it at first, then even ones. Scores may be any close."""
    share = f"({weight}) / greatest({total}, 1e-300)"
    steps = f"CASE WHEN {share} < 0.125e0 THEN 40 * ln(greatest(8 * {share}, 1e-9)) ELSE 320 * {share} END"
    return f"CAST(floor(fineness * {steps}) AS BIGINT)"


def search(value: str, edges: Sequence[object], results: Sequence[object]) -> str:
    """The result for the stretch that a value lies in, by bisection of the ascending edges between stretches."""
    if not len(edges):
        return str(results[0])
    half = len(edges) // 2
    below, above = (
        search(value, edges[:half], results[: half + 1]),
        search(value, edges[half + 1 :], results[half + 1 :]),
    )
    return f"CASE WHEN {value} < {edges[half]} THEN {below} ELSE {above} END"


def _among(column: str, numbers: Sequence[int]) -> str:
    return f"{column} IN ({', '.join(map(str, numbers))})" if numbers else "FALSE"


def numbers(column: str, numbers: Sequence[int]) -> str:
    return f"(VALUES {', '.join(f'({number})' for number in numbers)}) AS {column}s({column})"
