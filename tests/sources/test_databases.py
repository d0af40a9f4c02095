"""SQLite, and the faults that need no real server."""

import sqlite3
import sys
import threading
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from monitor.errors import InputError, SourceError
from monitor.sources import connection
from monitor.sources.databases import database
from monitor.sources.databases.sqlite import SQLite
from monitor.sources.relation import BAD_TIME
from monitor.windows import DAY, HOUR, SECOND, to_datetime
from tests.builders import START
from tests.engines.reading import read
from tests.servers import Relay, free_port
from tests.servers.programs import require_driver

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n WHERE x < 0"
URLS = {
    "psycopg": "postgres://me:p@ss#100%@{}/db",
    "pymysql": "mariadb://me:p@ss#100%@{}/db",
    "trino": "trino://me:p@ss#100%@{}/hive/web",
    "pyspark": "sc://{}/;user_id=me",
}


@pytest.fixture
def stored(tmp_path):
    def store(values, declared="", name="rows"):
        with closing(sqlite3.connect(tmp_path / "a #1 100%.db")) as connection, connection:
            connection.execute(f'CREATE TABLE "{name}" (x {declared})')
            connection.execute(f'CREATE INDEX by_x ON "{name}" (x)')
            connection.executemany(f'INSERT INTO "{name}" VALUES (?)', [(value,) for value in values])
        return {"url": f"sqlite:///{tmp_path / 'a #1 100%.db'}", "table": name}

    return store


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, 2**53 + 1, 7], [None, 2**53 + 1, 7]),
        ([1, 0.1 + 0.2, None], [1.0, 0.1 + 0.2, None]),
        ([2**53 + 1, 7.0], ["9007199254740993", "7.0"]),
        ([7, "007", 2.5, None, ""], ["7", "007", "2.5", None, ""]),
        ([b"a\xff"], ["a\\xFF"]),
        ([None], [None]),
        ([], []),
    ],
)
def test_mixed_types_lose_nothing(stored, monkeypatch, batch, values, expected):
    monkeypatch.setattr(database, "BATCH_ROWS", batch)
    found = read(stored(values), id="X")["id"]
    assert sorted(map(repr, found)) == sorted(map(repr, expected))


def test_a_version_is_spelt_the_same_whatever_else_is_read(stored):
    assert read(stored([1, 1.5]), version="x") == {"version": ["1", "1.5"]}


def test_times_may_be_julian_days(stored):
    assert read(stored([2461041.5 + 8 / 24]), time="x") == {"time": [START + 8 * HOUR]}


