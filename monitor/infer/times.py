"""Which columns hold the times, and how they are written."""

import re
from collections.abc import Sequence

from monitor.infer import vocabulary
from monitor.infer.column_profile import ColumnProfile, best_named
from monitor.infer.draft import Draft
from monitor.infer.hints import Hints
from monitor.infer.log import Log
from monitor.infer.profile import Profile
from monitor.sources.casts.columns import literal
from monitor.sources.files.folders import FOLDER_TIME

_COUNTS = {  # each format's range of values for plausible years
    "epoch_days": (10_000, 29_999),
    "excel": (30_000, 73_050),
    "epoch_s": (1e8, 1e10),
    "epoch_ms": (1e11, 1e13),
    "epoch_us": (1e14, 1e16),
    "epoch_ns": (1e17, 8e18),
}
_DAY_AND_MONTH = r"(\d\d?)([-/.])(\d\d?)"
_LOCAL_DATE = re.compile(_DAY_AND_MONTH + r"\2(\d{4}|\d\d)(?!\d)(.*)")
_CLOCK = re.compile(r"(,? +|T)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?( ?[+-]\d\d:?\d\d)?")


def time_columns(profile: Profile) -> list[ColumnProfile]:
    def has_times(column: ColumnProfile) -> bool:
        if column.is_named("version") or column.name == FOLDER_TIME:
            return False
        if not column.is_named(vocabulary.TIME) or column.words[-1] == "id" or not column.is_numeric:
            return column.has_dates
        is_days = column.is_mostly_within(10_000, 30_000) and column.is_named("date day")
        return is_days or column.is_mostly_within(30_000, 73_050) or column.is_mostly_within(19_000_101, 8e18)

    return [column for column in profile.columns if has_times(column)]


def find_time(profile: Profile, hints: Hints) -> ColumnProfile:
    """A date among the model's inputs, such as a customer's birthday, is chosen only if there is no other."""
    if hints.time:
        return profile.named(hints.time, "--time")
    times = time_columns(profile)
    early = [column for column in times if not column.is_named(vocabulary.LABEL_TIME)] or times
    own = [column for column in early if not column.is_input and not _is_far_from_its_folder(column)]
    found = best_named(own, vocabulary.TIME) or next(iter(own), None) or _folder_time(profile)
    if found := found or best_named(early, vocabulary.TIME) or next(iter(early), None):
        return found
    raise profile.lacks("the time of each prediction", "--time")


def find_label_time(labels: Profile, time: ColumnProfile) -> ColumnProfile | None:
    """In a table of outcomes, any time is the label's, unless it is a copy of the prediction's."""
    others = [column for column in time_columns(labels) if column is not time and not column.is_input]
    in_feedback = [column for column in others if column.parent and column.parent.is_named(vocabulary.LABEL_TIME)]
    if named := best_named(others, vocabulary.LABEL_TIME) or next(iter(in_feedback), None):
        return named
    if labels is time.profile:
        return None
    fresh = [column for column in others if not column.is_named(vocabulary.SCORING_TIME)]
    folder = _folder_time(labels)
    return fresh[-1] if fresh else folder if folder and folder.distinct > 1 else None


def _is_far_from_its_folder(column: ColumnProfile) -> bool:
    """Whether the column is typically over a month from the date of its folder, as a `signup_date` would be."""
    folder = _folder_time(column.profile)
    if not folder or folder.distinct < 2 or set(column.words) <= set(vocabulary.TIME.split()):
        return False
    days = f"date_diff('day', TRY_CAST({column.text} AS TIMESTAMPTZ), {folder.value}::TIMESTAMPTZ)"
    return column.profile.count(f"median(abs({days}))") > 31


def _folder_time(profile: Profile) -> ColumnProfile | None:
    column = profile.find(FOLDER_TIME)
    return column if column and column.is_given.all() else None


def set_times(draft: Draft, log: Log, columns: dict[str, ColumnProfile]) -> None:
    """Sets each key, and records the time format, which may be ambiguous in a later file."""
    names = {key: column.name for key, column in columns.items()}
    patterns = {} if log.source.time_format else _patterns(log.profile, list(columns.values()))
    counts = {_count_format(column) for column in columns.values() if column.is_numeric}
    formats = {pattern for some in patterns.values() for pattern in some} | counts
    if len(formats) == 1 and None not in formats and not log.source.time_format:
        draft.set(log.key, "time_format", to=formats.pop(), note="Worked out from the times that are there now.")
    elif not log.source.url:
        for key, column in columns.items():
            if column in patterns:
                value = f"try_strptime({column.text}, [{', '.join(map(literal, patterns[column]))}])"
                value = f"coalesce({value}::VARCHAR, {column.text})"
                names[key] = log.add_column(f"read_{key}", value, f"{column.name} is read by its own patterns.")
    for key, name in names.items():
        note = "When the label became known." if key == "label_time" or log.key == "outcomes" else ""
        folder = "The time in the name of each file's folder." if name == FOLDER_TIME else ""
        draft.set(log.key, key, to=name, note=f"{note} {folder}".strip())


def _count_format(column: ColumnProfile) -> str | None:
    if column.is_mostly_within(19_000_101_000_000, 21_991_231_235_959):  # digits such as 20260113093000
        return None
    return next((name for name, (low, high) in _COUNTS.items() if column.is_mostly_within(low, high)), None)


def _patterns(profile: Profile, columns: Sequence[ColumnProfile]) -> dict[ColumnProfile, list[str]]:
    """Of the columns with dates such as 13/01/2026, if any date in them shows whether the day comes first."""
    dates = {column: [date for text in column.given if (date := _LOCAL_DATE.fullmatch(text))] for column in columns}
    local = [column for column in columns if dates[column]]

    def is_a_day(group: int) -> bool:
        parts = (f"regexp_extract({column.text}, '^{_DAY_AND_MONTH}', {group})" for column in local)
        return any(profile.count(f"max(TRY_CAST({part} AS INTEGER))") > 12 for part in parts)

    day_first = is_a_day(1)
    if day_first == is_a_day(3):
        return {}
    found = {column: {_pattern(date, day_first) for date in dates[column]} for column in local}
    if any(None in some for some in found.values()):
        return {}
    return {column: sorted(filter(None, some)) for column, some in found.items()}


def _pattern(date: re.Match[str], day_first: bool) -> str | None:
    _, mark, _, year, rest = date.groups()
    parts = ["%d", "%m"] if day_first else ["%m", "%d"]
    pattern = mark.join([*parts, "%Y" if len(year) == 4 else "%y"])
    if len(year) == 2 and day_first:  # 26-01-13 may as well start with the year
        return None
    if not (clock := _CLOCK.fullmatch(rest)):
        return None if rest else pattern
    gap, seconds, fraction, half, offset = clock.groups()
    ends = ((seconds, ":%S"), (fraction, ".%f"), (half, "%p"), (offset, "%z"))
    tail = "".join(" " * part.startswith(" ") + code for part, code in ends if part)
    return f"{pattern}{gap}{'%I' if half else '%H'}:%M{tail}"
