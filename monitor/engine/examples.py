"""One example of each kind of rejected row. They quote data, so they are for the terminal and the log only."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from monitor.config import Model
from monitor.engine.interface import Engine, Rejections
from monitor.engine.query import Mark, Query, Repeats
from monitor.engine.questions import no_label
from monitor.sources.relation import Relation
from monitor.tables import Columns, Scoring
from monitor.windows import EARLIEST, LATEST, rfc3339

_EMPTY, _NO_NUMBER = "nothing", "something that is no number"
_FAULTS = {
    Mark.BAD_LABEL: "has the label {label!r}, which is none of the `classes`",
    Mark.BAD_LABEL_TIME: "has a label whose time is unreadable (see `time_format`) or outside 1900 to 2199",
    Mark.BAD_LABEL_WEIGHT: "has an outcome whose weight is not a number from 0 up",
    Mark.CONFLICTING_LABELS: "has labels that differ, and no time that tells which is later",
    Mark.BAD_SCORE: "scores {scores}; a probability is a number from 0 to 1. For other scores, set `score_kind: raw`",
    Mark.BAD_WEIGHT: "has a weight that is not a number from 0 up",
    Mark.BAD_PREDICTION: "has a `predicted` value that is none of the `classes`",
    Mark.REPEATED_ID: "repeats the id of an earlier prediction, with another time (as in a retry) or other values. "
    "The earliest usable row is kept",
}


def examples(engine: Engine, rejections: Rejections, files: Sequence[str], has_bad_times: bool) -> dict[str, str]:
    """A sentence by reason. `files` names the predictions' files as they were opened."""
    query = dataclasses.replace(engine.query, detailed=True)
    found = _unreadable(engine, query, files, has_bad_times)
    for row in _one_of_each(engine, query, rejections):
        found[Mark(int(row["mark"][0])).reason] = _sentence(query, row, files)
    return found


def examples_of_arrivals(
    engine: Engine, rejections: Rejections, files: Sequence[str], has_bad_times: bool
) -> dict[str, str]:
    """The same where only new rows were opened, so that a prediction and its outcome may not both be at hand."""
    query = dataclasses.replace(engine.query, detailed=True)
    found, none = _unreadable(engine, query, files, has_bad_times), no_label(query.model)
    predictions = query.checked_predictions(query.seen_predictions())
    labels = query.checked_outcomes(query.outcomes.sql) if query.outcomes else predictions
    for code, time in dict(zip(rejections.mark.tolist(), rejections.time.tolist(), strict=True)).items():
        mark = Mark(code)
        if mark in (Mark.CONFLICTING_LABELS, Mark.REPEATED_ID):
            found[mark.reason] = f"the prediction of {rfc3339(time)} {_FAULTS[mark]}"
            continue
        rows, condition = (
            (predictions, f"fault = {mark}") if mark >= Mark.BAD_SCORE else (labels, f"label = {none + mark}")
        )
        row = engine.fetch(f"SELECT *, {mark} AS mark FROM ({rows}) AS checked WHERE {condition} LIMIT 1")
        if len(row["mark"]):
            found[mark.reason] = _sentence(query, row, files)
    return found


def _score_fault(model: Model, scores: Sequence[str]) -> str:
    if model.predictions.confidence and model.scoring is not Scoring.RAW:
        return "has a `confidence` that is not a number from 0 to 1"
    if {_EMPTY, _NO_NUMBER}.intersection(scores):
        return "has a score that is empty or not a number"
    if model.scoring is Scoring.RAW:
        return "scores {scores}; a score is a finite number"
    if len(scores) > 1 and not model.multi_label:
        return (
            "scores {scores}; probabilities are numbers from 0 to 1 that add up to 1. For other scores, set "
            "`score_kind: raw`; for classes that do not exclude each other, `multi_label: true`"
        )
    return _FAULTS[Mark.BAD_SCORE]


def _fault(model: Model, mark: Mark, scores: Sequence[str]) -> str:
    if mark is Mark.BAD_SCORE:
        return _score_fault(model, scores)
    if mark is Mark.BAD_PREDICTION and not model.predictions.predicted:
        return "has no threshold. Start `threshold` with an entry for all rows"
    if mark is Mark.BAD_LABEL and model.multi_label:
        return "has the label {label!r}, which is neither a list of classes nor a 0 or 1 for each class"
    return _FAULTS[mark]


