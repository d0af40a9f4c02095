"""The columns of the log that were not searched, so that the answer can name them."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from monitor.analysis.explain.columns import Columns
from monitor.analysis.inputs import feature_columns, without_answers
from monitor.config import Model
from monitor.errors import InputError
from monitor.sources.columns import prediction_request
from monitor.sources.connection import connect
from monitor.sources.inputs import numbers_rows
from monitor.sources.kinds import all_of, source_of
from monitor.sources.paths import Steps, readings, spelled
from monitor.sources.relation import Request
from monitor.sources.source import Portion

_GLANCE = 100  # rows


def unsearched_columns(model: Model, columns: Columns) -> list[str]:
    """As `--columns` takes them. The fields of nested values are known only for files."""
    source = model.predictions
    try:
        names = _fields(model) if source.path and not source.query else feature_columns(model)
    except InputError:  # the answer stands without this note
        return []
    roles = [wanted.column for wanted in prediction_request(model.whole).columns]
    known = {_folded(name) for name in (*roles, *columns.searched, *columns.empty)}
    known_alone = {_folded(name) for name in columns.left_out}  # the fields within one may still be of use
    return [
        name
        for name in without_answers(model, names)
        if _folded(name) not in known_alone and known.isdisjoint(_folded(path.column) for path in readings(name))
    ]


def _folded(name: str) -> str:
    return name.strip().casefold()


def _fields(model: Model) -> list[str]:
    """Those that most of the newest file's first rows have. A rarer key may be data, such as a user's name."""
    source, request = model.predictions, Request(f"models.{model.name}.predictions", (), model.timezone, model.timeout)
    newest = Portion(all_of(model, "predictions", source).files[-1:])
    with connect(request.place, model.timezone, model.timeout) as db:
        relation = source_of(model, "predictions", source).open(db, request, newest)
        rows = db.execute(f"SELECT to_json(own) FROM ({relation.sql} LIMIT {_GLANCE}) AS own").fetchall()
    seen = Counter(
        spelled(column, steps)
        for (row,) in rows
        for column, value in json.loads(row).items()
        if column in relation.types and not numbers_rows(column)
        for steps in _plain_values(value)
    )
    return [name for name, count in seen.items() if 2 * count > len(rows)]


def _plain_values(value: object, steps: Steps = ()) -> Iterator[Steps]:
    if isinstance(value, str) and value.startswith(("{", "[")):  # text files give nested values as JSON
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _plain_values(inner, (*steps, key))
    elif not isinstance(value, list):
        yield steps
