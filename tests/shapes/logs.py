"""A log of each shape, with what scikit-learn makes of it. From day `drop` on, the model misses its floored class."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from scipy.special import expit, softmax
from sklearn import metrics

from monitor.windows import DAY, clock
from tests.builders import START, model_config
from tests.oracle import sklearn_summary

DAYS, DROP = 44, 36
QUEUES = ["billing", "outage", "other"]
TAGS = ["spam", "abuse", "scam"]
PROBABILITY_METRICS = ("brier", "ece")


@dataclass
class Log:
    day: np.ndarray
    columns: dict
    settings: dict
    truth: np.ndarray  # class indexes, or (rows, classes) of 0 and 1
    predicted: np.ndarray
    scores: np.ndarray  # (rows, classes), the higher the likelier
    watched: str | None  # the class whose floor the drop breaches
    undefined: tuple = ()
    region: np.ndarray = field(default=None)

    def table(self, start):
        time = (start + self.day * DAY + np.arange(len(self.day)) * 7919 % 86_400 * 1_000_000).astype("datetime64[us]")
        return pa.table({"id": np.arange(len(time)), "ts": time, "region": self.region, **self.columns})

    def write(self, folder, start=START, name="rows.parquet"):
        pq.write_table(self.table(start), folder / name)
        predictions = {"path": name, "time": "ts", "id": "id", **self.settings["predictions"]}
        return {"segments": ["region"], **self.settings, "predictions": predictions}

    def model(self, folder, **changes):
        return model_config(folder, **{"threshold": None} | self.write(folder) | changes)

    def expected(self, classes, rows, weight=None):
        truth, predicted, scores = self.truth[rows], self.predicted[rows], self.scores[rows]
        weight = None if weight is None else weight[rows]
        if truth.ndim == 2:
            return _multi_label_summary(classes, truth, predicted, scores, weight)
        is_probability = "brier" not in self.undefined
        found = sklearn_summary(classes, truth, predicted, scores if is_probability else softmax(0 * scores, 1), weight)
        for index, own in enumerate(found["classes"].values()):
            is_case, score, said = truth == index, scores[:, index], predicted == index
            own["pr_auc"] = metrics.average_precision_score(is_case, score, sample_weight=weight)
            own["roc_auc"] = metrics.roc_auc_score(is_case, score, sample_weight=weight)
            if "pr_auc" in self.undefined:
                some = None if weight is None else weight[said]
                among = sklearn_summary("01", is_case[said] * 1, said[said] * 1, np.c_[1 - score, score][said], some)
                own |= {metric: among["classes"]["1"][metric] for metric in PROBABILITY_METRICS}
            own |= dict.fromkeys(self.undefined)
        found["overall"] |= {"log_loss": None} if self.undefined else {}
        return found


def _multi_label_summary(classes, truth, predicted, scores, weight):
    by_class, confusion = {}, {}
    for index, name in enumerate(classes):
        both = np.c_[1 - scores[:, index], scores[:, index]]
        own = sklearn_summary([f"not {name}", name], truth[:, index], predicted[:, index], both, weight)
        by_class[name], confusion = own["classes"][name], confusion | own["confusion"]
    overall = {"accuracy": None, "kappa": None, "mcc": None, "log_loss": None}
    for average in ("macro", "micro", "weighted"):
        values = metrics.precision_recall_fscore_support(truth, predicted, average=average, sample_weight=weight)
        overall |= {f"{name}_{average}": values[at] for at, name in enumerate(("precision", "recall", "f1"))}
    return {"labeled": len(truth), "classes": by_class, "overall": overall, "confusion": confusion}


class Maker:
    def __init__(self, days=40, rows=400, drop=None, seed=0):
        self.random, self.day = np.random.default_rng(seed), np.arange(days).repeat(rows)
        self.strength = np.where(self.day >= (days if drop is None else drop), 0.3, 3.0)
        self.region = self.random.choice(["eu", "us"], len(self.day))

    def make(self, shape):
        log = getattr(self, shape)()
        log.region = self.region
        if log.watched:
            log.settings["floors"] = {log.watched: {"recall": 0.7}}
        return log

    def _binary(self):
        """Labels, and log odds that are true until the drop."""
        truth = (self.random.random(len(self.day)) < 0.2) * 1
        return truth, 3 * (self.random.normal(size=len(truth)) + self.strength * truth - 1.5) + np.log(0.25)

    def _of_three(self):
        truth = self.random.choice(3, len(self.day), p=[0.3, 0.2, 0.5])
        lift = np.where(truth == 1, self.strength, 3.0)[:, None] * np.eye(3)[truth]
        return truth, 3 * (self.random.normal(size=lift.shape) + lift)

    def _two_classes(self, columns, predictions, truth, flagged, scores, undefined=(), **settings):
        settings["predictions"] = {"label": "label", **predictions}
        return Log(self.day, {"label": truth, **columns}, settings, truth, flagged * 1, scores, "1", undefined)

    def _three_classes(self, columns, predictions, truth, predicted, scores, undefined=(), **settings):
        settings |= {"classes": QUEUES, "predictions": {"label": "label", **predictions}}
        columns = {"label": np.array(QUEUES)[truth], **columns}
        return Log(self.day, columns, settings, truth, predicted, scores, "outage", undefined)

    def flat(self):
        truth, logit = self._binary()
        score = expit(logit)
        both = np.c_[1 - score, score]
        return self._two_classes({"score": score}, {"score": "score"}, truth, score >= 0.3, both, threshold=0.3)

    def nested(self):
        log = self.flat()
        log.columns["output"] = pa.StructArray.from_arrays([_lists(log.scores)], ["proba"])
        log.settings["predictions"]["score"] = "output.proba[1]"
        del log.columns["score"]
        return log

    def score_array(self):
        truth, logits = self._of_three()
        scores = softmax(logits, 1)
        return self._three_classes({"proba": _lists(scores)}, {"scores": "proba"}, truth, scores.argmax(1), scores)

    def confidence_of_two(self):
        truth, logit = self._binary()
        said, confidence = logit > 0, expit(np.abs(logit))
        score = np.where(said, confidence, 1 - confidence)
        columns, keys = {"said": said * 1, "sure": confidence}, {"predicted": "said", "confidence": "sure"}
        return self._two_classes(columns, keys, truth, said, np.c_[1 - score, score])

    def confidence_of_three(self):
        truth, logits = self._of_three()
        scores, said = softmax(logits, 1), logits.argmax(1)
        columns, keys = (
            {"said": np.array(QUEUES)[said], "sure": scores.max(1)},
            {"predicted": "said", "confidence": "sure"},
        )
        return self._three_classes(columns, keys, truth, said, scores, ("pr_auc", "roc_auc"))

    def margins(self):
        truth, logit = self._binary()
        return self._two_classes(
            {"margin": logit},
            {"score": "margin"},
            truth,
            logit >= -0.75,
            np.c_[-logit, logit],
            PROBABILITY_METRICS,
            score_kind="raw",
            threshold=-0.75,
        )

    def credit_points(self):
        truth, logit = self._binary()
        points = np.rint(600 - 20 * logit).astype(int)
        return self._two_classes(
            {"points": points},
            {"score": "points"},
            truth,
            points <= 615,
            np.c_[points, -points] * 1.0,
            PROBABILITY_METRICS,
            score_kind="raw",
            lower_is_positive=True,
            threshold=615,
        )

    def logits(self):
        truth, logits = self._of_three()
        columns, keys = (
            {name: logits[:, at] for at, name in enumerate(QUEUES)},
            {"scores": dict(zip(QUEUES, QUEUES, strict=True))},
        )
        return self._three_classes(
            columns, keys, truth, logits.argmax(1), logits, PROBABILITY_METRICS, score_kind="raw"
        )

    def threshold_by_class(self):
        log = self.score_array()
        rest = np.where(log.scores[:, 0] >= log.scores[:, 2], 0, 2)
        log.predicted, log.settings["threshold"] = np.where(log.scores[:, 1] >= 0.7, 1, rest), {"outage": 0.7}
        return log

    def threshold_by_segment_and_version(self):
        log = self.flat()
        version = np.where(np.arange(len(self.day)) % 3, "v1", "v2")
        channel = self.random.integers(1, 4, len(self.day))
        log.columns |= {"version": version, "channel": channel}
        log.settings["predictions"]["version"] = "version"
        log.settings["threshold"] = [
            {"value": 0.3},
            {"value": 0.2, "where": {"region": "eu"}},
            {"value": 0.1, "where": {"region": "us", "channel": [1, 2]}},
            {"value": 0.45, "version": "v2", "from": "2026-01-03"},
        ]
        applies = [(version == "v2") & (self.day >= 2), (self.region == "us") & (channel < 3), self.region == "eu"]
        log.predicted = (log.scores[:, 1] >= np.select(applies, [0.45, 0.1, 0.2], 0.3)) * 1
        return log

    def accuracy_floor(self):
        log = self.score_array()
        log.watched, log.settings["overall_floors"] = None, {"accuracy": 0.9}
        return log

    def multi_label(self):
        truth = (self.random.random((len(self.day), 3)) < [0.3, 0.15, 0.1]) * 1
        lift = np.c_[np.full(len(self.day), 3.0), self.strength, np.full(len(self.day), 3.0)] * truth
        scores = expit(3 * (self.random.normal(size=truth.shape) + lift - 1.5) - 1.5)
        offsets = np.append(0, truth.sum(1).cumsum()).astype(np.int32)
        tags = pa.ListArray.from_arrays(offsets, pa.array(TAGS).take(truth.nonzero()[1]))
        columns = {"tags": tags} | {f"p_{tag}": scores[:, at] for at, tag in enumerate(TAGS)}
        settings = {
            "multi_label": True,
            "predictions": {"scores": {tag: f"p_{tag}" for tag in TAGS}, "label": "tags"},
            "threshold": {"spam": 0.3, "abuse": 0.2, "scam": 0.6},
        }
        return Log(self.day, columns, settings, truth, (scores >= [0.3, 0.2, 0.6]) * 1, scores, "abuse")

    def multi_label_columns(self):
        log = self.multi_label()
        log.columns = {"proba": _lists(log.scores)}
        for key, prefix, values in (("label", "is", log.truth), ("predicted", "said", log.predicted == 1)):
            log.columns |= {f"{prefix}_{tag}": values[:, at] for at, tag in enumerate(TAGS)}
            log.settings["predictions"][key] = {tag: f"{prefix}_{tag}" for tag in TAGS}
        log.settings["predictions"]["scores"] = "proba"
        del log.settings["threshold"]
        return log


def _lists(matrix):
    return pa.ListArray.from_arrays(np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32), matrix.ravel())


SHAPES = [name for name in vars(Maker) if not name.startswith("_") and name not in ("make", "flat")]


def configure(folder, shapes, drop):
    """The logs end yesterday."""
    start, models = (clock() // DAY - DAYS) * DAY, {}
    for shape in shapes:
        models[shape] = Maker(DAYS, drop=drop).make(shape).write(folder, start, f"{shape}.parquet") | {"refresh": "1s"}
    (folder / "config.yml").write_text(yaml.safe_dump({"listen": "127.0.0.1:0", "models": models}, sort_keys=False))
    return folder / "config.yml"
