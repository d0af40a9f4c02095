import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from monitor.checks.advice import Pace, value_that_pages_at_once, windows_to_page
from monitor.cli import build_app
from monitor.config import load_config
from monitor.daemon.once import run_once
from monitor.windows import DAY

MODEL = "{{predictions: {{path: {path}, time: ts, score: {score}, label: label}}, threshold: 0.5, {more}}}"


@pytest.fixture
def check(tmp_path):
    """40 days of 500 rows. `score` is calibrated, and `bold` is not."""
    random = np.random.default_rng(0)
    score = random.beta(1, 2, 20_000)
    pd.DataFrame(
        {
            "ts": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(20_000) // 500, "D"),
            "score": np.append(7, score[1:]),
            "bold": np.sqrt(score),
            "label": (random.random(20_000) < score) * 1,
            "region": np.where(score < 0.5, "low", "high"),
        }
    ).to_parquet(tmp_path / "rows.parquet")

    def run(**models):
        defaults = {"path": "rows.parquet", "score": "score", "more": ""}
        lines = (f"  {name}: {MODEL.format(**defaults | settings)}" for name, settings in models.items())
        (tmp_path / "config.yml").write_text("\n".join(["models:", *lines]))
        return CliRunner().invoke(build_app(), ["check", str(tmp_path / "config.yml"), "--as-of", "2026-02-10"])

    return run


def test_says_what_it_found_and_touches_no_state(check, tmp_path):
    result = check(m={"more": "floors: {1: {recall: 0.4}}"})
    assert result.exit_code == 0
    for words in (
        "19,999",
        "1 bad_score",
        "40 of 1d",
        "2026-01-01 to 2026-01-28",
        "A window has 169 cases",
        "A drop to 30%",
        "about 3 windows",
    ):
        assert words in result.stdout
    assert "baseline" not in result.stderr and "floor" not in result.stderr
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "there are no floors"),
        ({"more": "floors: {1: {recall: 0.9}}"}, "the baseline already fails the recall floor of class 1"),
        ({"score": "bold"}, "the baseline is itself miscalibrated for class 1"),
        ({"more": "baseline: {from: 2020-01-01, to: 2020-02-01}"}, "there is no baseline yet"),
        (
            {"more": "segments: region, segment_floors: [{segment: region, floors: {1: {recall: 0.1}}}]"},
            "where region = low",
        ),
    ],
)
def test_warnings_do_not_fail(check, settings, words):
    result = check(m=settings)
    assert result.exit_code == 0 and words in result.stderr


def test_reports_the_problem_of_every_model(check):
    result = check(a={"path": "gone.csv"}, b={}, c={"score": "scoer"})
    assert result.exit_code == 2
    assert "gone.csv" in result.stderr and "scoer" in result.stderr
    assert "19,999" in result.stdout and "valid" not in result.stdout


def test_the_estimated_delay():
    assert [windows_to_page("recall", 0.8, 0.7, Pace(DAY, cases)) for cases in (20, 100, 1000)] == [13, 3, 1]
    assert windows_to_page("recall", 0.8, 0.799, Pace(DAY, 20)) is None
    assert windows_to_page("recall", 0.8, 0.7, Pace(DAY, 1000, by_day=50)) == 13


def test_the_drop_that_pages_at_once():
    assert [value_that_pages_at_once("recall", 0.8, Pace(DAY, cases)) for cases in (3, 20, 2000)] == [None, 0.39, 0.76]


def test_warns_of_a_row_store_that_cannot_be_written(check, tmp_path):
    (tmp_path / "state").write_text("a file in the folder's place")
    assert "cannot write the row store" in check(m={}).stderr


def test_says_how_much_disk_the_row_store_will_take(check, tmp_path):
    kilobytes = float(re.search(r"row store needs about ([\d.]+) kB", check(m={}).stdout)[1])
    config = load_config(tmp_path / "config.yml")
    run_once(config, config.models.values())
    taken = sum(file.stat().st_size for file in (tmp_path / "state/rows").rglob("*.parquet"))
    assert taken / 1000 == pytest.approx(kilobytes, rel=0.2)
