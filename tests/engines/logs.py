"""Prediction logs that are awkward in every way that engines could disagree on."""

import uuid
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

from monitor.windows import DAY, HOUR, to_micros
from tests.engines.systems import NAIVE, WIDE, ZONED

# Ten days around the night when Berlin's clocks go back.
FIRST = to_micros(datetime(2025, 10, 20, tzinfo=UTC))
NOW = FIRST + 10 * DAY
BIG = 2**53


def _spoilt(random, values, *others, share=0.01):
    values = values.tolist()
    for other in others:
        for position in random.choice(len(values), int(share * len(values))):
            values[position] = other
    return values


def fraud(rows=2000):
    """Predictions, late outcomes and their config. Neighbouring ids are one number as floats."""
    random = np.random.default_rng(1)
    ids, time = BIG + np.arange(rows), FIRST + np.sort(random.integers(0, 10 * DAY + HOUR, rows))
    truth = random.random(rows) < 0.2
    score = np.clip(random.normal(0.3 + 0.3 * truth, 0.2), 0, 1).round(3)
    predictions = pa.table(
        {
            "id": pa.array(_spoilt(random, ids, None), pa.int64()),
            "scored at": pa.array(_spoilt(random, time, None), ZONED),
            "p%:fraud": pa.array(_spoilt(random, score, None, 1.5), pa.float64()),
            "weight": pa.array(_spoilt(random, random.integers(0, 9, rows) / 3, None, -1.0), pa.float64()),
            "version": np.where(time + random.integers(0, 2 * DAY, rows) < FIRST + 6 * DAY, "v1", "V1"),
            "region": _spoilt(random, random.choice(["eu", "EU", "eu ", "欺诈", "it's"], rows), None, "", "rare"),
            "shop": random.integers(0, 3, rows),
            "card": [None if row % 5 == 0 else f"card {row // 9}" for row in range(rows)],
        }
    )
    rescored = predictions[100:150].set_column(2, "p%:fraud", pa.array(random.random(50)))
    other_version = predictions[200:250].set_column(4, "version", pa.array(["shadow"] * 50))

    def outcomes(chosen, labels, delay):
        spelt = np.where(labels, random.choice(["fraud", " FRAUD", "Fraud\t"], len(labels)), "legit")
        return pa.table(
            {
                "id": ids[chosen],
                "verdict": pa.array(_spoilt(random, spelt, None, "", "unsure", "1d"), pa.string()),
                "resolved": pa.array(_spoilt(random, time[chosen] + delay, None), ZONED),
                "cost": pa.array(_spoilt(random, 1.0 + chosen % 2, None), pa.float64()),
            }
        )

    known, corrected, disputed = np.flatnonzero(random.random(rows) < 0.9), np.arange(0, rows, 17), np.arange(1, 300, 7)
    labels = outcomes(known, truth[known], 5 * HOUR)
    strays = labels[:20].set_column(0, "id", pa.array([None, *range(19)], pa.int64()))
    later = [outcomes(corrected, ~truth[corrected], DAY), outcomes(disputed, ~truth[disputed], 5 * HOUR)]
    settings = {
        "predictions": {
            "id": "id",
            "time": "scored at",
            "score": "p%:fraud",
            "weight": "weight",
            "version": "version",
            "cluster": "card",
        },
        "outcomes": {"id": "id", "label": "verdict", "time": "resolved", "weight": "cost"},
        "classes": ["legit", "fraud"],
        "positive": "fraud",
        "threshold": [0.45, {"from": "2025-10-24", "value": 0.5}],
        "timezone": "Europe/Berlin",
        "labels_complete_after": "2d",
        "unlabeled_as": "legit",
        "baseline": {"from": "2025-10-20", "to": "2025-10-23"},
        "segments": ["region", "shop"],
        "max_segment_values": 3,
        "floors": {"fraud": {"recall": 0.95, "pr_auc": 0.3}},
        "segment_floors": [{"segment": "region", "values": ["rare"], "floors": {"fraud": {"pr_auc": 0.2}}}],
    }
    return (
        pa.concat_tables([predictions, predictions[:60], rescored, other_version]),
        pa.concat_tables([labels, labels[:40], strays, *later]),
        settings,
    )


def shadowed(rows=2000):
    """A third version scores every id too, badly, and goes live in the middle of a window."""
    predictions, outcomes, settings = fraud(rows)
    scores = pa.array(_spoilt(np.random.default_rng(3), np.linspace(0, 1, rows), None, 2.0), pa.float64())
    candidate = predictions[:rows].set_column(2, "p%:fraud", scores).set_column(4, "version", pa.array(["né"] * rows))
    shadows = [{"version": "né", "until": "2025-10-27 12:00"}, {"version": "V1", "from": "2025-10-28"}, "shadow"]
    return pa.concat_tables([predictions, candidate]), outcomes, settings | {"shadow": shadows}


