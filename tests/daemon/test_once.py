import csv
import io
import json
import shutil

import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.errors import InputError
from monitor.windows import ALL_TIME, DAY, rfc3339
from tests.daemon.running import recallwatch


def invoke(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def windows_of(models):
    return models[0]["windows"]


def recalls(models):
    return [window["classes"]["1"]["recall"] for window in windows_of(models)]


def test_what_is_stored_equals_a_fresh_evaluation(site):
    assert site.run_once().exit_status == 0
    assert site.stored() == site.evaluated()
    assert [window["final"] for window in windows_of(site.stored())] == [True] * 6 + [False] * 4


def test_a_late_correction_revises_a_final_window_and_is_logged(site):
    site.run_once()
    site.label(-9, slice(0, 50), flip=True, delay=7 * DAY)
    site.run_once()
    site.run_once()
    assert site.stored() == site.evaluated()
    [event] = site.events("revised")
    [window] = event.details["windows"]
    assert window["start"] == rfc3339(site.today - 9 * DAY)
    assert (window["before"]["recall"], window["after"]["recall"]) == ({"1": 0.9}, {"1": 0.8})


def test_an_alert_is_logged_once_however_often_the_process_starts(site):
    site.fill(range(-4, 0), recall=0.3)
    assert [site.run_once().exit_status for _ in range(2)] == [3, 3]
    site.configure(floors={"1": {"recall": 0.1}})
    site.run_once()
    site.run_once()
    floors = [event for event in site.events("raised", "cleared") if event.details["kind"] == "floor"]
    assert [(event.kind, event.details["limit"]) for event in floors] == [("raised", 0.8), ("cleared", 0.1)]
    assert [event.message for event in site.events("config")] == [
        "Monitoring began.",
        "Changed floors.1.recall.limit from 0.8 to 0.1.",
    ]


def test_calibration_drift_of_two_classes_is_one_event(site):
    site.configure(baseline={"from": rfc3339(site.today - 48 * DAY), "to": rfc3339(site.today - 20 * DAY)})
    site.fill(range(-48, -20)).fill(range(-20, -4), recall=0.2).run_once()
    assert [e.details["class"] for e in site.events("raised") if e.details["metric"] == "calibration"] == ["1"]


def test_a_model_that_leaves_the_config_clears_its_alerts_and_keeps_its_history(site):
    site.fill(range(-4, 0), recall=0.3).run_once()
    before = site.stored()
    site.path.write_text(site.path.read_text().replace("  m:", "  other:"))
    site.run_once()
    site.configure()
    assert [event.kind for event in site.events()][-2:] == ["config", "cleared"]
    assert site.stored() == before


@pytest.mark.parametrize(
    "expire",
    [
        lambda site: (site.folder / "predictions/day-10.parquet").unlink(),
        lambda site: (site.folder / "outcomes/day-10.parquet").unlink(),
        lambda site: site.predict(-10, rows=slice(60, None)),
    ],
    ids=["predictions", "outcomes", "half a window"],
)
def test_expiry_changes_no_final_window_until_a_rebuild(site, expire):
    site.run_once()
    before = windows_of(site.stored())
    expire(site)
    site.run_once()
    assert windows_of(site.stored()) == [before[0] | {"kept": True}, *before[1:]]
    assert site.events("revised") == []
    site.run_once(rebuild=lambda _: ALL_TIME)
    assert site.stored() == site.evaluated()
    assert windows_of(site.stored())[0] != before[0]


def test_a_new_floor_keeps_all_history(site):
    site.run_once()
    (site.folder / "predictions/day-10.parquet").unlink()
    site.configure(floors={"1": {"recall": 0.99}})
    assert site.run_once().exit_status == 3
    assert recalls(site.stored()) == [0.9] * 10


def test_a_new_threshold_recomputes_what_the_source_has_and_keeps_the_rest(site):
    site.run_once()
    (site.folder / "predictions/day-10.parquet").unlink()
    site.configure(threshold=0)
    site.run_once()
    assert recalls(site.stored()) == [0.9] + [1] * 9


@pytest.mark.parametrize("change", [{"window": "6h"}, {"classes": [1, 0]}, {"timezone": "Asia/Tokyo"}])
def test_a_new_shape_starts_afresh_and_deletes_nothing(site, change):
    site.run_once()
    before = site.stored()
    (site.folder / "predictions/day-10.parquet").unlink()
    site.configure(**change)
    site.run_once()
    assert site.stored() == site.evaluated()
    _, archived = json.loads(invoke("history", site.path, "--archived", "--format", "json").stdout)["models"]
    assert (archived["model"], recalls([archived])) == ("m (archived 1)", [0.9] * 6)
    site.configure()
    site.run_once()
    assert recalls(site.stored()) == recalls(before)


def test_a_breach_stands_when_the_source_is_gone(site):
    [good] = site.fill(range(-4, 0), recall=0.3).run_once().models
    shutil.rmtree(site.folder / "predictions")
    [down] = site.run_once().models
    assert (down.breached, down.health.source_up, down.health.last_success) == (True, False, good.health.last_success)
    assert site.events("cleared") == []


def test_a_model_that_fails_does_not_stop_the_others(site):
    site.configure(others={"a": {"predictions": {"path": "none.csv", "id": "id", "time": "t", "score": "s"}}})
    done = invoke("run", site.path, "--once")
    assert done.exit_code == 2
    assert "none.csv" in done.stderr
    assert "Traceback" not in done.stderr
    assert "2,000 rows in 10 windows" in done.stdout
    assert invoke("run", site.path, "--once", "--model", "m").exit_code == 0


def test_history_in_each_form(site):
    with pytest.raises(InputError, match="there is no state yet"):
        invoke("history", site.path)
    assert not (site.folder / "state").exists()
    site.run_once()
    shutil.rmtree(site.folder / "predictions")
    assert "2,000 rows in 10 windows" in invoke("history", site.path).stdout
    earlier = invoke("history", site.path, "--format", "json", "--as-of", rfc3339(site.today - 7 * DAY))
    assert len(windows_of(json.loads(earlier.stdout)["models"])) == 3
    assert "config  Monitoring began." in invoke("history", site.path, "--events").stdout
    [entry] = json.loads(invoke("history", site.path, "--events", "--format", "json").stdout)["events"]
    [row] = csv.DictReader(io.StringIO(invoke("history", site.path, "--events", "--format", "csv").stdout))
    assert (entry["kind"], entry["message"]) == (row["kind"], row["message"]) == ("config", "Monitoring began.")


def test_rebuild_needs_once(site):
    with pytest.raises(InputError, match="go with --once"):
        invoke("run", site.path, "--rebuild")


def test_once_imports_nothing_that_only_the_daemon_needs(site, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = recallwatch("run", site.path, "--once")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "sqlite3" in imported
    assert not imported & {"aiohttp", "apscheduler", "alembic", "prometheus_client", "monitor.prometheus", "pandas"}
