"""The limits on segment values and versions hold for a day, so that age alone reaches none."""

import pytest

from monitor import limits
from monitor.errors import InputError
from tests.oracle import as_json, assert_same
from tests.upkeep.days import ROWS, Days, each


@pytest.fixture
def site(tmp_path, storage, monkeypatch):
    monkeypatch.setattr(limits, "SEGMENT_VALUES", 10)
    monkeypatch.setattr(limits, "VERSIONS", 10)
    with Days(tmp_path, storage, versions=True) as site:
        yield site


def add_day(site, day, column, values):
    names = [f"{day}-{row // 2 % values}" for row in range(ROWS)]
    site.predict(day, 0.9 if day < 3 else 0.3, **{"version": "v1", column: names})
    site.label(day)


@pytest.mark.parametrize("column", ["region", "version"])
def test_a_column_that_gains_values_every_day_still_pages(site, column):
    for day in range(6):
        add_day(site, day, column, values=4)
        if day % 2:
            result = site.refresh()
    assert result.breached
    assert each("rows", result) == [ROWS] * 6
    assert_same(as_json(result), site.evaluated())


@pytest.mark.parametrize("column", ["region", "version"])
def test_too_many_values_in_one_day_are_refused(site, column):
    add_day(site, 0, column, values=11)
    with pytest.raises(InputError, match=f"'{column}'.* 10 "):
        site.evaluated()
    health = site.try_refresh().health
    assert not health.source_up
    assert f"'{column}'" in health.error
