"""The example of a rejected row gives only advice that fits its fault."""

import pandas as pd
import pytest

from monitor.refresh.cases.scan import refresh_with_scan
from tests.analysis.explaining import end_of, model_of


@pytest.mark.parametrize(
    ("score", "ending"),
    [
        (None, "has a score that is empty or not a number."),
        ("timeout", "has a score that is empty or not a number."),
        ("7", "For other scores, set `score_kind: raw`."),
    ],
)
def test_advice_on_a_bad_score(score, ending):
    times = pd.date_range("2026-01-01 00:30", periods=3, freq="h", tz="UTC")
    table = pd.DataFrame({"ts": times, "score": ["0.1", score, "0.9"], "label": [0, 1, 1]})
    [warning] = refresh_with_scan(model_of(table), end_of(table), ())[0].warnings
    assert warning.endswith(ending)
