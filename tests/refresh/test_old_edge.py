"""Which lost rows have expired, from the counts by day."""

import pytest

from monitor.engine.day_counts import DayCount
from monitor.refresh.losses import old_edge
from monitor.windows import DAY


def expired_days(lost, *, has_begun=False):
    """Of ten days with 100 rows each. The lost and the remaining rows of a day are both spread all over it."""
    lost = [*lost, *[0] * (10 - len(lost))]
    remaining, gone = (
        {day: DayCount(rows, day * DAY, (day + 1) * DAY - 1) for day, rows in enumerate(counts) if rows}
        for counts in ([100 - rows for rows in lost], lost)
    )
    return (old_edge(remaining, gone, has_begun=has_begun) or 0) / DAY


@pytest.mark.parametrize(
    ("lost", "days"),
    [
        pytest.param([100, 100], 2, id="the oldest days"),
        pytest.param([97, 100, 91], 3, id="with strays"),
        pytest.param([100, 50], 2, id="ending inside a day"),
        pytest.param([100, 0, 0, 100], 1, id="and a correction further on"),
        pytest.param([0, 100], 0, id="a day in the middle"),
        pytest.param([1], 0, id="one row of the oldest day"),
        pytest.param([20], 0, id="a fifth of the oldest day, scattered over it"),
        pytest.param([20] * 10, 0, id="some rows of every day"),
    ],
)
def test_only_a_loss_at_the_old_edge_is_expiry(lost, days):
    assert expired_days(lost) == days


def test_a_source_that_expires_rows_may_take_them_one_at_a_time():
    assert expired_days([1], has_begun=True) == 1
