"""Daily recall, precision, PR-AUC and ROC-AUC by NannyML, with the first 28 days as its reference."""

import json
import sys

import nannyml
import pandas as pd

NAMES = {"recall": "recall", "precision": "precision", "pr_auc": "average_precision", "roc_auc": "roc_auc"}

rows = pd.read_parquet(f"{sys.argv[2]}/predictions.parquet")
rows["predicted"] = (rows.score >= 0.5).astype("int8")
in_reference = rows.ts < rows.ts.min().floor("D") + pd.Timedelta(days=28)
calculator = nannyml.PerformanceCalculator(
    metrics=list(NAMES.values()),
    y_true="label",
    y_pred="predicted",
    y_pred_proba="score",
    timestamp_column_name="ts",
    problem_type="classification_binary",
    chunk_period="D",
)
table = calculator.fit(rows[in_reference]).calculate(rows[~in_reference]).to_df()
print(json.dumps({1: {ours: table[theirs, "value"].tolist() for ours, theirs in NAMES.items()}}))
