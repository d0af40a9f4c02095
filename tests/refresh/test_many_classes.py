import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from monitor.refresh.evaluation import evaluate
from monitor.windows import DAY
from tests.builders import START, model_config

CLASSES, DAYS, ROWS_A_DAY = 1_000, 120, 2_000


def test_a_thousand_classes_take_little_memory_and_still_page(tmp_path):
    random = np.random.default_rng(0)
    day = np.repeat(np.arange(DAYS), ROWS_A_DAY)
    label = np.where(random.random(len(day)) < 0.05, 7, random.integers(0, CLASSES, len(day)))
    recall = np.where((label == 7) & (day >= DAYS - 5), 0.3, 0.9)
    answer = np.where(random.random(len(day)) < recall, label, random.integers(0, CLASSES, len(day)))
    columns = {
        "ts": (START + day * DAY).astype("datetime64[us]"),
        "answer": answer,
        "label": pa.array(label, mask=random.random(len(day)) < 0.02),
    }
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    model = model_config(
        tmp_path,
        predictions={"path": "rows.parquet", "time": "ts", "predicted": "answer", "label": "label"},
        classes=list(range(CLASSES)),
        threshold=None,
        floors={"7": {"recall": 0.8}},
    )

    tracemalloc.start()
    try:
        result = evaluate(model, START + DAYS * DAY)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    [version] = result.versions
    assert len(version.windows) == DAYS
    assert [(check.class_name, check.state) for check in version.checks if check.kind == "floor"] == [("7", "breach")]
    assert peak < 150e6  # dense matrices alone would take 1,900 MB
