"""Daily recall, precision, PR-AUC, ROC-AUC and Brier score by pandas and scikit-learn."""

import json
import sys
from collections import defaultdict

import pandas as pd
from sklearn import metrics

job, folder = sys.argv[1:]
rows = pd.read_parquet(f"{folder}/predictions.parquet")
if job == "B":
    latest = pd.read_parquet(f"{folder}/outcomes.parquet").sort_values("known").drop_duplicates("id", keep="last")
    rows = rows.merge(latest[["id", "label"]], on="id")
columns = {index: f"c{index}" for index in range(10)} if job == "C" else {1: "score"}
rows["predicted"] = rows[list(columns.values())].to_numpy().argmax(axis=1) if job == "C" else (rows.score >= 0.5) * 1

results = defaultdict(lambda: defaultdict(list))
for _, day in rows.groupby(rows.ts.dt.floor("D")):
    precision, recall, *_ = metrics.precision_recall_fscore_support(day.label, day.predicted)
    for index, column in columns.items():
        truth, score, own = day.label.to_numpy() == index, day[column].to_numpy(), results[index]
        own["recall"].append(recall[index])
        own["precision"].append(precision[index])
        own["pr_auc"].append(metrics.average_precision_score(truth, score))
        own["roc_auc"].append(metrics.roc_auc_score(truth, score))
        own["brier"].append(metrics.brier_score_loss(truth, score))
print(json.dumps(results))
