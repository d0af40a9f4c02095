"""The reliability curve, in bins that suit a rare class as well as a common one."""

import numpy as np

from monitor.analysis.finding import Chart, Curve, ReportTable
from monitor.analysis.measured import plain
from monitor.stats.ragged import ratio
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import bin_sums
from monitor.tables import Floats

_BINS = 10
_RARE = 0.05
_PAIR = ("score", "observed")


def reliability(tables: dict[str, ScoreTables]) -> tuple[ReportTable, Chart]:
    """Of the first table, and of the others in the same bins."""
    first = next(iter(tables.values()))
    # Tenths of the score would put nearly every row of a rare class in one bin, so rows and cases share the cuts.
    progress = first.caught / first.caught[-1] + first.false_alarms / first.false_alarms[-1]
    edges = np.unique(first.score[np.searchsorted(progress, np.arange(1, _BINS) * 2 / _BINS)])
    curves = {name: _binned(table, edges) for name, table in tables.items()}
    weight, *_ = next(iter(curves.values()))
    columns = [np.round(weight).astype(int).tolist()]
    columns += [list(map(plain, column)) for _, *pair in curves.values() for column in pair]
    names = ("rows", "mean score", "observed", *(f"{name} {what}" for name in list(tables)[1:] for what in _PAIR))
    rows = [row for row, filled in zip(zip(*columns, strict=True), weight > 0, strict=True) if filled]
    rare = bool(first.caught[-1] < _RARE * weight.sum())
    lines = []
    for name, (size, score, observed) in curves.items():
        shown = (size > 0) & ((score > 0) & (observed > 0) | (not rare))
        lines.append(Curve(name, score[shown], observed[shown]))
    note = "Of the rows with such scores, `observed` were of the class. True probabilities make the two equal."
    return (
        ReportTable("reliability", "Reliability", names, rows, note),
        Chart("Reliability", "mean score", "observed share", tuple(lines), log_x=rare, log_y=rare, diagonal=True),
    )


def _binned(table: ScoreTables, edges: Floats) -> tuple[Floats, Floats, Floats]:
    bins, weight = np.searchsorted(edges, table.score, side="right"), table.positives + table.negatives
    size, score, cases = (
        bin_sums(table, bins, len(edges) + 1, values)[0] for values in (weight, weight * table.score, table.positives)
    )
    return size, ratio(score, size), ratio(cases, size)
