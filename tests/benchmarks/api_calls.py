"""Evaluates a config's first model through the Python API, from its files or from frames. Prints the seconds taken."""

import sys
import time
from pathlib import Path

import pandas as pd
import yaml

from recallwatch import Monitor


def frame_of(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def from_frames(folder, settings):
    """Returns how to make the monitor. The frames are read now, since a caller has them already."""
    columns = settings.pop("predictions")
    predictions = frame_of(folder / columns.pop("path"))
    if outcomes := settings.get("outcomes"):
        outcomes["frame"] = frame_of(folder / outcomes.pop("path"))
    return lambda: Monitor(predictions, **columns, **settings)


if __name__ == "__main__":
    origin, config = sys.argv[1], Path(sys.argv[2])
    name, settings = next(iter(yaml.safe_load(config.read_text())["models"].items()))
    monitor = from_frames(config.parent, settings) if origin == "frames" else lambda: Monitor.from_config(config, name)
    started = time.perf_counter()
    assert len(monitor().evaluate().windows)
    print(time.perf_counter() - started)
