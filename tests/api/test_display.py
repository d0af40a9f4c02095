import json
import re

import pytest

from recallwatch import Monitor
from tests.api.logs import END, KEYS

MARKUP = "<img src=x> $a$ </style>"


@pytest.fixture(scope="module")
def results(log):
    log = log.assign(y=log.y.map({0: "ok", 1: MARKUP}), region=log.region + MARKUP)
    keys = KEYS | {"classes": ["ok", MARKUP], "positive": MARKUP, "floors": {MARKUP: {"recall": 0.8}}}
    monitor = Monitor(log, segments=["region"], **keys)
    analyses = ("threshold", "calibrate", "explain", "compare", "leakage")
    return {"evaluate": monitor.evaluate(END)} | {name: getattr(monitor, name)() for name in analyses}


def test_a_repr_is_one_short_line_with_the_verdict(log, results):
    monitor = Monitor(log, name="fraud", **KEYS)
    assert repr(monitor) == "<Monitor of fraud: classes 0 and 1, windows of 1d>"
    expected = "<Evaluation of fraud, 12,000 rows in 40 windows. BREACH: the floor is breached>"
    assert repr(monitor.evaluate(END)) == expected
    assert results["explain"].verdict[:20] in repr(results["explain"])
    assert all(len(repr(result)) < 170 and "\n" not in repr(result) for result in results.values())


def test_charts_are_drawn_and_users_text_stays_text(results):
    pieces = {name: result._repr_html_() for name, result in results.items()}
    for name, chart in (("evaluate", "Recall"), ("threshold", "Recall and precision"), ("calibrate", "Reliability")):
        assert f'<svg role="img" aria-label="{chart}' in pieces[name]
    assert "&lt;img src=x&gt;" in pieces["evaluate"] and "north&lt;img src=x&gt;" in pieces["explain"]
    assert all("<img" not in piece and piece.count("</style>") == 1 for piece in pieces.values())


def test_a_result_without_rows_is_shown(log):
    result = Monitor(log[:0], **KEYS).evaluate(END)
    assert "no results yet" in repr(result) and "no results yet" in result._repr_html_()


NOTEBOOK = """<!doctype html><meta charset="utf-8"><body style="color: {ink}; background: {paper}">
<div id="own" class="card row"><h2>A cell</h2><p class="pill ok"><a href="#">link</a></p>
<table><tr><td>1</td></tr></table><svg><path d="M0 0h9"/></svg></div><div id="output"></div><pre id="found"></pre>
<template id="result">{result}</template>
<script>
const styles = () => [...document.querySelectorAll("html, body, #own, #own *")].flatMap(element => {{
  const style = getComputedStyle(element);
  return [...style].filter(name => !/height|size$|origin/.test(name)).map(name => style.getPropertyValue(name));
}}).join();
const before = styles();
output.innerHTML = result.innerHTML;
const canvas = document.createElement("canvas").getContext("2d");
const luminance = (...layers) => {{
  for (const colour of layers) {{ canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }}
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(part => ((part / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}};
const contrasts = [...output.querySelectorAll("h2, p, small, th, td, li, .pill")].map(element => {{
  const ratio = luminance("{paper}", getComputedStyle(element).color) / luminance("{paper}");
  return Math.max(ratio, 1 / ratio);
}});
const heights = [...output.querySelectorAll(".plot > svg")].map(chart => chart.getBoundingClientRect().height);
found.textContent = JSON.stringify({{leaks: styles() != before, contrast: Math.min(...contrasts), heights}});
</script>"""


@pytest.mark.servers
@pytest.mark.parametrize(("ink", "paper"), [("#212121", "#fff"), ("#dedede", "#111")], ids=["light", "dark"])
def test_a_notebook_keeps_its_styles_and_results_are_readable(results, chromium, tmp_path, ink, paper):
    shown = "".join(result._repr_html_() for result in results.values())
    (tmp_path / "notebook.html").write_text(NOTEBOOK.format(ink=ink, paper=paper, result=shown))
    found = json.loads(re.search('<pre id="found">(.*?)</pre>', chromium.dom(tmp_path / "notebook.html"))[1])
    assert not found["leaks"]
    assert found["contrast"] >= 4.5
    assert min(found["heights"]) > 100
