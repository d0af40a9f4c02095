"""The state in PostgreSQL: its lock, directly and behind PgBouncer, and the database's encoding."""

import math
import signal
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sqlalchemy import insert

from monitor.config import config_from
from monitor.errors import StateError
from monitor.segments import Segments
from monitor.store import advisory_lock
from monitor.store.reader import read_state
from monitor.store.recorder import Recorder
from monitor.store.schema import MODELS
from monitor.store.writer import Writer
from tests.daemon.running import Running, recallwatch
from tests.servers import PgBouncer, PostgreSQL, Relay, wait_until
from tests.store.states import MODEL, NONE, config_of, record_of, rows_of, save, segment_rows, store, stored_record

pytestmark = pytest.mark.servers

LOCK_OF_FIRST_RELEASE = "SELECT pg_try_advisory_lock(hashtext(concat('recallwatch ', current_schema())))"
LOCKS = "pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND datname = current_database()"
ADD_A_MODEL = insert(MODELS).values(name="other", settings="null", alerts="[]")


@dataclass
class Site:
    """An empty database, and the server or pooler through which the state is reached."""

    postgresql: PostgreSQL
    entrance: PostgreSQL | PgBouncer
    database: str

    @property
    def url(self):
        return self.entrance.url_of(self.database)

    def query(self, sql):
        return self.postgresql.query(sql, database=self.database)

    def is_locked(self):
        return bool(self.query(f"SELECT 1 FROM {LOCKS}"))

    def end_the_lock(self):
        holder = f"{LOCKS} AND mode = 'ExclusiveLock' AND objsubid = 2"
        assert self.query(f"SELECT pg_terminate_backend(pid, 5000) FROM {holder}") == [(True,)]


@pytest.fixture(params=["direct", "session", "transaction"])
def site(request, postgresql):
    if request.param == "direct":
        yield Site(postgresql, postgresql, postgresql.new_database())
    else:
        with PgBouncer(postgresql, request.param) as pooler:
            yield Site(postgresql, pooler, postgresql.new_database())


def assert_in_use(url):
    with pytest.raises(StateError, match="a state has one writer"):
        Writer(url)


def test_there_is_one_writer_and_its_lock_ends_with_it(site):
    config = config_of(site.url)
    for rows in (3, 4):
        with Writer(site.url) as writer:
            recorder = Recorder(writer, "m")
            for moment in range(1, 9):  # psycopg would prepare a statement on its sixth use
                record = save(recorder, config, record_of({0: rows}), [0], time=10 * rows + moment)
            assert_in_use(site.url)
            assert rows_of(config) == segment_rows(stored_record(config)) == segment_rows(record) == [rows]
        assert not site.is_locked()


def test_nothing_is_left_in_the_pool(postgresql):
    leftovers = "SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT name FROM pg_prepared_statements"
    with PgBouncer(postgresql, "transaction", default_pool_size=2) as pooler:
        url = pooler.url_of(postgresql.new_database())
        with Writer(url) as writer:
            for moment in range(1, 9):
                save(Recorder(writer, "m"), config_of(url), record_of({0: 3}), time=moment)
        with postgresql.driver.connect(url) as one, postgresql.driver.connect(url) as other:
            left = {name for client in (one, other) for (name,) in client.execute(leftovers)}
    assert left <= {"application_name", "client_encoding"}  # which PgBouncer sets for each client


def test_the_first_release_and_this_one_keep_each_other_out(site):
    with site.postgresql.driver.connect(site.url, autocommit=True) as earlier:
        with Writer(site.url):
            assert earlier.execute(LOCK_OF_FIRST_RELEASE).fetchone() == (False,)
        assert earlier.execute(LOCK_OF_FIRST_RELEASE).fetchone() == (True,)
        for _ in range(3):  # through each of a pool's connections, one of which has that lock
            assert_in_use(site.url)


def test_each_schema_has_a_lock_of_its_own(postgresql):
    url = postgresql.url_of(database := postgresql.new_database())
    postgresql.query("CREATE SCHEMA second", database=database)
    other = f"{url}?options=-csearch_path%3Dsecond"
    with Writer(url) as writer:
        store(config_of(other), record_of({0: 4}))
        save(Recorder(writer, "m"), config_of(url), record_of({0: 3}))
    assert (rows_of(config_of(url)), rows_of(config_of(other))) == ([3], [4])


@pytest.mark.parametrize("site", ["transaction"], indirect=True)
def test_a_killed_daemon_leaves_no_lock(site, tmp_path):
    (tmp_path / "rows.csv").write_text("ts,s,y\n2026-01-01,0.9,1\n")
    config = tmp_path / "config.yml"
    config.write_text(f"listen: 127.0.0.1:0\nstate: {site.url}\nmodels:\n  m: {MODEL}\n")
    with Running("run", config) as daemon:
        wait_until(lambda: read_state(config_of(site.url))["m"].events)
        assert "one writer" in recallwatch("run", config, "--once").stderr
        assert "Monitoring began." in recallwatch("history", config, "--events").stdout
        daemon.stop(signal.SIGKILL)
    wait_until(lambda: not site.is_locked(), 5)


