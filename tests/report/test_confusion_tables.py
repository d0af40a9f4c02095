import re

import numpy as np
import pandas as pd

from recallwatch import Monitor


def test_classes_that_a_matrix_leaves_out_share_a_column(tmp_path):
    rng, times = np.random.default_rng(0), pd.date_range("2026-01-01", periods=4000, freq="min")
    rows = pd.DataFrame({"ts": times, "label": np.arange(4000) % 40, "guess": rng.integers(40, size=4000)})
    Monitor(rows, time="ts", predicted="guess", label="label", classes=range(40)).audit(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "The 30 classes with the most errors, of 40" in page
    tables = re.findall(r"<h3>This period.*?</table>", page, re.DOTALL)
    assert "others" in tables[-1]
    assert sum(map(int, re.findall(r'--heat: \d+%">(\d+)', "".join(tables)))) == 30 * 100
