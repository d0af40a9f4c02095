"""Finds repeated and unmatched ids for the embedded engine, by sorting one number per row."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from monitor.engine import expressions
from monitor.engine.plain_text import UUID_STYLES
from monitor.engine.query import Query, Repeats
from monitor.engine.runner import Runner, in_threads
from monitor.sources.relation import Relation
from monitor.tables import Ints

_BYTES_AT_ONCE = 900_000_000
_KEYS_IN_CACHE = 100_000


@dataclass(frozen=True)
class _Keys:
    """SQL for a number per row that is equal where the ids are. Ids that merely share a hash are handled as repeats,
    which they turn out not to be, so a collision changes no window."""

    rows: str
    key: str
    present: str

    def part(self, runner: Runner, most: int, part: int, parts: int) -> Ints:
        share = f" AND hash({self.key}) % {parts} = {part}" if parts > 1 else ""
        keys, filled = np.empty(0, np.int64), 0
        for batch in runner.batches(
            f"SELECT {self.key} AS key FROM ({self.rows}) AS every WHERE {self.present}{share}"
        ):
            if not filled:
                keys = np.empty(most, batch["key"].dtype)  # pages that are never written to take no memory
            keys[filled : filled + len(batch["key"])] = batch["key"]
            filled += len(batch["key"])
        return keys[:filled]


def survey(query: Query, runner: Runner) -> tuple[Query, int, int]:
    """The query with its repeats, the number of outcomes, and how many match no prediction."""
    query = dataclasses.replace(query, whole_ids=_has_whole_ids(query, runner))
    alike = (alias for alias in query.aliases("id_") if not query.whole_ids and _has_one_spelling(query, runner, alias))
    query = dataclasses.replace(query, alike_ids=frozenset(alike))
    predictions, outcomes = query.predictions, query.outcomes
    lowest = _lowest_id_if_close(query, runner)
    versions = [query.name(alias) for alias in query.aliases("version")]

    def keys_of(source: Relation, rows: str, more: list[str]) -> _Keys:
        ids = query.ids(source)
        key = f"hash({', '.join(ids + more)})"
        if query.whole_ids and len(ids + more) == 1:
            key = ids[0] if lowest is None else f"CAST({ids[0]} - ({lowest}) AS UINTEGER)"
        return _Keys(rows, key, " AND ".join(f"{part} IS NOT NULL" for part in ids))

    sides = [keys_of(predictions, query.seen_predictions(), versions)]
    if outcomes:
        sides.append(keys_of(outcomes, query.seen_outcomes(outcomes.sql), []))
        sides += [keys_of(predictions, query.seen_predictions(), [])] if versions else []
    counts = [runner.number(f"SELECT count(*) FROM ({side.rows}) AS every") for side in sides]
    parts = 1 + sum(counts) * (8 if lowest is None or versions else 4) // _BYTES_AT_ONCE

    found: list[list[Ints]] = [[] for _ in sides]
    matched, unmatched_key = 0, None
    for part in range(parts):
        keys = [side.part(runner, count, part, parts) for side, count in zip(sides, counts, strict=True)]
        for repeated, of_side in zip(in_threads(_sort_and_find_repeats, keys), found, strict=True):
            of_side.append(repeated)
        if outcomes:
            known = 2 if versions else 0
            count = _count_in(keys[1], keys[known], not len(found[known][-1]))
            if count < len(keys[1]):
                unmatched_key = _first_not_in(keys[1], keys[known])
            matched += count
        del keys

    def repeats_of(side: int, source: Relation) -> Repeats | None:
        if not any(len(some) for some in found[side]):
            return None
        keys = np.concatenate([some for some in found[side] if len(some)])
        listed = runner.table_of(f"repeated_{side}", {"key": keys})
        condition = f"{sides[side].present} AND {sides[side].key} IN ({listed})"
        ids = keys.astype(np.int64) + (lowest or 0)
        return Repeats(f"SELECT * FROM ({source.sql}) AS every WHERE {condition}", f"NOT ({condition})", ids)

    repeats = repeats_of(0, predictions)
    if repeats:  # every slice of time needs all of them
        runner.fetch(f"CREATE OR REPLACE TEMP TABLE repeated_predictions AS {repeats.rows}")
        query = dataclasses.replace(query, prediction_repeats=Repeats("FROM repeated_predictions", repeats.others))
    if outcomes is None:
        return query, 0, 0
    stray = f"NOT ({sides[1].present})" if unmatched_key is None else f"{sides[1].key} = {unmatched_key}"
    unmatched = f"SELECT * FROM ({sides[1].rows}) AS every WHERE {stray}"
    query = dataclasses.replace(query, outcome_repeats=repeats_of(1, outcomes), unmatched_outcomes=unmatched)
    return query, counts[1], counts[1] - matched


def _sources(query: Query) -> list[Relation]:
    return [source for source in (query.predictions, query.outcomes) if source]


def _has_whole_ids(query: Query, runner: Runner) -> bool:
    """Whether every id is a whole number, even if it is stored as text. Numbers sort and join many times faster."""
    for source in _sources(query):
        for alias in query.aliases("id_"):
            if expressions.is_whole(source.types[alias]):
                continue
            text = expressions.id_text(alias, source.types[alias])
            other = f"CAST(TRY_CAST({alias} AS BIGINT) AS VARCHAR) IS DISTINCT FROM {text}"
            if _has_row(runner, source, other):
                return False
    return True


def _has_one_spelling(query: Query, runner: Runner, alias: str) -> bool:
    """Most ids need no respelling to be compared. Finding that out once spares each later query the work."""
    sources, text = _sources(query), f"CAST({alias} AS VARCHAR)"
    if any(source.types[alias] not in ("VARCHAR", "UUID") for source in sources):
        return False
    respelt = f"{expressions.id_value(alias, 'VARCHAR')} IS DISTINCT FROM {text}"
    texts = [source for source in sources if source.types[alias] == "VARCHAR"]
    return not any(_has_row(runner, source, respelt) for source in texts) or any(
        not any(_has_row(runner, source, f"NOT regexp_full_match({text}, '{style}')") for source in sources)
        for style in UUID_STYLES
    )


def _has_row(runner: Runner, source: Relation, condition: str) -> bool:
    return bool(runner.number(f"SELECT count(*) FROM (FROM ({source.sql}) AS every WHERE {condition} LIMIT 1)"))


def _lowest_id_if_close(query: Query, runner: Runner) -> int | None:
    """Ids that lie within 32 bits of each other take half the memory, and half the time to sort."""
    if not query.whole_ids:
        return None
    bounds = [
        runner.number(f"SELECT {end}({query.ids(source)[0]}) FROM ({source.sql}) AS every")
        for source in _sources(query)
        for end in ("min", "max")
    ]
    return min(bounds) if max(bounds) - min(bounds) < 2**32 else None


def _sort_and_find_repeats(keys: Ints) -> Ints:
    if (keys[1:] > keys[:-1]).all():
        return keys[:0].copy()
    keys.sort()
    return keys[np.flatnonzero(keys[1:] == keys[:-1])]


def _first_not_in(keys: Ints, known: Ints) -> int:
    """Of some sorted keys, one of which is not among the other sorted keys."""
    if not len(known):
        return int(keys[0])
    lots = (keys[first : first + _KEYS_IN_CACHE] for first in range(0, len(keys), _KEYS_IN_CACHE))
    missing = (some[known.take(known.searchsorted(some), mode="clip") != some] for some in lots)
    return next(int(some[0]) for some in missing if len(some))


def _count_in(keys: Ints, known: Ints, distinct: bool) -> int:
    """How many of some sorted keys are among other sorted keys."""
    if not len(known) or not len(keys):
        return 0
    if distinct and int(known[-1]) - int(known[0]) == len(known) - 1:  # an unbroken series
        return int(keys.searchsorted(known[-1], "right") - keys.searchsorted(known[0]))

    def count(first: int) -> int:
        some = keys[first : first + _KEYS_IN_CACHE]
        near = known[min(known.searchsorted(some[0]), len(known) - 1) : known.searchsorted(some[-1]) + 1]
        return int(np.count_nonzero(near.take(near.searchsorted(some), mode="clip") == some))

    return sum(in_threads(count, range(0, len(keys), _KEYS_IN_CACHE)))
