"""A team that labels its flagged rows, and whatever `sample` picks. The truth of every row is known here."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from monitor.analysis.finding import Scope
from monitor.analysis.reviews import choose_reviews
from monitor.config import Frame, config_from
from monitor.refresh.evaluation import evaluate
from monitor.stats.kernels import MetricInputs, proportion_limits
from monitor.stats.pooling import pool
from monitor.windows import DAY, HOUR
from tests.builders import START


def simulated(seed, separation=2.0, recall=0.85, *, days=28, rows=2000, share=0.05, slope=1.0, shift=0.0):
    """Scores are true probabilities, unless their log odds get another `slope` or a `shift`."""
    random, count = np.random.default_rng(seed), days * rows
    label = (random.random(count) < share) * 1
    signal = random.normal(size=count) + separation * label
    log_odds = separation * (signal - separation / 2) + np.log(share / (1 - share))
    time = START + np.sort(random.integers(0, days * DAY, count))
    return pd.DataFrame(
        {
            "id": random.integers(0, 2**40) + np.arange(count),
            "ts": time.astype("datetime64[us]"),
            "score": expit(slope * log_odds + shift),
            "flagged": (signal >= separation - norm.ppf(recall)) * 1,
            "label": label,
        }
    )


class Team:
    def __init__(self, log, labelled=None, predictions=None, **settings):
        self.log, self.settings, self.columns = log, settings, predictions or {}
        self.labels = log.loc[log.flagged == 1 if labelled is None else labelled, ["id", "label"]].assign(weight=1.0)
        self.now = (int(log.ts.max().value) // 1000 // DAY + 1) * DAY + HOUR

    @property
    def model(self):
        columns = {"time": "ts", "id": "id", "score": "score", "predicted": "flagged"} | self.columns
        settings = {
            "predictions": {"frame": Frame(self.log.drop(columns="label")), **columns},
            "outcomes": {"frame": Frame(self.labels), "id": "id", "label": "label", "weight": "weight"},
            "labels_complete_after": "1h",
            "floors": {1: {"recall": 0.8}},
        }
        return config_from({"models": {"m": settings | self.settings}}, Path()).models["m"]

    def ask(self, rows, start=None, end=None):
        """`start` and `end` count days."""
        start, end = (None if day is None else START + day * DAY for day in (start, end))
        self.finding = choose_reviews(self.model, self.now, Scope(start=start, end=end), rows)
        return pd.DataFrame(self.finding.tables[0].rows, columns=["id", "weight"]).astype({"id": int, "weight": float})

    def answer(self, picked):
        answers = picked.merge(self.log[["id", "label"]].drop_duplicates())
        self.labels = pd.concat([self.labels, answers], ignore_index=True)

    def evaluate(self):
        return evaluate(self.model, self.now).versions[0]

    def floor(self):
        return next(check for check in self.evaluate().checks if check.kind == "floor")

    def measured_recall(self):
        rows = self.labels.merge(self.log[["id", "flagged"]]).query("label == 1")
        return np.average(rows.flagged, weights=rows.weight)

    def true_recall(self, start=START, end=np.inf):
        time = self.log.ts.to_numpy().astype("datetime64[us]").astype(np.int64)
        return self.log.flagged[(self.log.label == 1) & (time >= start) & (time < end)].mean()


def recalls(windows):
    """The value, lower limit and upper limit of each summary."""
    inputs = MetricInputs(windows)
    return [column[:, 1] for column in (inputs.outcomes.value("recall"), *proportion_limits("recall", inputs))]


def pooled_recall(windows):
    return [column.item() for column in recalls(pool(windows.without_scores()))]
