"""Whether a class held steady across windows, and if not, when it failed and what moved.

It needs summaries alone, so it also covers windows whose rows have expired. Throughout this package they are of two
classes: the rest, then the class in question.
"""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from monitor.analysis.finding import Finding
from monitor.analysis.stability.diagnosis import SMALLEST_DROP, diagnose
from monitor.analysis.stability.figures import Figures, dates, figures_of, periods_table, spread_of, spread_table
from monitor.analysis.stability.series import change_points, trend
from monitor.checks.standing import FEWEST_CASES
from monitor.config import Model
from monitor.stats.counts import ClassCounts
from monitor.stats.intervals import proportion_interval
from monitor.stats.kernels import MetricInputs, area_cases, independent_cases
from monitor.stats.metrics import measure
from monitor.stats.pooling import pool
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints, Windows
from monitor.windows import rfc3339
from monitor.wording import plural

_SURE_Z = 3.0
_ALMOST_NEVER = 0.05  # of recall
_NEVER_CAUGHT = (
    "Do not rely on this model to find class {name}. If that class matters, flag it more readily or train a better "
    "model."
)


@dataclass(frozen=True, eq=False)
class Stability:
    finding: Finding
    failing: Windows | None = None  # the worst stretch, pooled


def stability(
    model: Model, name: str, windows: Windows, baseline: Windows | None, lately: Windows | None = None
) -> Stability:
    """`windows` are final. `lately` is one summary of the newest final rows, if those came after them."""
    finding = Finding(
        kind="stability",
        model=model.name,
        class_name=name,
        title=f"Stability of class {name}",
        status="unknown",
        verdict=f"No final window holds a case of class {name}.",
    )
    cases = _cases(windows)
    used = np.flatnonzero(cases)
    if not len(used):
        return Stability(finding)
    metrics = measure(windows)
    recall = metrics.classes["recall"][used, 1]
    changes = used[change_points(recall, cases[used])]
    groups = np.split(np.arange(len(windows)), changes)
    periods = pool(windows, groups)
    reference = baseline if baseline is not None and _cases(baseline)[0] >= FEWEST_CASES else periods.take([0])
    floor = model.floors.get(name, {}).get("recall")
    stretch = _worst_stretch(periods, floor.limit if floor else _limits(reference)[0][0] - SMALLEST_DROP)
    worst = int(np.nanargmin(metrics.intervals["recall"][1][:, 1]))
    data: Figures = {
        "whole": figures_of(model, name, pool(periods))[0],
        "spread": spread_of(model, name, windows, metrics),
        "worst_window": figures_of(model, name, windows.take([worst]))[0],
        "trend": trend(windows.start[used], recall, cases[used]),
        "change_points": [rfc3339(start) for start in windows.start[changes].tolist()],
        "periods": figures_of(model, name, periods),
        "failing": None,
        "never_caught": bool(never_caught(pool(periods))[0, 1]),
    }
    finding = replace(
        finding,
        notes=_notes(model.calendar.label(windows.start[worst]), data),
        tables=(periods_table(model, name, periods, baseline), spread_table(data["spread"])),
        data=data,
    )
    seen = f"Recall of class {name} was {data['whole']['recall']:.3f} over {plural(data['whole']['cases'], 'case')}"
    if data["never_caught"] and not (len(stretch) and _recall(reference) >= _ALMOST_NEVER):
        verdict = f"Class {name} is almost never caught. {seen}."
        return Stability(replace(finding, status="act", verdict=verdict, advice=(_NEVER_CAUGHT.format(name=name),)))
    if len(stretch):
        return _failed(model, finding, periods, stretch, reference, lately)
    if data["whole"]["cases"] < FEWEST_CASES:
        return Stability(replace(finding, verdict=f"{seen}, which are too few to judge."))
    level = f"its level changed, but was never surely under {'the floor' if floor else 'the baseline'}"
    return Stability(replace(finding, status="fine", verdict=f"{seen}; {level if len(changes) else 'it held steady'}."))


def never_caught(summaries: Windows) -> Bools:
    """(N, K) whether each class has cases enough to say that next to none of them is caught."""
    inputs = MetricInputs(summaries)
    return (area_cases(inputs, "pr_auc") >= FEWEST_CASES) & (inputs.outcomes.value("recall") < _ALMOST_NEVER)


def _recall(summary: Windows) -> float:
    return float(ClassCounts.of(summary.confusion).value("recall")[0, 1])


def _failed(
    model: Model, finding: Finding, periods: Windows, stretch: Ints, reference: Windows, lately: Windows | None
) -> Stability:
    name, failing = str(finding.class_name), pool(periods, [stretch])
    newest = lately if lately and _cases(lately)[0] >= FEWEST_CASES else periods.take([-1])
    is_over = _recall(newest) > max((_recall(failing) + _recall(reference)) / 2, _recall(failing) + SMALLEST_DROP)
    [found], diagnosis = figures_of(model, name, failing), diagnose(model, name, failing, reference, is_over=is_over)
    floor = model.floors.get(name, {}).get("recall")
    verdict = (
        f"Recall of class {name} was {found['recall']:.3f} over {found['cases']:,} cases from {dates(model, failing)}, "
        f"under {f'the floor of {floor.limit:g}' if floor else 'its earlier level'}. {diagnosis.cause}"
    )
    advice = [diagnosis.advice]
    if stretch[-1] < len(periods) - 1:
        last = finding.data["periods"][-1]["recall"]
        verdict += f" From {model.calendar.label(periods.start[-1])} on, recall was {last:.3f}."
        if last > found["recall"] + SMALLEST_DROP and not any(fix > failing.start[0] for fix in model.fixes):
            advice.append(
                "Expect it to happen again: no fix is on record, so the cause may be a season. "
                "Test the next model on the failing period."
            )
    data = {**finding.data, "failing": found | {"moved": diagnosis.moved}}
    return Stability(replace(finding, status="act", verdict=verdict, advice=tuple(advice), data=data), failing)


def _cases(summaries: Windows) -> Floats:
    return area_cases(MetricInputs(summaries), "pr_auc")[:, 1]


def _limits(summaries: Windows) -> tuple[Floats, Floats]:
    outcomes = ClassCounts.of(summaries.confusion)
    return proportion_interval(
        ratio(outcomes.true_positive, outcomes.positives)[:, 1],
        independent_cases(MetricInputs(summaries), "recall")[:, 1],
        _SURE_Z,
    )


def _worst_stretch(periods: Windows, limit: float) -> Ints:
    """Of the runs of periods that are each surely under the limit, the one that missed the most cases."""
    under, missed = _limits(periods)[1] < limit, ClassCounts.of(periods.confusion).false_negative[:, 1]
    runs = [list(run) for fails, run in groupby(range(len(periods)), under.item) if fails]
    return np.array(max(runs, key=lambda run: missed[run].sum(), default=[]), int)


def _notes(worst_label: str, data: Figures) -> tuple[str, ...]:
    worst, fit = data["worst_window"], data["trend"]
    slope = "too few windows to tell"
    if fit:
        low, high = fit["interval"]
        slope = f"{fit['direction']} ({fit['per_30_days']:+.3f} per 30 days; 95% interval {low:+.3f} to {high:+.3f})"
    notes = [f"Trend of recall: {slope}."]
    if worst["cases"] >= FEWEST_CASES:  # the worst of many small windows is bad by chance
        notes.insert(
            0, f"Worst window: {worst_label}, with recall {worst['recall']:.3f} over {worst['cases']:,} cases."
        )
    return tuple(notes)
