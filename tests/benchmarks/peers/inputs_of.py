"""Daily drift of each input by Evidently or NannyML, at their defaults, with a log's first 28 days as the reference."""

import json
import os
import sys
from pathlib import Path

import pandas as pd

os.environ |= {"NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1"}  # or they may report their use


def with_evidently(reference, rest, numbers, texts):
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    definition = DataDefinition(numerical_columns=numbers, categorical_columns=texts)
    before = Dataset.from_pandas(reference[numbers + texts], data_definition=definition)
    sizes, alarms = [], []
    for _, day in rest.groupby(rest.ts.dt.floor("D")):
        filled = [column for column in numbers + texts if day[column].notna().any()]  # an empty one is an error
        now = Dataset.from_pandas(day[numbers + texts], data_definition=definition)
        found = Report([DataDriftPreset(columns=filled)]).run(now, before).dict()["metrics"]
        drifts = {one["config"]["column"]: one for one in found if "column" in one["config"]}
        assert not any("p_value" in one["config"]["method"] for one in drifts.values())
        sizes.append({column: one["value"] for column, one in drifts.items()})
        alarms.append({column: one["value"] >= one["config"]["threshold"] for column, one in drifts.items()})
    return pd.DataFrame(alarms).eq(True), pd.DataFrame(sizes)


def with_nannyml(reference, rest, numbers, texts):
    import nannyml

    calculator = nannyml.UnivariateDriftCalculator(
        numbers + texts, treat_as_categorical=texts, timestamp_column_name="ts", chunk_period="D"
    )
    found = calculator.fit(reference).calculate(rest).filter(period="analysis").to_df()
    alarms, sizes = (
        pd.DataFrame({column: found[column, "jensen_shannon", part] for column in numbers + texts})
        for part in ("alert", "value")
    )
    return alarms.eq(True), sizes


def drift_of(path):
    rows = pd.read_parquet(path).reset_index(drop=True)
    numbers = list(rows.select_dtypes("number"))
    texts = [column for column in rows if column not in ("ts", *numbers)]
    rows = rows.astype(dict.fromkeys(texts, object))
    is_early = rows.ts < rows.ts.min().floor("D") + pd.Timedelta(days=28)
    run = {"evidently": with_evidently, "nannyml": with_nannyml}[sys.argv[1]]
    return run(rows[is_early], rows[~is_early].reset_index(drop=True), numbers, texts)


def first_pick(path):
    """The column with the most alarms, and of those the one with the largest drift."""
    alarms, sizes = drift_of(path)
    return max(alarms, key=lambda column: (alarms[column].sum(), sizes[column].fillna(0).mean()))


folder = Path(sys.argv[2])
picks = [first_pick(path) for path in sorted(folder.glob("fault-*.parquet"))]
print(json.dumps([drift_of(folder / "healthy.parquet")[0].to_dict("list"), picks]))
