"""Charts of one class's metrics by prediction time. Neighbouring windows are pooled when there are too many to draw."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from monitor.config import Floor, Model
from monitor.report import status
from monitor.report.one_class import one_against_rest
from monitor.report.plots import SHARES, Axis, Line, Plot, Stretch
from monitor.report.stages import groups_by, is_unsettled, stages_of
from monitor.report.worst_stretch import worst_stretch
from monitor.results import Incident, VersionResult
from monitor.stats.counts import COUNTED
from monitor.stats.intervals import proportion_interval
from monitor.stats.kernels import MetricInputs, independent_cases
from monitor.stats.pooling import pool
from monitor.stats.registry import METRICS
from monitor.tables import PROPORTIONS, Bools, Floats, Windows
from monitor.windows import LATEST, Span
from monitor.wording import capitalised, date_range, metric_name, number, plural

_MOST_POINTS = 120
_ENOUGH_POINTS = 40
_ENOUGH_CASES = 50  # in a point; with fewer, a line shows mostly chance
_NEARLY_LABELLED = 0.9
_FALSE_DOTS, _FEWEST_FOR_A_DOT = 0.05, 5  # the chance of a false dot in a chart; the cases that a dot needs
_NOTES = {"calibration_drift": "0 is as in the baseline; +0.69 is twice the odds at the same scores."}


def without_strays(windows: Windows) -> Windows:
    """Drops a few windows that lie long before the rest, which would otherwise squeeze the chart."""
    if len(windows) < 5:
        return windows
    margin = len(windows) // 100 + 1
    first, last = windows.start[margin], windows.start[-1 - margin]
    return windows.take(slice(np.searchsorted(windows.start, first - 5 * (last - first)), None))


@dataclass(frozen=True, eq=False)
class _Series:
    """One metric at each point. The limits are a 95% interval, or the range that missing labels leave open."""

    values: Floats
    limits: tuple[Floats, Floats] | None


class Timeline:
    """`windows` is a non-empty part of the version's. With `link`, each point links to its own windows."""

    def __init__(
        self,
        model: Model,
        version: VersionResult,
        windows: Windows,
        class_index: int,
        *,
        now: int = LATEST,
        chosen: Span | None = None,
        link: Callable[[Span], str] | None = None,
    ) -> None:
        self._model, self._version, self._class_index = model, version, class_index
        self._now, self._chosen, self._link = now, chosen, link
        self._class_name, self._every_class = model.classes[class_index], without_strays(windows)
        windows = self._windows = one_against_rest(self._every_class, class_index)
        self.axis = Axis.of_time(int(windows.start[0]), int(windows.end[-1]), model.timezone)
        place = np.rint((windows.start - windows.start[0]) / model.window.nominal).astype(np.int64)
        length, cases = place[-1] + 1, max(float(np.median(windows.support[:, 1])), 1)
        # Windows in a point.
        self.pooled = math.ceil(max(length / _MOST_POINTS, min(length / _ENOUGH_POINTS, _ENOUGH_CASES / cases)))
        self._groups = groups_by(place // self.pooled, windows, now)
        self._points = self._pool(windows.without_scores())

    def metrics(self) -> list[str]:
        """Those worth a chart, the ones with floors first."""
        usual = ["recall", "precision", "pr_auc", *["calibration_drift"] * bool(self._version.baseline)]
        return list(
            dict.fromkeys((*self._model.floors.get(self._class_name, ()), *filter(self._model.supports, usual)))
        )

    def plot(self, metric: str) -> Plot:
        """Of the class, or for accuracy of all classes."""
        series, floor, reference = self._series(metric), self._floor(metric), self._in_the_baseline(metric)
        if metric == "predicted_share":  # it waits for no label
            lines = [self._line("", "series-0", np.ones(len(self._points), bool), series)]
        else:
            lines = [*self._stages(series), *self._low_windows(metric, series)]
        ends = self.axis.low, self.axis.high
        if not math.isnan(reference):
            lines.insert(0, Line(f"baseline {number(reference)}", "reference", ends, [reference] * 2))
        if floor:
            lines.append(Line(f"floor {floor.limit:g}", "floor", ends, [floor.limit] * 2))
        axis = SHARES if metric == "recall" else Axis.around(np.concatenate([[0], *(line.y for line in lines)]))
        title = "Share of rows flagged" if metric == "predicted_share" else capitalised(metric_name(metric))
        spans = [*self._shading(metric), *self._tips(metric, series)]
        return Plot(title, self.axis, axis, lines, spans, _NOTES.get(metric, ""))

    def spark(self, metric: str) -> Plot:
        """Of one of COUNTED, small and without words."""
        lines = [
            replace(line, dots=False, band=line.band if line.style == "provisional" else None)
            for line in self._stages(self._series(metric))
        ]
        if floor := self._floor(metric):
            lines.append(Line("", "floor", (self.axis.low, self.axis.high), [floor.limit] * 2))
        return Plot(f"{capitalised(metric_name(metric))} in the newest windows", self.axis, SHARES, lines)

    def scores_plot(self) -> Plot:
        """The mean score beside the prevalence. The two lines diverge when calibration drifts."""
        metrics = {"share of rows in the class": "prevalence", "mean score": "mean_score"}
        columns = {label: self._series(metric).values for label, metric in metrics.items()}
        lines = [
            self._line(label, f"series-{index}", self._points.final, _Series(values, None))
            for index, (label, values) in enumerate(columns.items())
        ]
        axis = Axis.around(np.append(list(columns.values()), 0))
        return Plot("Scores and outcomes", self.axis, axis, lines, list(self._shading("recall")))

    def _pool(self, windows: Windows) -> Windows:
        return windows if self.pooled == 1 else pool(windows, self._groups)

    @cached_property
    def _with_scores(self) -> MetricInputs:
        baseline = self._version.baseline
        reference = one_against_rest(baseline.total, self._class_index) if baseline else None
        return MetricInputs(self._pool(self._windows), reference)

    @cached_property
    def _spans(self) -> list[Span]:
        return list(map(Span, self._points.start.tolist(), self._points.end.tolist()))

    @cached_property
    def _links(self) -> list[str]:
        return [self._link(span) if self._link else "" for span in self._spans]

    def _series(self, metric: str) -> _Series:
        unsettled, declared = is_unsettled(self._points), METRICS[metric]
        # Early labels are seldom a fair sample, so a value from them could show a recovery that did not happen.
        is_early = unsettled & (self._points.labeled < _NEARLY_LABELLED * self._points.rows)
        if metric == "accuracy":
            inputs = MetricInputs(self._pool(self._every_class.without_scores()))
            values = declared.kernel(inputs)
            lowest, highest = (np.where(unsettled, one[:, 0], values) for one in inputs.outcomes.left_open(metric))
            return _Series(np.where(is_early, np.nan, values), (lowest, highest))
        inputs = MetricInputs(self._points) if metric in (*COUNTED, "predicted_share") else self._with_scores
        values = declared.kernel(inputs)[:, 1]
        if metric == "predicted_share":
            return _Series(values, None)
        values = np.where(is_early, np.nan, values)
        if declared.interval is None:
            return _Series(values, None)
        meanwhile = inputs.outcomes.left_open(metric) if metric in COUNTED else np.nan
        has_interval = ~unsettled if metric in COUNTED else ~is_early
        low, high = np.where(has_interval[:, None], declared.interval(inputs), meanwhile)
        return _Series(values, (low[:, 1], high[:, 1]))

    def _in_the_baseline(self, metric: str) -> float:
        if not (baseline := self._version.baseline):
            return math.nan
        if metric == "accuracy":
            return float(METRICS[metric].kernel(MetricInputs(baseline.total))[0])
        return float(METRICS[metric].kernel(MetricInputs(one_against_rest(baseline.total, self._class_index)))[0, 1])

    def _floor(self, metric: str) -> Floor | None:
        return self._model.overall_floors.get(metric) or self._model.floors.get(self._class_name, {}).get(metric)

    def _stages(self, series: _Series) -> list[Line]:
        final = self._points.final
        is_bounded = series.limits is not None and is_unsettled(self._points).any()
        provisional = "provisional, with the range left open" if is_bounded else "provisional"
        stages = ("final", "series-0", final), (provisional, "provisional", ~final)
        drawn = np.isfinite(series.values) | (series.limits is not None and np.isfinite(series.limits[0]))
        return [self._line(label, style, chosen, series) for label, style, chosen in stages if drawn[chosen].any()]

    def _line(self, label: str, style: str, chosen: Bools, series: _Series) -> Line:
        start, end = self._points.start[chosen], self._points.end[chosen]
        gaps = np.flatnonzero(start[1:] - end[:-1] > self.pooled * self._model.window.nominal) + 1
        x = np.insert((start + end) / 2, gaps, np.nan)
        y, *limits = (np.insert(column[chosen], gaps, np.nan) for column in (series.values, *(series.limits or ())))
        return Line(label, style, x, y, (limits[0], limits[1]) if limits else None, dots=len(start) <= 45)

    def _low_windows(self, metric: str, series: _Series) -> Iterator[Line]:
        """Dots for single bad windows, which pooling would hide."""
        if self.pooled == 1 or metric not in PROPORTIONS or not series.limits:
            return
        windows = self._windows.without_scores().take(np.concatenate(self._groups))
        inputs, of_its_point = MetricInputs(windows), series.limits[0].repeat([len(group) for group in self._groups])
        values, cases = inputs.outcomes.value(metric)[:, 1], independent_cases(inputs, metric)[:, 1]
        _, highest = proportion_interval(values, cases, NormalDist().inv_cdf(1 - _FALSE_DOTS / len(windows)))
        if (low := windows.final & (cases >= _FEWEST_FOR_A_DOT) & (highest < of_its_point)).any():
            x, y = (windows.start + windows.end)[low] / 2, values[low]
            yield Line("one window, well under its neighbours", "single", x, y, dots=True, is_joined=False)

    def _shading(self, metric: str) -> Iterator[Stretch]:
        for incident in self._version.incidents:
            end = incident.cleared or self.axis.high
            if not (self._is_about(incident, metric) and end > self.axis.low):
                continue
            if (start := worst_stretch(self._model, self._version, incident, self._now).start) < self.axis.high:
                style = "breach" if incident.pages else "suspect" if incident.kind == "output" else "drift"
                yield Stretch(start, end, incident.message, style)
        if self._chosen and not (self._chosen.start <= self.axis.low and self.axis.high <= self._chosen.end):
            yield Stretch(*self._chosen, "", "chosen")

    def _is_about(self, incident: Incident, metric: str) -> bool:
        if metric == "predicted_share":
            return incident.kind == "output" and incident.class_name in (None, self._class_name)
        return (incident.kind, incident.class_name, incident.metric, incident.segment) == (
            "floor" if self._floor(metric) else "drift",
            None if metric == "accuracy" else self._class_name,
            metric.removesuffix("_drift"),
            None,
        )

    def _tips(self, metric: str, series: _Series) -> Iterator[Stretch]:
        points = self._points
        stages, unsettled = stages_of(points, self._now), is_unsettled(points)
        for row, span in enumerate(self._spans):
            said = number(series.values[row])
            limits = " to ".join(number(limit[row], 2) for limit in series.limits or ())
            if metric == "predicted_share":
                said += f" of {plural(int(points.rows[row]), 'row')}"
            elif unsettled[row] and metric in COUNTED:
                said = f"anywhere from {limits}, with {status.coverage(points, row)} of rows labelled"
            elif metric == "accuracy":
                said += f", {plural(int(points.labeled[row]), 'row')}"
            else:
                said += f" ({limits})" * (bool(limits) and said != "-")
                said += f", {plural(int(points.support[row, 1]), 'case')}"
            text = f"{date_range(self._model.calendar, *span)}: {said}" + f", {stages[row]}" * (stages[row] != "final")
            yield Stretch(*span, text, link=self._links[row])
