"""An audit says what it rests on, and gives no secret away."""

import hashlib
import html
import json
import re
from datetime import UTC, datetime
from importlib.metadata import version

import pandas as pd
import pytest
import yaml

from monitor.config import load_config
from monitor.config.queries import without_literals
from monitor.config.written import public_address
from monitor.report.audit import write_audit
from monitor.windows import DAY, rfc3339
from recallwatch import Monitor
from tests.daemon.running import recallwatch
from tests.daemon.site import MODEL, Site

FILES = ("report.html", "findings.json", "windows.csv")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path).fill(range(-10, 0))


def audit(site, **options):
    write_audit(site.config, site.folder / "out", site.now, **options)
    return json.loads((site.folder / "out/findings.json").read_text())


def page_text(folder):
    page = (folder / "report.html").read_text()
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def assert_hidden(folder, pattern="hush"):
    for name in FILES:
        assert not re.findall(f".{{0,60}}{pattern}.{{0,20}}", (folder / name).read_text(), re.IGNORECASE), name


def test_a_report_names_what_it_rests_on(site):
    start, end, out = site.today - 9 * DAY, site.today - 5 * DAY, site.folder / "out"
    days = {f"{datetime.now(UTC):%Y-%m-%d}"}
    done = recallwatch("audit", site.path, "--out", out, "--from", rfc3339(start), "--to", rfc3339(end))
    assert done.returncode == 0, done.stderr
    days.add(f"{datetime.now(UTC):%Y-%m-%d}")
    found, text = json.loads((out / "findings.json").read_text()), page_text(out)
    [model] = found.pop("models")
    assert found["made_on"] in days
    assert found["software_version"] == recallwatch("--version").stdout.split()[-1] == version("recallwatch")
    assert found["config_file"] == str(site.path)
    assert found["config_sha256"] == hashlib.sha256(site.path.read_bytes()).hexdigest()
    assert found["windows_csv_sha256"] == hashlib.sha256((out / "windows.csv").read_bytes()).hexdigest()
    assert all(value in text for value in found.values())
    assert model["period_asked"] == {"from": rfc3339(start), "to": rfc3339(end), "as_of": None}
    assert model["sources"] == {side: {"path": f"{side}/*.parquet"} for side in ("predictions", "outcomes")}
    assert model["thresholds"] == [{"value": 0.5, "from": None, "where": {}, "version": [], "class": None}]
    assert model["config"] == yaml.load(site.path.read_text(), yaml.BaseLoader)["models"]["m"]
    assert f"From {rfc3339(start)[:10]} up to, and not including, {rfc3339(end)[:10]} (UTC)" in text
    assert all(words in text for words in ("Predictions predictions/*.parquet", "Threshold 0.5", "recall: 0.8"))


@pytest.mark.parametrize(
    ("days", "values"), [((-10, -9), [0.3]), ((-10, -6), [0.3, 0.4]), ((-7, -4), [0.4, 0.2]), ((-4, 0), [0.6])]
)
def test_the_thresholds_are_those_in_force_in_the_period(site, days, values):
    def entry(value, day, **keys):
        return {"value": value, "from": rfc3339(site.today + day * DAY), **keys}

    site.configure(threshold=[entry(0.3, -9), entry(0.4, -7), entry(0.2, -6, where={"region": "eu"}), entry(0.6, -4)])
    [model] = audit(site, start=site.today + days[0] * DAY, end=site.today + days[1] * DAY)["models"]
    assert [one["value"] for one in model["thresholds"]] == values
    assert ("0.2 where region is eu from" in page_text(site.folder / "out")) == (0.2 in values)


def test_an_audit_of_a_frame_says_so_and_names_its_as_of(site):
    rows = pd.read_parquet(site.folder / "predictions").merge(pd.read_parquet(site.folder / "outcomes"))
    monitor = Monitor(rows.assign(guess=(rows.score > 0.5) * 1), time="ts", predicted="guess", label="label")
    monitor.audit(site.folder / "out", as_of=rfc3339(site.today))
    text = page_text(site.folder / "out")
    assert f"All of the log, as it was known at {rfc3339(site.today)[:10]}" in text
    assert "Predictions a DataFrame" in text
    assert "the log holds the model's decisions" in text