def test_a_writer_that_lost_its_lock_cannot_commit(site):
    with Writer(site.url) as writer:

        def write(connection):
            connection.execute(ADD_A_MODEL)
            site.end_the_lock()

        with pytest.raises(StateError, match="lock was lost"):
            writer.read(write)
        with Writer(site.url) as successor:
            assert successor.last_logged == {}
            with pytest.raises(StateError, match="one writer"):
                writer.read(lambda connection: connection.execute(ADD_A_MODEL))
    assert site.query(f"SELECT * FROM {MODELS.name}") == []


def test_a_lock_that_was_lost_between_writes_is_taken_again(site):
    config = config_of(site.url)
    with Writer(site.url) as writer:
        site.end_the_lock()
        save(Recorder(writer, "m"), config, record_of({0: 3}))
        assert_in_use(site.url)
    assert rows_of(config) == [3]


@pytest.mark.parametrize("site", ["direct", "transaction"], indirect=True)
def test_a_network_that_falls_silent_in_mid_write_frees_the_state(site, monkeypatch):
    monkeypatch.setattr(advisory_lock, "_SILENCE_SECONDS", 3)
    with Relay(site.entrance.port, math.inf) as relay:
        cut_off = Writer(site.url.replace(site.entrance.address, relay.address))

        def write():
            with cut_off.transaction() as connection:
                connection.execute(ADD_A_MODEL)
                relay.silent.set()

        written = cut_off.submit(write)
        relay.silent.wait(10)
        wait_until(lambda: not site.query(f"SELECT 1 FROM {LOCKS} AND mode = 'ExclusiveLock'"), 10)
        with Writer(site.url) as successor:
            assert successor.read(lambda connection: connection.execute(ADD_A_MODEL).rowcount) != 0
    assert isinstance(written.exception(10), StateError)
    cut_off.close()


def test_an_idle_writer_outlasts_timeouts_and_does_not_hold_back_vacuum(postgresql):
    with PgBouncer(postgresql, "transaction", idle_transaction_timeout=3, client_idle_timeout=3) as pooler:
        site = Site(postgresql, pooler, postgresql.new_database())
        site.query(f"ALTER DATABASE {site.database} SET idle_in_transaction_session_timeout = 900")
        with Writer(site.url) as writer:
            time.sleep(4.5)
            assert_in_use(site.url)
            snapshots = f"SELECT DISTINCT backend_xid::text, backend_xmin::text FROM {LOCKS}"
            wait_until(lambda: site.query(snapshots) == [(None, None)], 3)
            writer.read(lambda connection: connection.execute(ADD_A_MODEL))
        assert site.query(f"SELECT name FROM {MODELS.name}") == [("other",)]


@pytest.mark.parametrize(
    ("mode", "settings", "advice"),
    [
        ("statement", {}, "`pool_mode` to transaction or session"),
        ("transaction", {"default_pool_size": 1, "query_wait_timeout": 1}, "`pool_size`"),
    ],
)
def test_a_pool_that_cannot_serve_is_refused(postgresql, mode, settings, advice):
    with PgBouncer(postgresql, mode, **settings) as pooler, pytest.raises(StateError, match=advice):
        Writer(pooler.url_of(postgresql.new_database()))


def store_under(name, url, folder):
    """Gives what is read back, of a model whose classes and segment values are not Latin."""
    settings = MODEL | {"classes": ["正常", "欺诈"], "positive": "欺诈"}
    config = config_from({"state": url, "models": {name: settings}}, folder)
    record = record_of({0: 3})
    segments = record.segments.load().replace(value=np.array(["東京"], object))
    with Writer(url) as writer:
        recorder = Recorder(writer, name)
        recorder.note_config(config.models[name], 1)
        recorder.note_record(config.models[name], None, replace(record, segments=Segments.of(segments)), NONE, NONE, 1)
        recorder.flush().result()
    with Writer(url) as writer:
        assert writer.last_logged[name].settings["positive"] == "欺诈"
    return read_state(config)[name]


@pytest.mark.parametrize("site", ["direct", "transaction"], indirect=True)
@pytest.mark.parametrize(("encoding", "name"), [("SQL_ASCII", "模型"), ("LATIN1", "modèle")])
def test_other_encodings_keep_names(site, tmp_path, encoding, name):
    database = site.postgresql.new_database(f"ENCODING '{encoding}' TEMPLATE template0")
    stored = store_under(name, site.entrance.url_of(database), tmp_path)
    assert (stored.events[0].model, stored.record.segments.load().value.tolist()) == (name, ["東京"])


def test_a_model_name_that_the_encoding_lacks_is_refused(postgresql, tmp_path):
    url = postgresql.url_of(postgresql.new_database("ENCODING 'LATIN1' TEMPLATE template0"))
    with pytest.raises(StateError, match=r'"LATIN1".*cannot spell a model\'s name'):
        store_under("模型", url, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [("autocommit=false", 'invalid connection option "autocommit"'), ("sslrootcert=ca.pem", "SSL was required")],
)
def test_an_option_never_does_less_than_it_says(postgresql, options, message):
    with pytest.raises(StateError, match=message):
        Writer(f"{postgresql.url}?{options}")
