"""Advice for `check`: what a config's floors will do on this data, before anyone is paged."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, isnan

import numpy as np

from monitor.checks.batch import Steps
from monitor.checks.calibration import ece_with_noise, reliability_terms, surely_over
from monitor.checks.evidence import ROUNDING, Evidence
from monitor.checks.standing import FEWEST_CASES
from monitor.checks.tails import RAISE_LEVEL, too_few
from monitor.config import Floor, Model
from monitor.results import Baseline, VersionResult
from monitor.stats.calibration import Reliability
from monitor.stats.counts import as_share
from monitor.stats.kernels import MetricInputs, effective_trials, variance_factors
from monitor.stats.metrics import measure
from monitor.stats.ragged import ratio
from monitor.stats.sampling import sampling_of
from monitor.stats.variation import inflation
from monitor.tables import Scoring, Windows
from monitor.windows import DAY, NO_TIME, format_duration
from monitor.wording import metric_name, metric_value, percent, plural

BACKWARDS_AREA = 0.4  # a ROC-AUC under this points to reversed scores, not just a bad model
_DROP = 0.10
_CHANCE_AREA = 0.55
_RECENT = 28  # days, or windows if those are longer
_NEWEST = 7  # same unit; these windows have the newest estimate of day-to-day variation
_TOLERABLE_ECE = 0.02
# Caps the tolerable ECE at this share of the prevalence, since a rare class always has a small ECE.
_TOLERABLE_SHARE = 0.2


@dataclass(frozen=True)
class Pace:
    """How fast evidence on one floor comes in."""

    width: int  # of a window
    trials: float  # effective trials per window, after weights and `cluster`
    by_day: float = 1.0
    by_hour: float = 1.0
    cases: float = 0.0  # rows of the class per window, unweighted

    @classmethod
    def of(cls, model: Model, recent: Windows, class_index: int, metric: str, floor: Floor) -> "Pace":
        """`recent` must have been through `widened`."""
        inputs, width = MetricInputs(recent), model.window.nominal
        trials = effective_trials(inputs, metric)[:, class_index]
        if not trials.any():
            return cls(width, 0)
        spanned = max(1, round((recent.end[-1] - recent.start[0]) / width))
        pace = cls(width, trials.sum() / spanned, cases=recent.support[:, class_index].sum() / spanned)
        if floor.rule == "independent":
            return pace
        newest = recent.start >= recent.start[trials > 0][-1] - _NEWEST * max(DAY, width)
        by_day, by_hour = (factors[:, class_index] for factors in variance_factors(inputs, metric))
        return replace(
            pace, by_day=np.average(by_day, weights=trials * newest), by_hour=np.average(by_hour, weights=trials)
        )

    def size(self, windows: int) -> float:
        """How many independent trials this many windows are worth."""
        duration = np.array(windows * self.width)
        factor = inflation(np.array(self.by_day), duration / DAY, np.array(self.by_hour), duration)
        return windows * self.trials / float(factor)


def warnings(model: Model, version: VersionResult) -> Iterator[str]:
    if version.version is None and not model.has_floors:
        name = model.classes[-1 if model.positive_index is None else model.positive_index]
        yield f"there are no floors, so nothing can page. Add one, such as `floors: {{{name}: {{recall: 0.8}}}}`."
    if version.baseline is None:
        yield "there is no baseline yet, so drift is unknown. It needs final, labelled windows: by default 28 days."
        return
    yield from _backwards(model, version.baseline)
    yield from _failed_floors(model, version.baseline)
    cases, name = min(zip(version.baseline.total.support[0].tolist(), model.answers, strict=True))
    if cases < FEWEST_CASES:
        yield f"the baseline has few cases of class {name} ({cases}), so it says little. Set a longer `baseline`."
    if model.supports("ece"):
        yield from _miscalibration(model, version.baseline)


def describe_floors(model: Model, version: VersionResult) -> Iterator[str]:
    """For each floor: where the baseline stands, and how soon a drop would page."""
    metrics = measure(version.baseline.total) if version.baseline else None
    final = version.windows.take(version.windows.final)
    if sampling := sampling_of(final):  # skip the windows before sampled reviews began: they look fully labelled
        final = final.take(slice(int(sampling.is_covered.any(axis=1).argmax()), None))
    recent = final.take(final.start >= final.start.max(initial=NO_TIME) - _RECENT * max(DAY, model.window.nominal))
    for name, floors in model.floors.items():
        index = model.classes.index(name)
        for metric, floor in floors.items():
            words = f"{metric_name(metric)} floor of class {name} is {metric_value(metric, floor.limit)}"
            words += _in_the_baseline(metric, floor, metrics.classes[metric][0, index]) if metrics else ""
            yield f"{words}. {_speed(model, metric, floor, Pace.of(model, recent, index, metric, floor))}"
    for metric, floor in model.overall_floors.items():
        words = f"{metric_name(metric)} floor is {metric_value(metric, floor.limit)}"
        yield words + (_in_the_baseline(metric, floor, metrics.overall[metric][0]) if metrics else "") + "."


def _in_the_baseline(metric: str, floor: Floor, value: float) -> str:
    if isnan(value):
        return ""
    return f"; the baseline {'fails it at' if _under(value, floor) else 'has'} {metric_value(metric, value)}"


def windows_to_page(metric: str, limit: float, truth: float, pace: Pace) -> int | None:
    """How many windows at the value `truth` it takes to page, close to the median delay. None if it never pages."""
    share, seen = as_share(metric, limit), as_share(metric, truth)
    counts = range(1, ceil(Evidence.longest / min(pace.trials, 1)) + 1)
    found = bisect_left(counts, True, key=lambda count: _pages(seen, pace.size(count), share))
    return counts[found] if found < len(counts) else None


def value_that_pages_at_once(metric: str, limit: float, pace: Pace) -> float | None:
    """The highest value, in steps of 0.01, at which one typical window pages. None if even 0 does not."""
    share, size = as_share(metric, limit), pace.size(1)
    values = (points / 100 for points in range(100, -1, -1))
    return next((value for value in values if _pages(as_share(metric, value), size, share)), None)


def _pages(seen: float, size: float, share: float) -> bool:
    return too_few(seen * size, size, share, RAISE_LEVEL)


def _speed(model: Model, metric: str, floor: Floor, pace: Pace) -> str:
    if not pace.trials:
        return "No recent final window has a case, so there is no telling how soon a drop would page."
    if floor.plain:
        return "Any one window under it pages."
    words, size = [f"A window has {_count(pace.cases)} cases"], pace.size(1)
    if metric == "recall" and size < 0.8 * pace.cases:
        words[0] += f", worth {_count(size)} independent ones after clusters, weights and uneven days"
    at_once = value_that_pages_at_once(metric, floor.limit, pace)
    if at_once is None:
        words.append("No drop would page after one window")
    else:
        words.append(f"A drop to {metric_value(metric, at_once)} would page after one window")
    truth = floor.limit - _DROP if floor.limit > _DROP else floor.limit / 2
    drop = f"A drop to {metric_value(metric, truth)}" + " (10 points under it)" * (floor.limit > _DROP)
    count = windows_to_page(metric, floor.limit, truth, pace)
    if count is None:
        words.append(f"{drop} would not page. Use longer windows, or `rule: plain`")
    else:
        wait = f", plus up to {format_duration(late)} for labels" if (late := model.labels_complete_after) else ""
        took = format_duration(count * model.window.nominal)
        words.append(f"{drop} would take about {plural(count, 'window')} ({took}) to page{wait}")
    return ". ".join(words) + "."


def _count(cases: float) -> str:
    return f"{cases:,.{0 if cases >= 10 else 2}f}"


def _under(value: float, floor: Floor) -> bool:
    return value < floor.limit - ROUNDING


def how_to_turn_scores(model: Model) -> str:
    if isinstance(model.predictions.scores, str):
        return "Check that `classes` is in the order of the scores"
    if model.scoring is Scoring.RAW:
        return "Check `lower_is_positive`, and which class each score is of"
    return "Check which class each score is of" + ", and `positive`" * model.has_one_score


def _backwards(model: Model, baseline: Baseline) -> Iterator[str]:
    """Warns of scores mapped to the wrong class. Their ROC-AUC is under 0.5, or near 0.5 in a multi-label model."""
    [areas], [cases] = baseline.total.roc_auc, baseline.total.support
    limit = _CHANCE_AREA if model.multi_label else BACKWARDS_AREA
    for index, name in reversed(list(enumerate(model.classes))):
        if areas[index] < limit and cases[index] >= FEWEST_CASES:
            yield (
                f"in the baseline, the scores of class {name} do not rank its cases first (ROC-AUC is "
                f"{areas[index]:.2f}). {how_to_turn_scores(model)}."
            )
            return


def _failed_floors(model: Model, baseline: Baseline) -> Iterator[str]:
    summaries = Windows.concat([baseline.total, baseline.segments]) if model.segment_floors else baseline.total
    metrics = measure(summaries)

    def failure(metric: str, floor: Floor, value: float, whose: str) -> Iterator[str]:
        if _under(value, floor):
            yield (
                f"the baseline already fails the {metric_name(metric)} floor{whose}: {metric_value(metric, value)} is "
                f"below {metric_value(metric, floor.limit)}. Expect a page; change the floor or the model."
            )

    for row, (segment, segment_value) in enumerate(zip(summaries.segment, summaries.value, strict=True)):
        where = f" where {segment} = {segment_value}" if row else ""
        for name, floors in (model.floors_for(segment, segment_value) if row else model.floors).items():
            for metric, floor in floors.items():
                value = metrics.classes[metric][row, model.classes.index(name)]
                yield from failure(metric, floor, value, f" of class {name}{where}")
    for metric, floor in model.overall_floors.items():
        yield from failure(metric, floor, metrics.overall[metric][0], "")
        if (majority := metrics.overall["majority_accuracy"][0]) >= floor.limit:
            yield (
                f"always predicting the commonest class is right on {percent(majority)} of the baseline, which would "
                "pass the accuracy floor. Give the rare classes a floor on recall too."
            )


def _miscalibration(model: Model, baseline: Baseline) -> Iterator[str]:
    total, values = Steps.each_of(baseline.total), measure(baseline.total).classes
    for index in range(len(model.classes)) if model.positive_index is None else [model.positive_index]:
        sums, bins = reliability_terms(total, index), Reliability.of(total.tables(index))
        prevalence = float(ratio(bins.observed.sum(), bins.weight.sum()))  # among the rows with this class's score
        if surely_over(sums, min(_TOLERABLE_ECE, _TOLERABLE_SHARE * min(prevalence, 1 - prevalence)))[0]:
            yield (
                f"the baseline is itself miscalibrated for class {model.classes[index]}: ECE is "
                f"{metric_value('ece', ece_with_noise(sums)[0].item())}, and scores average "
                f"{percent(values['mean_score'][0, index])} where {percent(prevalence)} of rows are cases. "
                "Calibration drift shows only changes from that; see `recallwatch calibrate`, "
                "or set a ceiling on ece."
            )
