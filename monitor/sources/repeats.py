"""Finds repeated and unmatched ids for the embedded engine, by sorting one number per row."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from monitor.sources.engine import Columns
from monitor.sources.query import Query, Repeats
from monitor.sources.relation import Relation
from monitor.tables import Ints

_KEYS_AT_ONCE = 50_000_000


def survey(query: Query, fetch: Callable[[str], Columns], keep: Callable[[str, Ints], str]) -> tuple[Query, int, int]:
    """The query with its repeats, the number of outcomes, and how many match no prediction.

    Ids that share a hash are merely handled as repeats, so a collision cannot change a result.
    """
    predictions, outcomes = query.predictions, query.outcomes
    ids = query.ids(predictions)
    versioned = ids + [query.name(alias) for alias in query.aliases("version")]
    sources = [predictions, *([outcomes] if outcomes else [])]
    largest = max(int(fetch(f"SELECT count(*) AS n FROM ({source.sql}) AS every")["n"][0]) for source in sources)
    parts = 1 + largest * len(sources) // _KEYS_AT_ONCE

    def keys_of(rows: str, parts_of_id: list[str], part: int) -> Ints:
        share = f" AND hash({_key(parts_of_id)}) % {parts} = {part}" if parts > 1 else ""
        sql = (
            f"SELECT {_key(parts_of_id)} AS key FROM ({rows}) AS every WHERE {_present(parts_of_id[: len(ids)])}{share}"
        )
        return fetch(sql)["key"]

    found: tuple[list[Ints], list[Ints]] = ([], [])
    matched = 0
    for part in range(parts):
        keys = [keys_of(query.seen_predictions(), versioned, part)]
        if outcomes:
            keys.append(keys_of(query.seen_outcomes(outcomes.sql), query.ids(outcomes), part))
            if versioned != ids:
                keys.append(keys_of(query.seen_predictions(), ids, part))
        with ThreadPoolExecutor(2) as threads:
            for repeated, side in zip(list(threads.map(_sort_and_find_repeats, keys)), found, strict=False):
                side.append(repeated)
        if outcomes:
            matched += _count_in(keys[1], keys[2] if len(keys) > 2 else keys[0])
        del keys

    def repeats_of(name: str, source: Relation, parts_of_id: list[str], repeated: list[Ints]) -> Repeats | None:
        if not any(len(some) for some in repeated):
            return None
        listed = keep(f"{name}_keys", np.concatenate(repeated))
        condition = f"{_present(parts_of_id[: len(ids)])} AND {_key(parts_of_id)} IN (SELECT key FROM {listed})"
        fetch(f"CREATE OR REPLACE TEMP TABLE {name} AS SELECT * FROM ({source.sql}) AS every WHERE {condition}")
        return Repeats(f"SELECT * FROM {name}", f"NOT ({condition})")

    changes: dict[str, Any] = {
        "prediction_repeats": repeats_of("repeated_predictions", predictions, versioned, found[0])
    }
    total = 0
    if outcomes:
        changes["outcome_repeats"] = repeats_of("repeated_outcomes", outcomes, query.ids(outcomes), found[1])
        total = int(fetch(f"SELECT count(*) AS n FROM ({query.seen_outcomes(outcomes.sql)}) AS seen")["n"][0])
    return dataclasses.replace(query, **changes), total, total - matched


def _key(parts_of_id: list[str]) -> str:
    is_one_number = len(parts_of_id) == 1 and parts_of_id[0].endswith("AS BIGINT)")
    return parts_of_id[0] if is_one_number else f"hash({', '.join(parts_of_id)})"


def _present(parts_of_id: list[str]) -> str:
    return " AND ".join(f"{part} IS NOT NULL" for part in parts_of_id)


def _sort_and_find_repeats(keys: Ints) -> Ints:
    if (keys[1:] > keys[:-1]).all():
        return keys[:0]
    keys.sort()
    return keys[np.flatnonzero(keys[1:] == keys[:-1])]


def _count_in(keys: Ints, known: Ints) -> int:
    """How many of some sorted keys are among other sorted keys."""
    if not len(known):
        return 0
    if int(known[-1]) - int(known[0]) == len(known) - 1 and (known[1:] > known[:-1]).all():  # an unbroken series
        return int(keys.searchsorted(known[-1], "right") - keys.searchsorted(known[0]))
    return int(np.count_nonzero(known.take(known.searchsorted(keys), mode="clip") == keys))
