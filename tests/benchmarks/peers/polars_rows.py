"""The labelled rows of each job, read and joined by Polars in the fastest way that was found."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

ISO = "%Y-%m-%dT%H:%M:%S%.fZ"  # with a pattern, times parse several times faster than through the schema


def segments_of(job):
    return ["region", "channel"] if job in "DEF" else []


def scores_of(job):
    """The column of each class that has one."""
    return {index: f"c{index}" for index in range(10)} if job == "C" else {1: "score"}


def days_of(job, folder):
    """A frame for each day, oldest first, with `label`, `predicted`, the scores and the segments."""
    rows, outcomes = {"D": _daily_files, "E": _json_lines, "F": _postgresql}.get(job, _single_files)(folder)
    rows = rows.with_columns(pl.col("ts").dt.date(), pl.col(segments_of(job)).cast(pl.Categorical))
    if job not in "AC":
        # With the label as the last bit of its time, the latest is a plain maximum.
        latest = outcomes.group_by("id").agg(label=(pl.col("known").dt.epoch() * 2 + pl.col("label")).max())
        rows = rows.join(latest.with_columns((pl.col("label") % 2).cast(pl.Int8)), on="id").drop("id")
    scores = list(scores_of(job).values())
    predicted = pl.concat_arr(scores).arr.arg_max() if job == "C" else (pl.col("score") >= 0.5).cast(pl.Int8)
    rows = rows.with_columns(predicted=predicted).collect(engine="streaming")
    return [day for _, day in sorted(rows.partition_by("ts", as_dict=True).items())]


def _single_files(folder):
    return [pl.scan_parquet(f"{folder}/{name}.parquet") for name in ("predictions", "outcomes")]


def _daily_files(folder):
    """Numbers group and join much faster than text, so the ids are hashed."""
    tables = (pl.scan_parquet(f"{folder}/{name}/*.parquet") for name in ("predictions", "outcomes"))
    return [table.with_columns(pl.col("id").hash()) for table in tables]


def _json_lines(folder):
    needed = {
        "request_id": pl.String,
        "timestamp": pl.String,
        "request": pl.Struct({"region": pl.String, "channel": pl.String}),
        "response": pl.Struct({"score": pl.Float64}),
    }
    predictions = pl.scan_ndjson(f"{folder}/predictions/**/*.jsonl.gz", schema=needed).select(
        pl.col("request", "response").struct.unnest(),
        id=pl.col("request_id").hash(),
        ts=pl.col("timestamp").str.to_datetime(ISO),
    )
    outcomes = pl.scan_csv(f"{folder}/outcomes/*.csv", schema={"id": pl.String, "label": pl.Int8, "known": pl.String})
    return predictions, outcomes.with_columns(pl.col("id").hash(), pl.col("known").str.to_datetime(ISO))


def _postgresql(folder):
    """Both tables at once through ADBC. ConnectorX takes over half as long again, and a join in the server longer."""
    url = Path(folder, "url").read_text()
    queries = (
        "SELECT uuid_hash_extended(id, 0) AS id, ts, score, region, channel FROM predictions",
        "SELECT uuid_hash_extended(id, 0) AS id, label, known FROM outcomes",
    )
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda query: pl.read_database_uri(query, url, engine="adbc").lazy(), queries))
