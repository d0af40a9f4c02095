from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.report.plots import SHARES, Axis, Line, Plot
from monitor.report.timeline import Timeline
from monitor.windows import DAY, HOUR
from tests.builders import START
from tests.report.results import daily, incident, result


def recall_plot(windows, **settings):
    one = result(windows, floors={"1": {"recall": 0.8}}, **settings)
    plot = Timeline(one.config, one.versions[0], windows, 1).plot("recall")
    return plot, {line.style: line for line in plot.lines}


def test_provisional_windows_the_floor_and_incidents_are_drawn_apart():
    windows = daily([0.9, 0.4, 0.5, 1]).replace(final=np.arange(4) < 3)
    plot, lines = recall_plot(windows, incidents=(incident(), incident(class_name="0")))
    assert [list(lines[style].y) for style in ("series-0", "provisional", "floor")] == [[0.9, 0.4, 0.5], [1], [0.8] * 2]
    assert [(span.start, span.end) for span in plot.spans if span.style] == [(START + DAY, START + 4 * DAY)]


def test_many_windows_pool_by_their_counts_and_never_with_provisional_ones():
    windows = daily([0.5, 1] * 120, cases=60).replace(final=np.arange(240) < 239)
    _, lines = recall_plot(windows)
    assert list(lines["series-0"].y) == [0.75] * 119 + [0.5]
    assert list(lines["provisional"].y) == [1]


def test_small_windows_that_are_low_by_chance_get_no_dot():
    recalls = np.random.default_rng(0).binomial(4, 0.9, 2000) / 4
    assert "single" not in recall_plot(daily(recalls, cases=4))[1]


def test_a_line_breaks_where_there_are_no_rows():
    plot, lines = recall_plot(daily([0.9] * 9).take([0, 1, 7, 8]))
    assert plot.stroke(lines["series-0"]).count("M") == 2


def test_a_stray_window_does_not_squeeze_the_chart():
    windows = daily([0.9] * 9)
    start = np.append(0, windows.start[1:])
    plot, _ = recall_plot(windows.replace(start=start, end=start + DAY))
    assert plot.x.low == START + DAY


def test_a_lone_point_is_a_dot():
    line = Line("", "", [0, 0.5, 1], [np.nan, 0.25, np.nan])
    plot = Plot("", SHARES, SHARES, [line])
    assert (plot.stroke(line), plot.dots(line)) == ("", "M500,750h0")


@pytest.mark.parametrize(
    ("values", "log", "labels"),
    [
        ([0, 0.27], False, "0 0.1 0.2 0.3"),
        ([-1.2, 3], False, "-2 -1 0 1 2 3"),
        ([0, 0], False, "0 0.2"),
        ([np.nan], False, "0 0.2 0.4 0.6 0.8 1"),
        ([0, 2400], False, "0 500 1k 1.5k 2k 2.5k"),
        ([0.002, 0.5], True, "0.001 0.01 0.1 1"),
    ],
)
def test_axes_end_on_round_numbers(values, log, labels):
    assert " ".join(text for _, text in Axis.around(values, log=log).ticks) == labels


@pytest.mark.parametrize(
    ("length", "labels"),
    [
        (14 * HOUR, ["21:00", "1 Jan", "03:00", "06:00", "09:00"]),
        (70 * DAY, ["5 Jan", "19 Jan", "2 Feb", "16 Feb", "2 Mar"]),
    ],
)
def test_time_ticks_follow_the_wall_clock(length, labels):
    ticks = Axis.of_time(START, START + length, ZoneInfo("America/New_York")).ticks
    assert [text for _, text in ticks] == labels
