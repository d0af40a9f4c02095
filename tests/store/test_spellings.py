"""Windows that were stored while segment values were kept as written."""

import numpy as np
import pytest

from monitor.engine import expressions
from monitor.stats.sketch import bins_only, pack, sketches_of
from monitor.store import pages
from monitor.store.events import AlertKey
from monitor.tables import MISSING, Windows
from tests.builders import daily_summaries
from tests.daemon.site import ROWS, Site
from tests.oracle import assert_same


def segment_summaries(values, label, score):
    parts = [
        daily_summaries(np.zeros((values == value).sum(), int), label[values == value], score[values == value]).replace(
            segment=np.array(["tier"], object), value=np.array([value], object)
        )
        for value in sorted(set(values.tolist()))
    ]
    return Windows.concat(parts)


@pytest.mark.parametrize("keeps_areas", [True, False])
def test_summaries_of_one_value_are_pooled_as_they_are_read(keeps_areas):
    random = np.random.default_rng(0)
    label = random.integers(0, 2, 3000)
    score = 0.51 + 0.01 * label + 0.03 * random.random(3000)  # all in one bin, which alone says nothing of areas
    present = {"1": "1", "1.0": "1", "2.0": "2", "007": "007", "\\N": MISSING, MISSING: MISSING}
    written = random.choice(list(present), 3000)
    stored = segment_summaries(written, label, score)
    if not keeps_areas:
        stored.sketch[:, 1] = pack(bins_only(sketches_of(stored.sketch, 1)))

    found = pages.decode([pages.encode(stored)], 2)
    found = found.take(np.argsort(found.value))
    expected = segment_summaries(np.array([present[value] for value in written]), label, score)
    assert found.value.tolist() == expected.value.tolist() == [MISSING, "007", "1", "2"]
    np.testing.assert_array_equal(found.confusion.dense(), expected.confusion.dense())
    np.testing.assert_allclose(found.squared_error, expected.squared_error)
    is_undefined = np.isin(found.value, [] if keeps_areas else [MISSING, "1"])[:, None]
    np.testing.assert_allclose(found.pr_auc, np.where(is_undefined, np.nan, expected.pr_auc), atol=0.002)


def test_a_floor_sees_stored_windows_whose_rows_have_expired(tmp_path, monkeypatch):
    site, row = Site(tmp_path / "site"), np.arange(ROWS)
    site.configure(segment_floors=[{"segment": "region", "values": ["1.00"], "floors": {"1": {"recall": 0.8}}}])
    for day in range(-8, 0):
        columns = {"id": site._ids(day), "ts": site._times(day), "score": np.where(row % 4 == 3, 0.9, 0.1)}
        site.write("predictions", f"day{day}", **columns, region=np.array(["1", "1.0", "2.0", "1.0"])[row % 4])
        site.label(day)
    expected = site.evaluated()[0]
    with monkeypatch.context() as earlier:
        earlier.setattr(expressions, "segment_text", expressions.version_text)
        site.run_once()
    (site.folder / "predictions/day-8.parquet").unlink()

    [stored] = site.stored()
    assert_same(stored["checks"], expected["checks"])
    assert [check["state"] for check in stored["checks"] if check.get("segment")] == ["breach"]


def test_an_alert_that_stands_is_known_by_the_present_spelling():
    stored = {"version": "1.0", "kind": "floor", "class": "1", "metric": "recall", "segment": "tier"}
    key = AlertKey.from_json(stored | {"segment_value": "1.0"})
    assert (key.version, key.segment_value) == ("1.0", "1")
