"""One model's sources, config and state in a folder, with a daemon's worker and a clock that the test moves."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from monitor.config import load_config
from monitor.daemon.once import run_once
from monitor.refresh.evaluation import evaluate
from monitor.store.reader import read_state
from monitor.windows import SECOND
from tests.builders import START
from tests.oracle import as_json
from tests.upkeep.sources import Files, Table
from tests.upkeep.workers import running_worker


class Deployment:
    """`storage` is parquet, csv or sqlite. With `one_table` there are no `outcomes`. The model is `m`."""

    def __init__(self, folder, storage, *, one_table=False, ids=True, label_times=True, versions=False, **settings):
        self.folder, self.path, self.storage, self.now = folder, folder / "recallwatch.yml", storage, START
        ids, version = {"id": "id"} if ids else {}, {"version": "version"} if versions else {}
        labels = {"label": "label"} | ({"label_time" if one_table else "time": "known"} if label_times else {})
        keys = ids | {"time": "ts", "score": "score"} | version | (labels if one_table else {})
        self.predictions = self._source("predictions", [*keys.values(), "region", "email"])
        self.outcomes = None if one_table else self._source("outcomes", ["id", *labels.values(), "email"])
        self.settings = {
            "predictions": self.predictions.settings | keys,
            **({} if one_table else {"outcomes": self.outcomes.settings | ids | labels}),
            **({"reconcile": "1s"} if storage == "sqlite" else {}),
            "threshold": 0.5,
            "labels_complete_after": "3d",
            "segments": ["region"],
            "floors": {"1": {"recall": 0.8}},
        }
        self._running, self._worker = ExitStack(), None
        self.configure(**settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _source(self, name, columns):
        if self.storage == "sqlite":
            return Table(self.folder / "source.db", name, columns)
        return Files(self.folder / name, columns, self.storage)

    def configure(self, top=None, **settings):
        self.stop()
        self.settings |= settings
        self.path.write_text(yaml.safe_dump({**(top or {}), "models": {"m": self.settings}}))
        self.config = load_config(self.path)

    def stop(self):
        """The next refresh is that of a restarted daemon."""
        self._running.close()
        self._worker = None

    def try_refresh(self):
        self.now += 2 * SECOND  # so that a database is due to be reconciled
        if self._worker is None:
            self._worker = self._running.enter_context(running_worker(self.config, "m", lambda: self.now))
        self._worker.refresh()
        return self._worker.result()

    def refresh(self):
        result = self.try_refresh()
        assert result.health.source_up and result.health.state_up, result.health.error
        return result

    def run_once(self, rebuild=None):
        self.stop()
        self.now += 2 * SECOND
        return run_once(
            self.config, self.config.models.values(), clock=lambda: self.now, rebuild=rebuild and (lambda _: rebuild)
        )

    def killed_refresh(self, moment):
        """Returns what the process was about to do when it died."""
        self.stop()
        self.now += 2 * SECOND
        command = [sys.executable, "-m", "tests.upkeep.dying", self.path, str(self.now), str(moment)]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120)
        assert done.returncode == -signal.SIGKILL, done.stderr
        return done.stdout

    def evaluated(self):
        return as_json(evaluate(self.config.models["m"], self.now))

    def events(self, *kinds):
        return [event for event in read_state(self.config)["m"].events if event.kind in kinds]
