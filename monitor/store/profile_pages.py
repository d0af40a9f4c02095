"""The profiles of inputs as the state keeps them: a page for each UTC day on which periods start.

A page is compressed with zlib. It holds a line of JSON with the names of its `columns` and `categories`, and then a
_PROFILE for each column and period.
"""

import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select

from monitor.stats.profile_sets import ByColumn, differing_starts
from monitor.stats.profiles import Profiles, coded
from monitor.stats.ragged import Runs
from monitor.store.page_tables import delete_days
from monitor.store.pages import DamagedState, checksum_of
from monitor.store.schema import PROFILE_PAGES
from monitor.tables import Ints, Objects
from monitor.windows import DAY

_TOTALS = {"start": "<i8", "end": "<i8", "rows": "<i8", "numbers": "<i8", "texts": "<i8"}
_PROFILE = np.dtype(
    [
        ("column", "<i4"),  # like `categories`, a position among the page's names
        *_TOTALS.items(),
        ("edges", "<f4", (17,)),
        ("common", "<f4", (8,)),
        ("common_rows", "<i8", (8,)),
        ("categories", "<i4", (32,)),
        ("category_rows", "<i8", (32,)),
    ]
)


def write_profiles(connection: Connection, key: str, profiles: ByColumn, stored: ByColumn | None) -> None:
    """Only the days that differ from `stored`, if it is known what the state holds."""
    if stored is None:
        connection.execute(delete(PROFILE_PAGES).filter_by(record=key))
    old = stored or {}
    starts = [differing_starts(old.get(name), profiles.get(name)) for name in {*old, *profiles}]
    days = np.unique(np.concatenate([np.empty(0, np.int64), *starts]) // DAY)
    delete_days(connection, PROFILE_PAGES, key, days.tolist())
    for day, content in _pages(profiles, days):
        row = {"record": key, "day": day, "checksum": checksum_of(content), "content": content}
        connection.execute(insert(PROFILE_PAGES), row)


def read_profiles(connection: Connection, key: str) -> dict[str, Profiles]:
    pages, columns, categories = [], list[str](), list[str | None]()
    for row in connection.execute(select(PROFILE_PAGES).filter_by(record=key).order_by(PROFILE_PAGES.c.day)):
        if row.checksum != checksum_of(row.content):
            raise DamagedState("a stored page does not match its checksum")
        header, _, body = zlib.decompress(row.content).partition(b"\n")
        names, page = json.loads(header), np.frombuffer(body, _PROFILE).copy()
        page["column"] += len(columns)
        page["categories"] += len(categories)
        pages.append(page)
        columns += names["columns"]
        categories += names["categories"]
    if not pages:
        return {}
    every, known = np.concatenate(pages), np.array(categories, object)
    distinct, codes = coded(np.array(columns, object))
    column = codes[every["column"]]
    return {
        name: _decoded(every[column == code], known)
        for code, name in sorted(enumerate(distinct), key=lambda pair: pair[1])
    }


def _pages(profiles: ByColumn, days: Ints) -> Iterator[tuple[int, bytes]]:
    """Of those days that have a profile."""
    if not profiles:
        return
    parts = [one.take(np.isin(one.start // DAY, days)) for one in profiles.values()]
    every = Profiles.concat(parts)
    column = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    order = np.argsort(every.start // DAY, kind="stable")
    for run in Runs.of_equal(every.start[order] // DAY).slices():
        of_day = every.take(order[run])
        yield int(of_day.start[0] // DAY), _encoded(of_day, column[order[run]], list(profiles))


def _encoded(profiles: Profiles, column: Ints, columns: list[str]) -> bytes:
    page = np.zeros(len(profiles), _PROFILE)
    page["column"], page["common"] = column, np.nan
    for name in (*_TOTALS, "edges"):
        page[name] = getattr(profiles, name)
    for name in ("common", "common_rows", "category_rows"):
        page[name][:, : getattr(profiles, name).shape[1]] = getattr(profiles, name)
    categories, codes = coded(np.array([None, *profiles.categories.flat], object))  # so that 0 stands for none
    page["categories"][:, : profiles.categories.shape[1]] = codes[1:].reshape(profiles.categories.shape)
    header = json.dumps({"columns": columns, "categories": categories.tolist()}, separators=(",", ":"))
    return zlib.compress(header.encode() + b"\n" + page.tobytes())


def _decoded(stored: NDArray[Any], categories: Objects) -> Profiles:
    numbers, texts = (int((stored[name] > 0).sum(axis=1).max()) for name in ("common_rows", "category_rows"))
    return Profiles(
        **{name: stored[name].copy() for name in (*_TOTALS, "edges")},
        common=stored["common"][:, :numbers].copy(),
        common_rows=stored["common_rows"][:, :numbers].copy(),
        categories=categories[stored["categories"][:, :texts]],
        category_rows=stored["category_rows"][:, :texts].copy(),
    )
