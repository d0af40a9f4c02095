"""Made-up daily histories of a two-class model, and a short way to judge them."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from monitor.checks import judge
from monitor.results import Baseline
from monitor.segments import Segments
from monitor.stats.pooling import pool
from monitor.stats.widening import widened
from monitor.windows import DAY, Calendar, Width
from tests.builders import START, daily_summaries, from_matrices


def counted(matrix, final=True, width=DAY):
    """From (N, 3, 2) counts: [negative, positive, unlabelled][unflagged, flagged]."""
    matrix = np.asarray(matrix)
    start = START + np.arange(len(matrix)) * width
    windows = from_matrices(matrix)
    return windows.replace(start=start, end=start + width, final=np.broadcast_to(final, len(matrix)))


def recalls(caught, cases=20, **options):
    matrix = np.zeros((len(caught), 3, 2), int)
    matrix[:, 0], matrix[:, 1, 1], matrix[:, 1, 0] = (500, 10), caught, np.subtract(cases, caught)
    return counted(matrix, **options)


def ranked(random, separations, cases=20, others=200):
    """A window for each distance between the normal scores of cases and others. Those over 2 are flagged."""
    day = np.repeat(np.arange(len(separations)), cases + others)
    label = np.tile(np.arange(cases + others) < cases, len(separations)) * 1
    value = random.normal(np.asarray(separations)[day] * label)
    return daily_summaries(day, label, 1 / (1 + np.exp(2 * (2 - value))))


def calibrated(random, rows, *periods):
    """A period is a number of windows, and how its logits are spread and turned into the true ones."""

    def draw(count, centre=-2.0, width=1.5, slope=1.0, shift=0.0):
        logits = random.normal(centre, width, count * rows)
        return random.logistic(size=len(logits)) < slope * logits + shift, 1 / (1 + np.exp(-logits))

    label, score = np.hstack([draw(count, **shape) for count, shape in periods])
    return daily_summaries(np.arange(len(label)) // rows, label.astype(int), score)


def baseline_of(windows, count=28):
    first = windows.take(slice(count))
    calendar = Calendar(Width(int(first.end[0] - first.start[0]) or DAY), ZoneInfo("UTC"))
    return Baseline(
        int(first.start[0]),
        int(first.end[-1]),
        first,
        pool(widened(calendar, first, with_hindsight=True)),
        lambda: first.take(slice(0)),
    )


class Judged(NamedTuple):
    checks: tuple
    incidents: tuple

    def check(self, kind="floor", metric="recall", class_name="1", segment=None):
        key = kind, metric, class_name, segment
        (found,) = (one for one in self.checks if (one.kind, one.metric, one.class_name, one.segment) == key)
        return found

    def incidents_of(self, kind, metric, class_name="1"):
        return [one for one in self.incidents if (one.kind, one.metric, one.class_name) == (kind, metric, class_name)]


def judged(model, windows, baseline=None, segments=None, now=None, **options):
    segments = windows.take(slice(0)) if segments is None else segments
    return Judged(
        *judge(model, windows, Segments.of(segments), baseline, int(windows.end[-1]) if now is None else now, **options)
    )
