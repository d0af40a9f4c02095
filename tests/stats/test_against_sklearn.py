from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import monitor
from monitor.stats.pooling import pool
from tests.builders import daily_summaries, model_config
from tests.oracle import assert_same, evaluated, sklearn_summary

FLIGHTS = Path(monitor.__file__).parent / "demo" / "flights_cancelled.parquet"


@pytest.mark.parametrize("seed", range(24))
def test_random_windows_with_ties_weights_absent_classes_and_extreme_scores(tmp_path, seed):
    random = np.random.default_rng(seed)
    classes = [f"c{index}" for index in range([2, 2, 3, 5][seed % 4])]
    day = np.repeat(np.arange(4), [1, random.integers(2, 8), random.integers(8, 60), 1500])
    scores = random.dirichlet(np.full(len(classes), random.choice([0.02, 1])), len(day))
    scores = scores.round([2, 17, 17][seed % 3])
    truth = random.choice(len(classes), len(day), p=random.dirichlet(np.full(len(classes), 0.5)))
    weight = random.choice([0.5, 1, 7.25], len(day)) if seed % 5 < 2 else None
    frame = pd.DataFrame(scores, columns=classes).assign(
        ts=pd.Timestamp("2026-01-01") + pd.to_timedelta(day, "D"), label=np.array(classes)[truth], weight=weight
    )
    frame.sample(frac=1, random_state=seed).to_parquet(tmp_path / "rows.parquet")
    columns = {"path": "rows.parquet", "time": "ts", "label": "label", "weight": None if weight is None else "weight"}
    if seed % 4 == 0:
        scores[:, 0] = 1 - scores[:, 1]
        model = model_config(tmp_path, predictions=columns | {"score": "c1"}, classes=classes, positive="c1")
        predicted = (scores[:, 1] >= 0.5).astype(int)
    else:
        columns["scores"] = {name: name for name in classes}
        model, predicted = model_config(tmp_path, predictions=columns, threshold=None), scores.argmax(axis=1)

    expected = [
        sklearn_summary(classes, truth[rows], predicted[rows], scores[rows], None if weight is None else weight[rows])
        for rows in (day == index for index in range(4))
    ]
    assert_same(evaluated(model)["windows"], expected)


def test_flights_by_month():
    predictions = {"path": str(FLIGHTS), "id": "id", "time": "ts", "score": "score", "label": "label"}
    model = model_config(predictions=predictions, threshold=0.0051, window="1mo", timezone="America/New_York")
    flights = pd.read_parquet(FLIGHTS)
    month = pd.to_datetime(flights.ts, utc=True).dt.tz_convert("America/New_York").dt.month
    expected = [
        sklearn_summary(["0", "1"], y, (s >= 0.0051).astype(int), np.column_stack((1 - s, s)))
        for y, s in ((rows.label.to_numpy(int), rows.score.to_numpy()) for _, rows in flights.groupby(month))
    ]
    assert_same(evaluated(model)["windows"], expected)


@pytest.mark.parametrize("prevalence", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("spread", ["ordinary", "narrow", "saturated", "drifting"])
def test_pooled_areas_are_within_two_thousandths(prevalence, spread):
    random = np.random.default_rng(0)
    day = np.sort(random.integers(0, 6, 60_000))
    truth = (random.random(len(day)) < prevalence).astype(int)
    logit = random.normal(size=len(day)) + 2.5 * truth - 2 + (day - 3) * (spread == "drifting")
    score = 1 / (1 + np.exp(-logit * {"narrow": 0.005, "saturated": 12}.get(spread, 1)))

    pooled = pool(daily_summaries(day, truth, score))

    for index, (positive, own) in enumerate([(1 - truth, 1 - score), (truth, score)]):
        assert pooled.pr_auc[0, index] == pytest.approx(average_precision_score(positive, own), abs=0.002)
        assert pooled.roc_auc[0, index] == pytest.approx(roc_auc_score(positive, own), abs=0.002)
