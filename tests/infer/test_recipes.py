"""Every config in docs/recipes.md gives scikit-learn's answer on a log in its layout."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.infer import layouts as logs
from tests.infer.layouts import BATCHES, BINARY, REQUESTS, TAG_LISTS, TAGS, THREE, P, each, flat, outcomes, save
from tests.infer.scoring import assert_right
from tests.test_docs import blocks

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
RECIPES = {next(iter(yaml.safe_load(text)["models"])): text for text in blocks(PAGE, "yaml")}
POINTS = 800 - 400 * BINARY.scores[:, 1]
SENTIMENT, NUMBERED = BINARY.named("NEGATIVE", "POSITIVE"), THREE.named(0, 1, 2)


def by_request():
    return outcomes(ids=REQUESTS, key="request_id")


def best(key):
    return each(lambda row: SENTIMENT.entries(row)[0][key])


# How to write each recipe's log, what it holds, and the threshold, which is None where the highest score wins.
LOGS = {
    "array": (lambda: flat(output=[{"proba": row} for row in THREE.scores.tolist()], label=THREE.labels), THREE, None),
    "credit": (
        lambda: flat(points=POINTS, defaulted=BINARY.labels),
        logs.Model([0, 1], BINARY.true, np.c_[POINTS, -POINTS]),
        680,
    ),
    "moderation": (
        lambda: flat(**{f"p_{name}": TAGS.scores[:, at] for at, name in enumerate(TAGS.classes)}, tags=TAG_LISTS),
        TAGS,
        0.3,
    ),
    "sagemaker": (lambda: logs.sagemaker(lambda row: str(P[row])), BINARY, 0.3),
    "sagemaker_base64": (lambda: logs.sagemaker(lambda row: str(P[row]), "BASE64"), BINARY, 0.3),
    "databricks": (lambda: (logs.databricks(), by_request()), BINARY, 0.3),
    "databricks_batches": (lambda: (logs.databricks(batches=BATCHES, failures=5), outcomes()), BINARY, 0.3),
    "kserve_v1": (lambda: (logs.kserve(logs.v1), by_request()), BINARY, 0.3),
    "kserve_v2": (lambda: (logs.kserve(logs.v2, payload="Bytes"), by_request()), BINARY, 0.3),
    "vertex": (lambda: (logs.vertex(lambda row: BINARY.scores[row].tolist()), outcomes()), BINARY, 0.3),
    "top_class": (lambda: flat(label=best("label"), score=best("score"), true_label=SENTIMENT.labels), SENTIMENT, None),
    "all_classes": (lambda: flat(output=each(THREE.entries), true_label=THREE.labels), THREE, None),
    "spark": (lambda: logs.spark(NUMBERED), NUMBERED, None),
    "long": (lambda: save("long.csv", logs.long_rows(THREE, lambda row, _: {"label": THREE.labels[row]})), THREE, None),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe(name):
    write, logged, threshold = LOGS[name]
    write()
    assert_right(RECIPES[name], logged, threshold, sign=-1 if name == "credit" else 1)
