"""The figures of a class's periods and windows, as data and as tables."""

from typing import Any

import numpy as np

from monitor.analysis.finding import ReportTable
from monitor.config import Model
from monitor.stats.metrics import Metrics, measure
from monitor.stats.sketch import sketches_of
from monitor.tables import Floats, Scoring, Windows
from monitor.windows import rfc3339
from monitor.wording import date_range, metric_name

Figures = dict[str, Any]

_HEADINGS = {
    **{metric: metric_name(metric) for metric in ("recall", "precision", "pr_auc", "roc_auc")},
    "prevalence": "share of rows",
    "median_case_score": "median score of cases",
}


def figures_of(model: Model, name: str, summaries: Windows) -> list[Figures]:
    columns = {name: values[:, 1] for name, values in measure(summaries).classes.items()}
    index = model.classes.index(name)
    columns["median_case_score"] = np.array([model.as_logged(score, index) for score in median_case_scores(summaries)])
    return [
        {
            "start": rfc3339(summaries.start[row]),
            "end": rfc3339(summaries.end[row]),
            "cases": int(summaries.support[row, 1]),
            **{name: None if np.isnan(columns[name][row]) else float(columns[name][row]) for name in _HEADINGS},
        }
        for row in range(len(summaries))
    ]


def median_case_scores(summaries: Windows) -> Floats:
    tables, medians = sketches_of(summaries.sketch, 1), np.full(len(summaries), np.nan)
    for row, run in enumerate(tables.runs.slices()):
        if (total := tables.total_positives[row]) and summaries.scoring is not Scoring.CONFIDENCE:
            medians[row] = tables.score[run][np.searchsorted(tables.caught[run], total / 2)]
    return medians


def dates(model: Model, summaries: Windows, row: int = 0) -> str:
    return date_range(model.calendar, summaries.start[row], summaries.end[row])


def periods_table(model: Model, name: str, periods: Windows, baseline: Windows | None) -> ReportTable:
    named = [(dates(model, periods, row), figures) for row, figures in enumerate(figures_of(model, name, periods))]
    named = named if baseline is None else [("baseline", figures_of(model, name, baseline)[0]), *named]
    shown = [key for key in _HEADINGS if any(figures[key] is not None for _, figures in named)]
    rows = [(when, figures["cases"], *(figures[key] for key in shown)) for when, figures in named]
    columns = ("period", "cases", *(_HEADINGS[key] for key in shown))
    return ReportTable("periods", "Periods between change points", columns, rows)


def spread_of(model: Model, name: str, windows: Windows, metrics: Metrics) -> dict[str, Figures]:
    floors, spread, length = model.floors.get(name, {}), {}, windows.end - windows.start
    for metric, floor in ({"recall": None, "precision": None, "pr_auc": None} | dict(floors.items())).items():
        values = metrics.classes[metric][:, 1]
        defined = ~np.isnan(values)
        if not defined.any():
            continue
        under = values < (floor.limit if floor else 0)
        quantiles = np.quantile(values[defined], (0, 0.05, 0.5, 0.95, 1)).tolist()
        spread[metric] = {
            "windows": int(defined.sum()),
            **dict(zip(("lowest", "p5", "median", "p95", "highest"), quantiles, strict=True)),
            "floor": floor.limit if floor else None,
            "windows_under": int(under.sum()) if floor else None,
            "share_of_time_under": float(length[under].sum() / length[defined].sum()) if floor else None,
        }
    return spread


def spread_table(spread: dict[str, Figures]) -> ReportTable:
    quantiles = ("lowest", "5%", "median", "95%", "highest")
    columns = ("metric", "windows", *quantiles, "floor", "windows under", "share of time under")
    rows = [(metric_name(metric), *figures.values()) for metric, figures in spread.items()]
    return ReportTable("spread", "Spread across windows", columns, rows)
