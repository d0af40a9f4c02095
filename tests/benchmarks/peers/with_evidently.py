"""Daily recall, precision and ROC-AUC by Evidently, which has no PR-AUC."""

import json
import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report, metrics

rows = pd.read_parquet(f"{sys.argv[2]}/predictions.parquet")
definition = DataDefinition(classification=[BinaryClassification(target="label", prediction_probas="score")])
results = {"recall": [], "precision": [], "roc_auc": []}
for _, day in rows.groupby(rows.ts.dt.floor("D")):
    report = Report([metrics.Recall(), metrics.Precision(), metrics.RocAuc()])
    found = report.run(Dataset.from_pandas(day[["label", "score"]], data_definition=definition)).dict()["metrics"]
    for values, metric in zip(results.values(), found, strict=True):
        values.append(float(metric["value"]))
print(json.dumps({1: results}))
