import csv
import html
import json
import re
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from monitor.config import config_from
from monitor.errors import InputError
from monitor.report import audit
from monitor.report.audit import write_audit
from monitor.report.audit.chapter import ROW_SECTIONS
from monitor.report.window_table import to_csv
from monitor.windows import DAY
from tests.builders import START

NOW = START + 60 * DAY
FILES = ["findings.json", "report.html", "windows.csv"]
MODEL = {
    "predictions": {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label"},
    "threshold": 0.5,
    "floors": {"1": {"recall": 0.8}},
    "segments": ["region"],
}


def log(share=0.1):
    """Sixty days, with the scores too low from 5 to 15 February."""
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(60), 300)
    label = rng.random(len(day)) < share
    logit = rng.normal(size=len(day)) - 2.4 + 4 * label - 2 * ((day >= 35) & (day < 45))
    columns = {"ts": pd.to_datetime(START + day * DAY + DAY // 2, unit="us", utc=True), "label": label * 1}
    return pd.DataFrame(columns | {"score": 1 / (1 + np.exp(-logit)), "region": rng.choice(["eu", "us"], len(day))})


class Project:
    def __init__(self, folder):
        self.folder, self.out, self.document = folder, folder / "out", {"models": {"m": MODEL}}
        self.write(log())

    def write(self, rows):
        rows.to_parquet(self.folder / "rows.parquet")

    def configure(self, name="m", **settings):
        self.document = {"models": {name: MODEL | settings}}

    def command(self, name, *arguments):
        (self.folder / "config.yml").write_text(json.dumps(self.document))
        command = [sys.executable, "-m", "monitor", name, self.folder / "config.yml", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    def audit(self, now=NOW, **options):
        write_audit(config_from(self.document, self.folder), self.out, now, **options)
        return json.loads(self.read("findings.json"))["models"][0]

    def read(self, name):
        return (self.out / name).read_text(encoding="utf-8")

    def windows(self):
        return pd.read_csv(self.out / "windows.csv").query("segment.isna() and `class` == 1")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_flights_audit_names_the_season_and_its_cause(project):
    path = str(files("monitor.demo") / "flights_cancelled.parquet")
    project.configure(
        predictions=MODEL["predictions"] | {"path": path},
        threshold=0.0051,
        timezone="America/New_York",
        segments=["origin"],
    )
    found = project.audit()
    failing = found["findings"][0]["failing"]
    assert (found["status"], failing["start"][:7], failing["end"][:7]) == ("act", "2013-04", "2013-11")
    assert (failing["moved"]["scores"], failing["moved"]["prevalence"]) == (True, False)
    assert found["advice"][0].startswith("Retrain")
    assert [finding["kind"] for finding in found["findings"]] == ["stability", *found["needs_rows"]]
    report = project.read("report.html")
    assert len(report) < 2_000_000
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:href|src)="([^"]*)"', report))


def test_the_same_data_gives_the_same_files_on_another_day(project):
    project.audit()
    first = [project.read(name) for name in FILES]
    project.audit(NOW + DAY)
    assert [project.read(name) for name in FILES] == first
    assert sorted(path.name for path in project.folder.rglob("*")) == sorted([*FILES, "out", "rows.parquet"])


@pytest.mark.parametrize(
    ("days", "status", "windows"), [((0, 30), "fine", 30), ((30, 60), "act", 30), ((-9, -2), "unknown", 0)]
)
def test_a_period_is_judged_by_its_own_windows(project, days, status, windows):
    found = project.audit(start=START + days[0] * DAY, end=START + days[1] * DAY)
    assert (found["status"], len(project.windows())) == (status, windows)
    assert any(incident["kind"] == "floor" for incident in found["incidents"]) == (status == "act")


def test_a_model_that_fell_silent_is_not_called_stable(project):
    rows = log()
    project.write(rows[rows.ts < "2026-01-21"])
    found = project.audit()
    assert (found["status"], found["verdict"]) == (
        "unknown",
        "Cannot tell: the data is stale, and nothing after 20 January 2026 could be judged.",
    )
    assert project.audit(end=START + 20 * DAY)["status"] == "fine"


@pytest.mark.parametrize("floors", [MODEL["floors"], {}])
def test_selected_labels_are_not_called_stable(project, floors):
    rows = log()
    project.write(rows.assign(label=rows.label.where(rows.score >= 0.5)))
    project.configure(labels_complete_after="1d", floors=floors)
    found = project.audit()
    assert (found["status"], found["findings"][0]["status"]) == ("unknown", "unknown")


@pytest.mark.parametrize(
    ("share", "settings", "case", "metric"),
    [
        (0.1, {}, "imbalanced", "recall"),
        (0.5, {}, "balanced", "accuracy"),
        (0.1, {"costs": {"false_negative": 50, "false_positive": 1}}, "costed", "cost_per_1000_rows"),
    ],
)
def test_the_leading_metric_suits_the_case(project, share, settings, case, metric):
    project.write(log(share))
    project.configure(**settings)
    found = project.audit(end=START + 5 * DAY)
    assert (found["case"], found["headlines"][0]["metric"]) == (case, metric)


