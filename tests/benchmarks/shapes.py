"""Awkward inputs, to see what the speed of the main jobs hides."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import yaml

from monitor.windows import DAY
from tests.benchmarks.workloads import DAYS, FOLDER, one_day, write_config
from tests.builders import START


def made(name):
    folder = FOLDER / name
    if not (folder / "config.yml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        SHAPES[name](folder)
    return folder


def tables(job, rows, days=DAYS):
    parts = [one_day(job, day, rows // days) for day in range(days)]
    return {name: pa.concat_tables(pa.table(part[name]) for part in parts) for name in parts[0]}


def write(folder, job, by_name, change=lambda table: table, **settings):
    for name, table in by_name.items():
        pq.write_table(change(table), folder / f"{name}.parquet")
    write_config(folder, job, **settings)


def shuffled(table):
    return table.take(np.random.default_rng(0).permutation(len(table)))


def unsorted(folder):
    """A, rows in random order"""
    write(folder, "A", tables("A", 10_000_000), shuffled)


def unsorted_join(folder):
    """B, rows in random order"""
    write(folder, "B", tables("B", 10_000_000), shuffled)


def sparse_ids(folder):
    """B, random 64-bit ids"""
    scatter = pa.scalar(6364136223846793005)
    write(
        folder, "B", tables("B", 10_000_000), lambda table: table.set_column(0, "id", pc.multiply(table["id"], scatter))
    )


def text_ids(folder):
    """B, text ids"""

    def as_text(table):
        return table.set_column(0, "id", pc.binary_join_element_wise("txn", table["id"].cast(pa.string()), "-"))

    write(folder, "B", tables("B", 10_000_000), as_text)


def csv(folder):
    """B as CSV, 2M rows"""
    for name, table in tables("B", 2_000_000).items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
    write_config(folder, "B", suffix=".csv")


def small_files(folder):
    """5,000 files of 200 rows"""
    table = tables("A", 1_000_080)["predictions"]
    (folder / "predictions").mkdir(exist_ok=True)
    for index in range(5000):
        pq.write_table(table.slice(index * 200, 200), folder / f"predictions/{index:04}.parquet")
    write_config(folder, "A", suffix="")


def many_classes(folder):
    """100 classes, 500,000 rows"""
    random, rows = np.random.default_rng(0), 500_000
    label = random.integers(0, 100, rows)
    odds = np.exp(random.normal(size=(100, rows)) + 4 * (np.arange(100)[:, None] == label))
    scores = {f"p{index}": column for index, column in enumerate(odds / odds.sum(axis=0))}
    time = pa.array(START + np.sort(random.integers(0, DAYS * DAY, rows)), pa.timestamp("us"))
    columns = {
        "path": "predictions.parquet",
        "time": "ts",
        "label": "label",
        "scores": {name[1:]: name for name in scores},
    }
    table = pa.table({"ts": time, "label": label, **scores})
    write(folder, "A", {"predictions": table}, predictions=columns, threshold=None)


def many_segments(folder):
    """1,000 segment values, 2M rows"""
    table = tables("A", 2_000_000)["predictions"]
    shop = np.char.add("shop ", (np.random.default_rng(0).zipf(1.2, len(table)) % 1000).astype(str))
    write(folder, "A", {"predictions": table.append_column("shop", [shop])}, segments=["shop"])


def five_minutes(folder):
    """A year of 5-minute windows, 2M rows"""
    write(folder, "A", tables("A", 2_000_000, days=365), window="5m")


def many_models(folder):
    """100 models of 100,000 rows"""
    write(folder, "A", tables("A", 100_000))
    model = yaml.safe_load((folder / "config.yml").read_text())["models"]["A"]
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {f"m{index}": model for index in range(100)}}))


SHAPES = {
    make.__name__: make
    for make in (
        unsorted,
        unsorted_join,
        sparse_ids,
        text_ids,
        csv,
        small_files,
        many_classes,
        many_segments,
        five_minutes,
        many_models,
    )
}
