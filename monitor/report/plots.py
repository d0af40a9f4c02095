"""The geometry of the charts that templates/plot.html draws, for the status page and the audit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from monitor.tables import Floats
from monitor.windows import DAY, MINUTE, Calendar, Width, to_datetime

_UNITS = 1000  # the side of the square that paths are drawn in
_MOST_TICKS = 6
_TIME_STEPS = "1s 5s 15s 1m 5m 15m 1h 3h 6h 12h 1d 2d 1w 2w 1mo 2mo 3mo 6mo 1y 2y 5y 10y 50y"


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    label: str = ""
    log: bool = False

    @classmethod
    def around(cls, values: ArrayLike, label: str = "", *, log: bool = False) -> Self:
        """An axis from one round number to another that holds the values."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = np.log10(values) if log else np.asarray(values, float)
        finite = scaled[np.isfinite(scaled)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
        power = 10.0 ** math.floor(math.log10(span / 5))
        step = max(next(size * power for size in (1, 2, 5, 10, 20) if span / (size * power) < 5.001), int(log))
        first = math.floor(low / step + 1e-9)
        ticks = np.arange(first, max(math.ceil(high / step - 1e-9), first + 1) + 1) * float(step)
        ticks = 10**ticks if log else ticks
        return cls(ticks[0], ticks[-1], [(tick, _tick_text(tick)) for tick in ticks.tolist()], label, log)

    @classmethod
    def of_time(cls, start: int, end: int, zone: ZoneInfo) -> Self:
        widths = map(Width.parse, _TIME_STEPS.split())
        width = next(width for width in widths if end - start <= _MOST_TICKS * width.nominal)
        edges, _ = Calendar(width, zone).spanning(np.array([start]), np.array([end]))
        ticks = [edge for edge in edges.tolist() if edge >= start]
        return cls(start, end, [(tick, _time_text(tick, zone, width, tick == ticks[0])) for tick in ticks])

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        scale = np.log if self.log else np.asarray
        low, high = scale((self.low, self.high))
        return np.asarray((scale(np.clip(values, self.low, self.high)) - low) / (high - low))

    def percent(self, value: float) -> float:
        return round(100 * float(self.share(value)), 2)


@dataclass(frozen=True, eq=False)
class Line:
    label: str  # in the legend, unless empty
    style: str  # CSS classes
    x: ArrayLike
    y: ArrayLike  # NaN is a gap
    band: tuple[Floats, Floats] | None = None
    dots: bool = False
    is_joined: bool = True


@dataclass(frozen=True)
class Stretch:
    """Part of the x axis. It is shaded if it has a style, shows `text` as a tooltip, and may be a link."""

    start: float
    end: float
    text: str
    style: str = ""
    link: str = ""


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    spans: Sequence[Stretch] = ()
    note: str = ""

    def stroke(self, line: Line) -> str:
        return "".join(f"M{' '.join(run)}" for run in self._runs(line.x, line.y) if len(run) > 1 and line.is_joined)

    def dots(self, line: Line) -> str:
        """Strokes of no length, which stay round however the chart is stretched."""
        runs = self._runs(line.x, line.y)
        return "".join(f"M{point}h0" for run in runs if line.dots or len(run) == 1 for point in run)

    def band(self, x: ArrayLike, limits: tuple[Floats, Floats]) -> str:
        lower, upper = (self._runs(x, limit) for limit in limits)
        return "".join(f"M{' '.join(low + high[::-1])}z" for low, high in zip(lower, upper, strict=True))

    def _runs(self, x: ArrayLike, y: ArrayLike) -> list[list[str]]:
        """The points between gaps."""
        runs: list[list[str]] = [[]]
        for across, up in zip(self.x.share(x).tolist(), self.y.share(y).tolist(), strict=True):
            if math.isnan(across + up):
                runs.append([])
            else:
                runs[-1].append(f"{_UNITS * across:.0f},{_UNITS * (1 - up):.0f}")
        return [run for run in runs if run]


def _tick_text(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def _time_text(instant: int, zone: ZoneInfo, step: Width, first: bool) -> str:
    moment = to_datetime(instant, zone)
    if step.months:
        return f"{moment:%Y}" if moment.month == 1 else f"{moment:%b %Y}" if first else f"{moment:%b}"
    if step.nominal >= DAY or (moment.hour, moment.minute, moment.second) == (0, 0, 0):
        return f"{moment.day} {moment:%b}"
    return f"{moment:%H:%M}" if step.nominal >= MINUTE else f"{moment:%H:%M:%S}"


SHARES = Axis.around([0, 1])
