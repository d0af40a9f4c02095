"""The columns that come from where a file is, and not from what it holds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from monitor.windows import to_micros

PATH = "_path"
FOLDER_TIME = "_folder_time"

_YEAR = r"(?P<year>(?:19|20|21)\d\d)"
_TIMES = (
    # prediction-churn-2024_01_15T03_04_05_678Z, 2024-01-15T03:04:05.678Z, date=2024-01-15/hour=03
    re.compile(
        rf"(?<!\d){_YEAR}[-_](?P<month>\d\d)[-_](?P<day>\d\d)"
        r"(?:(?:[T _-]|/(?:hour=|hr=)?)(?P<hour>\d\d?)"
        r"(?:[-_:]?(?P<minute>\d\d)(?:[-_:]?(?P<second>\d\d)(?:[._](?P<fraction>\d{1,9}))?)?)?(?P<utc>Z)?)?/"
    ),
    # 2024/01/15/03, year=2024/month=1/day=15/hour=3
    re.compile(
        rf"/(?:year=)?{_YEAR}/(?:month=)?(?P<month>\d\d?)/(?:day=)?(?P<day>\d\d?)"
        r"(?:/(?:hour=)?(?P<hour>\d\d?)(?:/(?:minute=)?(?P<minute>\d\d))?)?/"
    ),
)


def folder_time(name: str, zone: ZoneInfo) -> int | None:
    """The innermost time in the names of a file's folders. Without a Z, it is in `zone`."""
    folders = unquote(name.rpartition("/")[0]) + "/"
    found = max((time for form in _TIMES for time in form.finditer(folders)), key=re.Match.end, default=None)
    if found is None:
        return None
    parts = found.groupdict("0")
    year, month, day, hour, minute, second = (
        int(parts.get(unit, 0)) for unit in ("year", "month", "day", "hour", "minute", "second")
    )
    micros = int(parts.get("fraction", "")[:6].ljust(6, "0"))
    with suppress(ValueError):
        return to_micros(
            datetime(year, month, day, hour, minute, second, micros, UTC if parts.get("utc") == "Z" else zone)
        )
    return None
