"""Databases through a SQLAlchemy dialect: ClickHouse's own engine, and SQLite and PostgreSQL under other names."""

import json
import socket
import sqlite3
import sys
import time

import pytest
import sqlalchemy
from sqlalchemy.dialects import registry

from monitor.errors import InputError, SourceError
from monitor.sources.databases import dialects
from monitor.windows import DAY, HOUR, SECOND
from tests.builders import START
from tests.daemon.running import recallwatch
from tests.engines.reading import read
from tests.servers.programs import require_driver

registry.register("otherlite", "sqlalchemy.dialects.sqlite.pysqlite", "SQLiteDialect_pysqlite")
registry.register("othersql", "sqlalchemy.dialects.postgresql.psycopg", "PGDialect_psycopg")

UUID = "6f1c0b1e-0000-4000-8000-00000000abcd"


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    require_driver("chdb")
    return f"clickhousedb:///?interface=chdb&path={tmp_path_factory.mktemp('clickhouse')}"


def run(url, *statements):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def first_values(url, expressions):
    query = "SELECT " + ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(expressions))
    return [value for (value,) in read({"url": url, "query": query}).values()]


def test_clickhouse_types(clickhouse):
    columns = {
        f"toUUID('{UUID}')": UUID,
        "toUInt64(18446744073709551615)": str(2**64 - 1),
        "toUInt64(9007199254740993)": 2**53 + 1,
        "toDecimal64('0.25', 4)": 0.25,
        "true": True,
        "CAST('no' AS Enum8('yes' = 1, 'no' = 2))": "no",
        "toLowCardinality(toNullable('100% :a 欺诈'))": "100% :a 欺诈",
        "toFixedString('eu', 3)": "eu",
        f"UUIDStringToNum('{UUID}')": UUID.replace("-", ""),
        "NULL::Nullable(Int32)": None,
    }
    assert first_values(clickhouse, columns) == list(columns.values())
    nested = {"[0.25, 0.75]": [0.25, 0.75], "map('a', 1)": {"a": 1}, "CAST(tuple(1) AS Tuple(a Int8))": {"a": 1}}
    assert list(map(json.loads, first_values(clickhouse, nested))) == list(nested.values())


@pytest.mark.parametrize("kind", ["DateTime", "DateTime('Asia/Tokyo')", "DateTime64(3, 'America/Lima')"])
def test_clickhouse_times_are_instants_and_a_refresh_asks_for_recent_ones(clickhouse, kind):
    query = f"SELECT CAST(toDateTime({START // SECOND} + 3600 * number) AS {kind}) AS t FROM numbers(240)"
    source, times = {"url": clickhouse, "query": query}, list(range(START, START + 10 * DAY, HOUR))
    assert sorted(read(source, zone="Europe/Berlin", time="t")["time"]) == times
    recent = read(source, zone="Europe/Berlin", since=START + 8 * DAY, time="t")["time"]
    assert set(times[-48:]) <= set(recent) <= set(times[-96:])


def test_clickhouse_under_its_short_name_and_with_a_missing_table(clickhouse):
    run(
        clickhouse, "CREATE TABLE `odd %% name` ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(70000)"
    )
    source = {"url": clickhouse.replace("clickhousedb:", "clickhouse:"), "table": "default.odd % name"}
    assert sorted(read(source, id_0="n")["id_0"]) == list(range(70_000))
    with pytest.raises(InputError, match=r"ClickHouse .* refused the query\. Check `table`"):
        read(source | {"table": "gone"})


def test_evaluate_on_clickhouse(tmp_path):
    require_driver("chdb")
    rows = f"toDateTime({START // SECOND} + number) AS ts, toFloat32(number % 10 / 10) AS score, number % 2 AS label"
    source = {"url": "clickhousedb:///?interface=chdb", "query": f"SELECT {rows} FROM numbers(1000)"}
    model = {"predictions": source | {"time": "ts", "score": "score", "label": "label"}, "threshold": 0.7}
    (tmp_path / "c.yml").write_text(json.dumps({"models": {"m": model}}))
    [entry] = json.loads(recallwatch("evaluate", tmp_path / "c.yml", "--format", "json").stdout)["models"]
    assert entry["windows"][0]["confusion"] == {"0": {"0": 400, "1": 100}, "1": {"0": 300, "1": 200}}


def test_any_dialect_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "BATCH_ROWS", 700)
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.execute('CREATE TABLE "a: 100%" (id, "s:core", late)')
        rows = [(2**53 + n, n / 2000, "2026-01-01T00:00:00Z" if n > 1500 else None) for n in range(2000)]
        database.executemany('INSERT INTO "a: 100%" VALUES (?, ?, ?)', rows)
    source = {"url": f"otherlite:///{tmp_path}/a.db?check_same_thread=false", "table": "a: 100%"}
    found = read(source, id_0="id", score="s:core", time="late")
    assert list(zip(*found.values(), strict=True)) == [(key, score, late and START) for key, score, late in rows]


@pytest.mark.servers
def test_the_types_of_any_dialect_follow_from_its_values(postgresql):
    url = postgresql.url.replace("postgresql:", "othersql:")
    columns = {f"'{UUID}'::uuid": UUID, "true": True, f"{10**22}::numeric": str(10**22), "'5% :a'": "5% :a"}
    assert first_values(url, columns) == list(columns.values())
    assert json.loads(first_values(url, ["ARRAY[0.25::float8]"])[0]) == [0.25]
    hours = "generate_series('2026-01-01 00:00Z'::timestamptz, '2026-01-10 23:00Z', '1 hour') AS t"
    source, times = {"url": url, "query": f"SELECT t FROM {hours}"}, list(range(START, START + 10 * DAY, HOUR))
    assert read(source, zone="Asia/Tokyo", time="t")["time"] == times
    assert set(times[-48:]) <= set(read(source, since=START + 8 * DAY, time="t")["time"]) <= set(times[-96:])


@pytest.mark.servers
def test_a_refused_login_and_a_slow_query(postgresql):
    url = postgresql.url.replace("postgresql:", "othersql:")
    with pytest.raises(SourceError, match="could not be opened") as raised:
        read({"url": url.replace(postgresql.password, "a-wrong-test-secret"), "table": "rows"})
    assert "a-wrong-test-secret" not in str(raised.value)
    started = time.monotonic()
    with pytest.raises(SourceError, match="did not finish answering"):
        read({"url": url, "query": "SELECT pg_sleep(5)"}, seconds=1)
    assert time.monotonic() - started < 4


def test_a_clickhouse_that_never_answers_is_given_up_on():
    require_driver("clickhouse_connect")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SourceError, match="It did not answer"):
        read({"url": f"clickhouse://127.0.0.1:{silent.getsockname()[1]}/db", "table": "rows"}, seconds=1)


def test_a_missing_dialect_or_driver_says_what_to_install(monkeypatch):
    for name in ("pyodbc", "clickhouse_connect"):
        monkeypatch.setitem(sys.modules, name, None)
    for scheme, advice in {
        "snowflake": "install its SQLAlchemy dialect",
        "mssql": "needs its driver. Install 'pyodbc'",
        "clickhouse": "pip install 'clickhouse-connect'",
    }.items():
        with pytest.raises(InputError, match=advice):
            read({"url": f"{scheme}://127.0.0.1:1/db", "table": "rows"})
