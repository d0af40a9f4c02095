"""Holds a read's rows in memory, by time. Of a log that is too large for that, it holds a random sample.

Every id has the same chance, so no row needs a weight and every rate is unbiased. Keeping all cases and weighing the
other rows would gain nothing: the intervals must allow that a row with such a weight may be a miss.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from monitor.engine.query import Query
from monitor.refresh.cases.texts import Texts, joined
from monitor.rowstore.keys import NO_ID
from monitor.tables import Bools, Ints

Held = dict[str, Any]  # the columns of `Query.rows`, each an array or `Texts`

MEMORY = 1_500_000_000  # bytes, for the rows and the work on them
_BYTES_OF_A_ROW, _BYTES_OF_A_SCORE, _BYTES_OF_AN_EXTRA = 110, 20, 16


def share_that_fits(query: Query, rows: int) -> float:
    """Whether a log is sampled does not depend on its extra columns, so that all analyses agree on that."""
    size = _BYTES_OF_A_ROW + _BYTES_OF_A_SCORE * len(query.aliases("score_"))
    if rows * size <= MEMORY:
        return 1
    return MEMORY / (rows * (size + _BYTES_OF_AN_EXTRA * len(query.aliases("extra_"))))


def sampled(rows: Held, share: float) -> Held:
    """The same rows on every run, with an id's versions and retries together."""
    if share == 1:
        return rows
    keys = rows.get("id_0")
    if keys is None or (keys == NO_ID).any():
        rows = by_time(rows)
        drawn = np.random.default_rng([len(rows["time"]), abs(int(rows["time"][0]))]).random(len(rows["time"])) < share
        if keys is not None:
            drawn = np.where(rows["id_0"] == NO_ID, drawn, _is_drawn(rows["id_0"], share))
    else:
        drawn = _is_drawn(keys, share)
    return taken(rows, np.flatnonzero(drawn))


def _is_drawn(keys: Ints, share: float) -> Bools:
    """By the low bits. `sample` draws reviews by the high ones, and those must not be likelier than other rows."""
    return keys.astype(np.uint32) < int(share * 2**32)


def taken(rows: Mapping[str, Any], selection: Any) -> Held:
    return {name: column[selection] for name, column in rows.items()}


def together(parts: Iterable[Held]) -> Held:
    """End to end. It empties the parts as it goes, so that no row is held twice."""
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    return {name: joined([part.pop(name) for part in parts]) for name in list(parts[0])}


def by_time(rows: Held) -> Held:
    time = rows["time"]
    if descents := np.count_nonzero(time[1:] < time[:-1]):
        order = np.argsort(time, kind="stable" if descents < len(time) / 100 else "quicksort")
        rows = {name: rows.pop(name)[order] for name in list(rows)}
        time = rows["time"]
    # A join returns rows in no fixed order, so those of one instant are put in one, and results repeat exactly.
    is_tied = np.append(time[1:] == time[:-1], False)
    is_tied[1:] |= is_tied[:-1]
    if not len(tied := np.flatnonzero(is_tied)):
        return rows
    names = [name for name in rows if name.startswith(("version", "segment_"))] + ["mark", "label", "predicted"]
    if "id_0" not in rows or (rows["id_0"][tied] == NO_ID).any():
        names += [name for name in rows if name.startswith("score_")]
    keys = taken({name: rows[name] for name in (*names, "id_0", "time") if name in rows}, tied).values()
    order = np.arange(len(time))
    order[tied] = tied[np.lexsort([key.codes if isinstance(key, Texts) else key for key in keys])]
    return {name: rows.pop(name)[order] for name in list(rows)}
