import numpy as np
import pandas as pd

KEYS = {"time": "at", "score": "p", "label": "y", "threshold": 0.5, "floors": {1: {"recall": 0.8}}}
END = "2026-02-10"


def scored_log():
    """Forty days, in the last ten of which the model misses most cases in the north."""
    random, rows = np.random.default_rng(0), 12_000
    time = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(random.random(rows) * 40), "D")
    label, region = (random.random(rows) < 0.2).astype(int), random.choice(["north", "south"], rows)
    broken = (time >= "2026-01-31") & (region == "north")
    score = 1 / (1 + np.exp(2 - 4 * label * ~broken - random.normal(size=rows)))
    return pd.DataFrame({"txn": np.arange(rows), "at": time, "p": score, "y": label, "region": region})
