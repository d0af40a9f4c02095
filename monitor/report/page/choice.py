"""What a link asks to see of one model, and the links to everything else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from monitor.config import Model, find_class
from monitor.errors import suggest
from monitor.refresh.snapshot import ModelResult
from monitor.report.url_times import time_in
from monitor.results import VersionResult
from monitor.tables import Windows
from monitor.windows import DAY, Calendar, Span, Width, rfc3339

NEWEST = ("30", "100", "1000", "10000", "all")  # how many windows
_USUAL_NEWEST = "1000"
_FEWEST_CHARTED = 35  # few enough that no chart pools them
_LONGEST_DATE = len("2026-01-31")
_LONGEST_QUOTE = 80


@dataclass(frozen=True, eq=False)
class Choice:
    result: ModelResult
    version: VersionResult
    class_index: int | None = None  # None leaves it to the page
    span: Span | None = None  # of whole windows; without one, the `newest`
    newest: str = _USUAL_NEWEST
    segment: tuple[str, str] | None = None

    @property
    def model(self) -> Model:
        return self.result.config

    @cached_property
    def windows(self) -> Windows:
        windows = self.version.windows
        if self.span:
            return windows.starting_between(*self.span)
        return windows if self.newest == "all" else windows.take(slice(-int(self.newest), None))

    @cached_property
    def charted(self) -> Windows:
        """A short span is drawn with the windows on either side, so that a reader can see what is usual."""
        windows = self.version.windows
        if self.span is None:
            return self.windows
        first, stop = windows.start.searchsorted(self.span).tolist()
        length = max(_FEWEST_CHARTED, (stop - first) * 3 // 2)
        last = min(max(stop + (length - (stop - first)) // 3, length), len(windows))
        return windows.take(slice(max(last - length, 0), last))

    def link(self, **changes: Any) -> str:
        return "?" + urlencode(replace(self, **changes).query, safe=":")

    @property
    def query(self) -> dict[str, str]:
        query = {"model": self.result.name}
        if self.version.version is not None:
            query["version"] = self.version.version
        if self.class_index is not None:
            query["class"] = self.model.classes[self.class_index]
        if self.segment:
            query["segment"], query["value"] = self.segment
        if self.span:
            return query | _query_of(self.model.calendar, self.span)
        return query if self.newest == _USUAL_NEWEST else query | {"windows": self.newest}


def extent(windows: Windows) -> Span:
    """The span of the windows. There must be at least one."""
    return Span(int(windows.start[0]), int(windows.end[-1]))


def _query_of(calendar: Calendar, span: Span) -> dict[str, str]:
    written = calendar.label if calendar.width.nominal >= DAY else rfc3339
    if span.end - span.start < 2 * calendar.width.nominal and calendar.window_of(span.start) == span:
        return {"window": written(span.start)}
    return {"from": written(span.start), "to": written(span.end)}


def read_choice(result: ModelResult, query: Mapping[str, str]) -> tuple[Choice, list[str]]:
    """Also returns a message for each part of the query that is invalid."""
    choice, mistakes = Choice(result, result.versions[0]), []
    for read in (_with_version, _with_class, _with_newest, _with_span, _with_segment):
        try:
            choice = read(choice, query)
        except ValueError as error:
            mistakes.append(str(error))
    return choice, mistakes


def not_found(kind: str, name: str, known: Collection[str], instead: str) -> str:
    quoted = name[:_LONGEST_QUOTE]
    return (
        f"There is no {kind} named {quoted}, so this shows {instead}. {suggest(quoted, known) if known else ''}".strip()
    )


def _with_version(choice: Choice, query: Mapping[str, str]) -> Choice:
    if not (name := query.get("version")):
        return choice
    versions = {one.version: one for one in choice.result.versions if one.version is not None}
    if name not in versions:
        raise ValueError(not_found("version", name, versions, "all versions together"))
    return replace(choice, version=versions[name])


def _with_class(choice: Choice, query: Mapping[str, str]) -> Choice:
    if not (name := query.get("class")):
        return choice
    try:
        return replace(choice, class_index=find_class(name, choice.model.classes))
    except ValueError:
        raise ValueError(not_found("class", name, choice.model.classes, "the classes of most concern")) from None


def _with_newest(choice: Choice, query: Mapping[str, str]) -> Choice:
    newest = query.get("windows") or _USUAL_NEWEST
    if newest not in NEWEST:
        raise ValueError(f"`windows` must be one of {', '.join(NEWEST)}, so this shows the newest {_USUAL_NEWEST}.")
    return replace(choice, newest=newest)


def _with_span(choice: Choice, query: Mapping[str, str]) -> Choice:
    """`to` is exclusive, as on the command line. `through` is inclusive, as people expect of a date picker."""
    model, windows = choice.model, choice.version.windows

    def time(key: str) -> int | None:
        return time_in(query, key, model.timezone)

    def end_of(key: str) -> int | None:
        if (instant := time(key)) is None:
            return None
        is_a_date = len(query[key].strip()) <= _LONGEST_DATE
        return Calendar(Width(DAY), model.timezone).window_of(instant)[1] if is_a_date else instant + 1

    if query.get("window"):
        start, end = time("window"), end_of("window")
    else:
        start, end = time("from"), time("to") if query.get("to") else end_of("through")
    if start is None and end is None:
        return choice
    whole = extent(windows) if len(windows) else Span(*model.calendar.window_of(choice.result.as_of))
    start = min(whole.start, end - 1) if start is None and end is not None else start
    assert start is not None
    end = max(whole.end, start + 1) if end is None else end
    if end <= start:
        raise ValueError("The range ends before it starts, so this shows the newest windows.")
    return replace(choice, span=Span(model.calendar.window_of(start)[0], model.calendar.window_of(end - 1)[1]))


def _with_segment(choice: Choice, query: Mapping[str, str]) -> Choice:
    if not (column := query.get("segment")):
        return choice
    if column not in choice.model.segments:
        raise ValueError(not_found("segment column", column, choice.model.segments, "all segments"))
    return replace(choice, segment=(column, query.get("value", "")))
