from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.windows import DAY, HOUR, Calendar, Width, parse_time, rfc3339


@pytest.mark.parametrize(
    ("width", "zone", "instant", "start", "hours"),
    [
        ("1d", "US/Pacific", "2022-03-13T12:00", "2022-03-13T08:00:00Z", 23),
        ("1d", "US/Pacific", "2022-11-06T12:00", "2022-11-06T07:00:00Z", 25),
        ("1h", "US/Pacific", "2022-11-06T01:30-08:00", "2022-11-06T09:00:00Z", 1),
        ("6h", "US/Pacific", "2022-03-13T04:00", "2022-03-13T08:00:00Z", 5),
        ("1h", "Asia/Kolkata", "2026-01-01T10:59", "2026-01-01T04:30:00Z", 1),
        ("1w", "UTC", "2026-01-04T23:59", "2025-12-29T00:00:00Z", 168),
        ("1mo", "UTC", "2024-02-29", "2024-02-01T00:00:00Z", 29 * 24),
        ("1d", "America/Sao_Paulo", "2018-11-04T12:00", "2018-11-04T03:00:00Z", 23),
    ],
)
def test_windows_follow_the_wall_clock(width, zone, instant, start, hours):
    calendar = Calendar(Width.parse(width), ZoneInfo(zone))
    first, last = calendar.window_of(parse_time(instant, calendar.zone))
    assert (rfc3339(first), last - first) == (start, hours * HOUR)


@pytest.mark.parametrize("width", ["5m", "2h", "1d", "3d", "1mo"])
@pytest.mark.parametrize("zone", ["America/Havana", "Australia/Lord_Howe", "Pacific/Apia"])
def test_windows_tile_a_year_of_odd_clock_changes(width, zone):
    calendar = Calendar(Width.parse(width), ZoneInfo(zone))
    first = parse_time("2011-02-01", calendar.zone)
    starts, ends = calendar.spanning(np.array([first]), np.array([first + 365 * DAY]))
    assert (starts[1:] == ends[:-1]).all()
    assert (starts < ends).all()
    assert starts[0] <= first < first + 365 * DAY < ends[-1]
