"""Which rows are live, and so count for all versions together. As SQL for the query, and in NumPy for the row store.

A shadow's rows are not. Where other versions share an id, only the one that scored it first is. Of two at one
instant, that is the one with the shorter name or else the earlier name, so that v9 goes before v10.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Columns, Ints, Objects


def shadow_parameters(model: Model) -> dict[str, str]:
    return {
        f"shadow_{number}_{form.lower()}": unicodedata.normalize(form, entry.version)
        for number, entry in enumerate(model.shadow)
        for form in ("NFC", "NFD")
    }


def shadow_condition(model: Model, version: str) -> str:
    """Whether a row is a shadow's, given SQL for the name of its version."""
    conditions = (
        f'({version} IN ($shadow_{number}_nfc, $shadow_{number}_nfd) AND "time" >= {start} AND "time" < {end})'
        for number, (start, end) in enumerate(entry.span for entry in model.shadow)
    )
    return f"({' OR '.join(conditions) or 'FALSE'})"


def with_live(model: Model, checked: str, shared_ids: Sequence[str] = ()) -> str:
    """Checked predictions with the column `live`. `shared_ids` names the id's parts if versions may share it."""
    is_shadow = shadow_condition(model, "version")
    live = f"NOT {is_shadow}"
    if shared_ids:
        order = f'{f"{is_shadow}, " if model.shadow else ""}"time", length(version), version'
        live += f" AND version = first_value(version) OVER (PARTITION BY {', '.join(shared_ids)} ORDER BY {order})"
    return f"SELECT *, CAST({live} AS TINYINT) AS live FROM ({checked}) AS of_any_version"


def live_in(rows: Columns) -> Bools:
    """Of the query's rows."""
    return rows["live"].astype(bool) if "live" in rows else np.ones(len(rows["mark"]), bool)


def are_shadows(model: Model, names: Objects, version: Ints, time: Ints) -> Bools:
    """`version` holds each row's position in `names`."""
    found = np.zeros(len(time), bool)
    for entry in model.shadow:
        found |= (names == entry.version)[version] & entry.span.holds(time)
    return found


def scored_first(names: Objects, version: Ints, time: Ints, key: Ints) -> Bools:
    """Whether a row's version is the first that scored its key."""
    rank = np.argsort(sorted(range(len(names)), key=lambda code: (len(names[code]), names[code])))
    order = np.lexsort((rank[version], time, key))
    runs, is_first = Runs.of_equal(key[order]), np.empty(len(key), bool)
    is_first[order] = version[order] == runs.spread(version[order[runs.bounds[:-1]]])
    return is_first
