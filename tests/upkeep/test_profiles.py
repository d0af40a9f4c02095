"""The daemon's profiles of inputs are those of a fresh `evaluate`, and outlive the rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from monitor.engine import periods
from monitor.engine.sampling import Sampler
from monitor.refresh import plan
from monitor.refresh.evaluation import conclude, evaluate
from monitor.store.reader import read_state
from monitor.windows import ALL_TIME, DAY, HOUR
from tests.profiles import assert_same_profiles, profiles_in
from tests.upkeep.days import ROWS, Days, rows_of, start_of
from tests.upkeep.story import SEEDS

INPUTS = ["amount", "email"]


def with_inputs(rows):
    return rows.assign(amount=7654.25 + rows.score.round(2), email=[f"user{row}@example.org" for row in rows.row])


class Inputs(Days):
    def _source(self, name, columns):
        return super()._source(name, [*columns, *["amount"] * (name == "predictions")])

    def predict(self, day, recall=0.9):
        return self.deliver(rows_of(day, recall), start_of(day + 1))

    def deliver(self, rows, now=0):
        self.now = max(self.now, now, int(rows.ts.max()) + 1)
        return self.predictions.add(with_inputs(rows))

    def profiles(self):
        """After a refresh. The state must hold the same."""
        found = profiles_in(self.refresh())
        stored = conclude(self.config.models["m"], read_state(self.config)["m"].record, self.now)
        assert_same_profiles(profiles_in(stored), found)
        return found

    def assert_fresh(self):
        assert_same_profiles(self.profiles(), profiles_in(evaluate(self.config.models["m"], self.now)))


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(periods, "_SAMPLE_OF_A_DAY", 60)
    monkeypatch.setattr(periods, "_SMALLEST_SAMPLE", 60)


@pytest.fixture
def site(tmp_path, storage):
    with Inputs(tmp_path, storage, inputs=INPUTS) as site:
        yield site.fill(range(8))


@pytest.mark.parametrize("seed", SEEDS)
def test_profiles_agree_with_evaluate_whatever_happens_to_the_rows(tmp_path, seed):
    random = np.random.default_rng(seed)
    settings = {
        "window": ["1d", "20m", "1w", "1d"][seed % 4],
        "timezone": str(random.choice(["UTC", "Asia/Kolkata"])),
        "inputs": [INPUTS, "auto"][seed % 2],
    }
    with Inputs(tmp_path, ["parquet", "csv", "sqlite"][seed % 3], **settings) as site:
        source = site.fill(range(4)).predictions
        to_come = iter(np.array_split(np.arange(3 * ROWS), 14))
        later = pd.concat(map(rows_of, range(4, 7)))

        def in_one_batch():
            return (source.rows.batch == random.choice(source.rows.batch[source.rows.day > 0])) & (source.rows.day > 0)

        changes = [
            lambda: source.replace(source.rows.assign(amount=source.rows.amount.mask(in_one_batch()))),
            lambda: source.delete(in_one_batch() & (source.rows.row % 3 == 0)),
            lambda: source.add(source.rows[in_one_batch()][:5]),
            lambda: site.deliver(rows_of(2, count=7).assign(id=lambda rows: rows.id + f"-{site.now}")),
            site.stop,
        ]
        site.assert_fresh()
        for change in random.permutation(changes):
            site.deliver(later.iloc[next(to_come)])
            site.assert_fresh()
            change()
            site.deliver(later.iloc[next(to_come)])
            site.assert_fresh()


@pytest.mark.parametrize("settings", [{}, {"window": "1mo", "timezone": "America/New_York"}], ids=["days", "months"])
def test_new_rows_are_added_without_reading_old_ones(site, settings, storage, monkeypatch):
    monkeypatch.setattr(plan, "_SMALL_TABLE_ROWS", 0)
    site.configure(reconcile="30d", **settings)
    site.refresh()
    for part in np.array_split(np.arange(ROWS), 4):
        site.deliver(rows_of(8).iloc[part])
        # A database is asked for the newest day of both sources, as it is without inputs.
        assert site.refresh().quality.rows_read <= (len(part) if storage == "parquet" else 5 * ROWS)
        site.assert_fresh()
    site.stop()
    site.predict(9)
    site.assert_fresh()


def test_labels_and_quiet_refreshes_profile_nothing(site, monkeypatch):
    monkeypatch.setattr(plan, "_SMALL_TABLE_ROWS", 0)
    site.configure(reconcile="30d")
    before = site.profiles()
    monkeypatch.setattr(Sampler, "draw", None)
    site.label_now(rows_of(1), label=0)
    assert site.profiles() is before
    assert site.profiles() is before


def test_profiles_outlive_their_rows_until_a_rebuild(site):
    before = site.profiles()
    for edge in (start_of(2), start_of(2) + 7 * HOUR, start_of(3) + HOUR):
        site.predictions.expire(site.predictions.rows.ts < edge)
        assert_same_profiles(site.profiles(), before)
        site.stop()
    site.configure(threshold=0.4)  # which reads everything again
    assert_same_profiles(site.profiles(), before)
    site.run_once(rebuild=ALL_TIME)
    site.assert_fresh()


def test_profiles_stand_during_an_outage(site):
    before, rows = site.profiles(), site.predictions.rows
    site.predictions.delete(rows.day > 1)
    assert_same_profiles(site.profiles(), before)
    site.predictions.replace(rows)
    site.assert_fresh()


def test_a_removed_day_loses_its_profile(site):
    site.profiles()
    site.predictions.delete(site.predictions.rows.day == 5)
    assert start_of(5) not in site.profiles()["amount"].start


def test_inputs_may_be_added_and_removed(site):
    site.configure(inputs=["email"])
    site.profiles()
    site.expire_before(2)
    site.profiles()
    site.configure(inputs=INPUTS)
    assert {name: one.start[0] for name, one in site.profiles().items()} == {
        "amount": start_of(2),
        "email": start_of(0),
    }
    site.configure(inputs=[])
    assert site.profiles() == read_state(site.config)["m"].record.profiles == {}


@pytest.mark.parametrize("inputs", [INPUTS, "auto"], ids=["named", "auto"])
def test_columns_may_come_and_go(tmp_path, inputs):
    with Inputs(tmp_path, "parquet", inputs=inputs) as site:
        site.predictions.columns.remove("email")
        site.fill(range(2)).assert_fresh()
        site.predictions.columns[-1] = "email"
        site.fill(range(2, 4)).assert_fresh()
        amount = site.profiles()["amount"]
        assert (amount.empty / amount.rows).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("inputs", [INPUTS, "auto"], ids=["named", "auto"])
def test_a_column_that_is_dropped_from_a_table_keeps_its_past(tmp_path, inputs):
    with Inputs(tmp_path, "sqlite", inputs=inputs) as site:
        site.fill(range(3)).profiles()
        with site.predictions._connection() as database:
            for name in INPUTS:
                database.execute(f"ALTER TABLE predictions DROP COLUMN {name}")
                site.predictions.columns.remove(name)
        site.fill(range(3, 5)).stop()
        for _ in range(2):
            amount = site.profiles()["amount"]
            assert (amount.empty / amount.rows).tolist() == [0, 0, 0, 1, 1]


def test_expiry_of_part_of_a_window_reads_no_row(tmp_path):
    with Inputs(tmp_path, "parquet", inputs=INPUTS) as site:
        first, _ = (site.deliver(rows_of(0)[part]) for part in (slice(100), slice(100, None)))
        before = site.fill(range(1, 6)).profiles()
        site.predictions.expire(site.predictions.rows.batch == first)
        result = site.refresh()
        assert (result.quality.rows_read, profiles_in(result)) == (0, before)


def test_a_window_that_loses_rows_while_it_is_open_still_shows_new_ones(tmp_path):
    with Inputs(tmp_path, "parquet", inputs=INPUTS, window="1mo") as site:
        site.fill(range(8)).profiles()
        site.expire_before(2)
        site.predictions.add(with_inputs(rows_of(8)).assign(amount=np.nan))
        site.now += DAY
        assert site.profiles()["amount"].empty[0] > 0


def test_the_row_store_holds_no_input_and_the_state_no_rare_text(site):
    assert {*site.profiles()["email"].categories.ravel()} <= {None}
    files = list(Path(site.config.row_store).rglob("*.parquet"))
    assert files
    for file in files:
        assert not {"amount", "email"} & {*pd.read_parquet(file)}
        assert not any(secret in file.read_bytes() for secret in (b"example.org", np.float64(7654.75).tobytes()))
