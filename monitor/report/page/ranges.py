"""The tabs and forms that choose another range of windows."""

from dataclasses import dataclass

from monitor.report.page.choice import NEWEST, Choice, extent
from monitor.windows import to_datetime


@dataclass(frozen=True)
class Tab:
    text: str
    link: str
    is_current: bool = False


@dataclass(frozen=True)
class Ranges:
    tabs: list[Tab]
    kept: dict[str, str]  # the parts of the query that the forms pass on
    first_day: str  # on show
    last_day: str


def ranges(choice: Choice) -> Ranges:
    shown = choice.span or extent(choice.windows)
    first_day, last_day = (
        f"{to_datetime(time, choice.model.timezone):%Y-%m-%d}" for time in (shown.start, shown.end - 1)
    )
    kept = {key: value for key, value in choice.query.items() if key not in ("from", "to", "window", "windows")}
    return Ranges([*_newest(choice), *_neighbours(choice)], kept, first_day, last_day)


def _newest(choice: Choice) -> list[Tab]:
    *sizes, everything = NEWEST
    shorter = [size for size in sizes if int(size) < len(choice.version.windows)]
    current = None if choice.span else choice.newest if choice.newest in shorter else everything
    return [
        Tab("All" if size == everything else f"Newest {size}", choice.link(span=None, newest=size), size == current)
        for size in (*shorter, everything)
    ]


def _neighbours(choice: Choice) -> list[Tab]:
    """As many windows as are on show, just before and just after."""
    if choice.span is None:
        return []
    windows = choice.version.windows
    first, stop = windows.start.searchsorted(choice.span).tolist()
    count = max(stop - first, 1)
    sides = {"‹ Earlier": slice(max(first - count, 0), first), "Later ›": slice(stop, stop + count)}
    return [
        Tab(text, choice.link(span=extent(some))) for text, side in sides.items() if len(some := windows.take(side))
    ]
