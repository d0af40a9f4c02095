"""Times in the query of a URL."""

import re
from collections.abc import Mapping
from zoneinfo import ZoneInfo

from monitor.windows import parse_time

_OFFSET_AFTER_A_SPACE = re.compile(r"([Tt ]\d\d[\d:.,]*) (\d\d[\d:]*)$")


def time_in(query: Mapping[str, str], key: str, zone: ZoneInfo) -> int | None:
    """Raises a ValueError that names the key."""
    if not query.get(key):
        return None
    try:
        # A "+" that was not escaped arrives as a space.
        return parse_time(_OFFSET_AFTER_A_SPACE.sub(r"\1+\2", query[key].strip()), zone)
    except ValueError as error:
        raise ValueError(f"`{key}`: {error}") from None
