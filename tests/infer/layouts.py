"""One set of predictions, written the way that each serving stack logs them."""

import base64
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 900
DICE = np.random.default_rng(5)
TIMES = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.sort(DICE.integers(0, 40 * 86400, ROWS)), "s")
STAMPS = list(TIMES.strftime("%Y-%m-%dT%H:%M:%SZ"))
IDS = [f"txn-{DICE.bytes(6).hex()}" for _ in range(ROWS)]
REQUESTS = [DICE.bytes(16).hex() for _ in range(ROWS)]
AMOUNTS = DICE.random(ROWS).round(3).tolist()
BATCHES = np.split(np.arange(ROWS), np.flatnonzero(DICE.random(ROWS - 1) < 0.4) + 1)
SINGLES = np.arange(ROWS)[:, None]


@dataclass(frozen=True)
class Model:
    """What a log holds. `true` has a column for each class, and so has `scores`."""

    classes: list
    true: np.ndarray
    scores: np.ndarray

    @cached_property
    def labels(self):
        return [self.classes[index] for index in self.true.argmax(axis=1)]

    def entries(self, row):
        pairs = sorted(zip(self.classes, self.scores[row].tolist(), strict=True), key=lambda pair: -pair[1])
        return [{"label": name, "score": score} for name, score in pairs]

    def named(self, *classes):
        return Model(list(classes), self.true, self.scores)


def _model(classes, shares):
    true = np.eye(len(classes), dtype=bool)[DICE.choice(len(classes), ROWS, p=shares)]
    odds = np.exp(DICE.normal(size=true.shape) + 2 * true) * shares
    return Model(classes, true, odds / odds.sum(axis=1, keepdims=True))


BINARY = _model([0, 1], [0.85, 0.15])
THREE = _model(["billing", "outage", "other"], [0.5, 0.2, 0.3])
_TAGGED = DICE.random((ROWS, 3)) < [0.3, 0.1, 0.2]
TAGS = Model(["spam", "abuse", "nsfw"], _TAGGED, 1 / (1 + np.exp(2 - 3 * _TAGGED - DICE.normal(size=(ROWS, 3)))))
P = BINARY.scores[:, 1].tolist()
TAG_LISTS = [[name for name, has in zip(TAGS.classes, row, strict=True) if has] for row in _TAGGED]


