"""One case: a damaged config or data file must give results or one of recallwatch's own messages."""

import csv
import gzip
import io
import json
import random
import re
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from monitor.config import Table, load_config
from monitor.errors import RecallwatchError
from monitor.infer import Hints, infer_config
from monitor.refresh.evaluation import evaluate
from tests.fuzz.mutations import damage_bytes, damage_settings, damage_table
from tests.sources.files.reading import at, in_hadoop_blocks, read, save, workbook

NOW = at("2026-04-01T00:00")
ROWS = [["id", "ts", "score", "label", "known", "region", "w", "out", "tags"]] + [
    [
        *(day, f"2026-01-{day:02} 08:00:00", day / 31, day % 2, f"2026-02-{day % 28 + 1:02}", "ab"[day % 3 > 0], 1.5),
        *(json.dumps({"proba": [1 - day / 31, day / 31], "top": day % 2}), ["a;b", "['b']", "[]"][day % 3]),
    ]
    for day in range(1, 31)
]
MODEL = {
    "predictions": {"path": "data", "id": "id", "time": "ts", "score": "score", "weight": "w", "version": "region"},
    "outcomes": {"path": "data", "id": ["id"], "label": "label", "time": "known"},
    "classes": [0, 1],
    "positive": 1,
    "threshold": [0.5, {"from": "2026-01-15", "value": 0.4}],
    "window": "1d",
    "timezone": "America/New_York",
    "refresh": "5m",
    "labels_complete_after": "3d",
    "unlabeled_as": 0,
    "baseline": {"from": "2026-01-01", "to": "2026-01-10"},
    "segments": ["region"],
    "floors": {1: {"recall": 0.8, "pr_auc": {"limit": 0.5, "rule": "plain"}}},
    "segment_floors": [{"segment": "region", "values": ["a"], "floors": {1: {"f1": 0.3}}}],
    "fixes": ["2026-01-20"],
    "costs": {"false_negative": 500, "false_positive": 5},
    "labels": {"team": "risk"},
    "audit": {"every": "1mo", "out": "audits"},
}
NESTED = {"path": "data", "time": "ts", "label": "label", "version": "region"}
OTHER_KINDS = [
    {
        "predictions": NESTED | {"scores": "out.proba", "label": "tags"},
        "multi_label": True,
        "classes": ["a", "b"],
        "threshold": [{"value": {"a": 0.3, "b": 0.5}}, {"value": 0.6, "class": "a", "where": {"w": [1.5]}}],
        "floors": {"a": {"recall": 0.5, "roc_auc": 0.5}},
    },
    {
        "predictions": NESTED | {"score": "out.proba[1]"},
        "score_kind": "raw",
        "lower_is_positive": True,
        "threshold": [-1, {"value": 0.5, "version": "b"}],
        "floors": {1: {"pr_auc": 0.5}},
    },
    {
        "predictions": NESTED | {"predicted": "out.top", "confidence": "score"},
        "classes": [0, 1, 2],
        "overall_floors": {"accuracy": 0.9},
    },
]


def _config(dice):
    shared = {key: MODEL[key] for key in ("baseline", "segments")}
    model = MODEL if dice.random() < 0.5 else dice.choice(OTHER_KINDS) | shared
    return {"state": "state", "listen": "127.0.0.1:21937", "models": {"m": model}}


def _delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def _records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def _parquet(rows):
    columns = [
        list(map(str, cells)) if len(set(map(type, cells))) > 1 else cells for cells in zip(*rows[1:], strict=True)
    ]
    pq.write_table(pa.table(columns, names=rows[0]), content := io.BytesIO())
    return content.getvalue()


def _workbook(rows):
    legal = [[re.sub("[\0\x1b]", "", cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    return workbook(data=legal)


WRITERS = {
    "a.csv": _delimited,
    "a.txt": lambda rows: _delimited(rows, ";").replace(b".", b","),
    "a.tsv.gz": lambda rows: gzip.compress(_delimited(rows, "\t"), mtime=0),
    "a.jsonl": lambda rows: "\n".join(map(json.dumps, _records(rows))).encode(),
    "a.json": lambda rows: json.dumps(_records(rows)).encode(),
    "a.parquet": _parquet,
    "a.xlsx": _workbook,
    "a.csv.1.zst": lambda rows: pa.compress(_delimited(rows), "zstd", asbytes=True),
    "a.csv.snappy": lambda rows: in_hadoop_blocks(_delimited(rows), "snappy"),
    "a.csv.lz4": lambda rows: in_hadoop_blocks(_delimited(rows), "lz4_raw"),
    "a-00000": _parquet,
    "a.tab": lambda rows: (
        b"Scores, by day\n" + _delimited([[*row, 'a "b",\nc'] for row in rows]).replace(b'""b""', b'\\"b\\"')
    ),
}


def run_case(seed):
    """Returns whether the input was accepted. Any other exception than recallwatch's own is a fault."""
    dice = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        try:
            (_config_case if seed % 2 else _file_case)(dice, Path(folder))
        except RecallwatchError:
            return False
    return True


def _config_case(dice, folder):
    save(folder / "data/a.csv", _delimited(ROWS))
    if dice.random() < 0.6:
        content = yaml.safe_dump(damage_settings(dice, _config(dice)), sort_keys=False).encode()
    else:
        content = damage_bytes(
            dice, yaml.safe_dump(_config(dice), default_flow_style=dice.choice([None, False])).encode()
        )
    _evaluate(folder, content)


def _file_case(dice, folder):
    name = dice.choices(list(WRITERS), [6, 3, 1, 4, 1, 4, 1, 1, 1, 1, 1, 3])[0]
    write = WRITERS[name]
    content = write(damage_table(dice, ROWS)) if dice.random() < 0.4 else damage_bytes(dice, write(ROWS))
    save(folder / "data" / name, content, age=dice.choice([5, 3600]))
    if dice.random() < 0.3:
        other = dice.choice([name, "a.csv", "a.parquet"])
        save(folder / "data" / f"b{other}", WRITERS[other](ROWS))
    use = dice.random()
    if use < 0.25:
        _evaluate(folder, yaml.safe_dump(_config(dice)).encode())
    elif use < 0.33:
        text = infer_config(str(folder / "data"), None, Hints(), NOW, lambda _: None).config
        try:
            _evaluate(folder, text.encode())
        except RecallwatchError as error:
            raise AssertionError(f"The inferred config does not work: {error}") from None
    else:
        settings = dice.choice([{}, {}, {}, {"query": "SELECT id, ts, score, label FROM source"}, {"encoding": "gbk"}])
        read(folder / "data", patient=dice.random() < 0.5, **settings)


def _evaluate(folder, config):
    for model in load_config(save(folder / "config.yml", config)).models.values():
        sources = [model.predictions, model.outcomes, model.baseline if isinstance(model.baseline, Table) else None]
        # A damaged config could point anywhere, and only the case's own data may be read.
        if all(source.path == str(folder / "data") for source in sources if source):
            evaluate(model, NOW)
