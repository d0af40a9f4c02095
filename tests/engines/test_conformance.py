"""Every kind of source gives the results that the embedded engine gives on Parquet files.

All in one module, so that each heavy server starts once.
"""

import json
import uuid
from contextlib import ExitStack
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from monitor.engine import periods
from monitor.engine.cluster import engine as cluster
from monitor.engine.cluster.engine import ClusterEngine
from monitor.engine.cluster.grouped import Grouped
from monitor.engine.cluster.remote import MustStream
from monitor.engine.embedded import EmbeddedEngine
from monitor.errors import InputError, SourceError
from monitor.refresh import plan
from monitor.refresh.refresher import Refresher
from monitor.windows import DAY, HOUR
from tests import servers
from tests.builders import all_summaries, model_config
from tests.engines import logs, nested, systems
from tests.engines.comparing import assert_same_results
from tests.engines.logs import FIRST, NOW
from tests.engines.reading import read
from tests.profiles import assert_same_profiles
from tests.servers.programs import require_driver
from tests.shapes.logs import Maker
from tests.sources.nested.test_paths import rows_of

DATABASES = ("SQLite", "PostgreSQL", "MariaDB", "Trino", "Spark")
CLUSTERS = (systems.Trino, systems.Spark)
SPRING = 1_743_292_800_000_000  # 2025-03-30


def only(*names):
    def limit(test):
        test.only = names
        return test

    return limit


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
    for engine in (EmbeddedEngine, ClusterEngine):

        def summarise(self, windows, original=engine.summarise):
            used.append(type(self))
            return original(self, windows)

        monkeypatch.setattr(engine, "summarise", summarise)
    return used


def model_of(settings, predictions, outcomes=None):
    sources = {"predictions": settings["predictions"] | predictions}
    return model_config(**settings | sources | ({"outcomes": settings["outcomes"] | outcomes} if outcomes else {}))


def stored_in(log, system, outcome_system=None):
    predictions, outcomes, settings = log
    return model_of(settings, system.put(predictions), outcomes and (outcome_system or system).put(outcomes))


@pytest.mark.parametrize(
    "make", [logs.fraud, logs.shadowed, logs.letters, logs.exported, logs.respelt, logs.hard_scores]
)
def test_results_equal_those_of_files(system, files, engines, make, tmp_path):
    expected, model = Refresher(stored_in(make(), files)).refresh(NOW), stored_in(make(), system)
    for row_store in (None,) if isinstance(system, CLUSTERS) else (tmp_path / "rows", None):
        found = Refresher(model, row_store=row_store).refresh(NOW)
        assert_same_results(found, expected)
        assert found.record.quality == expected.record.quality
        assert len(found.warnings) == len(expected.warnings)
        assert ("a prediction has '" in "".join(found.warnings)) == bool(found.record.quality.unmatched_outcomes)
    assert engines[-1] is (ClusterEngine if isinstance(system, CLUSTERS) else EmbeddedEngine)


