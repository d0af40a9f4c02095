"""What a config's floors will do on this data, said before anyone is paged."""

from bisect import bisect_left
from collections.abc import Iterator
from math import ceil, isnan

import numpy as np

from monitor.checks.batch import Batch, Steps
from monitor.checks.calibration import ece_with_noise, reliability_terms, surely_over
from monitor.checks.proportions import ROUNDING
from monitor.checks.replay import Evidence
from monitor.checks.tails import RAISE_LEVEL, too_few
from monitor.config import Floor, Model
from monitor.results import Baseline, VersionResult
from monitor.stats.counts import PROPORTIONS, as_share, effective_size
from monitor.stats.kernels import MetricInputs, area_cases
from monitor.stats.metrics import measure
from monitor.tables import Floats, Windows
from monitor.windows import DAY, NO_TIME, format_duration
from monitor.wording import metric_name, metric_value, percent, plural

_DROP = 0.10
_RECENT = 28  # days, or windows if those are longer
_FEWEST_CASES = 20
_TOLERABLE_ECE = 0.02
_TOLERABLE_SHARE = 0.2  # of a rare class's prevalence, since its ECE is small however wrong the scores are


def warnings(model: Model, version: VersionResult) -> Iterator[str]:
    if version.version is None and not model.floors and not model.segment_floors:
        name = model.classes[-1 if model.positive_index is None else model.positive_index]
        yield f"there are no floors, so nothing can page. Add one, such as `floors: {{{name}: {{recall: 0.8}}}}`."
    if version.baseline is None:
        yield "there is no baseline yet, so drift is unknown. It needs final, labelled windows: by default 28 days."
        return
    yield from _failed_floors(model, version.baseline)
    cases, name = min(zip(version.baseline.total.support[0].tolist(), model.classes, strict=True))
    if cases < _FEWEST_CASES:
        yield f"the baseline has few cases of class {name} ({cases}), so it says little. Set a longer `baseline`."
    if model.has_scores:
        yield from _miscalibration(model, version.baseline)


def describe_floors(model: Model, version: VersionResult) -> Iterator[str]:
    """For each floor: where the baseline stands, and how soon a drop would page."""
    values = measure(version.baseline.total).classes if version.baseline else {}
    final = version.windows.take(version.windows.final)
    recent = final.take(final.start >= final.start.max(initial=NO_TIME) - _RECENT * max(DAY, model.window.nominal))
    spanned = round((recent.end[-1] - recent.start[0]) / model.window.nominal) if len(recent) else 0
    for name, floors in model.floors.items():
        index = model.classes.index(name)
        for metric, floor in floors.items():
            words = f"{metric_name(metric)} floor of class {name} is {metric_value(metric, floor.limit)}"
            if values and not isnan(value := values[metric][0, index]):
                words += f"; the baseline {'fails it at' if _under(value, floor) else 'has'} "
                words += metric_value(metric, value)
            cases = float(_cases(recent, metric)[:, index].sum()) / max(spanned, 1)
            yield f"{words}. {_speed(model, metric, floor, cases)}"


def windows_to_page(metric: str, limit: float, truth: float, cases: float) -> int | None:
    """The windows until the expected count raises, which is close to the median delay. None if it never does."""
    share, seen = as_share(metric, limit), as_share(metric, truth)
    counts = range(1, ceil(Evidence.longest / min(cases, 1)) + 1)
    found = bisect_left(
        counts, True, key=lambda count: too_few(seen * cases * count, cases * count, share, RAISE_LEVEL)
    )
    return counts[found] if found < len(counts) else None


def _speed(model: Model, metric: str, floor: Floor, cases: float) -> str:
    if not cases:
        return "No recent final window has a case, so there is no telling how soon a drop would page."
    if floor.plain:
        return "Any one window under it pages."
    truth = floor.limit - _DROP if floor.limit > _DROP else floor.limit / 2
    drop = f"At {cases:,.{0 if cases >= 10 else 2}f} cases a window, a drop to {metric_value(metric, truth)}"
    drop += " (10 points under it)" * (floor.limit > _DROP)
    count = windows_to_page(metric, floor.limit, truth, cases)
    if count is None:
        return f"{drop} would not page. Use longer windows, or `rule: plain`."
    wait = ", once their labels are in" if model.labels_complete_after else ""
    took = format_duration(count * model.window.nominal)
    return f"{drop} would take about {plural(count, 'window')} ({took}) to page{wait}."


def _cases(windows: Windows, metric: str) -> Floats:
    if metric not in PROPORTIONS:
        return area_cases(MetricInputs(windows), metric)
    batch = Batch(windows)
    return effective_size(np.add(*batch.outcomes.trials(metric)), np.add(*batch.squares.trials(metric)))


def _under(value: float, floor: Floor) -> bool:
    return value < floor.limit - ROUNDING


def _failed_floors(model: Model, baseline: Baseline) -> Iterator[str]:
    summaries = Windows.concat([baseline.total, baseline.segments]) if model.segment_floors else baseline.total
    values = measure(summaries).classes
    for row, (segment, segment_value) in enumerate(zip(summaries.segment, summaries.value, strict=True)):
        for name, floors in (model.floors_for(segment, segment_value) if row else model.floors).items():
            for metric, floor in floors.items():
                if _under(value := values[metric][row, model.classes.index(name)], floor):
                    where = f" where {segment} = {segment_value}" if row else ""
                    yield (
                        f"the baseline already fails the {metric_name(metric)} floor of class {name}{where}: "
                        f"{metric_value(metric, value)} is below {metric_value(metric, floor.limit)}. "
                        "Expect a page; change the floor or the model."
                    )


def _miscalibration(model: Model, baseline: Baseline) -> Iterator[str]:
    total, values = Steps.each_of(baseline.total), measure(baseline.total).classes
    for index in range(len(model.classes)) if model.positive_index is None else [model.positive_index]:
        sums, prevalence = reliability_terms(total, index), values["prevalence"][0, index]
        if surely_over(sums, min(_TOLERABLE_ECE, _TOLERABLE_SHARE * min(prevalence, 1 - prevalence)))[0]:
            yield (
                f"the baseline is itself miscalibrated for class {model.classes[index]}: ECE is "
                f"{metric_value('ece', ece_with_noise(sums)[0].item())}, and scores average "
                f"{percent(values['mean_score'][0, index])} where {percent(prevalence)} of rows are cases. "
                "Calibration drift shows only changes from that; see `recallwatch calibrate`, "
                "or set a ceiling on ece."
            )