@pytest.mark.parametrize(
    ("declared", "spell", "is_skipped"),
    [
        ("TEXT", lambda time: to_datetime(time, ZoneInfo("Pacific/Honolulu")).isoformat(), True),
        ("DATETIME", lambda time: f"{to_datetime(time, ZoneInfo('Asia/Tokyo')):%Y-%m-%d %H:%M}", True),
        ("INTEGER", lambda time: time // SECOND, True),
        ("INTEGER", lambda time: time // 1000, True),
        ("INTEGER", lambda time: time * 1000, True),
        ("INTEGER", lambda time: int(f"{to_datetime(time, ZoneInfo('Asia/Tokyo')):%Y%m%d%H%M%S}"), True),
        ("REAL", lambda time: time / SECOND, True),
        ("TEXT", lambda time: str(time // SECOND), False),
        ("TEXT", lambda time: f"{to_datetime(time):%d/%m/%Y %H:%M}Z", False),
    ],
)
def test_a_refresh_skips_only_old_rows_and_uses_the_index(stored, monkeypatch, declared, spell, is_skipped):
    times, since, plans = range(START, START + 30 * DAY, HOUR), START + 25 * DAY + 3 * HOUR, []
    source, batches = stored([*map(spell, times), None, "soon"], declared), SQLite.batches

    def explained(self, sql, values=()):
        plans.append(str(self._connection.execute(f"EXPLAIN QUERY PLAN {sql}", values).fetchall()))
        return batches(self, sql, values)

    monkeypatch.setattr(SQLite, "batches", explained)
    found = set(read(source, since=since, zone="Asia/Tokyo", time="x")["time"])
    assert found >= {None, BAD_TIME, *(time for time in times if time >= since)}
    assert (len(found) < 8 * 24) == is_skipped
    assert ("SCAN" not in plans[-1]) == is_skipped


def test_iso_looking_text_with_the_day_first_is_read_whole(stored):
    source = stored(["2026-01-12"]) | {"time_format": "%Y-%d-%m"}
    since = int(datetime.fromisoformat("2026-06-01T00:00Z").timestamp()) * SECOND
    assert read(source, since=since, time="x") == {"time": [START + 334 * DAY]}


def test_a_name_with_a_dot_is_quoted(stored):
    assert read(stored([1], name="a.b") | {"table": 'main."a.b"'}) == {"x": [1]}


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(SourceError, match=r"SQLite at .*gone\.db could not be opened"):
        read({"url": f"sqlite:///{tmp_path}/gone.db", "table": "rows"})
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database(tmp_path):
    (tmp_path / "rows.db").write_text("id,score\n" * 100)
    with pytest.raises(SourceError, match="not a database"):
        read({"url": f"sqlite:///{tmp_path}/rows.db", "table": "rows"})


def test_a_query_ends_at_the_timeout(stored):
    with pytest.raises(SourceError, match="`timeout` allows 1s"):
        read({"url": stored([])["url"], "query": ENDLESS}, seconds=1)


def test_a_shutdown_ends_a_query(stored):
    threading.Timer(0.5, connection.interrupt_all).start()
    with pytest.raises(SourceError):
        read({"url": stored([])["url"], "query": ENDLESS}, seconds=3600)


def test_an_unknown_kind_of_database():
    with pytest.raises(InputError, match=r"'postgress' is not a known kind of database\. Did you mean 'postgres'"):
        read({"url": "postgress://127.0.0.1/db", "table": "rows"})


@pytest.mark.parametrize(
    ("driver", "extra", "package"),
    [
        ("psycopg", "postgres", "psycopg[binary]"),
        ("pymysql", "mysql", "pymysql"),
        ("trino", "trino", "trino"),
        ("pyspark", "spark", "pyspark-client"),
    ],
)
def test_a_missing_driver_is_answered_with_the_install_command(monkeypatch, driver, extra, package):
    for name in {driver, *(name for name in sys.modules if name.startswith(f"{driver}."))}:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"monitor.sources.databases.{extra}", raising=False)
    with pytest.raises(InputError) as raised:
        read({"url": URLS[driver].format(f"127.0.0.1:{free_port()}"), "table": "rows"})
    assert f"`{extra}` extra. Run: pip install '{package}'" in str(raised.value)


@pytest.mark.parametrize("driver", URLS)
def test_a_server_that_is_down(driver):
    require_driver(driver)
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(SourceError, match=address) as raised:
        read({"url": URLS[driver].format(address), "table": "rows"}, seconds=1)
    assert "100%" not in str(raised.value)


@pytest.mark.servers
@pytest.mark.parametrize("driver", URLS)
def test_a_server_that_never_answers(driver):
    require_driver(driver)
    with Relay() as silent, pytest.raises(SourceError):
        read({"url": URLS[driver].format(silent.address), "table": "rows"}, seconds=1)


@pytest.mark.parametrize(
    ("driver", "url"),
    [
        ("psycopg", "postgresql://{}/db?colour=red"),
        ("pymysql", "mysql://{}/db?colour=red"),
        ("pymysql", "mysql://{}x/db"),
        ("trino", "trino://{}/a/b/c"),
        ("pyspark", "sc://{}/database"),
    ],
)
def test_a_url_that_the_driver_refuses(driver, url):
    require_driver(driver)
    with pytest.raises(InputError, match=r"predictions\.url: the driver does not accept this URL"):
        read({"url": url.format(f"127.0.0.1:{free_port()}"), "table": "rows"})