def letters(rows=1200):
    """One table: classes that differ only by case, 32-bit scores, and wall times through the repeated hour."""
    random = np.random.default_rng(2)
    truth = random.integers(0, 3, rows)
    scores = random.dirichlet([1, 1, 1], rows) + np.eye(3)[truth] / 2
    scores = (scores / scores.sum(axis=1, keepdims=True)).astype(np.float32)
    table = pa.table(
        {
            "shop": random.choice(["x", "X", "007", "7"], rows),
            "serial": pa.array([Decimal(10**20 + number // 2) for number in range(rows)], WIDE),
            "at": pa.array(FIRST + 6 * DAY + random.integers(0, 6 * HOUR, rows), NAIVE),
            "label": _spoilt(random, np.array(["a", "A", "b"])[truth], None, "B", "c", share=0.03),
            **{f"p{index}": scores[:, index] for index in range(3)},
        }
    )
    columns = {"id": ["shop", "serial"], "time": "at", "label": "label", "scores": {"a": "p0", "A": "p1", "b": "p2"}}
    return table, None, {"predictions": columns, "threshold": None, "timezone": "Europe/Berlin", "window": "1h"}


def exported(rows=600):
    """Text ids against numbers, ISO text and epoch milliseconds for times, booleans for labels, and no scores."""
    random = np.random.default_rng(3)
    time, truth = FIRST + random.integers(0, 9 * DAY, rows), random.random(rows) < 0.3
    endings = random.choice(["Z", "+05:30", "-0800", "", ".123456789Z"], rows)
    predictions = pa.table(
        {
            "id": [f"{BIG + number}{['', '.0', ' '][number % 3]}" for number in range(rows)],
            "at": _spoilt(random, np.char.add(time.astype("M8[us]").astype("M8[s]").astype(str), endings), None, ""),
            "flag": _spoilt(random, np.where(random.random(rows) < 0.3, "TRUE", "0.0"), "maybe"),
        }
    )
    outcomes = pa.table({"id": BIG + np.arange(rows), "label": truth, "at": (time + DAY) // 1000})
    settings = {
        "predictions": {"id": "id", "time": "at", "predicted": "flag"},
        "outcomes": {"id": "id", "label": "label", "time": "at"},
        "threshold": None,
        "timezone": "America/New_York",
        "labels_complete_after": "2d",
    }
    return predictions, outcomes, settings


def respelt(rows=300, *, plainly=False):
    """Ids, segment values, empty labels and scores in the ways that tools print them, or else `plainly`."""
    random = np.random.default_rng(5)

    def spelt(spellings):
        """Of each row's, the first is the plain one."""
        return [ways[0 if plainly else random.integers(len(ways))] for ways in spellings]

    def ways_of_id(row):
        one, number = uuid.UUID(int=(row + 1) * 7**40), (row + 1) * 10**5
        if row % 4 == 0:
            return str(number), f"{number}.00", f"{number:.3E}"
        return str(one), str(one).upper(), one.hex, f"{{{one}}}".upper(), one.urn, f"\\x{one.hex}"

    tiers = [
        ("1", "1.0", " 1.00"),
        ("0.00001", "1e-05", "1.0E-5"),
        ("0", "-0.0"),
        ("true", "True", "TRUE"),
        (None, "\\N", "NULL", "nan"),
        *((kept,) for kept in ("007", "NA", "10")),
    ]
    labels = [("0",), ("1",), ("1",), (None, "\\N", "NULL", "None", "n/a", " <NA>", "nan")]
    scores = [(1.0, 1.00001, 1.0078125), (0.0, -1e-7), (0.25,), (0.75,), (1.05,)]
    ids, time = [ways_of_id(row) for row in range(rows)], FIRST + np.arange(rows) * (3 * DAY // rows)
    predictions = pa.table(
        {
            "id": spelt([*ids[:-4], *[(None, "\\N", "NULL")] * 4]),
            "at": pa.array(time, ZONED),
            "score": spelt(scores[row % 5] for row in range(rows)),
            "tier": spelt(tiers[row % 8] for row in range(rows)),
            "card": spelt(ids[row // 3] for row in range(rows)),
        }
    )
    outcomes = pa.table({"id": spelt(ids), "label": spelt(labels[row % 7 % 4] for row in range(rows))})
    settings = {
        "predictions": {"id": "id", "time": "at", "score": "score", "cluster": "card"},
        "outcomes": {"id": "id", "label": "label"},
        "classes": ["0", "1"],
        "labels_complete_after": "1d",
        "segments": ["tier"],
        "max_segment_values": 7,
        "segment_floors": [{"segment": "tier", "values": ["1.0"], "floors": {"1": {"recall": 0.9}}}],
    }
    return predictions, outcomes, settings


def hard_scores(rows=6000):
    """A day each of narrow, saturated and heavily tied scores, with more distinct ones than a sketch has entries."""
    random = np.random.default_rng(4)
    truth = random.random(rows) < 0.3
    merit = random.normal(truth * 1.5 - 0.5, 1)
    days = [0.5 + 0.01 * np.tanh(merit / 3), 1 / (1 + np.exp(-40 * merit)), np.where(merit < 0, 0.1, np.tanh(merit))]
    table = pa.table(
        {
            "day": pa.array(np.repeat(FIRST // DAY + np.arange(3), rows).astype(np.int32), pa.date32()),
            "score": np.concatenate(days),
            "label": np.tile(truth, 3).astype(np.int64),
        }
    )
    return table, None, {"predictions": {"time": "day", "score": "score", "label": "label"}}
