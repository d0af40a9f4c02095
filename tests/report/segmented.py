"""Seeded counts by window and segment value, and the results that hold them."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.confusion import Confusion
from monitor.results import Baseline, VersionResult
from monitor.segments import Segments
from monitor.stats.summarise import from_counts
from monitor.windows import DAY, Span
from tests.builders import START, model_config

PASSED, FALSE_ALARM, MISSED, CAUGHT = (0, 0), (0, 1), (1, 0), (1, 1)
UNLABELLED = 2


def days(first, stop):
    return Span(START + round(first * DAY), START + round(stop * DAY))


FIRST_WEEKS = days(0, 28)


def recalls(length=120, values=4, per_day=1):
    """The first value is always weak."""
    recall = np.full((length * per_day, values), 0.9)
    recall[:, 0] = 0.6
    return recall


def with_fall(first, stop, fallen=1, rate=0.2, **shape):
    recall = recalls(**shape)
    recall[first:stop, fallen] = rate
    return recall


@dataclass
class Log:
    """`counts` is (windows, values, true class or unlabelled, predicted class), of the column `region`."""

    counts: np.ndarray
    window: int = DAY

    @classmethod
    def drawn(cls, recall, cases=20, *, window=DAY, cluster=1, shared_days=0.0, own_days=0.0, seed=0):
        """`recall` is (windows, values), and `cases` a day's. Days differ by those standard deviations, in logits."""
        random, per_day = np.random.default_rng(seed), max(DAY // window, 1)
        day = np.arange(len(recall)) // per_day
        luck = random.normal(0, own_days, (day[-1] + 1, recall.shape[1])) + random.normal(
            0, shared_days, (day[-1] + 1, 1)
        )
        recall = 1 / (1 + (1 / recall - 1) * np.exp(-luck[day]))
        usual = np.broadcast_to(cases, recall.shape) * window / DAY

        def in_clusters(share):
            clusters = random.poisson(usual * share / cluster)
            return clusters + random.negative_binomial(np.maximum(clusters, 1), 1 / cluster) * (clusters > 0)

        counts = np.zeros((*recall.shape, 3, 2))
        counts[..., 1, 1], counts[..., 1, 0] = in_clusters(recall), in_clusters(1 - recall)
        counts[..., 0, 1], counts[..., 0, 0] = random.poisson(usual / 2), random.poisson(usual * 20)
        return cls(counts, window)

    @property
    def span(self):
        return Span(START, START + len(self.counts) * self.window)

    def unlabel(self, windows, *cells, share=1.0):
        for true, predicted in cells:
            moved = np.rint(self.counts[windows, :, true, predicted] * share)
            self.counts[windows, :, true, predicted] -= moved
            self.counts[windows, :, UNLABELLED, predicted] += moved
        return self

    def model(self, **settings):
        return model_config(**{"segments": ["region"], "window": f"{self.window // 1_000_000}s"} | settings)

    def version(self, *, provisional=0, baseline=FIRST_WEEKS, weights=1.0, checks=()):
        """The newest `provisional` windows are so. `weights` are those of a row in each cell."""
        count, values = self.counts.shape[:2]
        start = START + np.arange(count) * self.window
        times = {"start": start, "end": start + self.window, "final": np.arange(count) < count - provisional}
        weights = np.broadcast_to(weights, self.counts.shape)
        parts = self.counts, self.counts * weights, self.counts * weights**2
        windows = _summaries(*(part.sum(axis=1) for part in parts)).replace(**times)
        segments = _summaries(*(part.reshape(-1, 3, 2) for part in parts)).replace(
            **{name: column.repeat(values) for name, column in times.items()},
            segment=np.full(count * values, "region", object),
            value=np.tile(np.array([f"r{value}" for value in range(values)], object), count),
        )
        result = VersionResult(None, windows.with_rows(), Segments.of(segments.with_rows()), None, checks, ())
        first = windows.take([0])
        return replace(result, baseline=Baseline(*baseline, first, first, lambda: first)) if baseline else result


def _summaries(counts, weights, squares):
    return from_counts(Confusion.from_dense(counts, counts), Confusion.from_dense(weights, squares))
