"""One example of each kind of rejected row. They quote data, so they are for the terminal and the log only."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from monitor.engine.interface import Columns, Engine, Rejections
from monitor.engine.query import Mark, Query
from monitor.windows import EARLIEST, LATEST, rfc3339

_FAULTS = {
    Mark.BAD_LABEL: "has the label {label!r}, which is none of the `classes`",
    Mark.BAD_LABEL_TIME: "has a label whose time is unreadable (see `time_format`) or outside 1900 to 2199",
    Mark.BAD_LABEL_WEIGHT: "has an outcome whose weight is not a number from 0 up",
    Mark.CONFLICTING_LABELS: "has labels that differ, and no time that tells which is later",
    Mark.BAD_SCORE: "scores {scores}; a score is a number from 0 to 1, and several add up to 1",
    Mark.BAD_WEIGHT: "has a weight that is not a number from 0 up",
    Mark.BAD_PREDICTION: "has a `predicted` value that is none of the `classes`",
    Mark.REPEATED_ID: "repeats the id of an earlier prediction, with other values",
}


def examples(engine: Engine, rejections: Rejections, files: Sequence[str], has_bad_times: bool) -> dict[str, str]:
    """A sentence by reason. `files` names the predictions' files as they were opened."""
    query = dataclasses.replace(engine.query, detailed=True)
    scores, ids = query.aliases("score_"), query.aliases("id_")

    def place(row: Columns) -> str:
        file = f" in {files[int(row['file'][0])]}" if files and not query.model.predictions.query else ""
        return (f" with id {', '.join(_cell(row, alias) for alias in ids)}" if ids else "") + file

    malformed = query.predictions.example or (query.outcomes and query.outcomes.example)
    found = {"malformed_row": malformed} if malformed else {}
    for row in _one_of_each(engine, query, rejections):
        mark, written = Mark(int(row["mark"][0])), ", ".join(_cell(row, alias) for alias in scores[:10])
        fault = _FAULTS[mark].format(label=_cell(row, "written_label"), scores=written)
        found[mark.reason] = f"the prediction of {rfc3339(row['time'][0])}{place(row)} {fault}"
    if has_bad_times:
        untimed = f'"time" IS NULL OR "time" < {EARLIEST} OR "time" >= {LATEST}'
        row = engine.fetch(f"SELECT * FROM ({query.predictions.sql}) AS every WHERE {untimed} LIMIT 1")
        if len(row["file"]):
            scored = f" that scores {_cell(row, scores[0])}" if scores else ""
            found["bad_time"] = (
                f"a row{place(row)}{scored} has a value in {query.model.predictions.time!r} that is empty, "
                "unreadable (see `time_format`) or outside 1900 to 2199"
            )
    return found


def _one_of_each(engine: Engine, query: Query, rejections: Rejections) -> list[Columns]:
    times = sorted(dict(zip(rejections.mark.tolist(), rejections.time.tolist(), strict=True)).values())
    if not times:
        return []
    numbered = (
        'SELECT *, row_number() OVER (PARTITION BY mark ORDER BY "time") AS nth '
        f"FROM ({query.rows(times[0], times[-1] + 1)}) AS marked "
        f'WHERE "time" IN ({", ".join(map(str, times))}) AND mark > {Mark.ASSUMED}'
    )
    rows = engine.fetch(f"SELECT * FROM ({numbered}) AS numbered WHERE nth = 1 ORDER BY mark")
    return [{name: column[at : at + 1] for name, column in rows.items()} for at in range(len(rows["mark"]))]


def _cell(row: Columns, alias: str) -> str:
    value = row[alias][0]
    if value is None or value is np.ma.masked:
        return "nothing"
    return "something that is no number" if value != value else str(value)[:80]