def save(name, rows):
    """Records, or columns, in the format that the name says."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table(rows) if isinstance(rows, dict) else pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        records = pd.DataFrame(rows).to_dict("records") if isinstance(rows, dict) else rows
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def outcomes(model=BINARY, ids=IDS, key="txn_id"):
    return save("outcomes.csv", pd.DataFrame({key: ids, "label": model.labels}).sample(frac=1, random_state=1))


def sagemaker(answer, encoding="CSV", model=BINARY, has_inference_id=lambda row: False, batches=SINGLES):
    """`answer` gives the text for one row. `encoding` may be a function of the row."""
    captured, truth = {}, {}
    for batch in batches:
        row = batch[0]
        how = encoding(row) if callable(encoding) else encoding
        wrap = encoded if how == "BASE64" else str
        sides = {"Input": "\n".join(f"{AMOUNTS[one]},3,0.5" for one in batch), "Output": "\n".join(map(answer, batch))}
        data = {
            f"endpoint{side}": {
                "observedContentType": "text/csv",
                "mode": side.upper(),
                "data": wrap(text),
                "encoding": how,
            }
            for side, text in sides.items()
        }
        metadata = {"eventId": REQUESTS[row], "inferenceTime": STAMPS[row]}
        metadata |= {"inferenceId": IDS[row]} if has_inference_id(row) else {}
        week = TIMES[row].to_period("W")
        captured.setdefault(week, []).append({"captureData": data, "eventMetadata": metadata, "eventVersion": "0"})
        label = {"data": "\n".join(str(model.labels[one]) for one in batch), "encoding": "CSV"}
        event = {"eventId": metadata.get("inferenceId", REQUESTS[row])}
        truth.setdefault(week, []).append({"groundTruthData": label, "eventMetadata": event, "eventVersion": "0"})
    for week in captured:
        save(f"capture/AllTraffic/{week.start_time:%Y/%m/%d/%H}/00-00-000.jsonl", captured[week])
        save(f"truth/{week.end_time + pd.Timedelta(days=2):%Y/%m/%d/%H}/labels.jsonl", truth[week])
    return "capture", "truth"


def databricks(answer=P.__getitem__, batches=SINGLES, request="dataframe_records", failures=0):
    rows = []
    for batch in batches:
        asked = {
            "dataframe_records": [{"txn_id": IDS[row], "ratio": AMOUNTS[row]} for row in batch],
            "dataframe_split": {"columns": ["ratio", "txn_id"], "data": [[AMOUNTS[row], IDS[row]] for row in batch]},
            "inputs": [[AMOUNTS[row], 3] for row in batch],
        }
        rows.append(
            {
                "client_request_id": REQUESTS[batch[0]],
                "databricks_request_id": REQUESTS[batch[0]][::-1],
                "date": TIMES[batch[0]].date(),
                "timestamp_ms": int(TIMES[batch[0]].timestamp() * 1000),
                "status_code": 200,
                "sampling_fraction": 1.0,
                "execution_time_ms": 20 + int(batch[0]) % 50,
                "request": json.dumps({request: asked[request]}),
                "response": json.dumps({"predictions": [answer(row) for row in batch]}),
            }
        )
    error = json.dumps({"error_code": "BAD_REQUEST", "message": "No such column"})
    for index, row in enumerate(rows[:failures]):
        ids = {"client_request_id": f"failed{index}", "databricks_request_id": f"f{index}"}
        rows.append(row | ids | {"status_code": 400 + 100 * (index % 2), "response": error if index % 2 else None})
    metadata = [[("endpoint_name", "fraud"), ("model_name", "fraud"), ("model_version", "3")]] * len(rows)
    table = pa.Table.from_pylist(rows).append_column(
        "request_metadata", pa.array(metadata, pa.map_(pa.string(), pa.string()))
    )
    pq.write_table(table, "payload.parquet")
    return "payload.parquet"


def outcomes_by_position(first=0, separator=None):
    requests = [REQUESTS[batch[0]] for batch in BATCHES for _ in batch]
    positions = [first + index for batch in BATCHES for index in range(len(batch))]
    if separator:
        return outcomes(ids=[f"{one}{separator}{at}" for one, at in zip(requests, positions, strict=True)], key="id")
    return save("outcomes.csv", {"request_id": requests, "row_index": positions, "label": BINARY.labels})


def v1(batch, model=BINARY):
    instances = [{"txn_id": IDS[row], "ratio": AMOUNTS[row]} for row in batch]
    return {"instances": instances}, {"predictions": model.scores[batch].tolist()}


def v2(batch, model=BINARY):
    def tensor(name, datatype, values):
        values = np.array(values)
        return {"name": name, "shape": list(values.shape), "datatype": datatype, "data": values.ravel().tolist()}

    inputs = [
        tensor("features", "FP32", [[AMOUNTS[row], 0.25] for row in batch]),
        tensor("txn_id", "BYTES", [IDS[row] for row in batch]),
    ]
    outputs = [tensor("predict_proba", "FP64", model.scores[batch])]
    return {"inputs": inputs}, {"model_name": "fraud", "model_version": "1", "id": "0", "outputs": outputs}


def kserve(protocol, batches=SINGLES, payload="data"):
    """As CloudEvents, or with `payload="Bytes"` as the logger stores them itself."""
    events = []
    for batch in batches:
        for kind, body in zip(("request", "response"), protocol(batch), strict=True):
            kind, row = f"org.kubeflow.serving.inference.{kind}", batch[0]
            body = body if payload == "data" else encoded(json.dumps(body))
            if payload == "Bytes":
                event = {
                    "ContentType": "application/json",
                    "ReqType": kind,
                    "Id": REQUESTS[row],
                    "Component": "predictor",
                }
            else:
                event = {"specversion": "1.0", "id": REQUESTS[row], "source": "http://localhost:9081/", "type": kind}
                event |= {"datacontenttype": "application/json", "time": STAMPS[row], "inferenceservicename": "fraud"}
            events.append((f"{TIMES[row]:%Y-%m-%d}" if payload == "Bytes" else "all", event | {payload: body}))
    for folder in {folder for folder, _ in events}:
        save(f"events/{folder}/log.json", [event for own, event in events if own == folder])
    return "events"


def vertex(answer, instance=lambda row: {"txn_id": IDS[row], "ratio": AMOUNTS[row], "signup_date": "2019-05-04"}):
    for day, rows in pd.Series(range(ROWS)).groupby(TIMES.floor("2D")):
        folder = f"batches/prediction-fraud-{day:%Y_%m_%d}T06_28_43_123Z"
        records = [{"instance": instance(row), "prediction": answer(row)} for row in rows]
        save(f"{folder}/prediction.results-00000-of-00001", records)
        Path(folder, "prediction.errors_stats-00000-of-00001").touch()
    return "batches"


def flat(name="log.jsonl", **columns):
    return save(name, {"id": IDS, "ts": STAMPS, **columns})


def each(value):
    return [value(row) for row in range(ROWS)]


def spark(model=BINARY, name="scored.parquet", has_probability=True, has_prediction=True):
    def vectors(matrix):
        return [{"type": 1, "size": None, "indices": None, "values": row} for row in np.array(matrix).tolist()]

    margins = np.log(model.scores) - np.log(model.scores).mean(axis=1, keepdims=True)
    columns = {"features": vectors([[amount, 1 - amount] for amount in AMOUNTS]), "rawPrediction": vectors(margins)}
    columns |= {"probability": vectors(model.scores)} if has_probability else {}
    columns |= {"prediction": model.scores.argmax(axis=1) * 1.0} if has_prediction else {}
    return flat(name, label=model.true.argmax(axis=1) * 1.0, **columns)


def long_rows(model, truth):
    """`truth` gives the further columns of a row and a class."""
    return [
        {"id": IDS[row], "ts": STAMPS[row], "class": entry["label"], "score": entry["score"], "rank": rank}
        | truth(row, model.classes.index(entry["label"]))
        for row in range(ROWS)
        for rank, entry in enumerate(model.entries(row))
    ]
