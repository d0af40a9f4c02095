"""Jobs E and F: the rows of D as a serving stack keeps them, in JSON Lines or in PostgreSQL."""

import gzip
import io

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import yaml

from tests.benchmarks.workloads import DAYS, FOLDER, SEGMENTS, deliveries, write_config

_LINES_BY_HOUR = """
SELECT strftime(ts, '%Y/%m/%d/%H') AS hour, string_agg(to_json({
    timestamp: strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ'),
    level: 'INFO',
    request_id: id,
    host: 'fraud-serving-' || customer % 8,
    model: {name: 'fraud', version: '2.4.1'},
    request: {
        customer_id: customer,
        region: region,
        channel: channel,
        features: {
            amount: amount, account_age_days: customer % 3000, payments_24h: customer % 7, new_device: amount > 99
        }
    },
    response: {score: score, decision: CASE WHEN score >= 0.5 THEN 'review' ELSE 'accept' END},
    latency_ms: latency
}) || chr(10), '' ORDER BY ts) FROM predictions GROUP BY hour
"""
_OUTCOMES = "SELECT id, label, strftime(known, '%Y-%m-%dT%H:%M:%S.%fZ') AS known FROM outcomes"
_TABLES = {
    "predictions": "id uuid, ts timestamptz, score float8, region text, channel text, customer bigint, amount float8, "
    "latency float8",
    "outcomes": "id uuid, label smallint, known timestamptz",
}
_INDEXES = ("predictions (ts)", "outcomes (known)")


def _deliveries(rows):
    """Those of D, with three columns that the monitor does not need."""
    for day, tables in enumerate(deliveries("D", DAYS, -(-rows // DAYS))):
        if table := tables.get("predictions"):
            random = np.random.default_rng([day, rows, 2])
            unused = {
                "customer": random.integers(0, 10**7, len(table)),
                "amount": random.lognormal(3.5, 1, len(table)).round(2),
                "latency": random.gamma(4, 3, len(table)).round(1),
            }
            tables["predictions"] = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | unused)
        yield tables


def json_lines(rows):
    """The folder of E: a gzipped file of predictions an hour, and a CSV file of outcomes a day."""
    folder = FOLDER / f"E-{rows}"
    if (folder / "config.yml").exists():
        return folder
    (folder / "outcomes").mkdir(parents=True, exist_ok=True)
    db = duckdb.connect()
    for day, tables in enumerate(_deliveries(rows)):
        for name, table in tables.items():
            db.register(name, table)
        if "predictions" in tables:
            for hour, lines in db.execute(_LINES_BY_HOUR).fetchall():
                path = folder / f"predictions/{hour}.jsonl.gz"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(gzip.compress(lines.encode(), compresslevel=6))
        if "outcomes" in tables:
            db.sql(_OUTCOMES).write_csv(str(folder / f"outcomes/{day:05}.csv"))
    predictions = {"path": "predictions", "id": "request_id", "time": "timestamp", "score": "response.score"}
    write_config(folder, "D", suffix="", predictions=predictions, segments=[f"request.{name}" for name in SEGMENTS])
    return folder


def in_postgresql(url, folder, rows):
    """Fills an empty database for F, and returns the folder with its config."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        for name, columns in _TABLES.items():
            connection.execute(f"CREATE UNLOGGED TABLE {name} ({columns})")  # quicker to fill, and no quicker to read
        for tables in _deliveries(rows):
            for name, table in tables.items():
                pyarrow.csv.write_csv(table, text := io.BytesIO())
                with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
                    copy.write(text.getbuffer())
        for index in _INDEXES:
            connection.execute(f"CREATE INDEX ON {index}")
        connection.execute("VACUUM ANALYZE")
    folder.mkdir()
    (folder / "url").write_text(url)
    config = yaml.safe_load(write_config(folder, "D").read_text())
    for name in _TABLES:
        source = config["models"]["D"][name]
        del source["path"]
        source |= {"url": url, "table": name}
    (folder / "config.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder
