"""Each shape of log gives scikit-learn's numbers, pages on a drop, and works in every command."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from tests.daemon.running import Running
from tests.daemon.site import rounded
from tests.oracle import assert_same, evaluated
from tests.servers import fetch
from tests.shapes.logs import DAYS, DROP, SHAPES, Maker, configure


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_metrics_equal_scikit_learns(shape, is_weighted, tmp_path):
    log = Maker(days=4, rows=900).make(shape)
    weight = np.random.default_rng(1).uniform(0.5, 4, len(log.day)) if is_weighted else None
    if is_weighted:
        log.columns["weight"], log.settings["predictions"]["weight"] = weight, "weight"
    model = log.model(tmp_path)
    found = evaluated(model)
    assert not any(found["rejected"].values()) and len(found["windows"]) == 4
    for day, window in enumerate(found["windows"]):
        assert list(window["classes"]) == list(model.classes)
        assert_same(window, log.expected(model.classes, log.day == day, weight))
        in_europe = log.expected(model.classes, (log.day == day) & (log.region == "eu"), weight)
        assert_same(window["segments"]["region"]["eu"], in_europe)


def command(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def test_a_planted_drop_pages_through_the_daemon_and_outlasts_it(tmp_path):
    config, watched = configure(tmp_path, SHAPES, None), {shape: Maker(1).make(shape).watched for shape in SHAPES}

    def floor_of(shape):
        return {"model": shape, "version": "", "class_": watched[shape] or ""}

    with Running("run", config) as daemon:
        for shape in SHAPES:
            daemon.wait_for("floor_breached", 0, 60, **floor_of(shape))
        assert not [sample for sample in daemon.samples() if "drift_detected" in sample.name and sample.value]
        (tmp_path / "later").mkdir()
        configure(tmp_path / "later", SHAPES, DROP)
        for shape in SHAPES:
            (tmp_path / "later" / f"{shape}.parquet").rename(tmp_path / f"{shape}.parquet")
        for shape in SHAPES:
            daemon.wait_for("floor_breached", 1, 60, **floor_of(shape))
            assert daemon.gauge("export_ok", model=shape) == 1
            assert "BREACH" in fetch(f"{daemon.url}/?model={shape}")
        served = rounded(fetch(f"{daemon.url}/api/v1/results"))["models"]

    def conclusions(entries):
        return [[entry[key] for key in ("model", "version", "checks", "incidents", "baseline")] for entry in entries]

    for source in ("evaluate", "history"):
        found = rounded(command(source, config, "--format", "json").stdout)["models"]
        assert conclusions(found) == conclusions(served), source


@pytest.mark.parametrize("shape", SHAPES)
def test_every_command_sees_the_drop(shape, tmp_path):
    config, watched = configure(tmp_path, [shape], DROP), Maker(1).make(shape).watched
    table = command("evaluate", config)
    assert table.exit_code == 3
    assert (f"recall floor of class {watched}" if watched else "accuracy floor") in table.stdout
    assert "PAGE" in command("backtest", config).stdout
    assert "BREACH" in command("check", config).stdout
    assert len(command("evaluate", config, "--format", "csv").stdout.splitlines()) > 3 * DAYS
    assert "recallwatch_floor_breached" in command("backfill", config).stdout

    assert command("audit", config, "--out", tmp_path / "audit").exit_code == 0
    [chapter] = json.loads((tmp_path / "audit/findings.json").read_text())["models"]
    assert chapter["verdict"].startswith("Not stable")
    unable = [finding["kind"] for finding in chapter["findings"] if finding["status"] == "unknown"]
    assert unable == ["threshold"] * (shape == "confidence_of_three") + ["leakage"]  # which needs a training set
    for analysis in ("explain", "compare"):
        finding = json.loads(command(analysis, config, "--format", "json").stdout)
        assert finding["status"] == "act"
        assert finding["class"] in (watched, None) or not watched
