"""Seeded logs in which two versions score the same cases."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from monitor.windows import DAY
from tests.builders import START, model_config

DAYS = 40
NOW = START + DAYS * DAY
_AGREEMENT = 0.7  # the correlation between the versions' errors


def scored(recalls, seed=0, *, days=DAYS, rows=300, cluster_size=1, day_spread=0.0):
    """`recalls` gives each version's true recall at the threshold 0.5. Three rows in ten are cases.

    A cluster's rows share their scores. `day_spread` moves each version's cases by the day, in standard deviations.
    """
    random, count = np.random.default_rng(seed), days * rows // cluster_size
    day = np.arange(count) * days // count
    label, common = (random.random(count) < 0.3) * 1, random.normal(size=count)
    time = START + day * DAY + random.integers(0, DAY, count)
    cases = {"ts": time.astype("datetime64[us]"), "label": label, "region": random.choice(["eu", "us"], count)}
    frames = []
    for version, recall in recalls.items():
        noise = _AGREEMENT**0.5 * common + (1 - _AGREEMENT) ** 0.5 * random.normal(size=count)
        lift = ndtri(recall) * np.hypot(1, day_spread) + random.normal(0, day_spread, days)[day]
        frame = pd.DataFrame(cases | {"score": expit(2 * (noise + np.where(label, lift, -1.5))), "version": version})
        frame = frame.loc[frame.index.repeat(cluster_size)]
        frames.append(frame.assign(id=np.arange(len(frame))))
    return pd.concat(frames, ignore_index=True)


def with_rare_cases():
    """One version, in which few rows hide many cases."""
    return scored({"v1": 0.9}, rows=500).query("label == 0 or id % 10 == 0")


def day_of(frame):
    return (frame.ts.to_numpy().astype("datetime64[us]").astype(np.int64) - START) // DAY


def model_of(folder, frame, predictions=None, **settings):
    frame.to_parquet(folder / "rows.parquet")
    columns = {"path": "rows.parquet", "id": "id", "time": "ts", "score": "score", "label": "label"}
    keys = {"predictions": columns | {"version": "version"} | (predictions or {}), "floors": {"1": {"recall": 0.8}}}
    return model_config(folder, **keys | settings)
