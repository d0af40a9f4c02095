"""A seeded story of what a team does to its sources. It keeps clear of what could fairly be read in two ways."""

import os

import numpy as np
import pandas as pd

from monitor.windows import DAY, HOUR, MINUTE, SECOND, rfc3339
from tests.builders import START
from tests.upkeep import oracle
from tests.upkeep.deployment import Deployment

SEEDS = range(*map(int, os.environ.get("RECALLWATCH_SEEDS", "5").split(":")))  # a count, or first:end
LAYOUTS = [
    {},
    {"label_times": False},
    {"one_table": True},
    {},
    {"one_table": True, "ids": False, "label_times": False},
    {"label_times": False},
    {},
]
STORAGES = ["parquet", "csv", "sqlite", "sqlite", "parquet"]
BEGINNING = START + 76 * DAY  # Berlin's clocks go forward eleven days later
PACE = 30 * MINUTE  # between predictions
LONGEST_DAY = 25 * HOUR


class Story(Deployment):
    """Each chapter changes the sources. It yields where a refresh must come, with the sources that are then out."""

    def __init__(self, folder, seed):
        self.random = np.random.default_rng(seed)
        layout, storage = LAYOUTS[seed % len(LAYOUTS)], STORAGES[seed % len(STORAGES)]
        self.timed, self.text_ids = layout.get("label_times", True), self.pick([False, True])
        ways = ["prediction time"] + ["own time"] * self.timed + ["oldest files"] * (storage != "sqlite")
        self.outcomes_expire_by = self.pick(ways)
        super().__init__(
            folder,
            storage,
            **layout,
            versions=self.pick([False, True]),
            window=self.pick(["6h", "1d"]),
            timezone=self.pick(["UTC", "Europe/Berlin", "America/Los_Angeles"]),
            labels_complete_after=["2d", "9d", "30d"][seed % 3],
            **self.pick([{}, {"unlabeled_as": 0}]),
        )
        if "version" in self.settings["predictions"] and seed % 2:
            self.configure(shadow={"version": "v1", "until": rfc3339(BEGINNING + 9 * DAY + 5 * HOUR)})
        self.sources = {"predictions": self.predictions} | ({"outcomes": self.outcomes} if self.outcomes else {})
        self.now = self.predicted_until = self.predictions_edge = self.outcomes_edge = self.midnight(BEGINNING)
        self.frozen_before = self.final_before = self.now
        self.serial = 0
        for _ in range(8):
            self.deliver(DAY)

    def expected(self):
        """Call it after each refresh that is not in an outage, since that is when days freeze."""
        rows = self.predictions.with_expired(), self.outcomes and self.outcomes.with_expired()
        self.final_before = oracle.final_before(*rows, self.settings)
        self.frozen_before = self.midnight(min(self.final_before, self.predictions_edge))
        return oracle.expected(*rows, self.settings)

    # Chapters

    def quiet_spell(self):
        self.now += self.pick([MINUTE, 7 * HOUR])
        yield ()

    def late_and_corrected_labels(self):
        if self.outcomes:
            open_to_labels = self.open_to_labels()
            self.send_labels(pd.concat([self.some(open_to_labels, 25), open_to_labels.head(5)]), flip=True)
        else:
            self.write_labels(self.some(self.erasable_predictions(), 25), flip=True)
        yield ()

    def labels_for_frozen_days(self):
        if self.outcomes:
            rows, outcomes = self.predictions.with_expired().drop_duplicates("id", keep=False), self.outcomes
            rows = rows[rows.ts < self.frozen_before - self.doubt]
            is_first = ~rows.id.isin(outcomes.with_expired().id)
            follows_one = rows.id.isin(outcomes.rows.id[~outcomes.rows.too_late])
            chosen = pd.concat([self.some(rows[is_first], 2), self.some(rows[follows_one], 3)])
            self.send_labels(chosen, flip=True, too_late=True)
        yield ()

    def stray_labels(self):
        """Some match nothing for good, and some come before their predictions."""
        if self.outcomes:
            serials = [self.serial, self.serial + 1, *(10**6 + self.random.integers(10**6, size=2))]
            self.send_labels(pd.DataFrame({"id": self.ids(serials), "truth": 1.0}))
        yield ()

    def repeated_ids(self):
        """Of another version, such a row is no repeat, and shares the label."""
        originals = self.some(self.open_to_labels(), 6)
        self.now += HOUR
        rows = self.new_rows(self.now - self.random.integers(1, HOUR, len(originals)))
        self.predictions.add(rows.assign(id=originals.id.to_numpy(), truth=originals.truth.to_numpy()))
        yield ()

    def erasure(self):
        erased = self.some(self.erasable_predictions(), 4)
        if self.outcomes:
            outcomes = self.erasable_outcomes()
            outcomes = pd.concat([outcomes[outcomes.id.isin(erased.id[:2])], self.some(outcomes, 2)])
            self.outcomes.delete(self.outcomes.rows.index.isin(outcomes.index))
        self.predictions.delete(self.predictions.rows.index.isin(erased.index))
        yield ()

    def bad_import(self):
        """Wrong labels or the rows of a load test come, and are deleted again."""
        if self.outcomes and self.pick([False, True]):
            source, rows = self.outcomes, self.some(self.erasable_outcomes(), 20)
            rows = rows.assign(label=(rows.label == 0) * 1.0, known=rows.known + 1)
        else:
            source, rows = self.predictions, self.new_rows(self.some(self.erasable_predictions(), 20).ts - SECOND)
            rows = rows.assign(id=self.ids(10**7 + self.random.integers(10**9, size=len(rows))))
        if len(rows):
            batch = source.add(rows)
            yield ()
            source.delete(source.rows.batch == batch)
        yield ()

    def compaction(self):
        source = self.pick(list(self.sources.values()))
        batches = sorted(set(source.rows.batch))
        if source is self.outcomes:
            batches = sorted(set(batches) - set(source.rows.batch[source.rows.too_late]))
        # The big file is the newest, so where the oldest files expire it must hold the newest rows.
        small = batches[-3:] if self.ages_by_file(source) else self.pick([batches[:3], batches[2:5], batches])
        if small:
            source.add(source.rows[source.rows.batch.isin(small)])
            yield ()
            source.delete(source.rows.batch.isin(small))
        yield ()

    def expiry_of_predictions(self):
        edge = self.next_edge(self.predictions_edge)
        if self.expire(self.predictions, self.predictions.rows.ts < edge):
            self.predictions_edge = edge
        yield ()

    def expiry_of_outcomes(self):
        if self.outcomes:
            rows, edge = self.outcomes.rows, self.next_edge(self.outcomes_edge)
            old = {
                "own time": rows.known < edge,
                "prediction time": (self.predicted_at(rows, "min") < edge) & ~rows.too_late,
                "oldest files": rows.batch <= rows.batch[rows.known < edge].max(),
            }[self.outcomes_expire_by]
            if self.expire(self.outcomes, old):
                self.outcomes_edge = max(edge, rows.known[old].max()) if self.ages_by_file(self.outcomes) else edge
        yield ()

    def emptying_and_reloading(self):
        name = self.pick(list(self.sources))
        source, rows = self.sources[name], self.sources[name].rows
        source.replace(rows[:0])
        yield (name,)
        if self.outcomes and name == "outcomes":
            self.predict(6 * HOUR)
        elif self.outcomes:
            self.send_labels(self.some(self.open_to_labels(rows), 10))
        yield (name,)
        source.replace(rows if self.ages_by_file(source) else self.pick([rows, rows.assign(batch=rows.batch.max())]))
        yield ()

    def replica_that_is_behind(self):
        times = {"predictions": "ts"} | ({"outcomes": "known"} if self.outcomes and self.timed else {})
        names = self.pick([tuple(times), *((name,) for name in times)])
        whole = {name: self.sources[name].rows for name in names}
        for name, rows in whole.items():
            self.sources[name].delete(rows[times[name]] > rows[times[name]].max() - 3 * DAY)
        yield names
        for name, rows in whole.items():
            self.sources[name].replace(rows)
        yield ()

    def kill(self, then_predict):
        """In place of a refresh. More rows may follow, so that the next one is not the same one again."""
        self.killed_refresh(self.pick(["commit", "cleanup", *range(1, 7)]))
        if then_predict:
            self.predict(self.pick([0, 2 * HOUR]))

    # Deliveries

    def deliver(self, span):
        """Predictions, and labels for about two thirds of the recent rows that lack one."""
        self.predict(span)
        if self.outcomes:
            rows = self.open_to_labels()
            rows = rows[~rows.id.isin(self.outcomes.with_expired().get("id", [])) & (rows.ts > self.now - 2 * DAY)]
            self.send_labels(self.some(rows, len(rows) * 2 // 3))
        else:
            rows = self.predictions.rows
            rows = rows[rows.label.isna() & (rows.ts > self.now - 2 * DAY) & self.is_past_the_oldest_day(rows)]
            self.write_labels(self.some(rows, len(rows) * 2 // 3))

    def predict(self, span):
        self.now += span
        slots = np.arange(self.predicted_until, self.now - PACE + 1, PACE)
        if len(slots):
            rows = self.new_rows(slots + self.random.integers(PACE, size=len(slots)))
            self.predictions.add(rows.assign(id=self.ids(self.serial + np.arange(len(rows)))))
            self.predicted_until, self.serial = int(slots[-1]) + PACE, self.serial + len(rows)

    def new_rows(self, times):
        """Without ids. In one table, some have their label from the start."""
        times, count = np.asarray(times), len(times)
        truth, at_once = (self.random.random(count) < 0.4) * 1.0, self.random.random(count) < 0.3
        score = np.round(0.35 * truth + 0.65 * self.random.random(count), 2)
        rows = {
            "ts": times,
            "score": np.where(self.random.random(count) < 0.02, 1.5, score),
            "region": self.random.choice(["eu", "us", "asia"], count),
            "version": self.random.choice(["v1", "v2"], count),
            "email": "someone@example.org",
            "truth": truth,
            "label": np.where(at_once, truth, np.nan),
            "known": np.where(at_once, times, np.nan),
        }
        return pd.DataFrame(rows)

    def send_labels(self, rows, *, flip=False, too_late=False):
        if len(rows):
            labels = self.labels(rows, flip) | {"email": "someone@example.org", "too_late": too_late}
            self.outcomes.add(pd.DataFrame({"id": rows.id.to_numpy(), **labels}))

    def write_labels(self, rows, *, flip=False):
        """In place, as one table takes them."""
        table = self.predictions.rows.copy()
        for column, values in self.labels(rows, flip).items():
            table.loc[rows.index, column] = values
        self.predictions.replace(table)

    def labels(self, rows, flip):
        """Dated after all earlier ones. A few are none of the classes."""
        self.now += MINUTE
        label = np.where(self.random.random(len(rows)) < 0.03, 7.0, abs(rows.truth - flip))
        return {"label": label, "known": self.now - 1.0 - self.random.integers(MINUTE, size=len(rows))}

    # What may be touched

    @property
    def doubt(self):
        """Outside UTC, how far from `frozen_before` a day of the row store may end."""
        return 0 if self.settings["timezone"] == "UTC" else DAY

    def open_to_labels(self, present=None):
        """Predictions, expired or not, whose id is in no frozen day. The oldest come first."""
        rows = pd.concat([self.predictions.expired, self.predictions.rows if present is None else present])
        closed = rows.ts < min(self.frozen_before + self.doubt, self.final_before)
        return rows[~rows.id.isin(rows.id[closed])].sort_values("ts").drop_duplicates("id")

    def is_past_the_oldest_day(self, rows):
        return rows.ts > self.predictions.rows.ts.min() + LONGEST_DAY

    def erasable_predictions(self):
        """Those whose loss is not expiry, and takes no newest time back."""
        rows = self.predictions.rows
        labelled = rows[rows.id.isin(self.outcomes.rows.id) if self.outcomes else rows.label.notna()]
        newest = (rows.ts >= labelled.ts.max()) | (rows.known == rows.known.max())
        return rows[self.is_past_the_oldest_day(rows) & ~newest]

    def erasable_outcomes(self):
        """Those whose loss is not expiry by any of the three orders, and takes no newest time back."""
        rows = self.outcomes.rows
        rows = rows.assign(first=self.predicted_at(rows, "min"), last=self.predicted_at(rows, "max"))
        rows = rows[rows["first"] >= max(self.predictions_edge, self.outcomes_edge)]
        erasable = (
            (rows["first"] > rows["first"].min() + LONGEST_DAY)
            & (rows.known > rows.known.min() + LONGEST_DAY)
            & (rows.batch > rows.batch.min())
            & (rows.known < rows.known.max() - 1)
            & (rows["last"] < rows["last"].max())
        )
        if self.ages_by_file(self.outcomes):  # a file that is rewritten becomes the newest
            erasable &= rows.batch == self.outcomes.rows.batch.max()
        return self.outcomes.rows.loc[rows.index[erasable]]

    def next_edge(self, edge):
        """A later noon or midnight."""
        return self.midnight(edge + self.pick([1, 2, 2]) * DAY + 2 * HOUR) + self.pick([0, 0, 12 * HOUR])

    def expire(self, source, old):
        """Unless so much would go at once that it might be an outage."""
        if possible := 0 < old.mean() < 0.4:
            source.expire(old)
        return possible

    def ages_by_file(self, source):
        return source is self.outcomes and self.outcomes_expire_by == "oldest files"

    def predicted_at(self, outcomes, which):
        return outcomes.id.map(self.predictions.with_expired().groupby("id").ts.agg(which))

    def midnight(self, time):
        return int(oracle.window_start([time], self.settings | {"window": "1d"})[0])

    def ids(self, serials):
        return [f"order-{serial:x}" if self.text_ids else int(serial) for serial in serials]

    def some(self, rows, count):
        return rows.sample(min(count, len(rows)), random_state=self.random)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]
