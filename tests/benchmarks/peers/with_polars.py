"""Daily recall, precision, PR-AUC, ROC-AUC and Brier score by Polars and rapidstats. In D, also of each segment."""

import json
import sys
from collections import defaultdict

import polars as pl
from rapidstats import metrics

job, folder = sys.argv[1:]
segments = ["region", "channel"] if job == "D" else []


def scan(name):
    if job == "D":  # numbers sort and join much faster than text
        return pl.scan_parquet(f"{folder}/{name}/*.parquet").with_columns(pl.col("id").hash())
    return pl.scan_parquet(f"{folder}/{name}.parquet")


def measure(day, results):
    for index, column in columns.items():
        truth, score, own = day["label"] == index, day[column], results.setdefault(index, defaultdict(list))
        matrix = metrics.confusion_matrix(truth, day["predicted"] == index)
        own["recall"].append(matrix.tpr)
        own["precision"].append(matrix.precision)
        own["pr_auc"].append(metrics.average_precision(truth, score))
        own["roc_auc"].append(metrics.roc_auc(truth, score))
        own["brier"].append(metrics.brier_loss(truth, score))


rows = scan("predictions").with_columns(pl.col(segments).cast(pl.Categorical))
if job in "BD":
    latest = scan("outcomes").sort("known").unique("id", keep="last")
    rows = rows.join(latest.select("id", "label"), on="id", how="left").drop("id").drop_nulls("label")
columns = {index: f"c{index}" for index in range(10)} if job == "C" else {1: "score"}
predicted = pl.concat_list(columns.values()).list.arg_max() if job == "C" else (pl.col("score") >= 0.5).cast(pl.Int8)
rows = rows.with_columns(pl.col("ts").dt.date(), predicted=predicted).collect()

results = {"segments": {segment: defaultdict(dict) for segment in segments}}
for _, day in sorted(rows.partition_by("ts", as_dict=True).items()):
    measure(day, results)
    for segment in segments:
        for (value,), part in day.partition_by(segment, as_dict=True).items():
            measure(part, results["segments"][segment][value])
print(json.dumps(results))
