"""A folder with a config and growing sources, as a team would keep it."""

import copy
import itertools
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from monitor.config import load_config
from monitor.daemon.history import stored_result
from monitor.daemon.once import run_once
from monitor.refresh.evaluation import evaluate
from monitor.refresh.snapshot import Snapshot
from monitor.report.json_results import to_json
from monitor.store.reader import read_state
from monitor.windows import DAY, HOUR, clock

MODEL = {
    "predictions": {"path": "predictions/*.parquet", "id": "id", "time": "ts", "score": "score"},
    "outcomes": {"path": "outcomes/*.parquet", "id": "id", "label": "label", "time": "known"},
    "threshold": 0.5,
    "labels_complete_after": "3d",
    "refresh": "1s",
    "segments": ["region"],
    "floors": {"1": {"recall": 0.8}},
}
ROWS = 200  # a day; the first half are positive


class Site:
    """Days count from today, which is 0. The model is `m`."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "recallwatch.yml"
        self.now = clock()
        self.today = self.now // DAY * DAY
        self._serial = itertools.count()
        folder.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, top=None, others=None, **settings):
        """Writes the config: `settings` change `m`, and `others` holds the settings of further models."""
        changes = {"m": settings} | (others or {})
        models = {
            name: {key: value for key, value in (copy.deepcopy(MODEL) | change).items() if value is not None}
            for name, change in changes.items()
            if change is not None
        }
        self.path.write_text(yaml.safe_dump({"listen": "127.0.0.1:0", **(top or {}), "models": models}))

    @property
    def config(self):
        return load_config(self.path)

    def write(self, source, name, **columns):
        """The file appears whole."""
        (self.folder / source).mkdir(exist_ok=True)
        for time in columns.keys() & {"ts", "known"}:
            columns[time] = np.asarray(columns[time]).astype("datetime64[us]")
        pq.write_table(pa.table(columns), self.folder / "draft")
        return (self.folder / "draft").rename(self.folder / source / f"{name}.parquet")

    def predict(self, day, recall=0.9, rows=slice(None)):
        row = np.arange(ROWS)
        flagged = np.where(row < ROWS / 2, row < round(recall * ROWS / 2), row % 10 == 0)
        score = np.where(flagged, 0.5, 0) + np.random.default_rng(day % 1000).random(ROWS) / 2
        columns = {
            "id": self._ids(day),
            "ts": self._times(day),
            "score": score,
            "region": np.where(row % 2, "eu", "us"),
        }
        return self.write("predictions", f"day{day}", **{name: column[rows] for name, column in columns.items()})

    def label(self, day, rows=slice(None), *, flip=False, delay=HOUR, name=None):
        label = (np.arange(ROWS) < ROWS / 2) ^ flip
        columns = {"id": self._ids(day), "label": label.astype(int), "known": self._times(day) + delay}
        name = name or f"day{day}-{next(self._serial)}"
        return self.write("outcomes", name, **{key: column[rows] for key, column in columns.items()})

    def fill(self, days, recall=0.9):
        for day in days:
            self.predict(day, recall)
            self.label(day, name=f"day{day}")
        return self

    def run_once(self, **options):
        config = self.config
        return run_once(config, config.models.values(), clock=lambda: self.now, **options)

    def evaluated(self, now=None):
        now = now or self.now
        return _models([evaluate(model, now) for model in self.config.models.values()], now)

    def stored(self, now=None):
        config, now = self.config, now or self.now
        state = read_state(config)
        return _models([stored_result(model, state[name].record, now) for name, model in config.models.items()], now)

    def events(self, *kinds, model="m"):
        return [event for event in read_state(self.config)[model].events if not kinds or event.kind in kinds]

    def _ids(self, day):
        return (day + 10_000) * 1000 + np.arange(ROWS)

    def _times(self, day):
        return self.today + day * DAY + np.arange(ROWS) * (12 * HOUR // ROWS)


def _models(results, now):
    return rounded(to_json(Snapshot(now, tuple(results))))["models"]


def rounded(text):
    """JSON with its floats cut to ten places, since sums may be taken in another order."""
    return json.loads(text, parse_float=lambda number: round(float(number), 10))
