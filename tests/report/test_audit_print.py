"""The audit is whole and legible on A4 and on a phone."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from monitor.config import config_from
from monitor.report.audit import write_audit
from monitor.windows import DAY
from tests.builders import START
from tests.servers import Chromium, require
from tests.servers.programs import run

pytestmark = pytest.mark.servers

A4, MARGIN, FOOTER = (595, 842), 39, 48  # in points
LONG = "payments_cross_border_chargeback_dispute_escalated_to_the_card_scheme"
MODELS = {
    "twelve": ([f"category_{index:02}" for index in range(12)], 1),
    "thirty": ([f"topic{index}" for index in range(30)], 1),
    "long and weighted": ([f"{LONG}_{index}" if index % 2 else f"跨境支付争议{index}" for index in range(12)], 30_000),
    "two": (["fine", LONG], 1),
}


class Audited(NamedTuple):
    page: object
    confusion: pd.DataFrame  # true by predicted


def write_report(folder, classes, weight):
    """Forty days, in the last ten of which the last class is missed in one region."""
    rng, day = np.random.default_rng(0), np.repeat(np.arange(40), 60 * len(classes))
    label, region = rng.integers(len(classes), size=len(day)), rng.choice(["eu", LONG], len(day))
    is_hard = (day >= 30) & (label == len(classes) - 1) & (region == LONG)
    odds = np.exp(rng.normal(size=(len(day), len(classes))) + np.eye(len(classes))[label] * 3 * ~is_hard[:, None])
    scores = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True)).add_prefix("p")
    time = pd.to_datetime(START + day * DAY, unit="us")
    rows = scores.assign(ts=time, label=np.array(classes)[label], region=region, weight=weight)
    rows.assign(version=np.where(day < 20, "v1", LONG)).to_parquet(folder / "rows.parquet")
    predictions = {"path": "rows.parquet", "time": "ts", "label": "label", "weight": "weight", "version": "version"}
    model = {
        "predictions": predictions | {"scores": dict(zip(classes, scores, strict=True))},
        "segments": ["region"],
        "baseline": {"from": "2026-01-01", "to": "2026-01-15"},
        "floors": {classes[-1]: {"recall": 0.7}},
    }
    write_audit(config_from({"models": {"tickets": model}}, folder), folder, START + 40 * DAY)
    return Audited(folder / "report.html", pd.crosstab(label, odds.argmax(axis=1)) * weight)


@pytest.fixture(scope="module", params=MODELS)
def audited(request, tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("audit"), *MODELS[request.param])


def test_on_paper(audited):
    for program in ("chromium", "pdftotext", "pdftohtml"):
        require(program)
    pdf = Chromium().pdf(audited.page, audited.page.with_suffix(".pdf"))
    texts = run("pdftotext", "-layout", pdf, "-").split("\f")[:-1]
    assert all(f"Page {number} of {len(texts)}" in text for number, text in enumerate(texts, start=1))
    assert "Signature" in texts[-1]

    # Every count of the period's matrix, in order, though its columns may be in several tables.
    lines = [
        re.sub(r"\d+%", "", line).split() for line in "".join(texts).partition("Confusion matrices")[2].split("\n")
    ]
    for counts in audited.confusion.to_numpy().tolist():
        left = [f"{count:,}" for count in counts]
        for words in lines:
            found = max(size for size in range(len(left) + 1) if words[len(words) - size :] == left[:size])
            left = left[found:] if found >= min(len(left), 5) else left
        assert not left

    tree = ElementTree.fromstring(run("pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", pdf))
    assert min(int(font.get("size")) for font in tree.iter("fontspec")) / 3 >= 8
    headings = set(re.findall(r"<h[23]>([^<]+)", audited.page.read_text()))
    for page in tree.iter("page"):
        assert [int(page.get(side)) / 3 for side in ("width", "height")] == pytest.approx(A4, abs=2)
        body = [text for text in page.iter("text") if int(text.get("top")) / 3 < A4[1] - FOOTER]
        assert max(int(text.get("left")) + int(text.get("width")) for text in body) / 3 <= A4[0] - MARGIN + 1
        assert "".join(max(body, key=lambda text: int(text.get("top"))).itertext()) not in headings


def test_nothing_is_wider_than_a_sheet(audited, browser):
    """What is cut off leaves no trace in a PDF."""
    browser.open(audited.page, width=round((A4[0] - 2 * MARGIN) * 96 / 72))
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        too_wide = (
            "[...document.querySelectorAll('.scroll, html')].filter(one => one.scrollWidth > one.clientWidth + 1)"
        )
        assert browser.run(f"return {too_wide}.map(one => one.innerText.slice(0, 200))") == []
    finally:
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_on_a_phone(audited, browser):
    browser.open(audited.page, width=390)
    found = browser.run("""
        const all = selector => [...document.querySelectorAll(selector)], root = document.documentElement;
        const sizes = all('main *').filter(one => one.textContent.trim()).map(one => getComputedStyle(one).fontSize);
        return {
            spills: root.scrollWidth - root.clientWidth,
            smallest: Math.min(...sizes.map(parseFloat)),
            cut: all('.scroll:not(.confusion *):has(table)').filter(box => box.scrollWidth > box.clientWidth).length,
            hidden: all('td, table:not(.stacks) th').filter(cell => !cell.offsetWidth).length,
            uncued: all('table').map(table => table.parentElement).filter(box => box.scrollWidth > box.clientWidth)
                .filter(box => !getComputedStyle(box).backgroundImage.includes('gradient')).length,
            widest_name: Math.max(...all('.confusion td.text').map(cell => cell.offsetWidth)),
            counts: all('.confusion td:not(.text)').length,
        }""")
    assert (found["spills"], found["cut"], found["hidden"], found["uncued"]) == (0, 0, 0, 0)
    assert found["smallest"] >= 11
    assert found["widest_name"] < 200
    assert found["counts"] == 2 * audited.confusion.size
