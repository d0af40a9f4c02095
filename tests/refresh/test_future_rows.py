"""Rows dated after now are unseen, which earns a warning only where it looks like a mistake."""

import pytest

from monitor.refresh.evaluation import evaluate
from tests.sources.files.reading import at


def warnings_about(model):
    warnings = []
    evaluate(model, at("2020-06-01T00:00"), warnings.append)
    return [warning.partition(": ")[2].partition(" UTC")[0] for warning in warnings]


@pytest.mark.parametrize(
    ("days", "span"),
    [
        (["2020-01-01", "2020-07-01", "2020-08-01"], None),
        (["2020-07-01", "2020-08-01"], "2020-07-01 00:00 to 2020-08-01 00:00"),
        (["2020-01-01", "2150-01-01", "2150-01-02"], "2150-01-01 00:00 to 2150-01-02 00:00"),
    ],
)
def test_predictions_that_are_all_unseen_or_far_ahead_are_counted(csv_model, days, span):
    model = csv_model(["time,label,score", *(f"{day},1,0.9" for day in days)])
    expected = [f"2 predictions are left out until their time comes, from {span}"] if span else []
    assert warnings_about(model) == expected


def test_labels_far_ahead_are_counted(csv_model):
    model = csv_model(
        ["id,time,score", *(f"{number},2020-01-01,0.9" for number in range(3))],
        ["id,time,label", "0,2020-01-02,0", "1,2150-01-01,1", "2,2150-01-02,1"],
    )
    assert warnings_about(model) == [
        "2 labels are left out until their time comes, from 2150-01-01 00:00 to 2150-01-02 00:00"
    ]
