"""Ids, segment values and scores that differ in spelling between files, in `evaluate` and through the row store."""

import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.refresh.refresher import Refresher
from monitor.windows import DAY
from tests.builders import START, all_summaries, model_config
from tests.oracle import as_json

NOW = START + 9 * DAY
IDS = [uuid.UUID(int=(row + 1) * 7**44) for row in range(6)]
SPELLINGS = {
    "typed": pa.array([one.bytes for one in IDS], pa.uuid()),
    "bytes": pa.array([one.bytes for one in IDS]),
    "text": [str(one) for one in IDS],
    "capitals": [str(one).upper() for one in IDS],
    "digits": [one.hex for one in IDS],
    "braces": [f"{{{one}}}".upper() for one in IDS],
}


@pytest.fixture(params=["evaluate", "row store"])
def refresher(request, tmp_path):
    def build(predictions=None, outcomes=None, **settings):
        predictions = {"path": "p", "id": "id", "time": "ts", "score": "score"} | (predictions or {})
        outcomes = {"path": "o", "id": "id", "label": "label"} | (outcomes or {})
        model = model_config(
            tmp_path, predictions=predictions, outcomes=outcomes, labels_complete_after="1d", **settings
        )
        return Refresher(model, row_store=tmp_path / "rows" if request.param == "row store" else None)

    return build


def write(path, ids, **columns):
    path.parent.mkdir(exist_ok=True)
    usual = {"id": ids, "ts": [START] * len(ids), "score": [0.9] * len(ids), "label": [1] * len(ids)}
    pq.write_table(pa.table(usual | columns), path)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_uuid_joins_its_own_and_every_other_spelling(tmp_path, refresher, spelling):
    write(tmp_path / "p/0.parquet", SPELLINGS[spelling])
    write(tmp_path / "o/same.parquet", SPELLINGS[spelling][:3])
    running = refresher()
    assert running.refresh(NOW).record.windows.labeled.tolist() == [3]
    for row, (name, ids) in enumerate(SPELLINGS.items()):
        write(tmp_path / f"o/{name}.parquet", ids[row : row + 1])
    record = running.refresh(NOW + 1).record
    assert (record.windows.labeled.tolist(), record.quality.unmatched_outcomes) == ([6], 0)


def test_a_prediction_that_is_repeated_in_another_spelling_counts_once(tmp_path, refresher):
    write(tmp_path / "p/0.parquet", SPELLINGS["capitals"] + SPELLINGS["digits"][:1])
    write(tmp_path / "o/0.parquet", SPELLINGS["capitals"])
    assert refresher().refresh(NOW).record.windows.rows.tolist() == [6]


@pytest.mark.parametrize(
    ("scored", "labelled", "example"),
    [
        (["ab-1", "ab-2"], ["ab-2", "AB-1"], "an outcome has the id 'AB-1', and a prediction has 'ab-1'"),
        ([70, 71], [70, 71, 9], "an outcome has the id '9', and a prediction has '70'"),
        ([None, 7], ["007", "7"], "an outcome has the id '007', and a prediction has '7'"),
        (["a"], ["a", None], "an outcome has no id, and a prediction has 'a'"),
        ([IDS[0].bytes], [IDS[1].hex], f"an outcome has the id '{IDS[1].hex}', and a prediction has '{IDS[0]}'"),
    ],
)
def test_the_warning_about_unmatched_outcomes_shows_an_id_of_each_side(tmp_path, refresher, scored, labelled, example):
    write(tmp_path / "p/0.parquet", scored)
    write(tmp_path / "o/0.parquet", labelled)
    update = refresher().refresh(NOW)
    assert update.warnings == (f"m: 1 of {len(labelled)} outcomes match no prediction. For example, {example}.",)
    assert "an outcome has" not in str(as_json(update.result))


def test_the_warning_shows_every_part_of_an_id(tmp_path, refresher):
    write(tmp_path / "p/0.parquet", [1], shop=["NA"])
    write(tmp_path / "o/0.parquet", [1, 1], shop=["NA", "na"])
    [warning] = refresher(*[{"id": ["shop", "id"]}] * 2).refresh(NOW).warnings
    assert warning.endswith("the id 'na' + '1', and a prediction has 'NA' + '1'.")


def test_a_floor_and_a_threshold_see_a_segment_value_in_every_file(tmp_path, refresher):
    write(tmp_path / "p/0.parquet", [0], tier=[1.0])
    for row, tier in enumerate(["1", "1.0", "01"], 1):
        (tmp_path / f"p/{row}.csv").write_text(f"id,ts,score,tier\n{row},2026-01-01,0.9,{tier}\n")
    write(tmp_path / "o/0.parquet", [0, 1, 2, 3])
    update = refresher(
        segments=["tier"],
        threshold=[{"value": 0.5}, {"value": 0.95, "where": {"tier": "1.00"}}],
        segment_floors=[{"segment": "tier", "values": ["1", "1.0"], "floors": {"1": {"recall": 0.9}}}],
    ).refresh(NOW)
    summaries = all_summaries(update.record).segmented()
    assert dict(zip(summaries.value, summaries.predicted.tolist(), strict=True)) == {"01": [0, 1], "1": [3, 0]}
    assert [check.segment for check in update.result.versions[0].checks if check.segment] == [("tier", "1")]


def test_scores_count_at_the_precision_that_they_were_made_with(tmp_path, refresher):
    scores = [1.00001, -1e-7, float(np.float32(0.7)), 0.699999988, 0.6999, 1.05]
    write(tmp_path / "p/0.parquet", range(6), score=scores)
    write(tmp_path / "o/0.parquet", range(6))
    record = refresher(threshold=0.7).refresh(NOW).record
    assert (record.windows.predicted.tolist(), record.quality.rejected) == ([[2, 3]], {"bad_score": 1})
    assert record.windows.squared_error[0, 1] == pytest.approx(
        1 + sum((1 - score) ** 2 for score in scores[2:5]), 1e-12
    )
