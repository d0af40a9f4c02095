"""Seeded prediction logs with known faults, for the analyses' tests and their benchmark."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from monitor.analysis.finding import Scope
from monitor.analysis.leakage import leakage
from monitor.analysis.sample import Sample
from monitor.refresh.cases import Cases, Texts
from monitor.tables import Rows
from monitor.windows import DAY, HOUR
from tests.builders import START, model_config

THRESHOLD = 0.3
_ROLES = ("ts", "score", "label", "weight", "id", "version", "label_time", "final")


def log(seed, rows=8_000, days=100, prevalence=0.1, separation=2.5):
    """A calibrated model, whose errors have nothing to do with the other columns."""
    rng = np.random.default_rng(seed)
    label = (rng.random(rows) < prevalence).astype(np.int64)
    evidence = separation * (rng.normal(size=rows) + separation * (label - 0.5))
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "ts": START + np.sort(rng.integers(0, days * DAY, rows)),
            "score": expit(evidence + logit(prevalence)),
            "label": label,
            "region": rng.choice(["eu", "us", "asia", "latam", "africa"], rows),
            "channel": rng.choice(["web", "app", "store"], rows),
            "device": rng.choice([f"d{number}" for number in range(12)], rows),
            "amount": rng.lognormal(4, 1, rows).round(2),
        }
    )


def with_uneven_days(seed, spread, rows=40_000, days=60):
    """A log that is calibrated as a whole. The class's share has a standard deviation of `spread` by day, in logs."""
    frame, rng = log(seed, rows, days), np.random.default_rng([seed, 9])
    level = rng.lognormal(-(spread**2) / 2, spread, days)[(frame.ts - START) // DAY]
    kept = (frame.label == 0) | (rng.random(rows) < level / 3)
    return frame[kept].assign(score=lambda some: expit(logit(some.score) - np.log(3)))


def spoiled(frame, where, share, seed=0):
    """The log with a share of the scores in some rows turned to misses or, of negatives, to false alarms."""
    hit = where & (np.random.default_rng([seed, 7]).random(len(frame)) < share)
    return frame.assign(score=np.where(hit, np.where(frame.label == 1, 0.01, 0.9), frame.score))


def with_planted_pair(seed, rows, share):
    """A log whose misses gather in one random cell of two columns, and that cell."""
    frame = log(seed, rows)
    cell = frame.loc[seed, ["region", "channel"]].to_dict()
    where = (frame.region == cell["region"]) & (frame.channel == cell["channel"]) & (frame.label == 1)
    return spoiled(frame, where, share, seed), cell


def cases_of(frame, threshold=THRESHOLD):
    frame = frame.sort_values("ts", kind="stable")

    def column(name):
        values = frame[name].to_numpy() if name in frame else None
        return Texts.of(values) if values is not None and values.dtype == object else values

    score, weight = np.array(frame.score, float), column("weight")
    predicted = (score >= threshold) * 1
    rows = Rows(2, column("ts"), column("label"), predicted, (None, score), weight, weight, None, column("label_time"))
    final = column("final") if "final" in frame else np.ones(len(frame), bool)
    others = {name: column(name) for name in frame if name not in _ROLES}
    keys = (column("id") + 1).astype(np.uint64) if "id" in frame else None
    return Cases(rows, final, column("version"), keys, others)


def config(**settings):
    return model_config(**{"threshold": THRESHOLD} | settings)


def leak_sets(seed, rows=2_000):
    """Training, test and live rows of one population, with nothing shared."""
    sets = {}
    for number, name in enumerate(("train", "test", "live")):
        rng = np.random.default_rng([seed, number])
        frame = log([seed, number, 1], rows * (2 if name == "train" else 1), days=28, prevalence=0.2)
        age = rng.normal(40, 10, len(frame)) + 5 * frame.label
        sets[name] = frame.assign(
            id=frame.id + number * 10**6,
            age=age,
            tenure=0.3 * age + rng.normal(0, 2, len(frame)),
            visits=rng.poisson(3, len(frame)).astype(float),
            label_time=frame.ts + rng.integers(HOUR, DAY, len(frame)),
            updated=(frame.ts - rng.integers(0, DAY, len(frame))).to_numpy().astype("datetime64[us]"),
        )
    return sets


def _copy_features(sets, rng, noise):
    train, test = sets["train"], sets["test"]
    copies = train.sample(len(test) // 20, random_state=rng).reset_index(drop=True)
    for name in ("age", "tenure", "amount"):
        copies[name] *= 1 + rng.normal(0, noise, len(copies))
    names = ["region", "channel", "device", "amount", "age", "tenure", "visits", "label", "score"]
    test.loc[copies.index, names] = copies[names]


def _rescore(frames, rng, separation):
    for frame in frames:
        evidence = separation * (rng.normal(size=len(frame)) + separation * (frame.label - 0.5))
        frame["score"] = expit(evidence + logit(0.2))


def plant(check, sets, seed):
    """Puts one kind of leak into the sets."""
    rng, (train, test, live) = np.random.default_rng(seed), sets.values()
    some = test.index % 50 == 0
    match check:
        case "shared_ids":
            test.loc[some, "id"] = train.id[: some.sum()].to_numpy()
        case "duplicate_rows" | "near_duplicate_rows":
            _copy_features(sets, rng, 0.01 * (check != "duplicate_rows"))
        case "label_before_prediction":
            test.loc[some, "label_time"] = test.ts[some] - HOUR
        case "feature_after_prediction":
            test.loc[some, "updated"] += np.timedelta64(2, "D")
        case "label_in_feature":
            for frame in sets.values():
                frame["refund"] = frame.label + rng.normal(0, 0.25, len(frame))
        case "class_mix":
            sets["test"] = test[(test.label == 1) | (rng.random(len(test)) < 0.35)]
        case "large_train_test_gap":
            _rescore([train], rng, 5)
        case "small_train_test_gap":
            _rescore([test], rng, 5)
        case "offline_above_live":
            _rescore([live], rng, 1.3)
        case "majority_accuracy":
            _rescore(sets.values(), rng, 0.5)
    return sets


def leaks_found(sets):
    model = config(leakage={"feature_times": ["updated"]})
    train, test = (Sample.of_set(model, cases_of(sets[name])) for name in ("train", "test"))
    return leakage(model, cases_of(sets["live"]), Scope(), test, {"training set": train})


LEAKS = (
    "shared_ids",
    "duplicate_rows",
    "near_duplicate_rows",
    "label_before_prediction",
    "feature_after_prediction",
    "label_in_feature",
    "class_mix",
    "large_train_test_gap",
    "small_train_test_gap",
    "offline_above_live",
    "majority_accuracy",
)


def brute_force(frame, floors, costs=None):
    """The best of every distinct score, each tried on every row; the highest of equals. None if none will do."""
    weight = frame.weight.to_numpy() if "weight" in frame else np.ones(len(frame))
    positive, score, best = frame.label.to_numpy() == 1, frame.score.to_numpy(), (-np.inf, None)
    for cut in np.unique(score):
        flagged = score >= cut
        tp, fn, fp, tn = (weight[(positive == y) & (flagged == p)].sum() for y, p in ((1, 1), (1, 0), (0, 1), (0, 0)))
        values = {}
        for name, (hit, miss, alarm, rest) in {1: (tp, fn, fp, tn), 0: (tn, fp, fn, tp)}.items():
            with np.errstate(invalid="ignore"):
                values[name] = {
                    "recall": hit / (hit + miss),
                    "precision": hit / (hit + alarm),
                    "specificity": rest / (rest + alarm),
                    "f1": 2 * hit / (2 * hit + miss + alarm),
                }
        if all(values[name][metric] >= limit for name in floors for metric, limit in floors[name].items()):
            merit = -(costs["false_negative"] * fn + costs["false_positive"] * fp) if costs else values[1]["f1"]
            best = max(best, (merit, cut))
    return best[1]


def threshold_problem(seed):
    """A log with ties or weights or neither, floors on either class, and costs or none."""
    rng = np.random.default_rng(seed)
    frame = log(seed, 600, days=20, prevalence=rng.uniform(0.1, 0.6), separation=rng.uniform(1, 3))
    frame["score"] = frame.score.round(rng.choice([1, 2, 15]))
    if seed % 2:
        frame["weight"] = rng.uniform(0.1, 5, len(frame))
    floors = {1: {}, 0: {}}
    for metric in rng.choice(["recall", "precision", "specificity", "f1"], rng.integers(0, 4)):
        floors[int(rng.integers(2))][str(metric)] = round(rng.uniform(0.4, 0.95), 2)
    costs = {"false_negative": int(rng.integers(1, 30)), "false_positive": 2} if seed % 3 == 0 else None
    return frame, floors, costs


def rows_of(frame, extent):
    """The rows between the `from` and `to` of a result."""
    start, end = (pd.Timestamp(extent[key]).value // 1000 for key in ("from", "to"))
    return frame[(frame.ts >= start) & (frame.ts < end)]
