"""The inputs on which every command is timed. Most are awkward, to show what the speed of the main jobs hides."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import yaml

from monitor.windows import DAY
from tests.benchmarks.workloads import DAYS, FOLDER, deliver, deliveries, one_day, workload, write_config
from tests.builders import START
from tests.shapes.logs import Maker

LATE = 45 * DAY


class Shape(NamedTuple):
    title: str
    rows: int
    folder_of: Callable[[int], Path]  # makes it, the first time


def _once(make):
    """From a function that fills a folder to one that returns it."""

    def folder_of(rows):
        folder = FOLDER / f"{make.__name__}-{rows}"
        if not (folder / "config.yml").exists():
            folder.mkdir(parents=True, exist_ok=True)
            make(folder, rows)
        return folder

    return folder_of


def tables(job, rows, days=DAYS):
    parts = [one_day(job, day, -(-rows // days)) for day in range(days)]
    return {name: pa.concat_tables(pa.table(part[name]) for part in parts) for name in parts[0]}


def write(folder, job, by_name, **settings):
    for name, table in by_name.items():
        pq.write_table(table, folder / f"{name}.parquet")
    write_config(folder, job, **settings)


def shuffled(table):
    return table.take(np.random.default_rng(0).permutation(len(table)))


def late_labels(folder, rows):
    for day, by_name in enumerate(deliveries("D", DAYS, -(-rows // DAYS), delay=LATE // 5)):
        if "outcomes" in by_name:  # from 36 days on, and 45 on average
            known = pc.add(by_name["outcomes"]["known"], pa.scalar(LATE - LATE // 5, pa.duration("us")))
            by_name["outcomes"] = by_name["outcomes"].set_column(2, "known", known)
        deliver(folder, f"{day:05}", by_name)
    write_config(folder, "D", suffix="", labels_complete_after="75d")


def shuffled_files(folder, rows):
    """Each row of D goes to a random file, and then each file is shuffled, so that no step holds all the rows."""
    random = np.random.default_rng(0)
    for source in ("predictions", "outcomes"):
        files = sorted((workload("D", rows) / source).iterdir())
        (folder / source).mkdir(exist_ok=True)
        paths = [folder / source / f"{index:05}.parquet" for index in range(DAYS)]
        writers = [pq.ParquetWriter(path, pq.read_schema(files[0])) for path in paths]
        for table in map(shuffled, map(pq.read_table, files)):
            ends = random.multinomial(len(table), [1 / DAYS] * DAYS).cumsum()
            for writer, (start, end) in zip(writers, pairwise([0, *ends]), strict=True):
                writer.write_table(table[start:end])
        for writer, path in zip(writers, paths, strict=True):
            writer.close()
            pq.write_table(shuffled(pq.read_table(path)), path)
    write_config(folder, "D", suffix="")


def multi_label(folder, rows):
    model = Maker(DAYS, -(-rows // DAYS)).make("multi_label").write(folder)
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {"tags": model}}, sort_keys=False))


def csv(folder, rows):
    for name, table in tables("B", rows).items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
    write_config(folder, "B", suffix=".csv")


def small_files(folder, rows):
    table = tables("A", rows)["predictions"]
    (folder / "predictions").mkdir(exist_ok=True)
    for index in range(rows // 200):
        pq.write_table(table.slice(index * 200, 200), folder / f"predictions/{index:04}.parquet")
    write_config(folder, "A", suffix="")


def many_classes(folder, rows):
    random = np.random.default_rng(0)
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


def many_segments(folder, rows):
    table = tables("A", rows)["predictions"]
    shop = np.char.add("shop ", (np.random.default_rng(0).zipf(1.2, len(table)) % 1000).astype(str))
    write(folder, "A", {"predictions": table.append_column("shop", [shop])}, segments=["shop"])


def five_minutes(folder, rows):
    write(folder, "A", tables("A", rows, days=365), window="5m")


def many_models(folder, rows):
    write(folder, "A", tables("A", rows))
    model = yaml.safe_load((folder / "config.yml").read_text())["models"]["A"]
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {f"m{index}": model for index in range(100)}}))


SHAPES = {
    "D": Shape("D", 10_000_000, partial(workload, "D")),
    "late": Shape("D, labels 45 days late", 10_000_000, _once(late_labels)),
    "tiny": Shape("D", 1000, partial(workload, "D")),
    "shuffled": Shape("D, shuffled across its files", 10_000_000, _once(shuffled_files)),
    "classes": Shape("100 classes", 500_000, _once(many_classes)),
    "multi-label": Shape("Multi-label, three classes", 2_000_000, _once(multi_label)),
    "minutes": Shape("A year of 5-minute windows", 2_000_000, _once(five_minutes)),
    "models": Shape("100 models that share a file", 100_000, _once(many_models)),
    "segments": Shape("1,000 segment values", 2_000_000, _once(many_segments)),
    "files": Shape("Files of 200 rows", 1_000_000, _once(small_files)),
    "csv": Shape("B as CSV", 10_000_000, _once(csv)),
    "huge": Shape("D", 100_000_000, partial(workload, "D")),
    "huge-shuffled": Shape("D, shuffled across its files", 100_000_000, _once(shuffled_files)),
}