def with_inputs(rows_a_day):
    random, size = np.random.default_rng(0), 3 * rows_a_day
    columns = {
        "id": np.arange(size),
        "ts": pa.array(FIRST + np.arange(size) * (DAY // rows_a_day), systems.ZONED),
        "score": np.where(np.arange(size) % 50, random.random(size), np.nan),
        "label": random.integers(0, 2, size),
        "version": random.choice(["v1", "v2", "v3"], size),
        "amount": pa.array(random.normal(1013, 1, size), mask=random.random(size) < 0.1),
        "items": random.poisson(3, size),
        "device": random.choice(["ios", " web ", "N/A", "", "7.50", "1,5", "1 234", "TRUE"], size),
        "note": [f"call me on {number}" for number in range(size)],
        "seen": pa.array(FIRST + np.arange(size), systems.NAIVE),
        "extra": [json.dumps({"age": int(age)}) for age in random.integers(18, 80, size)],
    }
    table = pa.table(columns)
    table = table.set_column(2, "score", pa.array(columns["score"], from_pandas=True))
    keys = {"id": "id", "time": "ts", "score": "score", "label": "label", "version": "version"}
    return pa.concat_tables([table, table[:40]]), None, {"predictions": keys, "shadow": ["v3"]}


def test_profiles_equal_those_of_files(system, files, engines):
    table, _, settings = with_inputs(300)
    sources = files.put(table), system.put(table)
    for inputs in ("auto", ["amount", "extra.age", "extra.absent", "amout"]):
        expected, found = (Refresher(model_of(settings | {"inputs": inputs}, one)).refresh(NOW) for one in sources)
        assert_same_profiles(found.record.profiles, expected.record.profiles)
    assert "Did you mean 'amount'?" in found.warnings[-1]
    assert engines[-1] is (ClusterEngine if isinstance(system, CLUSTERS) else EmbeddedEngine)


@only("Trino", "Spark")
def test_a_cluster_samples_inputs_and_profiles_only_what_is_new(system, monkeypatch):
    monkeypatch.setattr(plan, "_SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr(periods, "_SAMPLE_OF_A_DAY", 200)
    table, _, settings = with_inputs(1500)
    source = system.put(table[:4000])
    model = model_of(settings | {"inputs": ["amount", "note"], "timezone": "Asia/Kolkata"}, source)
    refresher = Refresher(model)
    first = refresher.refresh(NOW).record.profiles
    assert np.all(abs(first["amount"].rows - 200) < 60)
    assert np.all(abs(first["amount"].edges[:, 8] - 1013) < 0.4)
    with monkeypatch.context() as patch:
        patch.setattr("monitor.engine.cluster.profiling.profile_on_cluster", None)
        assert refresher.refresh(NOW + 1).record.profiles is first
    system.put(table[:4500], source)
    assert_same_profiles(refresher.refresh(NOW + 2).record.profiles, Refresher(model).refresh(NOW).record.profiles)


@only("Trino", "Spark")
@pytest.mark.parametrize(
    "shape", ["score_array", "confidence_of_three", "credit_points", "threshold_by_segment_and_version", "multi_label"]
)
def test_every_shape_of_log_is_computed_on_the_cluster(system, files, engines, shape):
    """Nested values are stored as JSON text."""
    log = Maker(days=3, rows=300).make(shape)
    rows, settings = (
        log.table(FIRST),
        log.settings | {"segments": ["region"], "threshold": log.settings.get("threshold")},
    )
    settings["predictions"] = settings["predictions"] | {"time": "ts"}
    expected = Refresher(model_of(settings, files.put(rows))).refresh(NOW)
    for field in filter(lambda field: pa.types.is_nested(field.type), rows.schema):
        text = pa.array(map(json.dumps, rows[field.name].to_pylist()))
        rows = rows.drop_columns(field.name).append_column(field.name, text)
    assert_same_results(Refresher(model_of(settings, system.put(rows))).refresh(NOW), expected)
    assert engines[-1] is ClusterEngine


@only("Trino", "Spark")
def test_a_confidence_given_as_the_score_is_refused_on_the_cluster(system, caplog):
    log = Maker(days=1, rows=300).make("confidence_of_two")
    settings = log.settings | {"predictions": {"time": "ts", "label": "label", "predicted": "said", "score": "sure"}}
    with pytest.raises(InputError, match="Name it as `confidence`"):
        Refresher(model_of(settings, system.put(log.table(FIRST)))).refresh(NOW)
    assert "every row is fetched" not in caplog.text


def test_the_logs_hold_every_kind_of_fault(files):
    record = Refresher(stored_in(logs.fraud(), files)).refresh(NOW).record
    reasons = {"bad_label", "bad_score", "bad_time", "bad_weight", "conflicting_labels", "repeated_id"}
    assert record.quality.rejected.keys() == reasons
    assert {"(other)", "rare"} <= set(all_summaries(record).value)
    assert set(all_summaries(record).version) == {None, "v1", "V1", "shadow"}
    assert 25 * HOUR in all_summaries(record).end - all_summaries(record).start
    assert 0 < all_summaries(record).final.mean() < 1


def test_spellings_change_no_result(files):
    found, expected = (Refresher(stored_in(logs.respelt(plainly=way), files)).refresh(NOW) for way in (False, True))
    assert_same_results(found, expected)
    assert (found.record.quality.rejected, found.record.quality.unmatched_outcomes) == ({"bad_score": 60}, 4)
    assert set(all_summaries(found.record).value) >= {"1", "0.00001", "true", "(missing)", "007", "(other)"}


@only("SQLite", "PostgreSQL", "MariaDB")
def test_uuids_stored_as_bytes_join_their_text(system, files, tmp_path):
    ids = [uuid.UUID(int=row * 7**40) for row in range(50)]
    rows = pa.table({"id": [one.bytes for one in ids], "at": [FIRST] * 50, "score": [0.5] * 50})
    labels = pa.table({"id": [str(one).upper() for one in ids], "label": [1] * 50})
    settings = {
        "predictions": {"id": "id", "time": "at", "score": "score"},
        "outcomes": {"id": "id", "label": "label"},
        "labels_complete_after": "1d",
    }
    model = stored_in((rows, labels, settings), system, files)
    for row_store in (None, tmp_path / "rows"):
        assert Refresher(model, row_store=row_store).refresh(NOW).record.windows.labeled.tolist() == [50]


def test_outcomes_may_be_in_another_system(system, files, tmp_path):
    expected = Refresher(stored_in(logs.fraud(), files)).refresh(NOW)
    model = stored_in(logs.fraud(), system, systems.SQLite(tmp_path))
    assert_same_results(Refresher(model).refresh(NOW), expected)


@pytest.mark.servers
def test_postgresql_joins_mariadb(postgresql, mariadb, files):
    expected = Refresher(stored_in(logs.exported(), files)).refresh(NOW)
    model = stored_in(logs.exported(), systems.MariaDB(mariadb), systems.PostgreSQL(postgresql))
    assert_same_results(Refresher(model).refresh(NOW), expected)


def test_a_refresh_reads_recent_rows_and_reconciliation_finds_old_ones_updated_in_place(
    system, files, monkeypatch, tmp_path
):
    monkeypatch.setattr(plan, "_SMALL_TABLE_ROWS", 0)
    time = FIRST + np.arange(0, 10 * DAY, HOUR // 2)
    rows = pa.table({"at": pa.array(time, systems.ZONED), "score": time % 11 / 10, "label": time // HOUR % 2})
    settings = {"predictions": {"time": "at", "score": "score", "label": "label"}, "labels_complete_after": "1d"}
    source = system.put(rows[:-30])
    refresher = Refresher(model_of(settings, source), row_store=tmp_path / "rows")
    first = refresher.refresh(NOW - 12 * HOUR)

    corrected = rows.set_column(2, "label", pc.if_else(time < FIRST + HOUR, 1, rows["label"]))
    system.put(corrected, source)
    recent = refresher.refresh(NOW)
    if "url" in source:
        assert recent.record.quality.rows_read < 0.6 * first.record.quality.rows_read
        assert_same_results(recent, Refresher(model_of(settings, files.put(rows))).refresh(NOW))

    reconciled = refresher.refresh(NOW + DAY)
    assert [*recent.revised, *reconciled.revised] == [FIRST]
    assert_same_results(reconciled, Refresher(model_of(settings, files.put(corrected))).refresh(NOW + DAY))


def test_a_late_label_counts_at_once_and_lost_rows_are_told_apart(system, monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "_SMALL_TABLE_ROWS", 0)
    time = FIRST + np.arange(0, 10 * DAY, HOUR // 2)
    ids = np.arange(len(time))
    rows = pa.table({"id": ids, "at": pa.array(time, systems.ZONED), "score": time % 11 / 10})
    labels = pa.table({"id": ids, "label": ids % 2, "known": pa.array(time + 1, systems.ZONED)})
    late = pa.table({"id": [200], "label": [1], "known": pa.array(time[-1:] + 2, systems.ZONED)})
    settings = {
        "predictions": {"id": "id", "time": "at", "score": "score"},
        "outcomes": {"id": "id", "label": "label", "time": "known"},
        "labels_complete_after": "1d",
    }
    predictions, outcomes = system.put(rows), system.put(labels)
    refresher = Refresher(model_of(settings, predictions, outcomes), row_store=tmp_path / "rows")
    refresher.refresh(NOW)

    system.put(pa.concat_tables([labels, late]), outcomes)
    assert refresher.refresh(NOW + 1).revised.tolist() == [FIRST + 4 * DAY]

    system.put(rows.filter((time >= FIRST + 2 * DAY) & (ids != 300)), predictions)
    thinned = refresher.refresh(NOW + DAY)
    assert [event.kind for event in thinned.events] == ["expiry", "correction"]
    assert thinned.record.windows.rows.tolist() == [48] * 6 + [47] + [48] * 3
    assert thinned.record.windows.kept.tolist() == [True] * 2 + [False] * 8
    assert thinned.record.quality.unmatched_outcomes == 1

    system.put(labels[:-150], outcomes)
    behind = refresher.refresh(NOW + DAY + 1).record
    assert behind.quality.outage.reason == "went_back"
    assert behind.windows.labeled.tolist() == thinned.record.windows.labeled.tolist()


def test_times_that_a_cluster_cannot_read_are_streamed(system, files, engines):
    rows = pa.table(
        {"at": ["21/10/2025 08:00", "22/10/2025 23:30", "soon"], "score": ["0,9", "10%", "1"], "label": [1, 0, 1]}
    )
    log = rows, None, {"predictions": {"time": "at", "score": "score", "label": "label"}}
    found = Refresher(stored_in(log, system)).refresh(NOW)
    assert engines == [EmbeddedEngine]
    assert_same_results(found, Refresher(stored_in(log, files)).refresh(NOW))


OWN_TYPES = {
    systems.Trino: "SELECT CAST(concat('00000000-0000-0000-0000-00000000000', CAST(n AS varchar)) AS uuid) AS id, "
    "at_timezone(CAST(ts AS timestamp(9) with time zone), 'Europe/Berlin') AS ts, CAST(kind AS char(5)) AS kind",
    systems.Spark: "SELECT collate(kind, 'UTF8_LCASE') AS id, CAST(ts AS timestamp) AS ts, "
    "collate(kind, 'UTF8_LCASE') AS kind",
}


@only("Trino", "Spark")
def test_a_cluster_s_own_types_read_the_same_there_and_streamed(system, engines, monkeypatch):
    rows = "(1, '2025-10-26 00:59:59.9999999Z', 'a', '0.9'), (2, '2025-10-26 01:30:00Z', 'A', '1e-2')"
    numbers = "CAST(n AS decimal(5, 2)) AS version, CAST(n - 1 AS double) AS label, score"
    query = f"{OWN_TYPES[type(system)]}, {numbers} FROM (VALUES {rows}) AS t(n, ts, kind, score)"
    columns = {"id": "id", "time": "ts", "score": "score", "label": "label", "version": "version"}
    model = model_of(
        {"predictions": columns, "window": "1h", "segments": ["kind"]}, {"url": system.url, "query": query}
    )
    there = Refresher(model).refresh(NOW)
    monkeypatch.setattr(cluster, "open_remote", Mock(side_effect=MustStream))
    assert_same_results(there, Refresher(model).refresh(NOW))
    assert engines == [ClusterEngine, EmbeddedEngine]
    summaries = all_summaries(there.record)
    assert (set(summaries.value), set(summaries.version)) == ({None, "a", "A"}, {None, "1.00", "2.00"})
    assert set(summaries.newest) == {FIRST + 6 * DAY + HOUR - 1, FIRST + 6 * DAY + 3 * HOUR // 2}


@only("Trino")
def test_a_cluster_short_of_memory_is_asked_for_smaller_shares(system, files, monkeypatch):
    rows = pa.table({"ts": FIRST + np.arange(8) * DAY // 4, "score": np.arange(8) / 8, "label": [0, 1, 1, 0] * 2})
    log, scores = (rows, None, {"predictions": {"time": "ts", "score": "score", "label": "label"}}), Grouped.scores
    short = require_driver("trino.exceptions").TrinoQueryError({"errorName": "EXCEEDED_LOCAL_MEMORY_LIMIT"})

    def within_memory(self):
        if self.share[1] < fitting:
            raise short
        return scores(self)

    monkeypatch.setattr(Grouped, "scores", within_memory)
    model, fitting = stored_in(log, system), 2
    assert_same_results(Refresher(model).refresh(NOW), Refresher(stored_in(log, files)).refresh(NOW))
    fitting = 1000
    with pytest.raises(SourceError, match="could not be read"):
        Refresher(model).refresh(NOW)


@only("Trino")
def test_a_repeat_written_during_a_read_counts_once(system, monkeypatch):
    source, survey = system.put(pa.table({"id": [1], "ts": [FIRST], "label": [1]})), ClusterEngine.match_outcomes

    def survey_then_write(self):
        counts = survey(self)
        system.execute(f"INSERT INTO {source['table']} VALUES (1, {FIRST}, 1)")
        return counts

    monkeypatch.setattr(ClusterEngine, "match_outcomes", survey_then_write)
    settings = {"predictions": {"id": "id", "time": "ts", "predicted": "label", "label": "label"}, "threshold": None}
    assert Refresher(model_of(settings, source)).refresh(NOW).record.windows.rows.tolist() == [1]


@pytest.fixture(scope="module")
def notes(system):
    """A small table in a database. Its times run through the hour that Berlin's clocks skip."""
    wall = pa.array(SPRING + np.arange(6) * HOUR // 2 + HOUR, systems.NAIVE)
    return system.put(pa.table({"wall": wall, "n": np.arange(6), "note": ["5%", "a:b?", "${x}", "5%", None, "it's"]}))


@pytest.mark.parametrize("since", [None, SPRING])
@only(*DATABASES)
def test_a_query_is_passed_on_as_written(system, notes, since):
    name = system.quoted('100% :a? "b"')
    condition = "note LIKE '5%' OR note IN ('a:b?', '${x}', '%s')"
    source = {"url": notes["url"], "query": f"SELECT wall, n AS {name} FROM {notes['table']} WHERE {condition}; -- all"}
    assert sorted(read(source, since=since, time="wall", id='100% :a? "b"')["id"]) == [0, 1, 2, 3]


@only(*DATABASES)
def test_a_refresh_keeps_times_that_the_clock_skipped(notes):
    found = read(notes, since=SPRING + HOUR, zone="Europe/Berlin", time="wall", id="n")
    assert {2, 3, 4, 5} <= set(found["id"])


@only(*DATABASES)
def test_a_missing_table_or_column_gets_the_nearest_name(notes):
    with pytest.raises(InputError, match=f"has no table .* Did you mean '{notes['table']}'") as raised:
        read(notes | {"table": notes["table"] + "x"})
    assert not isinstance(raised.value, SourceError)
    with pytest.raises(InputError, match=r"has no column 'notes' .* Did you mean 'note'"):
        read(notes, label="notes")


@pytest.mark.parametrize("query", ["DROP TABLE {}", "INSERT INTO {0} SELECT * FROM {0}", "SELECT 1; DELETE FROM {}"])
@only(*DATABASES)
def test_a_query_cannot_write(notes, query):
    with pytest.raises(InputError, match="must be one SELECT that only reads"):
        read({"url": notes["url"], "query": query.format(notes["table"])})
    assert len(read(notes)["n"]) == 6


@only(*DATABASES)
def test_a_long_query_ends_at_the_timeout(system, notes):
    numbers = " CROSS JOIN ".join(f"{notes['table']} AS t{index}" for index in range(15))
    total = " + ".join(f"t{index}.n" for index in range(15))
    if isinstance(system, systems.Spark):  # whose executors cannot be stopped inside a cross join
        numbers, total = f"range({10**15})", "id"
    with pytest.raises(SourceError, match="`timeout` allows 2s"):
        read({"url": notes["url"], "query": f"SELECT max({total}) AS n FROM {numbers}"}, seconds=2)


def ways_to_read(system):
    return (nested.streamed, nested.pushed_down) if isinstance(system, CLUSTERS) else (nested.streamed,)


def numbered(system, **columns):
    return system.put(pa.table({"n": range(len(next(iter(columns.values())))), **columns}))


@only("PostgreSQL", "Trino", "Spark")
def test_paths_scores_and_labels_in_typed_values(system):
    source = {"url": system.url, "query": nested.TYPED[type(system).__name__]}
    time = 1_772_352_000_000_500
    paths = nested.request_for(time="meta.at", id='meta["b.c"]', score="proba[1]", top="entries[0].label", tags="tags")
    scores = nested.request_for(scores="proba", scores_b="by_class", scores_c="entries", score="by_class.cat")
    for way in ways_to_read(system):
        assert way(source, paths) == [(time, "001", 0.75, "dog", ["topic:a", "b c"]), (time, "002", None, "cat", [])]
        assert way(source, scores) == [(*(0.25, 0.75) * 3, 0.25), (nested.NAN, nested.NAN, 0.25, 0.75, 1, None, 0.25)]
        if isinstance(system, CLUSTERS):
            assert way(source, paths, since=time + DAY) == []
    for path, advice in (("meta.att", "Did you mean 'meta.at'"), ("proba[2]", "list of 2")):
        with pytest.raises(InputError, match=advice):
            nested.streamed(source, nested.request_for(id=path))
        if isinstance(system, CLUSTERS):
            with pytest.raises(MustStream):
                nested.pushed_down(source, nested.request_for(id=path))


@only(*DATABASES)
def test_paths_scores_and_labels_in_json_text(system):
    source = numbered(
        system,
        meta=['{"at": "2026-03-01T08:00:00Z", "a.b": {"id": 9007199254740993}}', '{"a.b": {"id": "007"}}', None],
        output=['{"data": "{\\"p\\": [0.25, 0.75]}"}', '{"data": {"p": [1e-7]}}', '{"data": null}'],
        entries=[
            '[{"label": "DOG", "score": 0.75}, {"label": "cat", "score": 0.25}]',
            '[{"label": "cat", "score": 1}]',
            "",
        ],
        by_class=['{"dog": 0.75, "cat": 0.25}', '{"cat": 1}', "null"],
        sides=['{"classes": ["dog", "cat"], "scores": [0.75, 0.25]}', '{"classes": ["dog"], "scores": []}', None],
        vector=['{"type": 1, "values": [0.25, 0.75]}', '{"type": 0, "size": 2, "indices": [0], "values": [1]}', None],
        tags=['["a", "b c"]', "a; b|c", ""],
    )
    paths = nested.request_for(time="meta.at", id='meta["a.b"].id', score="output.data.p[0]", tags="tags")
    scores = nested.request_for(
        scores="output.data.p", scores_b="entries", scores_c="by_class", scores_d="sides", scores_e="vector"
    )
    for way in ways_to_read(system):
        assert way(source, paths) == [
            (1_772_352_000_000_000, "9007199254740993", 0.25, ["a", "b c"]),
            (None, "007", 1e-7, ["a", "b", "c"]),
            (None,) * 4,
        ]
        unreadable = (nested.NAN,) * 2
        assert way(source, scores) == [
            (0.25, 0.75) * 5,
            (*unreadable, 1, None, 1, None, *unreadable, 1, 0),
            (None,) * 10,
        ]


@only("Trino", "Spark")
@pytest.mark.parametrize(
    ("values", "column", "last"),
    [
        (["[0.25, 0.75]", "[0.5 0.5]"], {"scores": "v"}, (0.5, 0.5)),
        (["[0.25, 0.75]", '{"cat": 1, "dog": 0}'], {"scores": "v"}, (1, 0)),
        (['{"cat": 1, "dog": 0}', '{"cat": 0, "dog\\u00a0": 1}'], {"scores": "v"}, (0, 1)),
        (['{"a": 1}', "{'a': 2, 'b': None}"], {"id": "v.a"}, ("2",)),
        (['["a"]', "['a' 'b']"], {"tags": "v"}, (["a", "b"],)),
    ],
)
def test_what_a_cluster_would_read_differently_inside_text_is_streamed(system, values, column, last):
    source, request = numbered(system, v=values), nested.request_for(**column)
    with pytest.raises(MustStream):
        nested.pushed_down(source, request)
    assert nested.streamed(source, request)[-1] == last


@only("Spark")
def test_vectors_of_spark_ml(system, tmp_path):
    vectors = require_driver("pyspark.ml.linalg").Vectors
    rows = [vectors.dense(0.25, 0.75), vectors.sparse(2, [0], [1.0]), vectors.dense(0.5, 0.25, 0.25), None]
    with system.server.session() as session:
        frame = session.createDataFrame(list(enumerate(rows)), ["n", "probability"])
        frame.write.saveAsTable("vectors")
        frame.coalesce(1).write.parquet(str(tmp_path / "written"))
    request = nested.request_for(scores="probability", score="probability[1]")
    expected = [(0.25, 0.75, 0.75), (1, 0, 0), (nested.NAN, nested.NAN, 0.25), (None,) * 3]
    for way in ways_to_read(system):
        assert way({"url": system.url, "table": "vectors"}, request) == expected
    assert rows_of(tmp_path / "written", request.columns[1:]) == expected
