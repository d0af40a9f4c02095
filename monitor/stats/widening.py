"""Filling in `hour_squares` and `day_squares` of summaries, by which their intervals allow for clusters and days."""

import numpy as np

from monitor.stats.counts import ClassCounts
from monitor.stats.kernels import MetricInputs, effective_trials
from monitor.stats.ragged import ratio
from monitor.stats.sampling import miss_weight, sampling_of
from monitor.stats.variation import Trials, Variation
from monitor.tables import AREAS, PROPORTIONS, Bools, Floats, Windows
from monitor.windows import Calendar

# For each of PROPORTIONS and AREAS, the proportion whose trials its squares are about.
_TRIALS_OF = [*range(len(PROPORTIONS)), *(PROPORTIONS.index("recall") for _ in AREAS)]
_SUMMARIES_AT_ONCE = 100_000  # times classes


def widened(
    calendar: Calendar, windows: Windows, calm: Bools | None = None, *, with_hindsight: bool = False
) -> Windows:
    """Of one series, oldest first. `calm` is (N, K), and false where a class had an incident."""
    if not len(windows):
        return windows
    inputs = MetricInputs(windows, miss_weight=miss_weight(sampling_of(windows), windows))
    squares = _by_proportion(inputs.squares)
    shares, sizes = _shares(inputs), np.dstack([effective_trials(inputs, metric) for metric in PROPORTIONS + AREAS])
    by_hour = np.nan_to_num(ratio(windows.hour_squares, squares))[..., _TRIALS_OF]
    by_day = np.empty(sizes.shape)
    step = max(1, _SUMMARIES_AT_ONCE // len(windows))
    for classes in (np.s_[:, first : first + step] for first in range(0, windows.classes, step)):
        size = sizes[classes]
        settled = np.broadcast_to(windows.final[:, None, None], size.shape)
        trials = Trials(windows.start, windows.end, shares[classes] * size, size, settled, by_hour[classes])
        variation = Variation(calendar, trials)
        teaching = settled if calm is None else np.broadcast_to(calm[classes][..., None], size.shape)
        by_day[classes], by_hour[classes] = variation.by_day(teaching, with_hindsight=with_hindsight), variation.by_hour
    return windows.replace(
        hour_squares=squares * by_hour[..., : len(PROPORTIONS)], day_squares=squares[..., _TRIALS_OF] * by_day
    )


def widened_like(whole: Windows, segments: Windows) -> Windows:
    """A small segment cannot show its own variation, so it gets at least that of `whole`, which is `widened`."""
    if not (len(whole) and len(segments)):
        return segments
    positions, parent = np.unique(
        np.minimum(whole.start.searchsorted(segments.start), len(whole) - 1), return_inverse=True
    )
    sampling, whole = sampling_of(whole), whole.take(positions)
    all_squares = _by_proportion(ClassCounts.of_squares(whole, miss_weight(sampling, whole)))[parent]
    squares = _by_proportion(ClassCounts.of_squares(segments, miss_weight(sampling, segments)))
    part = np.nan_to_num(ratio(squares, all_squares))
    # Days differ by as many points in a part as in the whole, and that matters less beside the part's own noise.
    of_days = np.maximum(whole.day_squares[parent] - all_squares[..., _TRIALS_OF], 0) * np.square(part[..., _TRIALS_OF])
    return segments.replace(
        hour_squares=np.maximum(segments.hour_squares, whole.hour_squares[parent] * part),
        day_squares=squares[..., _TRIALS_OF] + of_days,
    )


def _by_proportion(counts: ClassCounts) -> Floats:
    return np.stack([np.add(*counts.trials(metric)) for metric in PROPORTIONS], axis=-1)


def _shares(inputs: MetricInputs) -> Floats:
    proportions = (ratio(right, right + wrong) for right, wrong in map(inputs.outcomes.trials, PROPORTIONS))
    return np.nan_to_num(np.dstack((*proportions, *(getattr(inputs.windows, metric) for metric in AREAS))))
