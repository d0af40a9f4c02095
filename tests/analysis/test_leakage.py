import numpy as np
import pandas as pd
import pytest

from monitor.analysis import leakage
from monitor.config import Frame
from monitor.errors import InputError
from monitor.windows import DAY
from tests.analysis.advising import inquiry_into
from tests.analysis.synthetic import LEAKS, leak_sets, leaks_found, plant

FEATURES = ["region", "channel", "device", "amount", "age", "tenure", "visits"]


def changed(change, seed=0, rows=2_000):
    return leaks_found({name: change(frame) for name, frame in leak_sets(seed, rows).items()})


@pytest.mark.parametrize("check", LEAKS)
def test_finds_a_planted_leak(check):
    finding = leaks_found(plant(check, leak_sets(0), 0))
    assert check in finding.data["found"]
    assert len(finding.advice) == len(finding.data["found"])


def test_clean_sets_pass_every_check():
    finding = leaks_found(leak_sets(1))
    assert {check["check"]: check["state"] for check in finding.data["checks"]} == dict.fromkeys(LEAKS, "clear")
    assert finding.status == "fine"
    assert "fitted before the split" in finding.notes[-1]


@pytest.mark.parametrize(
    "kept",
    [["region", "channel"], ["amount"], ["age"], ["age", "device"], ["age", "tenure"], ["visits", "amount", "region"]],
)
def test_rows_that_are_alike_by_chance_are_no_leak(kept):
    assert changed(lambda frame: frame.drop(columns=list(set(FEATURES) - set(kept)))).data["found"] == []


def test_columns_that_repeat_one_another_are_no_leak():
    def places(frame):
        town = (frame.age * 30).round()
        return frame.drop(columns=FEATURES).assign(town=town, north=np.sin(town), east=np.cos(town))

    assert changed(places).data["found"] == []


def test_finds_oversampling_before_the_split():
    sets = leak_sets(0)
    rows = pd.concat([sets["train"], *[sets["train"].query("label == 1")] * 3]).sample(frac=1, random_state=0)
    rows["id"] = np.arange(len(rows))
    assert "duplicate_rows" in leaks_found(sets | {"train": rows[1500:], "test": rows[:1500]}).data["found"]


def test_row_numbers_and_unnamed_ids_do_not_hide_copies():
    sets = plant("duplicate_rows", leak_sets(0), 0)
    numbered = {
        name: frame.assign(row=frame.index * 1.0, key=name + frame.id.astype(str)) for name, frame in sets.items()
    }
    assert leaks_found(numbered).data["found"] == ["duplicate_rows"]


def test_ids_match_between_text_and_numbers():
    sets = plant("shared_ids", leak_sets(0), 0)
    train, test = (
        {"frame": Frame(frame[["id", "score", "label"]]), "id": "id"}
        for frame in (sets["train"], sets["test"].astype({"id": str}))
    )
    inquiry = inquiry_into(sets["live"], {"id": "id"}, baseline=test, leakage={"train": train})
    assert leakage.analyse(inquiry).data["checks"][0]["detail"].startswith("40 of 2,000 rows")


@pytest.mark.parametrize("values", [{0: "paid", 1: "refunded"}, {0: np.nan, 1: 1.0}])
def test_finds_the_label_in_text_or_in_empty_values(values):
    finding = changed(lambda frame: frame.assign(status=frame.label.map(values)))
    assert finding.data["found"] == ["label_in_feature"]


def test_sets_that_cannot_be_compared_are_not_called_fine():
    assert changed(lambda frame: frame[["ts", "label", "score", "updated"]]).status == "unknown"


def test_a_misspelt_column_is_an_error():
    with pytest.raises(InputError, match=r"leakage.feature_times: .* 'updated'"):
        changed(lambda frame: frame.drop(columns="updated"))


def test_a_label_dated_by_its_day_is_not_early():
    assert changed(lambda frame: frame.assign(label_time=frame.ts // DAY * DAY)).data["found"] == []
