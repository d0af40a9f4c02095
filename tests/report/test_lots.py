"""Output that is made a lot of summaries at a time."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor import segments
from monitor.errors import StateError
from monitor.prometheus.exposition import Exposition
from monitor.refresh.evaluation import evaluate
from monitor.report import encoding, lots
from monitor.report.json_results import json_pieces, to_json
from monitor.report.page import render_page
from monitor.report.tables import weakest_segments
from monitor.report.window_table import to_csv
from monitor.segments import SegmentDay, Segments
from monitor.windows import DAY
from tests.builders import START, model_config
from tests.report.results import daily, result, snapshot

NAMES = ["a", 'long "name"', "欺诈", *"defghijkl"]


@pytest.fixture(params=[2, 12])
def weighted(request, tmp_path):
    """Eight days, on which weights are in turn whole and not. One day has no labels."""
    classes, random, day = NAMES[: request.param], np.random.default_rng(0), np.repeat(np.arange(8), 150)
    scores = random.dirichlet(np.ones(len(classes)), len(day))
    columns = {
        "ts": (START + day * DAY).astype("datetime64[us]"),
        "label": pa.array(random.choice(classes, len(day)), mask=(day == 3) | (random.random(len(day)) < 0.1)),
        "weight": np.where(day % 2, random.random(len(day)), 2),
        "region": random.choice(["us", "eu", "asia"], len(day)),
        "device": random.choice(["web", "app"], len(day)),
    }
    named = {name: f"p{index}" for index, name in enumerate(classes)}
    pq.write_table(pa.table(columns | dict(zip(named.values(), scores.T, strict=True))), tmp_path / "rows.parquet")
    model = model_config(
        tmp_path,
        predictions={"path": "rows.parquet", "time": "ts", "scores": named, "label": "label", "weight": "weight"},
        threshold=None,
        segments=["region", "device"],
        labels_complete_after="1d",
        baseline={"from": "2026-01-01", "to": "2026-01-03"},
    )
    return evaluate(model, START + 8 * DAY)


def with_segments(one, stored):
    return replace(one, versions=(replace(one.versions[0], segments=stored),))


@pytest.mark.parametrize("class_rows", [1, 30])
def test_the_bytes_do_not_depend_on_the_lots(weighted, monkeypatch, class_rows):
    def outputs():
        return to_json(snapshot(weighted)), b"".join(to_csv(snapshot(weighted)))

    at_once = outputs()
    monkeypatch.setattr(lots, "_CLASS_ROWS_IN_A_LOT", class_rows)
    monkeypatch.setattr(segments, "_SUMMARIES_IN_A_CHUNK", 1)
    monkeypatch.setattr(encoding, "_CELLS_AT_ONCE", 100)
    assert outputs() == at_once


def test_every_cell_of_a_matrix_is_in_its_place(weighted):
    [entry], classes = json.loads(to_json(snapshot(weighted)))["models"], weighted.config.classes
    written = [
        [[window["confusion"][true][said] for said in classes] for true in classes] for window in entry["windows"]
    ]
    assert np.array_equal(written, weighted.versions[0].windows.confusion.dense()[:, :-1])
    for window in entry["windows"]:
        assert [sum(one["rows"] for one in values.values()) for values in window["segments"].values()] == [150, 150]


def test_the_weakest_segments_do_not_depend_on_the_chunks(weighted, monkeypatch):
    def rows():
        return weakest_segments(weighted.config, weighted.versions[0].segments, 0, "the period").rows

    at_once = rows()
    monkeypatch.setattr(segments, "_SUMMARIES_IN_A_CHUNK", 1)
    assert len(at_once) == 5
    assert rows() == [pytest.approx(row) for row in at_once]


@pytest.mark.parametrize("encode", [json_pieces, to_csv])
def test_memory_does_not_follow_the_history(monkeypatch, encode):
    def peak(days):
        windows = daily([0.9] * days)
        names = {"segment": np.full(40, "region", object), "value": np.arange(40).astype(str).astype(object)}
        stored = {
            START // DAY + day: SegmentDay(lambda day=day: windows.take([day] * 40).replace(**names))
            for day in range(days)
        }
        shown = snapshot(with_segments(result(windows), Segments(2, stored)))
        tracemalloc.start()
        try:
            assert sum(map(len, encode(shown))) > days * 40 * 500
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(lots, "_CLASS_ROWS_IN_A_LOT", 400)
    monkeypatch.setattr(segments, "_SUMMARIES_IN_A_CHUNK", 200)
    assert peak(100) < 1.5 * peak(10)


def test_segments_that_cannot_be_loaded_spoil_neither_the_page_nor_later_scrapes():
    def fail():
        raise StateError("db.internal is down")

    one, exposition = result(segment=("region", "eu"), segments=["region"]), Exposition()
    newest = one.versions[0].segments.days[START // DAY + 2]
    load, newest.load = newest.load, fail
    page = render_page(snapshot(one))
    assert "could not be loaded" in page
    assert "Incidents" in page
    assert "db.internal" not in page
    assert b'recallwatch_export_ok{model="m"} 0' in exposition.render(snapshot(one))
    newest.load = load
    assert b'recallwatch_export_ok{model="m"} 1' in exposition.render(snapshot(replace(one)))
