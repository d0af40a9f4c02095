"""PostgreSQL as a source: behind PgBouncer, in other encodings, and over TLS."""

import re
import shutil
import uuid

import pytest

from monitor.errors import InputError, SourceError
from tests.engines.reading import read
from tests.servers import PgBouncer, wait_until
from tests.servers.certificates import Authority

pytestmark = pytest.mark.servers


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_read_through_pgbouncer_has_its_settings_and_leaves_none(postgresql, mode):
    settings = "SELECT current_setting('TimeZone') AS zone, current_setting('transaction_read_only') AS read_only"
    with PgBouncer(postgresql, mode, default_pool_size=1) as pooler:
        url = pooler.url_of(postgresql.database)
        for zone in ("Asia/Tokyo", "Europe/Berlin"):
            assert read({"url": url, "query": settings}, zone=zone) == {"zone": [zone], "read_only": ["on"]}
        with postgresql.driver.connect(url) as client:
            assert client.execute(f"{settings}, current_setting('statement_timeout')").fetchone() == ("UTC", "off", "0")


def test_statement_pooling_is_refused(postgresql):
    with PgBouncer(postgresql, "statement") as pooler, pytest.raises(SourceError) as raised:
        read({"url": pooler.url_of(postgresql.database), "query": "SELECT 1 AS n"})
    assert "`pool_mode` to transaction or session" in raised.value.summary


@pytest.mark.parametrize(("encoding", "word"), [("SQL_ASCII", "東京"), ("LATIN1", "café")])
def test_other_encodings_keep_names_and_values(postgresql, encoding, word):
    url = postgresql.url_of(postgresql.new_database(f"ENCODING '{encoding}' TEMPLATE template0"))
    with postgresql.driver.connect(url, client_encoding="utf8") as connection:
        connection.execute(f"CREATE TABLE {word} AS SELECT '{word}' AS {word}")
    assert read({"url": url, "table": word}) == {word: [word]}


def test_text_that_is_not_utf8_is_refused_with_a_remedy_that_works(postgresql):
    database = postgresql.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")
    postgresql.query("CREATE TABLE towns AS SELECT E'Orl\\xe9ans' AS city", database=database)
    url = postgresql.url_of(database)
    with pytest.raises(SourceError, match="not UTF-8") as raised:
        read({"url": url, "table": "towns"})
    remedy = re.search(r"convert_from.*\)", raised.value.summary)[0]
    assert read({"url": url, "query": f"SELECT {remedy} AS city FROM towns"}) == {"city": ["Orléans"]}


def test_a_ca_in_the_url_is_always_checked(postgresql, tmp_path):
    def is_encrypted(options):
        query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        return read({"url": f"{postgresql.url}?{options}", "query": query}, seconds=20)["ssl"] == [True]

    right, wrong = Authority(tmp_path), Authority(tmp_path, "stranger")
    for setting, file in zip(("ssl_cert_file", "ssl_key_file"), right.issue("server"), strict=True):
        postgresql.query(f"ALTER SYSTEM SET {setting} = '{shutil.move(file, postgresql.folder)}'")
    postgresql.hand_over(postgresql.folder)
    postgresql.query("ALTER SYSTEM SET ssl = on")
    postgresql.query("SELECT pg_reload_conf()")
    wait_until(lambda: is_encrypted(""))

    assert is_encrypted(f"sslrootcert={right.ca}")
    for options in (f"sslrootcert={wrong.ca}", f"sslmode=require&sslrootcert={tmp_path}/missing.pem"):
        with pytest.raises(SourceError, match="certificate"):
            is_encrypted(options)


def test_every_type_keeps_its_values_and_its_nulls_over_many_batches(postgresql):
    columns = {
        "n % 2 = 0": lambda n: n % 2 == 0,
        "(n % 999 - 500)::int2": lambda n: n % 999 - 500,
        "-n::int8 * 4294967297": lambda n: -n * 4294967297,
        "(n / 4.0)::float4": lambda n: n / 4,
        "repeat('é', n % 200)": lambda n: "é" * (n % 200),
        "'10.0.0.0'::inet + n % 256": lambda n: f"10.0.0.{n % 256}",
        "ROW(NULL, NULL)": lambda _: "(,)",
        "lpad(to_hex(n), 32, 'f')::uuid": lambda n: str(uuid.UUID(f"{n:f>32x}")),
    }
    values = ", ".join(f"CASE WHEN n % {at + 2} > 0 THEN {sql} END AS c{at}" for at, sql in enumerate(columns))
    source = {"url": postgresql.url, "query": f"SELECT {values} FROM generate_series(1, 60480) AS n"}
    found = read(source, **{f"c{at}": f"c{at}" for at in range(len(columns))})
    for at, value in enumerate(columns.values()):
        assert found[f"c{at}"] == [value(n) if n % (at + 2) else None for n in range(1, 60481)]


@pytest.mark.parametrize(
    ("query", "expected"), [("'' WHERE false", []), ("repeat('x', 5000000)", ["x" * 5_000_000])], ids=["none", "huge"]
)
def test_no_row_and_a_row_that_is_larger_than_a_batch(postgresql, query, expected):
    assert read({"url": postgresql.url, "query": f"SELECT * FROM (SELECT {query}) AS t (v)"}, v="v") == {"v": expected}


def test_an_error_after_many_rows_gives_no_rows(postgresql):
    query = "SELECT 1 / (300000 - n) AS v FROM generate_series(1, 300000) AS n"
    with pytest.raises(InputError, match="division by zero"):
        read({"url": postgresql.url, "query": query}, v="v")
