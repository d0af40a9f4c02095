"""Numbers, dates, plurals and names, as people read them. Files and DataFrames keep every digit."""

import math
from collections.abc import Iterable, Mapping
from datetime import time as time_of_day
from zoneinfo import ZoneInfo

from monitor.stats.registry import METRICS
from monitor.windows import DAY, MINUTE, Calendar, Width, format_duration, to_datetime

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}


def number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}f}"


def cell_text(cell: str | float | bool | None) -> str:
    """A value of any kind and size, in a table."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, str):
        return cell
    if cell and abs(cell) < 0.01:
        return f"{cell:.3g}"
    return f"{cell:,.0f}" if isinstance(cell, int) or (cell and abs(cell) >= 100) else number(cell)


def percent(share: float | None) -> str:
    """With more digits near 0% and 100%, where they matter."""
    if share is None:
        return "undefined"
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{round(100 * share, 1 if share < 0.99 else 3):g}%"


def metric_name(name: str) -> str:
    """Of a metric, or of a column that is named like one."""
    return METRICS[name].title if name in METRICS else name.replace("_", " ")


def metric_value(metric: str, value: float) -> str:
    if metric in ("recall", "precision", "specificity", "accuracy"):
        return percent(value)
    return f"{round(value, 3 if 0.01 < value < 0.99 else 5):g}"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 'es' if noun.endswith('s') else 's'}"


def listing(items: Iterable[str], most: int = 4) -> str:
    """Such as "a, b and c"."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counts_by_name(counts: Mapping[str, int]) -> str:
    """Such as "1,200 bad_score, 3 bad_time"."""
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()) if count)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "PR-AUC" as it is."""
    return text[:1].upper() + text[1:]


def moment(calendar: Calendar, time: int) -> str:
    """Such as "3 April 2026", for a sentence."""
    local = to_datetime(time, calendar.zone)
    return f"{local.day} {local:%B %Y}" + ("" if calendar.width.nominal >= DAY else f" {local:%H:%M}")


def stretch_of_time(calendar: Calendar, start: int, end: int) -> str:
    """Such as "from 8 April to 11 May 2026". Of whole days it names the last one, and not the one after it."""
    calendar = _coarsest(calendar, start, end)
    last = _last_shown(calendar, end)
    first_words, last_words = moment(calendar, start), moment(calendar, last)
    if first_words == last_words:
        return f"on {first_words}"
    year = f" {to_datetime(last, calendar.zone).year}"
    return f"from {first_words.replace(year, '')} to {last_words}"


def date_range(calendar: Calendar, start: int, end: int) -> str:
    """Such as "2026-04-08 to 2026-05-11", for a table. Like `stretch_of_time`, it names the last day."""
    calendar = _coarsest(calendar, start, end)
    first, last = calendar.label(start), calendar.label(_last_shown(calendar, end))
    return first if first == last else f"{first} to {last.removeprefix(first.partition(' ')[0]).strip()}"


def _coarsest(calendar: Calendar, start: int, end: int) -> Calendar:
    """Short windows from one midnight to another are named as days."""
    is_whole = calendar.width.nominal < DAY and all(
        to_datetime(edge, calendar.zone).time() == time_of_day.min for edge in (start, end)
    )
    return Calendar(Width(DAY), calendar.zone) if is_whole else calendar


def last_moment(calendar: Calendar, end: int) -> str:
    """Of something that stops at `end`: its last day, or with short windows the time itself."""
    return moment(calendar, _last_shown(calendar, end))


def _last_shown(calendar: Calendar, end: int) -> int:
    return end - 1 if calendar.width.nominal >= DAY else end


def window_count(width: Width, count: int) -> str:
    """Such as "46 daily windows" or "12 windows of 5 minutes"."""
    length = str(width)
    if adjective := {"1h": "hourly", "1d": "daily", "1w": "weekly", "1mo": "monthly"}.get(length):
        return plural(count, f"{adjective} window")
    return f"{plural(count, 'window')} of {_spelled_out(length)}"


def time_ago(age: int) -> str:
    return "just now" if age < MINUTE else f"{_spelled_out(format_duration(age))} ago"


def _spelled_out(duration: str) -> str:
    """From "5m" to "5 minutes"."""
    unit = duration.lstrip("0123456789.")
    return plural(float(duration.removesuffix(unit)), _UNITS[unit])


def wall_clock(time: int, zone: ZoneInfo | None = None) -> str:
    return f"{to_datetime(time, zone):%Y-%m-%d %H:%M}"


def byte_size(size: float) -> str:
    unit, scale = next((pair for pair in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)) if size >= pair[1]), ("kB", 1e3))
    return f"{size / scale:,.{1 if size < 10 * scale else 0}f} {unit}"
