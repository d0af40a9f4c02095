"""Every dashboard query, on a Prometheus that holds the backfilled history and scrapes the daemon."""

import json
import re
import time
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from monitor.windows import DAY, HOUR, SECOND, clock
from tests.daemon.running import Running, recallwatch
from tests.prometheus.results import HOSTILE, Scrape
from tests.servers import Prometheus, fetch, run, scrape_config, wait_until
from tests.shapes import logs

pytestmark = pytest.mark.servers

TODAY = clock() // DAY * DAY
DAYS, ROWS = 40, 400
# Panels of what only a running daemon knows.
LIVE_ONLY = {"Shift from the baseline", "Estimates", "Freshness", "Refresh time", "Rejected rows", "Input drift"}


def write_model(folder, name, positive):
    """A model that has every feature. The positive class's recall falls from about 0.9 to 0.4 ten days ago."""
    random, count = np.random.default_rng(0), DAYS * ROWS
    times = TODAY - DAYS * DAY + np.arange(count) * (DAY // ROWS)
    label = random.random(count) < 0.3
    flagged = random.random(count) < np.where(label, np.where(times < TODAY - 10 * DAY, 0.9, 0.4), 0.1)
    columns = {
        "ts": times.astype("datetime64[us]"),
        "known": (times + SECOND).astype("datetime64[us]"),
        "label": np.where(label, positive, "no"),
        "score": (flagged + random.random(count)) / 2,
        "version": random.choice(["v1", positive], count),
        "region": random.choice(["eu", positive], count),
        positive: random.normal(size=count),
    }
    pq.write_table(pa.table(columns), folder / f"{name}.parquet")
    roles = {"time": "ts", "label": "label", "label_time": "known", "score": "score", "version": "version"}
    return {
        "predictions": {"path": f"{name}.parquet"} | roles,
        "classes": ["no", positive],
        "positive": positive,
        "threshold": 0.5,
        "labels_complete_after": "2d",
        "segments": ["region"],
        "inputs": ["region", positive],
        "floors": {positive: {"recall": 0.8, "pr_auc": 0.3}},
        "segment_floors": [{"segment": "region", "floors": {positive: {"recall": 0.7}}}],
        "costs": {"false_negative": 5, "false_positive": 1},
    }


def printed(*arguments):
    done = recallwatch(*arguments)
    assert done.returncode in (0, 3), done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    models = {"plain": write_model(folder, "plain", "fraud"), HOSTILE: write_model(folder, "odd", HOSTILE)}
    for name, chosen in (("both", models), ("plain", {"plain": models["plain"]})):
        (folder / f"{name}.yml").write_text(yaml.safe_dump({"listen": "127.0.0.1:0", "models": chosen}))
    history = printed("backfill", folder / "both.yml")
    (folder / "history.txt").write_text(history, encoding="utf-8")
    load = ("tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=744h")
    run("promtool", *load, folder / "history.txt", folder / "data")
    with (
        Running("run", folder / "both.yml") as daemon,
        Prometheus(scrape_config(daemon.url.removeprefix("http://")), data=folder / "data") as prometheus,
    ):
        wait_until(lambda: len(prometheus.query("recallwatch_source_up == 1")) == 2, 60)
        yield SimpleNamespace(folder=folder, history=history, daemon=daemon, prometheus=prometheus)


def queries(stack, config, view, model, class_name):
    """Each query with its panel's title, and with the variables filled in as Grafana fills them."""
    values = {"model": model, "class": class_name}

    def fill(found):
        return re.sub(r"[\\^$*+?.()|\[\]{}/]", r"\\\g<0>", values[found[1]]) if found[1] else values[found[2]]

    for panel in json.loads(printed("dashboard", stack.folder / config, "--view", view))["panels"]:
        for target in panel.get("targets", ()):
            yield panel["title"], target["range"], re.sub(r"\$\{(\w+):regex\}|\$(\w+)", fill, target["expr"])


@pytest.mark.parametrize("view", ["model", "fleet"])
@pytest.mark.parametrize(
    "names", [("plain.yml", "plain", "fraud"), ("both.yml", HOSTILE, HOSTILE)], ids=["plain", "odd"]
)
def test_every_query_returns_data_and_charts_have_a_past(stack, view, names):
    asked = list(queries(stack, names[0], view, *names[1:]))
    assert len(asked) > 15
    assert [(title, query) for title, _, query in asked if not stack.prometheus.query(query)] == []
    start = (TODAY - 9 * DAY) // SECOND + 1234
    for title, over_time, query in asked:
        if over_time and title not in LIVE_ONLY:
            series = stack.prometheus.query_range(query, start, start + 99 * 5000, 5000)
            assert {len(one["values"]) for one in series} == {100}, title


@pytest.mark.parametrize(
    ("shape", "class_name"),
    [("accuracy_floor", "outage"), ("credit_points", "1"), ("multi_label", "abuse"), ("confidence_of_three", "outage")],
)
def test_the_dashboard_of_each_kind_of_model_has_data_in_every_panel(tmp_path, shape, class_name):
    config = logs.configure(tmp_path, [shape], logs.DROP)
    with Running("run", config) as daemon, Prometheus(scrape_config(daemon.url.removeprefix("http://"))) as prometheus:
        wait_until(lambda: prometheus.query("recallwatch_floor_breached == 1"), 60)
        asked = list(queries(SimpleNamespace(folder=tmp_path), config.name, "model", shape, class_name))
        assert {title for title, _, query in asked if prometheus.query(query)} == {title for title, _, _ in asked}
        states = next(query for title, _, query in asked if title == "Checks")
        floors = [one["metric"]["metric"] for one in prometheus.query(states) if one["metric"]["kind"] == "floor"]
        assert floors == ["accuracy" if shape == "accuracy_floor" else "recall"]


def test_the_history_equals_evaluate_and_none_of_it_is_dropped(stack):
    results = json.loads(printed("evaluate", stack.folder / "plain.yml", "--format", "json"))["models"][0]
    for window in results["windows"][:-1]:
        query = 'recallwatch_recall_ratio{model="plain", version="", class="fraud", window="latest"}'
        (seen,) = stack.prometheus.query(query, window["end"])
        assert float(seen["value"][1]) == window["classes"]["fraud"]["recall"]
    breached = 'recallwatch_floor_breached{model="plain", version="", metric="recall"}'
    states = [stack.prometheus.query(breached, (TODAY - days * DAY) // SECOND)[0]["value"][1] for days in (10, 9)]
    assert states == ["0", "1"]
    stored = stack.prometheus.query('{backfill="1d"}[60d]')
    lines = [line for line in stack.history.split("\n") if line.startswith("recallwatch")]
    assert sum(len(series["values"]) for series in stored) == len(lines)
    assert max(int(line.rpartition(" ")[2]) for line in lines) * SECOND <= clock() - 3 * HOUR


def test_the_history_from_the_state_needs_no_source(stack):
    (stack.folder / "lost.yml").write_text((stack.folder / "both.yml").read_text().replace("odd.parquet", "x.parquet"))
    end = re.findall(r" (\d+)\n", stack.history)[-1]
    again = printed("backfill", stack.folder / "lost.yml", "--to", time.strftime("%FT%TZ", time.gmtime(int(end))))
    assert again == stack.history


def test_the_daemons_scrape_is_valid(stack):
    text = fetch(f"{stack.daemon.url}/metrics")
    assert run("promtool", "check", "metrics", input=text) == ""
    seen = Scrape(text.encode())
    assert seen.by("model", "export_ok") == {"plain": 1, HOSTILE: 1}
    assert seen.by("value", "segment_floor_breached", model=HOSTILE, version=HOSTILE) == {"eu": 1, HOSTILE: 1}
