"""Seeded data and configs for the speed benchmarks, made once under .bench/."""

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


def one_day(job, day, rows):
    """Tables by file name. In B labels come about two days late, in order of arrival, and 0.1% are corrected."""
    random = np.random.default_rng([day, rows])
    time = START + day * DAY + np.sort(random.integers(0, DAY, rows))
    if job == "C":
        label = random.choice(10, rows, p=np.arange(1, 11) / 55)
        odds = np.exp(random.normal(size=(10, rows)) + 2.5 * (np.arange(10)[:, None] == label))
        scores = dict(zip(CLASSES, odds / odds.sum(axis=0), strict=True))
        return {"predictions": {"ts": _times(time), "label": label.astype(np.int8), **scores}}
    label = (random.random(rows) < 0.02).astype(np.int8)
    score = 1 / (1 + np.exp(3 - random.normal(size=rows) - 4 * label))
    if job == "A":
        return {"predictions": {"ts": _times(time), "score": score, "label": label}}
    ids, known = day * rows + np.arange(rows), time + random.exponential(2 * DAY, rows).astype(np.int64)
    wrong = random.choice(rows, rows // 1000, replace=False)
    outcomes = np.hstack(([ids, label, known + 1], [ids[wrong], 1 - label[wrong], known[wrong]]))
    outcomes = outcomes[:, np.argsort(outcomes[2])]
    return {
        "predictions": {"id": ids, "ts": _times(time), "score": score},
        "outcomes": {"id": outcomes[0], "label": outcomes[1].astype(np.int8), "known": _times(outcomes[2])},
    }


def _times(micros):
    return pa.array(micros, pa.timestamp("us"))


def write_config(folder, job, suffix=".parquet", **settings):
    predictions = {"path": f"predictions{suffix}", "time": "ts"}
    model = {"predictions": predictions, "threshold": 0.5, "floors": {"1": {"recall": 0.8, "pr_auc": 0.5}}}
    if job == "C":
        predictions |= {"label": "label", "scores": {str(index): name for index, name in enumerate(CLASSES)}}
        del model["threshold"]
    elif job == "B":
        predictions |= {"id": "id", "score": "score"}
        model["outcomes"] = {"path": f"outcomes{suffix}", "id": "id", "label": "label", "time": "known"}
        model["labels_complete_after"] = "14d"
    else:
        predictions |= {"score": "score", "label": "label"}
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {job: model | settings}}, sort_keys=False))
    return folder / "config.yml"


def workload(job, rows):
    """The folder of one job, with a Parquet file per table."""
    folder = FOLDER / f"{job}-{rows}"
    if not (folder / "config.yml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        writers = {}
        for day in range(DAYS):
            for name, columns in one_day(job, day, -(-rows // DAYS)).items():
                table = pa.table(columns)
                if name not in writers:
                    writers[name] = pq.ParquetWriter(folder / f"{name}.parquet", table.schema)
                writers[name].write_table(table)
        for writer in writers.values():
            writer.close()
        write_config(folder, job)
    return folder
