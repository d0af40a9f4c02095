"""What reading from databases costs: rows per second when they are streamed, and memory and transfer on clusters.

python -m tests.benchmarks.clusters [--rows N] [SQLite] [PostgreSQL] [MariaDB] [Trino] [Spark]
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import patch

from monitor.config import load_config
from monitor.sources.columns import prediction_request
from monitor.sources.connection import connect
from monitor.sources.databases import DatabaseSource
from monitor.sources.source import Portion
from tests import servers

WINDOWS, SECONDS, FIRST = 30, 30 * 86_400, 1_767_225_600
# Per kind: rows numbered n, a time from epoch seconds, and a number from 0 to 1.
DIALECTS = {
    "SQLite": (
        "(WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s LIMIT {rows}) SELECT n FROM s)",
        "datetime({}, 'unixepoch')",
        "abs(random()) / 9.3e18",
    ),
    "PostgreSQL": ("generate_series(0::bigint, {rows} - 1) AS n", "to_timestamp({})", "random()"),
    "MariaDB": ("(SELECT seq - 1 AS n FROM seq_1_to_{rows}) AS s", "from_unixtime({})", "rand()"),
    "Trino": (
        "(SELECT a * 1000 + b AS n FROM UNNEST(sequence(0, {rows} / 1000 - 1)) AS t(a), "
        "UNNEST(sequence(0, 999)) AS u(b))",
        "from_unixtime({})",
        "random()",
    ),
    "Spark": ("(SELECT id AS n FROM range({rows}))", "timestamp_seconds({})", "rand()"),
}


def create(kind, server, rows, folder):
    """Predictions over 30 days, a late outcome for each, and the path of their config."""
    numbers, instant, chance = DIALECTS[kind]
    second = f"{FIRST} + floor(n * {SECONDS}e0 / {rows})"
    is_positive = "CASE WHEN n % 47 = 0 THEN 1 ELSE 0 END"
    score = f"({chance} + 0.5e0 * {is_positive}) / 1.5e0"
    tables = {
        f"scored_{rows}": f"n AS id, {instant.format(second)} AS ts, {score} AS score",
        f"resolved_{rows}": f"n AS id, {instant.format(f'{second} + 7200')} AS ts, {is_positive} AS label",
    }
    for name, columns in tables.items():
        for sql in (
            f"DROP TABLE IF EXISTS {name}",
            f"CREATE TABLE {name} AS SELECT {columns} FROM {numbers.format(rows=rows)}",
        ):
            if server:
                server.query(sql)
            else:
                with closing(sqlite3.connect(folder / "rows.db")) as connection:
                    connection.execute(sql)
    shared = {"url": server.url if server else "sqlite:///rows.db", "id": "id", "time": "ts"}
    model = {
        "predictions": shared | {"table": f"scored_{rows}", "score": "score"},
        "outcomes": shared | {"table": f"resolved_{rows}", "label": "label"},
        "threshold": 0.5,
        "labels_complete_after": "1d",
        "timeout": "1h",
    }
    config = folder / f"{rows}.yml"
    config.write_text(json.dumps({"state": f"state_{rows}", "models": {"m": model}}))
    return config


def stream(config, rows):
    model = load_config(config).models["m"]
    with connect("benchmark", model.timezone, model.timeout) as db:
        DatabaseSource(model.predictions).open(db, prediction_request(model), Portion(since=2**52))  # loads the driver
        started, processor = time.perf_counter(), time.process_time()
        relation = DatabaseSource(model.predictions).open(db, prediction_request(model), Portion())
        assert db.execute(f'SELECT count("time") FROM ({relation.sql})').fetchall() == [(rows,)]
    seconds, processor = time.perf_counter() - started, time.process_time() - processor
    return f"streams {rows / seconds:,.0f} rows/s ({rows / processor:,.0f} per second of our processor time)"


def refresh(config):
    """A cold `run --once`, in a process of its own."""
    started = time.perf_counter()
    command = [sys.executable, "-m", __spec__.name, "--count", config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        transferred = process.stdout.read().split()[-1]
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    return f"{int(transferred):,} rows transferred, peak {usage.ru_maxrss / 1024:.0f} MB, {seconds:.0f} s"


def count_transfer(config):
    from monitor.cli import main
    from monitor.engine.cluster.engine import ClusterEngine

    sizes, fetch = [], ClusterEngine._table

    def counting(*arguments):
        table = fetch(*arguments)
        sizes.append(len(table or ()))
        return table

    with patch.object(ClusterEngine, "_table", counting), patch.object(sys, "argv", ["", "run", config, "--once"]):
        try:
            main()
        except SystemExit as end:
            assert end.code == 4, "the data is old, and nothing else is wrong"
    print(sum(sizes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(DIALECTS))
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--count", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.count:
        return count_transfer(options.count)
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder, getattr(servers, kind, nullcontext)() as server:
            for rows in (options.rows // 10, options.rows):
                config = create(kind, server, rows, Path(folder))
                if kind in ("Trino", "Spark"):
                    print(f"{kind}, {rows:,} predictions in {WINDOWS} windows: {refresh(config)}", flush=True)
            print(f"{kind}: {stream(config, rows)}", flush=True)
    return None


if __name__ == "__main__":
    main()
