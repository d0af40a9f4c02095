from pathlib import Path

import pytest

from monitor.config import config_from
from monitor.errors import InputError
from monitor.windows import HOUR

MARCH = 1772323200_000_000  # 2026-03-01 UTC


def model_with(shadow, version="v", **settings):
    predictions = {"path": "p.csv", "time": "ts", "predicted": "p", "label": "y", "version": version}
    models = {"m": {"predictions": predictions, "shadow": shadow, **settings}}
    return config_from({"models": models}, Path()).models["m"]


@pytest.mark.parametrize("shadow", ["2", ["2"], [2.0], {"version": 2}, [{"version": " 2"}]])
def test_a_bare_name_is_a_shadow_for_all_time(shadow):
    model = model_with(shadow)
    assert model.is_shadow("2", 0) and model.is_shadow("2", MARCH)
    assert not model.is_shadow("1", MARCH) and not model.is_shadow(None, MARCH)
    assert model.promoted_at("2", MARCH) is None


def test_two_versions_swap_roles_on_a_date_in_the_models_zone():
    swap = [{"version": "v2", "until": "2026-03-01"}, {"version": "v1", "from": "2026-03-01"}]
    model, swapped = model_with(swap, timezone="Etc/GMT+1"), MARCH + HOUR
    assert [model.is_shadow(name, swapped - 1) for name in ("v1", "v2")] == [False, True]
    assert [model.is_shadow(name, swapped) for name in ("v1", "v2")] == [True, False]
    assert [model.promoted_at("v2", now) for now in (swapped - 1, swapped)] == [None, swapped]


@pytest.mark.parametrize(
    ("shadow", "version", "message"),
    [
        (["v2"], None, "needs `version`"),
        (["v2", {"version": "v2", "until": "2026-03-01"}], "v", "listed twice"),
        ([{"version": "v2", "from": "2026-03-02", "until": "2026-03-01"}], "v", "later than `from`"),
        ([{"version": "v2", "untill": "2026-03-01"}], "v", "until"),
    ],
)
def test_mistakes_are_named(shadow, version, message):
    with pytest.raises(InputError, match=message):
        model_with(shadow, version)
