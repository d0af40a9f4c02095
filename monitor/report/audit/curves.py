"""The audit's charts that are not by time: PR, ROC and reliability curves, and those of the analyses."""

from collections.abc import Mapping

import numpy as np

from monitor.analysis.finding import Chart
from monitor.report.plots import Axis, Line, Plot
from monitor.stats.calibration import Reliability
from monitor.stats.ragged import ratio
from monitor.stats.sketch import sketches_of
from monitor.tables import Scoring, Windows

_POINTS = 150
_FEWEST_ROWS = 10  # in a bin of the reliability curve
_SERIES_STYLES = 5


def curves(summaries: Mapping[str, Windows]) -> list[Plot]:
    """Of pooled summaries of one class against the rest, by their labels."""
    precision_recall, roc, reliability = [], [], []
    for index, (label, summary) in enumerate(summaries.items()):
        tables, style = sketches_of(summary.sketch, 1), f"series-{index}"
        if not tables.total_positives[0] or not tables.total_negatives[0]:
            continue
        if summary.scoring is not Scoring.CONFIDENCE:
            recall, alarms = tables.caught / tables.caught[-1], tables.false_alarms / tables.false_alarms[-1]
            # Even steps along the ROC curve keep its shape, and that of the PR curve, in few points.
            kept = np.unique(np.searchsorted(recall + alarms, np.linspace(0, 2, _POINTS)))
            precision = tables.caught / (tables.caught + tables.false_alarms)
            precision_recall.append(Line(f"{label} {summary.pr_auc[0, 1]:.2f}", style, recall[kept], precision[kept]))
            points = np.append(0, alarms[kept]), np.append(0, recall[kept])
            roc.append(Line(f"{label} {summary.roc_auc[0, 1]:.2f}", style, *points))
        if summary.scoring is Scoring.RAW:
            continue
        bins = Reliability.of(tables)
        filled = bins.weight * summary.labeled >= _FEWEST_ROWS * bins.weight.sum()
        x, y = (ratio(sums, bins.weight)[filled] for sums in (bins.expected, bins.observed))
        reliability.append(Line(label, style, x, y, dots=True))

    def shares(label: str) -> Axis:
        return Axis.around([0, 1], label)

    diagonal = Line("", "reference", (0, 1), (0, 1))
    ranking = [
        Plot("PR curve", shares("recall"), shares("precision"), precision_recall),
        Plot("ROC curve", shares("false positive rate"), shares("recall"), [diagonal, *roc]),
    ]
    calibration = Plot("Reliability", shares("mean score"), shares("share in the class"), [diagonal, *reliability])
    return ranking * bool(roc) + [calibration] * bool(reliability)


def plot_of(chart: Chart) -> Plot:
    xs = np.concatenate([list(chart.marks.values()), *(curve.x for curve in chart.curves)])
    ys = np.concatenate([[], *(curve.y for curve in chart.curves)])
    if chart.diagonal:
        xs = ys = np.append(xs, ys)
    x, y = Axis.around(xs, chart.x_label, log=chart.log_x), Axis.around(ys, chart.y_label, log=chart.log_y)
    lines = [Line("", "reference", (x.low, x.high), (x.low, x.high))] if chart.diagonal else []
    for index, curve in enumerate(chart.curves):
        lines.append(Line(curve.label, f"series-{index % _SERIES_STYLES}", curve.x, curve.y, dots=len(curve.x) <= 30))
    for index, (label, value) in enumerate(chart.marks.items()):
        lines.append(Line(label, ("provisional", "floor", "reference")[index % 3], (value, value), (y.low, y.high)))
    return Plot(chart.title, x, y, lines)
