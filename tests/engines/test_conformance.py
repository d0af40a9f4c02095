"""Every kind of source gives the results that the embedded engine gives on Parquet files.

All in one module, so that each heavy server starts once.
"""

import dataclasses
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from monitor.errors import InputError, SourceError
from monitor.pipeline import listing
from monitor.pipeline.tracker import Tracker
from monitor.sources.databases.cluster import ClusterEngine
from monitor.sources.local import LocalEngine
from monitor.stats.calibration import OddsBins, Reliability
from monitor.stats.ragged import Runs
from monitor.stats.scores import ScoreTables
from monitor.stats.sketch import sketches_of
from monitor.windows import DAY, HOUR
from tests import servers
from tests.builders import model_config
from tests.engines import logs, systems
from tests.engines.logs import FIRST, NOW
from tests.engines.reading import read

CLUSTERS = (systems.Trino, systems.Spark)
SPRING = 1_743_292_800_000_000  # 2025-03-30


@pytest.fixture(
    scope="module",
    params=[
        "SQLite",
        *(pytest.param(name, marks=pytest.mark.servers) for name in ("PostgreSQL", "MariaDB", "S3", "Trino", "Spark")),
    ],
)
def system(request, tmp_path_factory):
    with ExitStack() as stack:
        if request.param == "SQLite":
            server = tmp_path_factory.mktemp("sqlite")
        else:
            server = stack.enter_context(getattr(servers, request.param)())
        for name, value in getattr(server, "environment", {}).items():
            stack.enter_context(pytest.MonkeyPatch.context()).setenv(name, value)
        yield getattr(systems, request.param)(server)


@pytest.fixture
def files(tmp_path):
    return systems.Files(tmp_path)


@pytest.fixture
def engines(monkeypatch):
    """The kind of engine behind each summary."""
    used = []
    for engine in (LocalEngine, ClusterEngine):

        def summarise(self, plan, original=engine.summarise):
            used.append(type(self))
            return original(self, plan)

        monkeypatch.setattr(engine, "summarise", summarise)
    return used


def model_of(settings, predictions, outcomes=None):
    sources = {"predictions": settings["predictions"] | predictions}
    return model_config(**settings | sources | ({"outcomes": settings["outcomes"] | outcomes} if outcomes else {}))


def stored_in(log, system, outcome_system=None):
    predictions, outcomes, settings = log
    return model_of(settings, system.put(predictions), outcomes and (outcome_system or system).put(outcomes))


def ordered(summaries):
    keys = zip(
        summaries.start, *(map(str, getattr(summaries, n)) for n in ("version", "segment", "value")), strict=True
    )
    return summaries.take([position for _, position in sorted((key, n) for n, key in enumerate(keys))])


def pooled_areas(tables):
    together = ScoreTables.from_entries(
        Runs.of_sizes([len(tables.score)]), tables.score, tables.positives, tables.negatives
    )
    return np.concatenate((tables.pr_auc(), tables.roc_auc(), together.pr_auc(), together.roc_auc()))


def assert_same_results(found, expected):
    mine, exact = ordered(found.record.summaries), ordered(expected.record.summaries)
    assert len(exact)
    for name, column in vars(exact).items():
        if name.endswith("variance"):
            np.testing.assert_allclose(getattr(mine, name), column, rtol=0.1, atol=1e-5, err_msg=name)
        elif column.dtype.kind == "f":
            np.testing.assert_allclose(getattr(mine, name), column, rtol=1e-9, atol=1e-9, err_msg=name)
        elif name not in ("sketch", "outlook"):
            np.testing.assert_array_equal(getattr(mine, name), column, name)
    for index in range(exact.classes):
        for name in ("sketch", "outlook"):
            tables = [sketches_of(getattr(side, name), index) for side in (mine, exact)]
            np.testing.assert_allclose(*(dataclasses.astuple(Reliability.of(side)) for side in tables), atol=1e-7)
            np.testing.assert_allclose(*(OddsBins.of(side, np.ones(len(exact))).rows for side in tables), atol=1e-7)
            np.testing.assert_allclose(*map(pooled_areas, tables), atol=0.002)
    assert found.record.feed.rejected == expected.record.feed.rejected
    states = [
        [[check.state for check in version.checks] for version in side.result.versions] for side in (found, expected)
    ]
    assert states[0] == states[1]


@pytest.mark.parametrize("make", [logs.fraud, logs.letters, logs.exported, logs.hard_scores])
def test_results_equal_those_of_files(system, files, engines, make):
    expected = Tracker(stored_in(make(), files)).refresh(NOW)
    found = Tracker(stored_in(make(), system)).refresh(NOW)
    assert_same_results(found, expected)
    assert found.record.feed == expected.record.feed
    assert len(found.warnings) == len(expected.warnings)
    assert engines[-1] is (ClusterEngine if isinstance(system, CLUSTERS) else LocalEngine)


def test_the_logs_hold_every_kind_of_fault(files):
    record = Tracker(stored_in(logs.fraud(), files)).refresh(NOW).record
    reasons = {"bad_label", "bad_score", "bad_time", "bad_weight", "conflicting_labels", "repeated_id"}
    assert record.feed.rejected.keys() == reasons
    assert {"(other)", "rare"} <= set(record.summaries.value)
    assert set(record.summaries.version) == {None, "v1", "V1", "shadow"}
    assert 25 * HOUR in record.summaries.end - record.summaries.start
    assert 0 < record.summaries.final.mean() < 1