def test_no_secret_is_in_any_file(site, monkeypatch):
    """Not from the config, the event log, or the error of a source that cannot be read."""

    def configure(folder):
        monkeypatch.setenv("FOLDER", folder)
        query = "SELECT * FROM source /* hush1 */ WHERE region NOT IN ('hush2', $$hush3$$, '${SALT}') -- hush4"
        site.configure(
            top={"auth": {"bearer_token": "hush-token"}, "runbook_url": "https://wiki.example/?key=hush5"},
            predictions=MODEL["predictions"] | {"path": "${FOLDER}/*.parquet", "query": query},
            labels={"routing_key": folder},
            leakage={"train": {"path": "${FOLDER}/gone/train.csv"}},
        )

    monkeypatch.setenv("SALT", "hush-salt")
    folder = site.folder / "predictions"
    for name in ("hush-before", "hush-after"):
        folder = folder.rename(site.folder / name)
        configure(name)
        site.run_once()
    site.now += DAY
    [model] = audit(site)["models"]
    assert model["sources"]["predictions"] == {
        "path": "${FOLDER}/*.parquet",
        "query": "SELECT * FROM source WHERE region NOT IN (***, ***, '${SALT}')",
    }
    assert "predictions.path" in model["config_changes"][-1]["change"]
    assert "train.csv" in page_text(site.folder / "out")
    assert_hidden(site.folder / "out")

    folder.rename(site.folder / "moved")
    audit(site)
    assert "could not be read" in page_text(site.folder / "out")
    assert_hidden(site.folder / "out")
    assert "hush-after" in recallwatch("check", site.path).stderr


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("postgresql://me:hush@db:5432/logs", "postgresql://***@db:5432/logs"),
        ("postgresql://me:hu@sh/?#x@db/logs", "postgresql://***@db/logs"),
        ("postgresql://db/logs?sslpassword=hush&x=y", "postgresql://db/logs?***"),
        ("postgresql://me:hush@db/logs?password=a@hush", "postgresql://***"),
        ("trino://hush@db/hive?access_token=hush", "trino://***@db/hive?***"),
        ("sc://spark:15002/;token=hush", "sc://spark:15002/;***"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Dhush", "mssql+pyodbc:///?***"),
        ("${SCHEME}:hush@db/logs?hush", "***@db/logs?***"),
        ("${DATABASE_URL}", "${DATABASE_URL}"),
        ("s3://key:hush@bucket/part-?.parquet", "s3://***@bucket/part-?.parquet"),
        (
            "abfss://logs@account.dfs.core.windows.net/a?sv=1&sig=hush",
            "abfss://logs@account.dfs.core.windows.net/a?***",
        ),
        ("logs/day=?/a@b.csv", "logs/day=?/a@b.csv"),
    ],
)
def test_an_address_loses_its_login_and_its_options(written, shown):
    assert public_address(written) == shown


@pytest.mark.parametrize(
    ("url", "written", "shown"),
    [
        (None, "SELECT \"a b\", 'fraud', '1' FROM \"s3://b/x?hush\"", "SELECT \"a b\", 'fraud', '1' FROM ***"),
        (None, "FROM t WHERE ts > '2026-01-01' AND p > 0.25", "FROM t WHERE ts > '2026-01-01' AND p > 0.25"),
        ("postgresql://db", "SELECT f(a, E'hush', $k$hush$k$, 'hu''sh', 918273)", "SELECT f(a, ***, ***, ***, ***)"),
        ("mysql://db", 'SELECT aes_decrypt(a, "hush"), 0xDEADBEEF # hush', "SELECT aes_decrypt(a, ***), ***"),
        ("sqlite:///a", 'SELECT "hush"', "SELECT ***"),
        ("mysql://db", r"SELECT 'a\' hush '", "***"),
        ("other://db", "SELECT $$hush$$", "***"),
        (None, "SELECT 'hush", "***"),
        ("postgresql://db", "SELECT * FROM ${SCHEMA}.t", "SELECT * FROM ${SCHEMA}.t"),
    ],
)
def test_a_query_loses_its_literals_and_its_comments(url, written, shown):
    assert without_literals(written, url, keep=["fraud"], mask="***") == shown


def test_a_catalog_shows_where_it_is_and_nothing_else(site):
    catalog = {"name": "prod", "uri": "https://me:hush@127.0.0.1/api", "credential": "id:hush", "header.X-Own": "hush"}
    site.configure(predictions=MODEL["predictions"] | {"path": None, "catalog": catalog, "table": "ml.scored"})
    shown = load_config(site.path).written.settings("m", ())["predictions"]["catalog"]
    assert shown == {"name": "prod", "uri": "https://***@127.0.0.1/api", "credential": "***", "header.X-Own": "***"}
