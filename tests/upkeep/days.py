"""A model with even days of rows, whose results are easy to foresee."""

import numpy as np
import pandas as pd

from monitor.windows import DAY, HOUR, SECOND
from tests.builders import START
from tests.oracle import as_json
from tests.upkeep.deployment import Deployment

ROWS = 200  # a day; those with an even number are positive
EVERY_ROW, POSITIVES, NEGATIVES = slice(None), slice(0, None, 2), slice(1, None, 2)


def start_of(day):
    return START + day * DAY


def rows_of(day, recall=0.9, count=ROWS):
    """With labels that are known an hour later. Rows are spread over the first 20 hours."""
    row = np.arange(count)
    positive, times = row % 2 == 0, start_of(day) + row * (20 * HOUR // count)
    flagged = np.where(positive, row % 20 < round(20 * recall), row % 20 == 1)
    rows = {
        "id": [f"order-{day}-{number}" for number in row],
        "ts": times,
        "score": np.where(flagged, 0.5, 0) + np.random.default_rng(day).random(count) / 2,
        "region": np.where(row % 3, "eu", "us"),
        "email": "someone@example.org",
        "label": positive * 1,
        "known": times + HOUR,
    }
    return pd.DataFrame(rows).assign(day=day, row=row)


class Days(Deployment):
    """Days count from 0. The clock moves to the end of the newest day that has predictions."""

    def predict(self, day, recall=0.9, **columns):
        self.now = max(self.now, start_of(day + 1))
        return self.predictions.add(rows_of(day, recall).assign(**columns))

    def label(self, day, rows=EVERY_ROW):
        return self.outcomes.add(rows_of(day)[rows])

    def label_now(self, rows, **columns):
        """Labels that are dated after all others."""
        self.now += SECOND
        return self.outcomes.add(rows.assign(known=self.now - 1, **columns))

    def fill(self, days, recall=0.9):
        for day in days:
            self.predict(day, recall)
            if self.outcomes:
                self.label(day)
        return self

    def expire_before(self, day, sources=("predictions", "outcomes")):
        for source in (getattr(self, name) for name in sources):
            source.expire(source.rows.day < day)


def windows_of(result):
    return as_json(result)[0]["windows"]


def each(key, result):
    return [window[key] for window in windows_of(result)]


def recalls(result):
    return [window["classes"]["1"]["recall"] for window in windows_of(result)]


def apart_from_kept(result):
    """All of the JSON but the mark that expiry leaves."""
    entries = as_json(result)
    for entry in entries:
        for window in entry["windows"]:
            del window["kept"]
    return entries
