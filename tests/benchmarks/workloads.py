"""Seeded data and configs for the speed benchmarks, made once under .bench/."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from monitor.windows import DAY
from tests.builders import START

FOLDER = Path(__file__).parents[2] / ".bench"
DAYS = 90
CLASSES = [f"c{index}" for index in range(10)]
SEGMENTS = {"region": 12, "channel": 3}  # the columns of D, and how many values each has


def one_day(job, day, rows, start=START, segments=SEGMENTS, delay=2 * DAY):
    """Tables by file name. In B and D labels come about `delay` late, in order of arrival, and 0.1% are corrected."""
    random = np.random.default_rng([day, rows])
    time = start + day * DAY + np.sort(random.integers(0, DAY, rows))
    if job == "C":
        label = random.choice(10, rows, p=np.arange(1, 11) / 55)
        odds = np.exp(random.normal(size=(10, rows)) + 2.5 * (np.arange(10)[:, None] == label))
        scores = dict(zip(CLASSES, odds / odds.sum(axis=0), strict=True))
        return {"predictions": {"ts": _times(time), "label": label.astype(np.int8), **scores}}
    label = (random.random(rows) < 0.02).astype(np.int8)
    score = 1 / (1 + np.exp(3 - random.normal(size=rows) - 4 * label))
    if job == "A":
        return {"predictions": {"ts": _times(time), "score": score, "label": label}}
    ids, known = day * rows + np.arange(rows), time + random.exponential(delay, rows).astype(np.int64)
    wrong = random.choice(rows, rows // 1000, replace=False)
    outcomes = np.hstack(([ids, label, known + 1], [ids[wrong], 1 - label[wrong], known[wrong]]))
    outcomes = outcomes[:, np.argsort(outcomes[2])]
    predictions = {"id": ids, "ts": _times(time), "score": score}
    labels = {"id": outcomes[0], "label": outcomes[1].astype(np.int8), "known": _times(outcomes[2])}
    if job == "D":
        predictions["id"] = _uuids(random, rows)
        labels["id"] = predictions["id"].take(outcomes[0] - ids[0])
        for column, count in segments.items():
            values = pa.array(f"{column}-{index}" for index in range(count))
            predictions[column] = values.take(random.integers(0, count, rows))
    return {"predictions": predictions, "outcomes": labels}


def inputs_of(day, rows):
    """Twenty: ten floats that do not compress, four whole numbers, and six texts with 3 to 200 values."""
    random = np.random.default_rng([day, rows, 1])
    columns = {f"float_{index}": random.normal(size=rows) for index in range(10)}
    columns |= {f"whole_{index}": random.poisson(5 * 10**index, rows) for index in range(4)}
    for count in (3, 5, 12, 30, 50, 200):
        values = pa.array(f"value-{index}" for index in range(count))
        columns[f"text_{count}"] = values.take(random.integers(0, count, rows))
    return columns


def deliveries(job, days, rows, start=START, **shape):
    """Of B or D, the tables that arrive on each day. After the last day of predictions, outcomes still come."""
    on_the_way, day = defaultdict(list), 0
    while day < days or on_the_way:
        tables = {}
        if day < days:
            columns = one_day(job, day, rows, start, **shape)
            tables["predictions"], outcomes = pa.table(columns["predictions"]), pa.table(columns["outcomes"])
            arrival = (outcomes["known"].cast(pa.int64()).to_numpy() - start) // DAY
            for later, first, count in zip(*np.unique(arrival, return_index=True, return_counts=True), strict=True):
                on_the_way[later].append(outcomes.slice(first, count))
        if day in on_the_way:
            tables["outcomes"] = pa.concat_tables(on_the_way.pop(day)).sort_by("known")
        yield tables
        day += 1


def deliver(folder, name, tables):
    """One more file in the folder of each table. It appears whole."""
    for source, table in tables.items():
        (folder / source).mkdir(parents=True, exist_ok=True)
        pq.write_table(table, folder / "draft")
        (folder / "draft").rename(folder / source / f"{name}.parquet")


def _uuids(random, rows):
    """Random ones, of version 4, as text."""
    digits = random.integers(0, 16, (rows, 32), np.uint8)
    digits[:, 12], digits[:, 16] = 4, 8 + digits[:, 16] % 4
    letters = np.insert(np.frombuffer(b"0123456789abcdef", np.uint8)[digits], [8, 12, 16, 20], ord("-"), axis=1)
    return pa.array(np.ascontiguousarray(letters).view("S36").ravel()).cast(pa.string())


def _times(micros):
    return pa.array(micros, pa.timestamp("us"))


def write_config(folder, job, suffix=".parquet", **settings):
    predictions = {"path": f"predictions{suffix}", "time": "ts"}
    model = {"predictions": predictions, "threshold": 0.5, "floors": {"1": {"recall": 0.8, "pr_auc": 0.5}}}
    if job == "C":
        predictions |= {"label": "label", "scores": {str(index): name for index, name in enumerate(CLASSES)}}
        del model["threshold"]
    elif job in "BD":
        predictions |= {"id": "id", "score": "score"}
        model["outcomes"] = {"path": f"outcomes{suffix}", "id": "id", "label": "label", "time": "known"}
        model["labels_complete_after"] = "14d"
        if job == "D":
            model["segments"] = list(SEGMENTS)
    else:
        predictions |= {"score": "score", "label": "label"}
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {job: model | settings}}, sort_keys=False))
    return folder / "config.yml"


def workload(job, rows):
    """The folder of one job, with a Parquet file per table. D has one per table and day."""
    folder = FOLDER / f"{job}-{rows}"
    if not (folder / "config.yml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write = _write_daily_files if job == "D" else _write_single_files
        write(folder, job, -(-rows // DAYS))
    return folder


def workload_with_inputs(job, rows):
    """The folder of A or D with twenty more columns. Its config.yml ignores them, and its inputs.yml watches them."""
    plain, folder = workload(job, rows), FOLDER / f"{job}-{rows}-inputs"
    if not (folder / "inputs.yml").exists():
        shutil.copytree(plain, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("state"))
        files = sorted([*plain.glob("predictions.parquet"), *plain.glob("predictions/*")])
        day = 0
        for file in files:
            source, writer = pq.ParquetFile(file), None
            for group in map(source.read_row_group, range(source.num_row_groups)):
                table = pa.table(dict(zip(group.column_names, group.columns, strict=True)) | inputs_of(day, len(group)))
                writer = writer or pq.ParquetWriter(folder / file.relative_to(plain), table.schema)
                writer.write_table(table)
                day += 1
            writer.close()
        config = yaml.safe_load((folder / "config.yml").read_text())
        config["models"][job]["inputs"] = list(inputs_of(0, 1))
        (folder / "inputs.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder


def _write_daily_files(folder, job, rows):
    for day, tables in enumerate(deliveries(job, DAYS, rows)):
        deliver(folder, f"{day:05}", tables)
    write_config(folder, job, suffix="")


def _write_single_files(folder, job, rows):
    writers = {}
    for day in range(DAYS):
        for name, columns in one_day(job, day, rows).items():
            table = pa.table(columns)
            if name not in writers:
                writers[name] = pq.ParquetWriter(folder / f"{name}.parquet", table.schema)
            writers[name].write_table(table)
    for writer in writers.values():
        writer.close()
    write_config(folder, job)
