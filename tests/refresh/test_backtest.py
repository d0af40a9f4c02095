import json

import numpy as np
import pandas as pd
import pytest

from monitor.refresh.backtest import _replay, backtest
from monitor.refresh.evaluation import evaluate
from monitor.report.backtests import as_text
from monitor.tables import Windows
from monitor.windows import DAY, HOUR, rfc3339
from tests.builders import START, model_config

FLOORS = {"1": {"recall": 0.8}}


def failing_days(delay):
    """Twenty positives a day, all caught except on days 5 and 6, labelled `delay` later."""
    times = ((day, START + day * DAY + HOUR) for day in range(30) for _ in range(20))
    lines = [f"{rfc3339(time)},{0.1 if day in (5, 6) else 0.9},1,{rfc3339(time + delay)}" for day, time in times]
    negatives = [line.replace(",0.9,1,", ",0.1,0,") for line in lines if ",0.9," in line]
    return ["time,score,label,label_time", *lines, *negatives]


def pages(result):
    return [
        (alert.incident.raised, alert.incident.cleared) for alert in result.alerts if alert.incident.kind == "floor"
    ]


def test_a_page_waits_for_the_labels_that_show_the_misses(csv_model):
    model = csv_model(failing_days(4 * DAY), floors=FLOORS, labels_complete_after="5d")
    [incident] = [one for one in evaluate(model, START + 40 * DAY).versions[0].incidents if one.kind == "floor"]
    assert incident.raised == START + 6 * DAY

    [(raised, cleared)] = pages(backtest(model, START + 40 * DAY))

    assert raised == START + 10 * DAY
    for time, breached in ((raised - DAY, False), (raised, True), (cleared - DAY, True), (cleared, False)):
        assert evaluate(model, time).breached == breached


def test_a_page_that_a_correction_withdraws_was_still_raised(csv_model):
    predictions = ["id,time,score", *(f"{id},2026-01-01,{0.1 if id < 30 else 0.9}" for id in range(40))]
    outcomes = ["id,label,time", *(f"{id},1,2026-01-02" for id in range(40)), "39,1,2026-01-06"]
    outcomes += [f"{id},0,2026-01-09" for id in range(30)]
    result = backtest(csv_model(predictions, outcomes, floors=FLOORS), START + 20 * DAY)

    assert pages(result) == [(START + 2 * DAY, START + 9 * DAY)]
    [entry] = json.loads(as_text([result], "json"))["models"]
    assert entry["incidents"][0]["raised"] == "2026-01-03T00:00:00Z"
    assert "PAGE   2026-01-03  recall floor of class 1 (cleared 2026-01-10, after 7d)" in as_text([result], "table")
    assert as_text([result], "csv").splitlines()[1].startswith("m,,floor,1,recall,,,2026-01-03T00:00:00Z,")


def messy_log(folder, seed):
    """Two versions, a segment with a floor, late and corrected labels, repeats and rejected rows."""
    random, rows = np.random.default_rng(seed), 4000
    time = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(random.integers(0, 12 * 24 * 60, rows)), "min")
    label = (random.random(rows) < 0.3).astype(int)
    score = np.where(random.random(rows) < 0.01, np.nan, (random.random(rows) + label * (time.day < 7)) / 2)
    log = pd.DataFrame({"id": np.arange(rows), "time": time, "score": score, "label": label})
    log["version"], log["region"] = random.choice(["a", "b"], rows), random.choice(["x", "y", "z"], rows)
    log["known"] = time + pd.to_timedelta(random.exponential(36, rows).round(), "h")
    log["weight"] = random.integers(1, 4, rows)
    log.loc[::97, "label"] = 7
    corrected = log[::20].assign(label=lambda some: 1 - some.label, known=lambda some: some.known + pd.Timedelta("2D"))
    retried = log[5::200].assign(time=lambda some: some.time + pd.Timedelta("1D"))
    pd.concat([log, corrected, retried]).to_parquet(folder / "log.parquet")
    return {"path": "log.parquet", "id": "id", "time": "time", "score": "score", "version": "version"}


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        ({"time": "known"}, {}),
        ({"time": "known"}, {"unlabeled_as": 0, "max_segment_values": 2, "window": "12h"}),
        ({"time": "known", "weight": "weight"}, {"window": "2d"}),
        (None, {"timezone": "Asia/Kolkata"}),
    ],
)
def test_each_step_sees_what_an_evaluation_at_that_time_sees(tmp_path, labels, settings):
    sources = {"predictions": messy_log(tmp_path, len(settings))}
    if labels:
        sources["outcomes"] = {"path": "log.parquet", "id": "id", "label": "label"} | labels
    else:
        sources["predictions"] |= {"label": "label", "label_time": "known"}
    floors = {"1": {"recall": 0.8, "pr_auc": 0.8}}
    segments = {"segments": ["region"], "segment_floors": [{"segment": "region", "floors": floors}]}
    model = model_config(tmp_path, **sources, **segments, floors=floors, labels_complete_after="3d", **settings)

    def outline(version):
        windows = Windows.concat([version.windows, *version.segments.chunks()])
        keys = zip(windows.start.tolist(), windows.value.tolist(), strict=True)
        counts = (windows.final, windows.rows, windows.support, windows.rejected_labels, windows.hour_squares.round(6))
        by_key = dict(zip(keys, zip(*(column.tolist() for column in counts), strict=True), strict=True))
        incidents = [(one.kind, one.metric, one.segment, one.raised, one.cleared) for one in version.incidents]
        return by_key, incidents

    steps = list(_replay(model, START + 20 * DAY))
    for step, versions in steps[2::3]:
        expected = {one.version: one.unwidened for one in evaluate(model, step).versions}
        assert {one.version: outline(one) for one in versions} == {name: outline(one) for name, one in expected.items()}
        for one in versions:
            final, exact = one.windows.final, expected[one.version].windows
            np.testing.assert_allclose(one.windows.pr_auc[final], exact.pr_auc[final], atol=0.01)
    assert steps[-1][1][0].incidents