def _sentence(query: Query, row: Columns, files: Sequence[str]) -> str:
    scores = [_cell(row, alias) for alias in query.aliases("score_")]
    fault = _fault(query.model, Mark(int(row["mark"][0])), scores)
    fault = fault.format(label=_cell(row, "written_label"), scores=", ".join(scores[:10]))
    when = f" of {rfc3339(row['time'][0])}" if "time" in row else ""
    return f"the prediction{when}{_place(query, row, files)} {fault}"


def _place(query: Query, row: Columns, files: Sequence[str]) -> str:
    ids, has_file = query.aliases("id_"), files and "file" in row and not query.model.predictions.query
    file = f" in {files[int(row['file'][0])]}" if has_file else ""
    return (f" with id {', '.join(_cell(row, alias) for alias in ids)}" if ids else "") + file


def _unreadable(engine: Engine, query: Query, files: Sequence[str], has_bad_times: bool) -> dict[str, str]:
    scores, malformed = (
        query.aliases("score_"),
        query.predictions.example or (query.outcomes and query.outcomes.example),
    )
    found = {"malformed_row": malformed} if malformed else {}
    if has_bad_times:
        untimed = f'"time" IS NULL OR "time" < {EARLIEST} OR "time" >= {LATEST}'
        row = engine.fetch(f"SELECT * FROM ({query.predictions.sql}) AS every WHERE {untimed} LIMIT 1")
        if len(row["file"]):
            scored = f" that scores {_cell(row, scores[0])}" if scores else ""
            found["bad_time"] = (
                f"a row{_place(query, row, files)}{scored} has a value in {query.model.predictions.time!r} that is "
                "empty, unreadable (see `time_format`) or outside 1900 to 2199"
            )
    return found


def _one_of_each(engine: Engine, query: Query, rejections: Rejections) -> list[Columns]:
    times = sorted(dict(zip(rejections.mark.tolist(), rejections.time.tolist(), strict=True)).values())
    if not times:
        return []
    if query.embedded:
        query = _narrowed(query, times, set(rejections.mark.tolist()))
    numbered = (
        'SELECT *, row_number() OVER (PARTITION BY mark ORDER BY "time") AS nth '
        f"FROM ({query.rows(times[0], times[-1] + 1)}) AS marked "
        f'WHERE "time" IN ({", ".join(map(str, times))}) AND mark > {Mark.ASSUMED}'
    )
    rows = engine.fetch(f"SELECT * FROM ({numbered}) AS numbered WHERE nth = 1 ORDER BY mark")
    return [{name: column[at : at + 1] for name, column in rows.items()} for at in range(len(rows["mark"]))]


def _narrowed(query: Query, times: Sequence[int], marks: set[int]) -> Query:
    """A query of just the rows that bear on these marks at these times, since a join of all rows in SQL is slow."""
    predictions, outcomes = query.predictions, query.outcomes
    at_times = " UNION ALL ".join(f"({predictions.between(time, time + 1)})" for time in set(times))
    query = dataclasses.replace(query, predictions=Relation(at_times, predictions.types))
    if not query.aliases("id_"):
        return query
    wanted = f"SELECT ({', '.join(query.ids(predictions))}) FROM ({at_times}) AS timed"

    def with_those_ids(source: Relation, is_needed: bool) -> str:
        condition = f"({', '.join(query.ids(source))}) IN ({wanted})" if is_needed else "FALSE"
        return f"SELECT * FROM ({source.sql}) AS every WHERE {condition}"

    if Mark.REPEATED_ID in marks or (outcomes is None and Mark.CONFLICTING_LABELS in marks):
        lacks_id = " OR ".join(f"{part} IS NULL" for part in query.ids(predictions))
        has_id = f"SELECT * FROM ({with_those_ids(predictions, True)}) AS those WHERE NOT ({lacks_id})"
        query = dataclasses.replace(query, prediction_repeats=Repeats(has_id, lacks_id))
    if outcomes:
        labels = with_those_ids(outcomes, min(marks) < Mark.BAD_SCORE)
        query = dataclasses.replace(query, outcome_repeats=Repeats(labels, None))
    return query


def _cell(row: Columns, alias: str) -> str:
    value = row[alias][0] if alias in row else None
    if value is None or value is np.ma.masked:
        return _EMPTY
    return _NO_NUMBER if value != value else str(value)[:80]
