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


@dataclass(frozen=True, eq=False)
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

    def keys_of(source: Relation, rows: str, *more: str) -> _Keys:
        ids = query.ids(source)
        key = f"hash({', '.join([*ids, *more])})"
        if query.whole_ids and len(ids) == 1 and not more:
            key = ids[0] if lowest is None else f"CAST({ids[0]} - ({lowest}) AS UINTEGER)"
        return _Keys(rows, key, " AND ".join(f"{part} IS NOT NULL" for part in ids))

    seen = query.seen_predictions()
    known = keys_of(predictions, seen)
    answered = outcomes and keys_of(outcomes, query.seen_outcomes(outcomes.sql))
    unique = [known]  # the keys that no two predictions should share
    if query.marks_live and query.model.shadow:  # a shadow shares every id, which is no reason to sort them all out
        deciding = f"SELECT * FROM ({seen}) AS seen WHERE NOT {query.is_shadow}"
        unique = [keys_of(predictions, deciding), keys_of(predictions, seen, query.name("version"))]
    sides = dict.fromkeys([*unique, answered, known] if answered else unique)
    counts = {side: runner.number(f"SELECT count(*) FROM ({side.rows}) AS every") for side in sides}
    parts = 1 + sum(counts.values()) * (8 if lowest is None or len(unique) > 1 else 4) // _BYTES_AT_ONCE

    found: dict[_Keys, list[Ints]] = {side: [] for side in sides}
    matched, unmatched_key = 0, None
    for part in range(parts):
        keys = {side: side.part(runner, count, part, parts) for side, count in counts.items()}
        for side, repeated in zip(sides, in_threads(_sort_and_find_repeats, list(keys.values())), strict=True):
            found[side].append(repeated)
        if answered:
            count = _count_in(keys[answered], keys[known], not len(found[known][-1]))
            if count < len(keys[answered]):
                unmatched_key = _first_not_in(keys[answered], keys[known])
            matched += count
        del keys
    repeated_keys = {side: np.concatenate(some) for side in sides if (some := list(filter(len, found[side])))}

    def repeats_of(name: str, source: Relation, among: list[_Keys]) -> Repeats | None:
        if not (among := [side for side in among if side in repeated_keys]):
            return None
        is_listed = (
            f"{side.key} IN ({runner.table_of(f'{name}_{number}', {'key': repeated_keys[side]})})"
            for number, side in enumerate(among)
        )
        condition = f"{among[0].present} AND ({' OR '.join(is_listed)})"
        return Repeats(f"SELECT * FROM ({source.sql}) AS every WHERE {condition}", f"NOT ({condition})")

    if repeats := repeats_of("prediction_keys", predictions, unique):  # every slice of time needs all of them
        runner.fetch(f"CREATE OR REPLACE TEMP TABLE repeated_predictions AS {repeats.rows}")
        query = dataclasses.replace(query, prediction_repeats=Repeats("FROM repeated_predictions", repeats.others))
    if not (outcomes and answered):
        return query, 0, 0
    if repeats := repeats_of("outcome_keys", outcomes, [answered]):
        repeats = dataclasses.replace(repeats, ids=repeated_keys[answered].astype(np.int64) + (lowest or 0))
    stray = f"NOT ({answered.present})" if unmatched_key is None else f"{answered.key} = {unmatched_key}"
    unmatched = f"SELECT * FROM ({answered.rows}) AS every WHERE {stray}"
    query = dataclasses.replace(query, outcome_repeats=repeats, unmatched_outcomes=unmatched)
    return query, counts[answered], counts[answered] - matched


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