def test_outcomes_may_be_in_another_system(system, files, tmp_path):
    expected = Tracker(stored_in(logs.fraud(), files)).refresh(NOW)
    model = stored_in(logs.fraud(), system, systems.SQLite(tmp_path))
    assert_same_results(Tracker(model).refresh(NOW), expected)


@pytest.mark.servers
def test_postgresql_joins_mariadb(postgresql, mariadb, files):
    expected = Tracker(stored_in(logs.exported(), files)).refresh(NOW)
    model = stored_in(logs.exported(), systems.MariaDB(mariadb), systems.PostgreSQL(postgresql))
    assert_same_results(Tracker(model).refresh(NOW), expected)


def test_a_refresh_reads_recent_rows_and_reconciliation_finds_old_ones_updated_in_place(system, files, monkeypatch):
    monkeypatch.setattr(listing, "_SMALL_ROWS", 0)
    time = FIRST + np.arange(0, 10 * DAY, HOUR // 2)
    rows = pa.table({"at": pa.array(time, systems.ZONED), "score": time % 11 / 10, "label": time // HOUR % 2})
    settings = {"predictions": {"time": "at", "score": "score", "label": "label"}, "labels_complete_after": "1d"}
    source = system.put(rows[:-30])
    tracker = Tracker(model_of(settings, source))
    first = tracker.refresh(NOW - 12 * HOUR)

    corrected = rows.set_column(2, "label", pc.if_else(time < FIRST + HOUR, 1, rows["label"]))
    system.put(corrected, source)
    recent = tracker.refresh(NOW)
    if "url" in source:
        assert recent.record.feed.rows_read < 0.6 * first.record.feed.rows_read
        assert_same_results(recent, Tracker(model_of(settings, files.put(rows))).refresh(NOW))

    reconciled = tracker.refresh(NOW + DAY)
    assert [*recent.revised, *reconciled.revised] == [FIRST]
    assert_same_results(reconciled, Tracker(model_of(settings, files.put(corrected))).refresh(NOW + DAY))


def test_times_that_a_cluster_cannot_read_are_streamed(system, files, engines):
    rows = pa.table(
        {"at": ["21/10/2025 08:00", "22/10/2025 23:30", "soon"], "score": ["0,9", "10%", "1"], "label": [1, 0, 1]}
    )
    log = rows, None, {"predictions": {"time": "at", "score": "score", "label": "label"}}
    found = Tracker(stored_in(log, system)).refresh(NOW)
    assert engines == [LocalEngine]
    assert_same_results(found, Tracker(stored_in(log, files)).refresh(NOW))


@pytest.fixture(scope="module")
def notes(system):
    """A small table in a database. Its times run through the hour that Berlin's clocks skip."""
    if isinstance(system, systems.S3):
        pytest.skip("S3 is no database")
    wall = pa.array(SPRING + np.arange(6) * HOUR // 2 + HOUR, systems.NAIVE)
    return system.put(pa.table({"wall": wall, "n": np.arange(6), "note": ["5%", "a:b?", "${x}", "5%", None, "it's"]}))


def test_a_query_is_passed_on_as_written(system, notes):
    name = system.quoted('100% :a? "b"')
    condition = "note LIKE '5%' OR note IN ('a:b?', '${x}', '%s')"
    source = {"url": notes["url"], "query": f"SELECT wall, n AS {name} FROM {notes['table']} WHERE {condition}; -- all"}
    assert sorted(read(source, since=SPRING, time="wall", id='100% :a? "b"')["id"]) == [0, 1, 2, 3]


def test_a_refresh_keeps_times_that_the_clock_skipped(notes):
    found = read(notes, since=SPRING + HOUR, zone="Europe/Berlin", time="wall", id="n")
    assert {2, 3, 4, 5} <= set(found["id"])


def test_a_missing_table_or_column_gets_the_nearest_name(notes):
    with pytest.raises(InputError, match=f"has no table .* Did you mean '{notes['table']}'") as raised:
        read(notes | {"table": notes["table"] + "x"})
    assert not isinstance(raised.value, SourceError)
    with pytest.raises(InputError, match=r"has no column 'notes' .* Did you mean 'note'"):
        read(notes, label="notes")


@pytest.mark.parametrize("query", ["DROP TABLE {}", "INSERT INTO {0} SELECT * FROM {0}", "SELECT 1; DELETE FROM {}"])
def test_a_query_cannot_write(notes, query):
    with pytest.raises(InputError, match="must be one SELECT that only reads"):
        read({"url": notes["url"], "query": query.format(notes["table"])})
    assert len(read(notes)["n"]) == 6


def test_a_long_query_ends_at_the_timeout(system, notes):
    numbers = " CROSS JOIN ".join(f"{notes['table']} AS t{index}" for index in range(15))
    total = " + ".join(f"t{index}.n" for index in range(15))
    with pytest.raises(SourceError, match="`timeout` allows 4s"):
        read({"url": notes["url"], "query": f"SELECT max({total}) AS n FROM {numbers}"}, seconds=4)
