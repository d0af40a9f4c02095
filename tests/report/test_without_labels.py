"""How output checks, inputs and shadows show in each place."""

import json

import numpy as np
import pandas as pd
import pytest

from monitor.prometheus.exposition import Exposition
from monitor.refresh.snapshot import Snapshot
from monitor.report.json_results import to_json
from monitor.report.page import render_page
from monitor.report.terminal import print_table
from tests.checks.outputs import log_of, result_of, shifted, with_scores
from tests.prometheus.results import Scrape

COLUMN = "<b>amount"


def snapshot_of(folder, frame, **settings):
    result = result_of(folder, frame, **settings)
    return Snapshot(result.as_of, (result,))


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """An input sticks at 0 on day 80, and the model stops flagging."""
    frame, random = with_scores(log_of(0, 83), shifted(9), 80), np.random.default_rng(0)
    frame[COLUMN], frame["age"] = random.lognormal(size=len(frame)) * (frame.day < 80), random.normal(size=len(frame))
    return snapshot_of(tmp_path_factory.mktemp("broken"), frame, inputs=["age", COLUMN])


def test_the_json_has_the_checks_and_ranks_the_inputs(broken):
    found = json.loads(to_json(broken))
    assert found["verdicts"]["m"]["text"] == f"the input {COLUMN} has broken, and class 1 is probably being missed"
    [model] = found["models"]
    assert [(one["kind"], one["metric"], one.get("column")) for one in model["incidents"]] == [
        ("output", "flag_rate", None),
        ("input", "stuck", COLUMN),
        ("output", "estimated_recall", None),
    ]
    assert [one["column"] for one in model["inputs"]] == [COLUMN, "age"]


def test_the_table_and_the_page_do_not_call_the_floor_ok(broken, capsys):
    print_table(broken)
    table, page = capsys.readouterr().out, render_page(broken)
    assert table.startswith("SUSPECT")
    assert "WAS OK   recall floor" in table
    assert "<title>SUSPECT" in page
    assert "&lt;b&gt;amount" in page
    assert COLUMN not in page


def test_the_input_that_names_the_cause_is_the_only_ticket(broken):
    seen = Scrape(Exposition().render(broken))
    assert seen.by("column", "input_state") == {COLUMN: 3, "age": 0}
    assert seen.by("change", "input_broken") == {"stuck": 1}
    assert seen.by("metric", "output_breached")["flag_rate"] == 1
    assert seen.by("metric", "check_silenced") == {"flag_rate": 1, "estimated_recall": 1}


def test_a_shadow_has_no_gauge_that_a_rule_would_alert_on(tmp_path, capsys):
    live = log_of(1, 80).assign(version="live")
    frame = pd.concat([live, with_scores(live, shifted(1), 0).assign(version="next")])
    snapshot = snapshot_of(tmp_path, frame, shadow="next", predictions={"version": "version"})
    seen = Scrape(Exposition().render(snapshot))
    assert seen.by("version", "floor_breached") == {"": 0, "live": 0}
    assert seen.by("version", "shadow_check_state", kind="floor") == {"next": 3}
    assert snapshot.exit_status == 0
    print_table(snapshot)
    assert "Version next (shadow)\n    breach: recall floor" in capsys.readouterr().out
