"""Profiles of inputs on a cluster. It samples each period, and sends only the bins' edges and the commonest values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.engine import expressions
from monitor.engine.cluster.grouped import numbers, search, window_start
from monitor.engine.input_values import live_rows, number_of, text_of
from monitor.engine.interface import Engine
from monitor.engine.periods import Periods, sample_size
from monitor.engine.query import Query
from monitor.engine.runner import take
from monitor.stats.profiles import BINS, CATEGORIES, COMMON_NUMBERS, Profiles, Values, coded, profile
from monitor.stats.ragged import Runs
from monitor.tables import Columns, Ints

_KEYS = 2**31
_DISTINCT_ENOUGH = 0.8  # of a period's rows. With fewer, rows would go in or out by the lot, so all are taken
_EMPTY, _NUMBER, _TEXT = range(3)
_ENTRY = ("period_start", "input_index", "kind", "number", "word", "listed", "reached", "of_kind", "all_rows")


def profile_on_cluster(engine: Engine, periods: Periods, aliases: Sequence[str]) -> dict[str, Profiles]:
    """By alias, for the periods that have rows."""
    indexes = {alias: index for index, alias in enumerate(engine.query.predictions.inputs)}
    found = engine.fetch(_entries(_counted(engine.query, _sampled(engine.query, periods))))
    entries = take({name: found[name] for name in _ENTRY}, periods.hold(found["period_start"]))
    entries = {**entries, "position": periods.position_of(entries["period_start"])}
    entries = take(entries, np.lexsort((entries["reached"], entries["position"])))
    rows = _by_period(periods, entries, "all_rows")
    return {
        alias: _profiles(periods, rows, take(entries, entries["input_index"] == indexes.get(alias, -1))).take(rows > 0)
        for alias in aliases
    }


def _sampled(query: Query, periods: Periods) -> str:
    """With `period_start`. Rows with one id and one time count once."""
    types = query.predictions.types
    ids = [expressions.id_text(alias, types[alias]) for alias in query.aliases("id_")]
    has_no_id = " OR ".join(f"{part} IS NULL" for part in ids) or "TRUE"
    values = _joined([*query.aliases("score_")[:1], *query.predictions.inputs])
    row = _joined(['"time"', f"CASE WHEN {has_no_id} THEN {values} ELSE {_joined(ids)} END"])
    placed = (
        f"SELECT *, {window_start(periods.start, periods.end)} AS period_start, hash({row}) AS row_hash "
        f"FROM ({live_rows(query, periods)}) AS live"
    )
    is_even = f"approx_count_distinct(row_hash) >= {_DISTINCT_ENOUGH} * count(*)"
    limit = f"CASE WHEN {is_even} THEN {_KEYS * sample_size(query.model)} // count(*) ELSE {_KEYS} END"
    limits = f"SELECT period_start AS limited, {limit} AS key_limit FROM ({placed}) AS placed GROUP BY period_start"
    sampled = (
        f"SELECT * FROM ({placed}) AS placed JOIN ({limits}) AS limits ON period_start = limited "
        f"WHERE abs(row_hash % {_KEYS}) < key_limit"
    )
    if not ids:
        return sampled
    copies = f'SELECT *, row_number() OVER (PARTITION BY row_hash ORDER BY "time") AS nth FROM ({sampled}) AS sampled'
    return f"SELECT * FROM ({copies}) AS copies WHERE nth = 1 OR {has_no_id}"


def _joined(values: Sequence[str]) -> str:
    return expressions.balanced("||", ["''", *(f"coalesce(CAST({value} AS VARCHAR), '') || '|'" for value in values)])


def _counted(query: Query, sampled: str) -> str:
    """The rows with each value, by period and input."""
    inputs, types = list(query.predictions.inputs), query.predictions.types

    def stored_as(kind: str) -> str:
        nothing = f"CAST(NULL AS {kind})"
        values = [alias if types[alias] == kind else nothing for alias in inputs] or [nothing]
        return search("input_index", range(1, len(values)), values)

    cells = (
        f"SELECT period_start, input_index, {stored_as('DOUBLE')} AS stored, {stored_as('VARCHAR')} AS written "
        f"FROM ({sampled}) AS sampled CROSS JOIN {numbers('input_index', range(len(inputs) or 1))}"
    )
    exact = f"SELECT *, coalesce(stored, {number_of('written')}) AS exact FROM ({cells}) AS cells"
    largest, largest_single = expressions.double(1e308), expressions.double(float(np.finfo(np.float32).max))
    single = f"CAST(greatest(least(exact, {largest_single}), 0 - {largest_single}) AS FLOAT)"
    plain = (
        f"SELECT period_start, input_index, CASE WHEN abs(exact) <= {largest} THEN {single} END AS number, "
        f"{text_of('written', 'exact')} AS word FROM ({exact}) AS exact_cells"
    )
    kind = f"CASE WHEN number IS NOT NULL THEN {_NUMBER} WHEN word IS NOT NULL THEN {_TEXT} ELSE {_EMPTY} END"
    value = "period_start, input_index, number, word"
    return f"SELECT {value}, {kind} AS kind, count(*) AS n FROM ({plain}) AS plain GROUP BY {value}"


def _entries(counted: str) -> str:
    """The values that a profile lists, the numbers at its edges, and at least one entry of each kind for its totals."""
    alike = "PARTITION BY period_start, input_index, kind"
    ranked = (
        f"SELECT *, sum(n) OVER (PARTITION BY period_start, input_index) AS all_rows, "
        f"sum(n) OVER ({alike}) AS of_kind, count(*) OVER ({alike}) AS distinct_values, "
        f"sum(n) OVER ({alike} ORDER BY number, word ROWS UNBOUNDED PRECEDING) AS reached, "
        f"row_number() OVER ({alike} ORDER BY n DESC, number, word) AS place FROM ({counted}) AS counted"
    )
    most = f"CASE WHEN kind = {_NUMBER} THEN {COMMON_NUMBERS} ELSE {CATEGORIES} END"
    is_listed = f"place <= {most} AND (n > 1 OR (kind = {_NUMBER} AND distinct_values <= {most}))"
    is_edge = f"kind = {_NUMBER} AND ({BINS} * reached) // of_kind > ({BINS} * (reached - n)) // of_kind"
    return (
        "SELECT period_start, input_index, kind, coalesce(number, 0) AS number, reached, of_kind, all_rows, "
        f"CASE WHEN {is_listed} THEN coalesce(word, '') ELSE '' END AS word, "
        f"CASE WHEN {is_listed} THEN n ELSE 0 END AS listed "
        f"FROM ({ranked}) AS ranked WHERE reached = n OR ({is_edge}) OR ({is_listed})"
    )


def _profiles(periods: Periods, rows: Ints, entries: Columns) -> Profiles:
    """From one input's entries, in the order of their periods and values."""
    numeric, texts = (take(entries, entries["kind"] == kind) for kind in (_NUMBER, _TEXT))
    common, named = (take(some, some["listed"] > 0) for some in (numeric, texts))
    names, codes = coded(named["word"])
    listed = profile(
        periods.start,
        periods.end,
        rows,
        Values(common["position"], common["number"].astype(float), common["listed"]),
        Values(named["position"], codes, named["listed"], names),
    )
    # Each number stands for those since the one before it, which leaves the edges where they are.
    is_first = Runs.of_sizes([len(numeric["position"])]).changes(numeric["position"])
    since_last = np.where(is_first, numeric["reached"], np.diff(numeric["reached"], prepend=0))
    spread = profile(
        periods.start, periods.end, rows, Values(numeric["position"], numeric["number"].astype(float), since_last)
    )
    return replace(listed, numbers=spread.numbers, edges=spread.edges, texts=_by_period(periods, texts, "of_kind"))


def _by_period(periods: Periods, entries: Columns, name: str) -> Ints:
    """A total that every entry of a period repeats."""
    totals = np.zeros(len(periods), np.int64)
    totals[entries["position"]] = entries[name]
    return totals
