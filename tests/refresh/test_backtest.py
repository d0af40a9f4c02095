import json

from monitor.refresh.backtest import backtest
from monitor.refresh.evaluation import evaluate
from monitor.report.backtests import as_text
from monitor.windows import DAY, HOUR, rfc3339
from tests.builders import START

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
