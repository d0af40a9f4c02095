"""For each layout, `init` and then `evaluate` give scikit-learn's answer, with only the threshold edited."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from monitor.refresh.evaluation import evaluate
from monitor.windows import clock
from tests.infer import layouts as logs
from tests.infer.layouts import BATCHES, BINARY, IDS, REQUESTS, TAG_LISTS, TAGS, THREE, P, each, flat, outcomes, save
from tests.infer.scoring import assert_right, init, load
from tests.servers.programs import require_driver

SENTIMENT = BINARY.named("NEGATIVE", "POSITIVE")
NUMBERED = THREE.named(0, 1, 2)


def by_name(cases):
    return pytest.mark.parametrize("write", cases.values(), ids=cases.keys())


def as_delta(file):
    deltalake, rows = require_driver("deltalake"), pq.read_table(file)
    deltalake.write_deltalake("table", rows.slice(0, 9), partition_by=["date"])
    deltalake.write_deltalake("table", rows, mode="overwrite")
    return "table"


def is_plain(model):
    return not model.predictions.query and not (model.outcomes and model.outcomes.query)


@by_name(
    {
        "a struct": lambda: [flat("a.parquet", output=each(lambda row: {"score": P[row]}), label=BINARY.labels)],
        "all nested": lambda: [
            save(
                "a.jsonl",
                each(
                    lambda row: {
                        "meta": {"scored.at": logs.STAMPS[row], "latency": logs.AMOUNTS[row]},
                        "features": {"score": logs.AMOUNTS[row]},
                        "output": {"proba": BINARY.scores[row].tolist()},
                        "feedback": {"label": BINARY.labels[row]},
                    }
                ),
            )
        ],
        "JSON in a CSV": lambda: [flat("a.csv", result=each(lambda row: json.dumps({"p": P[row]}))), outcomes()],
        "arrays as NumPy prints them": lambda: [
            flat("a.csv", proba=[f"[{one!r} {other!r}]" for one, other in BINARY.scores.tolist()], y=BINARY.labels)
        ],
        "SageMaker CSV": lambda: logs.sagemaker(lambda row: f"{P[row]}\n"),
        "SageMaker, inference ids": lambda: logs.sagemaker(lambda row: str(P[row]), has_inference_id=lambda row: True),
        "Vertex": lambda: [logs.vertex(lambda row: BINARY.scores[row].tolist()), outcomes()],
        "Vertex, bare lists": lambda: [logs.vertex(P.__getitem__, lambda row: [0.5, IDS[row]]), outcomes()],
        "a nested label": lambda: [flat(result=each(lambda row: {"score": P[row], "label": BINARY.labels[row]}))],
        "tags that are inputs": lambda: [flat(tags=TAG_LISTS, ratio=logs.AMOUNTS, score=P, churn=BINARY.labels)],
        "users who come back": lambda: [
            flat("a.csv", user_id=np.arange(logs.ROWS) // 3, category=list("abc") * 300, score=P, label=BINARY.labels)
        ],
        "sparse vectors": lambda: [
            flat(
                "a.parquet",
                probability=[
                    {"type": 0, "size": 2, "indices": [0, 1], "values": row} for row in BINARY.scores.tolist()
                ],
                label=BINARY.labels,
            )
        ],
        "Spark ML": lambda: [logs.spark(has_prediction=False)],
        "Spark ML as JSON": lambda: [logs.spark(name="a.jsonl", has_prediction=False)],
    }
)
def test_two_classes_need_no_query(write):
    assert is_plain(assert_right(init(*write()), BINARY))


@by_name(
    {
        "SageMaker JSON": lambda: logs.sagemaker(lambda row: json.dumps({"predictions": [{"score": P[row]}]}), "JSON"),
        "Databricks, by request": lambda: [logs.databricks(request="inputs"), outcomes(ids=REQUESTS, key="request_id")],
        "Databricks, by input": lambda: [logs.databricks(lambda row: BINARY.scores[row].tolist()), outcomes()],
        "SageMaker base64": lambda: logs.sagemaker(lambda row: str(P[row]), "BASE64"),
        "SageMaker base64 JSON": lambda: logs.sagemaker(lambda row: json.dumps({"probability": P[row]}), "BASE64"),
        "SageMaker, some base64": lambda: logs.sagemaker(
            lambda row: str(P[row]), lambda row: "CSV" if row % 9 else "BASE64"
        ),
        "SageMaker, some inference ids": lambda: logs.sagemaker(
            lambda row: str(P[row]), has_inference_id=lambda row: row % 3 == 0
        ),
        "SageMaker, several lines": lambda: logs.sagemaker(lambda row: str(P[row]), batches=BATCHES),
        "SageMaker, JSON Lines": lambda: logs.sagemaker(lambda row: json.dumps({"score": P[row]}), batches=BATCHES),
        "Databricks as a Delta table": lambda: [as_delta(logs.databricks(batches=BATCHES)), outcomes()],
        "records as Python prints them": lambda: [
            save(
                "a.csv",
                [
                    {"ts": logs.STAMPS[rows[0]], "items": [{"id": IDS[at], "p": P[at]} for at in rows]}
                    for rows in BATCHES
                ],
            ),
            outcomes(),
        ],
        "Databricks, failures": lambda: [logs.databricks(failures=40), outcomes()],
        "Databricks, batches": lambda: [logs.databricks(batches=BATCHES, failures=9), outcomes()],
        "Databricks, even batches": lambda: [logs.databricks(batches=np.arange(logs.ROWS).reshape(-1, 2)), outcomes()],
        "Databricks, split": lambda: [logs.databricks(batches=BATCHES, request="dataframe_split"), outcomes()],
        "by position": lambda: [logs.databricks(batches=BATCHES, request="inputs"), logs.outcomes_by_position()],
        "by position from 1": lambda: [
            logs.databricks(batches=BATCHES, request="inputs"),
            logs.outcomes_by_position(1),
        ],
        "by numbered id": lambda: [
            logs.databricks(batches=BATCHES, request="inputs"),
            logs.outcomes_by_position(0, "-"),
        ],
        "KServe v1": lambda: [logs.kserve(logs.v1), outcomes(ids=REQUESTS, key="request_id")],
        "KServe v1, batches": lambda: [logs.kserve(logs.v1, BATCHES), outcomes()],
        "KServe v2": lambda: [logs.kserve(logs.v2, payload="data_base64"), outcomes(ids=REQUESTS, key="id")],
        "KServe v2, batches": lambda: [logs.kserve(logs.v2, BATCHES), outcomes()],
        "KServe in blob storage": lambda: [logs.kserve(logs.v1, BATCHES, "Bytes"), outcomes()],
        "long": lambda: [save("a.csv", logs.long_rows(BINARY, lambda row, _: {"actual": BINARY.labels[row]}))],
    }
)
def test_two_classes_that_need_a_query(write):
    assert_right(init(*write()), BINARY)


@by_name(
    {
        "an array, in no sorted order": lambda: [flat("a.parquet", proba=THREE.scores.tolist(), label=THREE.labels)],
        "an array, with outcomes": lambda: [flat(probabilities=THREE.scores.tolist()), outcomes(THREE)],
        "an object": lambda: [
            flat(scores=[dict(zip(THREE.classes, row, strict=True)) for row in THREE.scores.tolist()], y=THREE.labels)
        ],
        "Hugging Face": lambda: [flat(output=each(THREE.entries), label=THREE.labels)],
        "Hugging Face, in a list": lambda: [flat(result=each(lambda row: [THREE.entries(row)])), outcomes(THREE)],
        "Hugging Face, saved by pandas": lambda: [flat("a.csv", preds=each(THREE.entries), true_label=THREE.labels)],
        "zero-shot": lambda: [
            flat(
                labels=each(lambda row: [entry["label"] for entry in THREE.entries(row)]),
                scores=each(lambda row: [entry["score"] for entry in THREE.entries(row)]),
            ),
            outcomes(THREE),
        ],
        "Vertex AutoML": lambda: [
            logs.vertex(lambda row: {"classes": THREE.classes, "scores": THREE.scores[row].tolist()}),
            outcomes(THREE),
        ],
        "SageMaker CSV": lambda: logs.sagemaker(lambda row: ",".join(map(str, THREE.scores[row])), model=THREE),
        "KServe v2": lambda: [logs.kserve(lambda batch: logs.v2(batch, THREE), BATCHES), outcomes(THREE)],
        "Vertex AutoML, best first": lambda: [
            logs.vertex(
                lambda row: {
                    "ids": [str(THREE.classes.index(entry["label"])) for entry in THREE.entries(row)],
                    "displayNames": [entry["label"] for entry in THREE.entries(row)],
                    "confidences": [entry["score"] for entry in THREE.entries(row)],
                }
            ),
            outcomes(THREE),
        ],
        "0/1 inputs named after the classes": lambda: [
            flat(
                **{f"last_{name}": np.roll(THREE.true[:, at], 1) for at, name in enumerate(THREE.classes)},
                **{f"p_{name}": THREE.scores[:, at] for at, name in enumerate(THREE.classes)},
                queue=THREE.labels,
            )
        ],
        "logits": lambda: [flat(logits=np.log(THREE.scores).tolist(), label=THREE.labels)],
        "long": lambda: [save("a.csv", logs.long_rows(THREE, lambda row, _: {"label": THREE.labels[row]}))],
        "long, with outcomes": lambda: [save("a.parquet", logs.long_rows(THREE, lambda *_: {})), outcomes(THREE)],
        "long, with marks": lambda: [save("a.csv", logs.long_rows(THREE, lambda *at: {"is_true": THREE.true[at]}))],
    }
)
def test_three_classes(write):
    assert_right(init(*write()), THREE, threshold=None)


@pytest.mark.parametrize("model", [BINARY, NUMBERED])
def test_spark_ml_keeps_its_prediction(model):
    assert assert_right(init(logs.spark(model)), model, threshold=None).predictions.predicted == "prediction"


@pytest.mark.parametrize("score", ["probability", "probability[1]"])
def test_a_vector_or_a_part_of_it_may_be_named(score):
    assert_right(init(logs.spark(has_prediction=False), score=score), BINARY)


def test_spark_ml_without_probabilities():
    assert assert_right(init(logs.spark(has_probability=False)), BINARY, threshold=None).score_kind == "raw"


def test_a_class_and_its_probability_in_a_line_of_csv():
    written = logs.sagemaker(lambda row: f"{int(P[row] >= 0.3)},{P[row]}")
    assert is_plain(assert_right(init(*written), BINARY))


def top(model, key):
    return each(lambda row: model.entries(row)[0][key])


@pytest.mark.parametrize("model", [SENTIMENT, THREE], ids=["two", "three"])
@by_name(
    {
        "flat": lambda model: [
            flat("a.csv", label=top(model, "label"), score=top(model, "score"), true_label=model.labels)
        ],
        "PyCaret": lambda model: [
            flat("a.csv", churn=model.labels, Label=top(model, "label"), Score=top(model, "score"))
        ],
        "named after its class": lambda model: [
            flat(label=model.labels, mood=top(model, "label"), mood_score=top(model, "score"))
        ],
        "apart": lambda model: [flat(label=top(model, "label"), score=top(model, "score")), outcomes(model)],
        "a list of one": lambda model: [flat(result=each(lambda row: model.entries(row)[:1]), label=model.labels)],
        "a batch": lambda model: [logs.databricks(lambda row: model.entries(row)[0], BATCHES), outcomes(model)],
    }
)
def test_the_top_class_and_its_confidence(write, model):
    assert assert_right(init(*write(model)), model, threshold=None, has_areas=model is SENTIMENT).predictions.confidence


def test_the_best_two_of_three_are_a_class_and_its_confidence():
    log = flat(output=each(lambda row: THREE.entries(row)[:2]), label=THREE.labels)
    assert_right(init(log), THREE, threshold=None, has_areas=False)


def test_the_best_five_of_six_are_a_class_and_its_confidence():
    odds = np.random.default_rng(1).dirichlet([0.3] * 5 + [0.01], logs.ROWS)
    odds[:, 5] = np.minimum(odds[:, 5], odds[:, :5].max(axis=1) / 2)  # never the best
    six = logs.Model(list("abcdef"), np.eye(6, dtype=bool)[np.arange(logs.ROWS) % 6], odds / odds.sum(axis=1)[:, None])
    source = load(init(flat(output=each(lambda row: six.entries(row)[:5]), truth=six.labels))).predictions
    assert (source.predicted, source.confidence) == ("output[0].label", "output[0].score")


def test_logits_are_said_to_get_no_softmax():
    assert "softmax" in init(flat(logits=np.log(THREE.scores).tolist(), label=THREE.labels))


@pytest.mark.parametrize("model", [SENTIMENT, BINARY.named("LABEL_0", "LABEL_1"), BINARY.named("ok", "bad")])
def test_a_model_with_its_own_names_for_the_classes(model):
    assert_right(init(flat(output=each(model.entries), label=BINARY.labels)), model)
    log = flat(label=top(model, "label"), score=top(model, "score"), target=BINARY.labels)
    assert_right(init(log), model, threshold=None)


def columns(prefix, matrix):
    return {f"{prefix}{name}": column for name, column in zip(TAGS.classes, matrix.T, strict=True)}


@by_name(
    {
        "a list": lambda: [flat("a.parquet", **columns("p_", TAGS.scores), tags=TAG_LISTS)],
        "a printed list": lambda: [flat("a.csv", **columns("score_", TAGS.scores), labels=TAG_LISTS)],
        "joined": lambda: [flat("a.csv", **columns("p_", TAGS.scores), tags=["|".join(tags) for tags in TAG_LISTS])],
        "0/1 columns": lambda: [flat("a.csv", **columns("p_", TAGS.scores), **columns("", TAGS.true * 1))],
        "beside decisions": lambda: [
            flat(
                "a.csv",
                **columns("p_", TAGS.scores),
                **columns("auto_", TAGS.scores > 0.6),
                **columns("is_", TAGS.true),
            )
        ],
        "0/1 outcomes": lambda: [
            flat(scores=TAGS.scores.tolist()),
            save("outcomes.csv", {"id": IDS, **columns("is_", TAGS.true)}),
        ],
        "Hugging Face": lambda: [flat(output=each(TAGS.entries)), save("b.jsonl", {"id": IDS, "labels": TAG_LISTS})],
        "an array": lambda: [flat(proba=TAGS.scores.tolist(), labels=TAG_LISTS)],
        "long": lambda: [save("a.csv", logs.long_rows(TAGS, lambda *at: {"label": int(TAGS.true[at])}))],
    }
)
def test_several_labels(write):
    assert assert_right(init(*write()), TAGS).multi_label


def test_outcomes_with_a_row_for_each_label():
    rows = [{"id": IDS[row], "tag": tag} for row, tags in enumerate(TAG_LISTS) for tag in tags]
    model = load(init(flat(**columns("p_", TAGS.scores)), save("outcomes.csv", rows)))
    windows = evaluate(model, clock()).versions[0].windows
    assert (model.multi_label, model.unlabeled_as) == (True, "none")
    assert windows.support.sum(axis=0)[[model.classes.index(name) for name in TAGS.classes]].tolist() == [
        *TAGS.true.sum(axis=0)
    ]


def test_several_labels_as_two_arrays():
    assert_right(init(flat(proba=TAGS.scores.tolist(), labels=(TAGS.true * 1).tolist())), TAGS.named(0, 1, 2))


@pytest.mark.parametrize(
    ("name", "scores", "threshold", "sign", "hints"),
    [
        ("logit", np.log(BINARY.scores[:, 1] / BINARY.scores[:, 0]), -0.5, 1, {}),
        ("credit_score", (800 - 400 * BINARY.scores[:, 1]).round(), 700, -1, {}),
        ("bucket", np.ceil(10 * BINARY.scores[:, 1]), 4, 1, {"score": "bucket"}),
        ("prediction", np.ceil(10 * BINARY.scores[:, 1]), 4, 1, {}),
    ],
)
def test_raw_scores_in_either_direction(name, scores, threshold, sign, hints):
    text = init(flat("a.csv", utilisation=logs.AMOUNTS, **{name: scores}, default=BINARY.labels), **hints)
    model = assert_right(text, logs.Model([0, 1], BINARY.true, sign * np.c_[-scores, scores]), threshold, sign=sign)
    assert (model.score_kind, model.lower_is_positive) == ("raw", sign < 0)
