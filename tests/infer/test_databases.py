"""`init` on a server: nested columns, the SQL that it writes, and its password."""

import json

import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.config.urls import with_variables
from tests.infer.layouts import BINARY, IDS, ROWS, THREE, TIMES, long_rows
from tests.infer.scoring import assert_right


@pytest.fixture(params=["postgresql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def fill(server, columns, rows):
    database = server.new_database()
    server.query(f"CREATE TABLE scored ({columns})", database=database)
    values = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
    server.query(f"INSERT INTO scored VALUES {values}", [cell for row in rows for cell in row], database=database)
    return server.url_of(database)


@pytest.mark.servers
def test_json_and_placeholders_and_a_password(server, monkeypatch):
    rows = [
        (IDS[row], TIMES[row].to_pydatetime(), json.dumps({"proba": BINARY.scores[row].tolist()}), str(label))
        for row, label in enumerate(BINARY.labels)
    ]
    rows += [(f"new{row}", *rows[row][1:3], "pending") for row in range(ROWS // 10)]
    url = fill(server, "id TEXT, ts TIMESTAMP, output JSON, label TEXT", rows)
    done = CliRunner().invoke(build_app(), ["init", url, "--table", "scored"], catch_exceptions=False)
    assert server.password not in done.stdout + done.stderr
    assert ":${DB_PASSWORD}@" in done.stdout and "Set DB_PASSWORD" in done.stderr
    monkeypatch.setenv("DB_PASSWORD", server.password)
    assert_right(done.stdout, BINARY)


@pytest.mark.servers
def test_a_long_table_and_a_variable(server, monkeypatch):
    rows = [tuple(row.values()) for row in long_rows(THREE, lambda *at: {"is_true": bool(THREE.true[at])})]
    url = fill(server, "id TEXT, ts TEXT, class TEXT, score DOUBLE PRECISION, place INT, is_true BOOLEAN", rows)
    monkeypatch.setenv("MINE", server.password)
    arguments = ["init", url.replace(server.password, "${MINE}"), "--table", "scored"]
    done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert ":${MINE}@" in done.stdout
    assert_right(done.stdout, THREE, threshold=None)


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("postgresql://me:p@ss#1/x@db:5432/logs", "postgresql://me:${DB_PASSWORD}@db:5432/logs"),
        (
            "postgresql://me@db/logs?password=abc&sslmode=require",
            "postgresql://me@db/logs?password=${DB_PASSWORD}&sslmode=require",
        ),
        ("sc://db:15002/;token=abc;use_ssl=true", "sc://db:15002/;token=${DB_TOKEN};use_ssl=true"),
        ("mysql://me:${MINE}@db/logs", "mysql://me:${MINE}@db/logs"),
        ("trino://me@db:8080/hive", "trino://me@db:8080/hive"),
    ],
)
def test_secrets_become_variables(url, written):
    assert with_variables(url, "DB")[0] == written
