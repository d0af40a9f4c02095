"""Seeded logs of a model's scores, whose labels take 45 days, and faults to plant in them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY
from tests.builders import START, model_config

WAIT = 45
CUT = 2.0  # the standard score from which a row is flagged


def log_of(seed, days, rows=1000, *, prevalence=0.05, recall=0.88, cluster=1, day_spread=0.0, share_spread=0.0):
    """`day_spread` moves the cases' standard scores by the day, and `share_spread` the logarithm of their share."""
    random, count = np.random.default_rng(seed), days * rows // cluster
    day = np.arange(count) * days // count
    label = random.random(count) < prevalence * np.exp(random.normal(0, share_spread, days))[day]
    lift = CUT + ndtri(recall) * np.hypot(1, day_spread) + random.normal(0, day_spread, days)[day]
    time = START + day * DAY + random.integers(0, DAY, count)
    frame = pd.DataFrame({"day": day, "ts": time, "label": label * 1, "z": random.normal(lift * label)})
    frame = frame.loc[frame.index.repeat(cluster)].reset_index(drop=True)
    return frame.assign(score=expit(2 * (frame.z - CUT)))


def as_a_tree(frame, share=0.98):
    """One score for most rows, and a few others for the rest."""
    leaf = np.digitize(frame.z, frame.z.quantile([share, (1 + share) / 2]))
    return frame.assign(score=np.array([0.01, 0.55, 0.9])[leaf])


def with_scores(frame, score, first, stop=np.inf):
    """`score` is a number, or a function of the standard scores."""
    planted = score(frame.z) if callable(score) else score
    return frame.assign(score=np.where((frame.day >= first) & (frame.day < stop), planted, frame.score))


def shifted(by):
    return lambda z: expit(2 * (z - by - CUT))


def blurred(z):
    """As when a strong input is lost: scores gather under the threshold."""
    return expit(2 * (0.5 * z + 0.5 - CUT))


def model_of(folder, frame, predictions=None, **settings):
    times = {"ts": frame.ts, "known": frame.ts + WAIT * DAY}
    frame = frame.assign(**{name: time.to_numpy().astype("datetime64[us]") for name, time in times.items()})
    frame.to_parquet(folder / "rows.parquet")
    columns = {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label", "label_time": "known"}
    usual = {"labels_complete_after": f"{WAIT}d", "floors": {"1": {"recall": 0.8}}}
    return model_config(folder, predictions=columns | (predictions or {}), **usual | settings)


@dataclass(frozen=True)
class Seen:
    """An incident, in days since the start."""

    metric: str
    since: float
    raised: float
    cleared: float | None


def outputs_of(version):
    def day(time):
        return time and (time - START) / DAY

    found = (one for one in version.incidents if one.kind == "output")
    return [Seen(one.metric, day(one.since), day(one.raised), day(one.cleared)) for one in found]


def result_of(folder, frame, day=None, **settings):
    return evaluate(model_of(folder, frame, **settings), START + int((day or frame.day.max() + 1) * DAY))