def test_many_classes_without_scores(project):
    rng, rows = np.random.default_rng(0), log()
    label = rng.integers(0, 15, len(rows))
    project.write(rows.assign(label=label, guess=np.where((label == 7) & (rows.ts >= "2026-02-10"), 3, label)))
    predictions = {"path": "rows.parquet", "time": "ts", "predicted": "guess", "label": "label"}
    project.configure(predictions=predictions, classes=list(map(str, range(15))), threshold=[], floors={})
    found = project.audit()
    assert (found["status"], found["case"], found["findings"][0]["class"]) == ("act", "many classes", "7")
    assert "Confusion matrices" in project.read("report.html")


def test_the_state_supplies_expired_windows_and_the_log(project):
    assert project.command("run", "--once").returncode in (3, 4)
    whole, rows = project.audit(), log()
    rows.loc[rows.ts > "2026-03-01", "label"] = 0
    project.write(rows[rows.ts >= "2026-02-20"])
    project.configure(floors={"1": {"recall": 0.99}})
    project.command("run", "--once")

    found = project.audit(now=4 * 10**15)
    assert (len(project.windows()), project.windows().kept.sum(), found["windows_from_state"]) == (60, 50, 50)
    assert found["findings"][0]["change_points"] == whole["findings"][0]["change_points"]
    assert "need the rows, and cover only what the source still has" in project.read("report.html")
    assert any(alert["alert"].startswith("Floor on recall") for alert in found["alerts"])
    assert [revision["window"] for revision in found["revisions"]] == ["2026-03-01"]
    assert "0.99" in found["config_changes"][-1]["change"]

    (project.folder / "rows.parquet").unlink()
    found = project.audit(START + 40 * DAY)
    assert (len(project.windows()), [finding["kind"] for finding in found["findings"]]) == (40, ["stability"])
    assert "need the rows and are left out" in found["caveats"][0]


def test_without_a_source_or_a_state_it_is_an_error(project):
    (project.folder / "rows.parquet").unlink()
    with pytest.raises(InputError, match=r"rows\.parquet"):
        project.audit()


def test_a_missing_training_set_costs_only_what_needs_it(project):
    project.configure(leakage={"train": {"path": "gone.parquet", "label": "label"}})
    found = project.audit(end=START + 5 * DAY)
    assert (found["status"], found["findings"][-1]["status"]) == ("fine", "unknown")
    assert "gone.parquet" in found["findings"][-1]["verdict"]
    assert [finding["kind"] for finding in found["findings"][-5:]] == list(ROW_SECTIONS)
    assert not any("gone.parquet" in finding["verdict"] for finding in found["findings"][:-1])


def test_a_failed_write_leaves_the_earlier_audit(project, monkeypatch):
    project.audit(end=START + 5 * DAY)
    before = [project.read(name) for name in FILES]

    def full_disk(snapshot):
        yield from to_csv(snapshot)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(audit, "to_csv", full_disk)
    with pytest.raises(InputError, match="No space left"):
        project.audit(end=START + 6 * DAY)
    assert [path.read_text(encoding="utf-8") for path in sorted(project.out.iterdir())] == before


def test_the_command_reads_dates_in_the_models_zone(project):
    project.configure(timezone="Asia/Tokyo")
    done = project.command("audit", "--out", project.out, "--from", "2026-01-03", "--as-of", "2026-01-20")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "m: Stable: no floor was breached.")
    assert list(project.windows().start.iloc[[0, -1]]) == ["2026-01-02T15:00:00Z", "2026-01-18T15:00:00Z"]
    refused = project.command("audit", "--out", project.out, "--from", "2026-01-03", "--to", "2026-01-02")
    assert (refused.returncode, refused.stderr) == (2, "error: --to must be later than --from. It is exclusive.\n")


@pytest.mark.servers
def test_users_text_stays_text_in_a_browser_and_a_spreadsheet(project, chromium):
    name, rows = '=</title><script>document.body.id="run"</script><img src=x>{{7*7}}欺诈', log()
    project.write(rows.assign(label=np.where(rows.label, name, "ok"), region=name + rows.region))
    project.configure(name, classes=["ok", name], positive=name, floors={name: {"recall": 0.8}})
    project.audit()
    dom = chromium.dom(project.out / "report.html")
    assert f"Stability of class {name}" in html.unescape(dom)
    assert not re.search("<script|<img|<body id", dom)
    assert not any(cell.startswith("=") for row in csv.reader(project.read("windows.csv").splitlines()) for cell in row)
    assert chromium.pdf(project.out / "report.html", project.out / "report.pdf").read_bytes().startswith(b"%PDF")
