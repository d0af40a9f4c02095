import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.refresh.cases import case_reader
from monitor.windows import DAY
from tests.builders import START, model_config

PREDICTIONS = {"path": "*.csv", "time": "ts", "score": "score", "label": "label"}


def read(folder, columns, **settings):
    (folder / "a.csv").write_text("ts,score,label,age\n2026-01-01,0.9,1,30\n2026-01-02,,0,31\n2026-01-03,0.1,0,NA\n")
    (folder / "b.csv").write_text("ts,score,label\n2026-01-04,0.8,1\n")
    model = model_config(folder, predictions=PREDICTIONS, **settings)
    return case_reader(model, START + 9 * DAY, columns=columns)(model)


def test_a_column_is_empty_where_a_file_lacks_it_or_writes_no_value(tmp_path):
    np.testing.assert_equal(read(tmp_path, ["age"]).columns["age"], [30, np.nan, np.nan])


def test_rows_without_a_score_are_kept_apart(tmp_path):
    unscored = read(tmp_path, ["age"]).unscored
    assert (unscored.rows.time.tolist(), unscored.columns["age"].tolist()) == ([START + DAY], [31])


def test_a_column_that_no_file_has_is_refused_unless_it_is_an_input(tmp_path):
    assert np.isnan(read(tmp_path, ["aeg"], inputs=["aeg"]).columns["aeg"]).all()
    with pytest.raises(InputError, match=r"no column 'aeg'.*'age'"):
        read(tmp_path, ["aeg"])


def test_a_repeated_row_keeps_its_empty_numbers(tmp_path):
    rows = pd.DataFrame({"id": [1, 1, 2, 2], "ts": "2026-01-01", "score": 0.9, "label": 1, "age": [None, None, 30, 30]})
    rows.to_parquet(tmp_path / "a.parquet")
    model = model_config(tmp_path, predictions=PREDICTIONS | {"path": "a.parquet", "id": "id"})
    ages = case_reader(model, START + DAY, columns=["age"])(model).columns["age"]
    np.testing.assert_equal(np.sort(ages), [30, np.nan])
