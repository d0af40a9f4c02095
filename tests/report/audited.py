"""Logs that differ from a healthy one in one respect, and their audits."""

import html
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit
from typer.testing import CliRunner

from monitor.cli import build_app

PREDICTIONS = {"path": "rows.parquet", "time": "ts", "score": "score", "label": "label"}
MODEL = {"predictions": PREDICTIONS, "threshold": 0.5, "floors": {1: {"recall": 0.8}}, "segments": ["region"]}
MARCH = ("--from", "2026-03-01", "--to", "2026-04-01")


def healthy(seed=0, start="2026-01-01", days=100, rows=240, share=0.1):
    """It catches 95% of its cases. `march` is the day of that month, and 0 outside it."""
    rng, count = np.random.default_rng(seed), days * rows
    ts = pd.Timestamp(start) + pd.to_timedelta((np.arange(count) + 0.5) / rows, unit="D").round("s")
    label = rng.random(count) < share
    return pd.DataFrame(
        {
            "ts": ts,
            "label": pd.array(label * 1, "Int64"),
            "score": expit(rng.normal(size=count) - 2.4 + 4 * label),
            "region": rng.choice(["eu", "us"], count),
            "march": np.where(ts.month == 3, ts.day, 0),
        }
    )


def missing(rows, where):
    """With half of the cases missed there."""
    return rows.assign(score=rows.score.mask(where & (rows.index % 2 == 0), rows.score / 4))


def command(*words):
    return CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<svg.*?</svg>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


@dataclass
class Audit:
    folder: Path

    def __getitem__(self, key):
        return json.loads((self.folder / "findings.json").read_text())["models"][0][key]

    @property
    def page(self):
        return (self.folder / "report.html").read_text(encoding="utf-8").partition("<body>")[2]

    @property
    def first_screen(self):
        return text_of(re.search(r'<section class="card verdict.*?</section>', self.page, re.DOTALL)[0])

    @property
    def statuses(self):
        return {self["status"], *(finding["status"] for finding in self["findings"])}

    def finding(self, kind):
        return next(finding for finding in self["findings"] if finding["kind"] == kind)


def audit(folder, rows, *flags, as_of="2026-04-11", **settings):
    """A setting of None is left out."""
    rows.drop(columns="march", errors="ignore").to_parquet(folder / "rows.parquet")
    model = {key: value for key, value in (MODEL | settings).items() if value is not None}
    (folder / "config.yml").write_text(yaml.safe_dump({"models": {"m": model}}))
    done = command("audit", folder / "config.yml", "--out", folder / "out", *flags, *["--as-of", as_of] * bool(as_of))
    assert done.exit_code == 0, done.output
    return Audit(folder / "out")
