import numpy as np
import pytest

from monitor.windows import DAY
from tests.builders import START, model_config, scaled
from tests.checks.histories import baseline_of, counted, judged, recalls

FLOORS = {"1": dict.fromkeys(("recall", "precision", "specificity", "f1"), "0.8")}
LATE = model_config(floors=FLOORS, labels_complete_after="10d")


def outcomes(windows, model=LATE, **options):
    return {
        one.metric: one.reason or one.state for one in judged(model, windows, **options).checks if one.kind == "floor"
    }


def test_a_provisional_window_gets_the_benefit_of_the_doubt():
    only_errors_so_far = counted([[[0, 10], [10, 0], [900, 90]]] * 20, final=False)
    assert set(outcomes(only_errors_so_far).values()) == {"no_evidence"}


def test_a_provisional_window_raises_when_no_label_could_save_it():
    check = judged(LATE, counted([[[0, 0], [40, 5], [900, 15]]], final=False)).check()
    assert (check.state, check.value) == ("breach", pytest.approx(1 / 3))
    assert "at best" in check.message and "caught 20 of 60" in check.message


def test_provisional_windows_never_clear():
    assert outcomes(recalls([2] + [20] * 30, final=np.arange(31) < 5))["recall"] == "breach"
    assert outcomes(recalls([2] + [20] * 30))["recall"] == "ok"


def test_rows_whose_weight_comes_with_their_label_could_outweigh_any_miss():
    predictions = {"path": "p.csv", "id": "id", "time": "ts", "score": "score"}
    labels = {"path": "o.csv", "id": "id", "label": "label", "weight": "amount"}
    model = model_config(predictions=predictions, outcomes=labels, floors=FLOORS, labels_complete_after="10d")
    assert outcomes(counted([[[0, 0], [40, 5], [900, 1]]], final=False), model)["recall"] == "no_evidence"
    assert outcomes(counted([[[0, 0], [40, 5], [900, 0]]], final=False), model)["recall"] == "breach"


def test_only_flagged_rows_labelled():
    found = outcomes(counted([[[0, 2], [0, 30], [900, 0]]] * 5))
    assert found == dict.fromkeys(("recall", "specificity", "f1"), "only_flagged_labeled") | {"precision": "ok"}


@pytest.mark.parametrize(("missed", "expected"), [(0, "only_flagged_labeled"), (1, "ok")])
def test_assumed_labels_do_not_hide_selection(missed, expected):
    windows = counted([[[900, 2], [missed, 30], [0, 0]]] * 5).replace(assumed=np.tile([900.0, 2], (5, 1)))
    assert outcomes(windows)["recall"] == expected


def test_only_one_class_labelled():
    assert set(outcomes(counted([[[0, 0], [2, 30], [900, 20]]] * 5)).values()) == {"one_class_labeled"}


def test_uneven_coverage_is_unknown_unless_weights_make_up_for_it():
    sampled = counted([[[90, 2], [1, 60], [819, 0]]] * 5)
    assert outcomes(sampled)["recall"] == "uneven_labels"
    weight = np.array([[10, 1], [10, 1], [1, 1]])
    weighted = sampled.replace(confusion=scaled(sampled.confusion, weight))
    assert outcomes(weighted)["recall"] == "ok"
    assert outcomes(counted([[[90, 0], [1, 6], [819, 54]]] * 5))["recall"] == "ok"  # an even tenth


def test_selected_labels_do_not_clear_an_incident():
    windows = counted([[[900, 2], [30, 5], [0, 0]]] + [[[0, 2], [0, 30], [900, 0]]] * 20)
    assert outcomes(windows)["recall"] == "breach"


def test_old_windows_that_cannot_become_final():
    windows = counted([[[900, 2], [1, 30], [0, 0]], [[900, 2], [1, 30], [5, 0]]], final=[True, False])
    assert outcomes(windows, model_config(floors=FLOORS))["recall"] == "ok"
    assert outcomes(windows, model_config(floors=FLOORS), now=START + 6 * DAY)["recall"] == "never_final"
    assert outcomes(windows, now=START + 5 * DAY)["recall"] == "ok"


@pytest.mark.parametrize(("empty", "expected"), [(2, "ok"), (3, "no_cases")])
def test_a_class_that_stops_occurring(empty, expected):
    cases = [4] * 28 + [0] * empty
    windows = recalls(cases, cases)
    assert outcomes(windows, baseline=baseline_of(windows))["recall"] == expected


def test_no_case_at_all_and_no_window_at_all():
    assert outcomes(recalls([0, 0], 0))["recall"] == "no_evidence"
    assert set(outcomes(recalls([]), now=START).values()) == {"no_evidence"}


def test_a_week_in_which_only_flagged_rows_were_labelled_is_unknown():
    usual, selected = [[900, 2], [1, 60], [0, 0]], [[0, 2], [0, 60], [901, 0]]
    assert outcomes(counted([usual] * 40 + [selected] * 7))["recall"] == "uneven_labels"
