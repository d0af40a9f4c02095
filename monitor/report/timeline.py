"""Charts of one class's metrics by prediction time. Neighbouring windows are pooled when there are too many to draw."""

import math
from collections.abc import Iterator

import numpy as np

from monitor.config import Floor, Model
from monitor.report.one_class import one_against_rest
from monitor.report.plots import SHARES, Axis, Line, Plot, Stretch
from monitor.results import VersionResult
from monitor.stats.kernels import MetricInputs, accuracy
from monitor.stats.metrics import measure
from monitor.stats.pooling import pool
from monitor.tables import Bools, Floats, Ints, Windows
from monitor.wording import capitalised, date_range, metric_name, number, plural

_MOST_POINTS = 120
_ENOUGH_POINTS = 40
_ENOUGH_CASES = 50  # in a point; with fewer, a line shows mostly chance
_NOTES = {"calibration_drift": "0 is as in the baseline; +0.69 is twice the odds at the same scores."}


def without_strays(windows: Windows) -> Windows:
    """Leaves out the odd window that lies years from the rest, which would squeeze them into a line."""
    if len(windows) < 5:
        return windows
    margin = len(windows) // 100 + 1
    first, last = windows.start[margin], windows.start[-1 - margin]
    return windows.take(slice(np.searchsorted(windows.start, first - 5 * (last - first)), None))


class Timeline:
    """`windows` are some of the version's, and at least one."""

    def __init__(self, model: Model, version: VersionResult, windows: Windows, class_index: int) -> None:
        self._model, self._version, self._class_name = model, version, model.classes[class_index]
        self._every_class, self._groups = without_strays(windows), list[Ints]()
        windows = one_against_rest(self._every_class, class_index)
        self.axis = Axis.of_time(int(windows.start[0]), int(windows.end[-1]), model.timezone)
        place = np.rint((windows.start - windows.start[0]) / model.window.nominal)
        length, cases = place[-1] + 1, max(float(np.median(windows.support[:, 1])), 1)
        # Windows in a point.
        self.pooled = math.ceil(max(length / _MOST_POINTS, min(length / _ENOUGH_POINTS, _ENOUGH_CASES / cases)))
        if self.pooled > 1:
            key = 2 * (place // self.pooled) + windows.final
            self._groups = [np.flatnonzero(key == point) for point in dict.fromkeys(key.tolist())]
            windows = pool(windows, self._groups)
        reference = one_against_rest(version.baseline.total, class_index) if version.baseline else None
        self._points, self._metrics = windows, measure(windows, reference)
        self._baseline = measure(reference).classes if reference else {}

    def metrics(self) -> list[str]:
        """Those worth a chart, the ones with floors first."""
        usual = filter(self._model.supports, ("recall", "precision", "pr_auc", "calibration_drift"))
        return list(dict.fromkeys((*self._model.floors.get(self._class_name, ()), *usual)))

    def plot(self, metric: str) -> Plot:
        band = [limit[:, 1] for limit in self._metrics.intervals.get(metric, ())]
        reference = float(self._baseline[metric][0, 1]) if metric in self._baseline else math.nan
        floor = self._model.floors.get(self._class_name, {}).get(metric)
        return self._plot(metric, self._metrics.classes[metric][:, 1], band, reference, floor)

    def accuracy_plot(self) -> Plot:
        """Of all classes."""
        points = pool(self._every_class.without_scores(), self._groups) if self._groups else self._every_class
        baseline = self._version.baseline
        reference = float(accuracy(MetricInputs(baseline.total))[0]) if baseline else math.nan
        floor = self._model.overall_floors.get("accuracy")
        return self._plot("accuracy", accuracy(MetricInputs(points)), [], reference, floor)

    def _plot(self, metric: str, values: Floats, band: list[Floats], reference: float, floor: Floor | None) -> Plot:
        final = self._points.final
        lines = [
            self._line(label, style, chosen, values, band)
            for label, style, chosen in (("final", "series-0", final), ("provisional", "provisional", ~final))
            if not np.isnan(values[chosen]).all()
        ]
        ends = self.axis.low, self.axis.high
        if not math.isnan(reference):
            lines.insert(0, Line(f"baseline {number(reference)}", "reference", ends, [reference] * 2))
        if floor:
            lines.append(Line(f"floor {floor.limit:g}", "floor", ends, [floor.limit] * 2))
        shown = np.concatenate([[0], *(line.y for line in lines)])
        axis = SHARES if metric == "recall" else Axis.around(shown)
        title = capitalised(metric_name(metric))
        spans = [*self._incidents(metric), *self._tips(values, band, of_all=metric == "accuracy")]
        return Plot(title, self.axis, axis, lines, spans, _NOTES.get(metric, ""))

    def scores_plot(self) -> Plot:
        """What the model expected beside what happened. The two part when scores lose their meaning."""
        final = self._points.final
        series = {"share of rows in the class": "prevalence", "mean score": "mean_score"}
        columns = {label: self._metrics.classes[metric][:, 1] for label, metric in series.items()}
        lines = [
            self._line(label, f"series-{index}", final, values, [])
            for index, (label, values) in enumerate(columns.items())
        ]
        axis = Axis.around(np.append(list(columns.values()), 0))
        return Plot("Scores and outcomes", self.axis, axis, lines, list(self._incidents("recall")))

    def _line(self, label: str, style: str, chosen: Bools, values: Floats, band: list[Floats]) -> Line:
        start, end = self._points.start[chosen], self._points.end[chosen]
        gaps = np.flatnonzero(start[1:] - end[:-1] > self.pooled * self._model.window.nominal) + 1
        x = np.insert((start + end) / 2, gaps, np.nan)
        y, *limits = (np.insert(column[chosen], gaps, np.nan) for column in (values, *band))
        return Line(label, style, x, y, (limits[0], limits[1]) if limits else None, dots=len(start) <= 45)

    def _incidents(self, metric: str) -> Iterator[Stretch]:
        about: tuple[str | None, str, None] = self._class_name, metric.removesuffix("_drift"), None
        kind = "floor" if metric in self._model.floors.get(self._class_name, ()) else "drift"
        if metric in self._model.overall_floors:
            about, kind = (None, metric, None), "floor"
        for incident in self._version.incidents:
            end = incident.cleared or self.axis.high
            mine = (incident.class_name, incident.metric, incident.segment) == about and incident.kind == kind
            if mine and end > self.axis.low and incident.raised <= self.axis.high:
                yield Stretch(incident.raised, end, incident.message, "breach" if kind == "floor" else "drift")

    def _tips(self, values: Floats, band: list[Floats], *, of_all: bool) -> Iterator[Stretch]:
        points, calendar = self._points, self._model.calendar
        for row, (start, end) in enumerate(zip(points.start.tolist(), points.end.tolist(), strict=True)):
            when = calendar.label(start) if self.pooled == 1 else date_range(calendar, start, end)
            interval = f" ({band[0][row]:.2f} to {band[1][row]:.2f})" if band and not np.isnan(values[row]) else ""
            state = "" if points.final[row] else ", provisional"
            cases = plural(int(points.labeled[row]), "row") if of_all else plural(int(points.support[row, 1]), "case")
            yield Stretch(start, end, f"{when}: {number(values[row])}{interval}, {cases}{state}")
