"""Opens a model's sources, of whatever kind, as one engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from monitor.config import Model, Table
from monitor.engine.embedded import EmbeddedEngine
from monitor.engine.interface import Engine
from monitor.engine.query import Query
from monitor.errors import InputError, SourceError
from monitor.sources.columns import outcome_request, prediction_request, set_request, with_inputs
from monitor.sources.connection import connect
from monitor.sources.files import changed_under_a_view
from monitor.sources.kinds import all_of, source_of
from monitor.sources.paths import readings
from monitor.sources.relation import File, Relation, Wanted
from monitor.sources.source import Portion
from monitor.windows import EARLIEST, LATEST


class Rewritten(SourceError):
    """Reading again may work."""


def whole_sources(model: Model) -> tuple[Portion, Portion]:
    return all_of(model, "predictions", model.predictions), all_of(model, "outcomes", model.outcomes)


def is_on_a_cluster(model: Model) -> bool:
    url = model.predictions.url or ""
    return url.startswith(("trino:", "trino+", "sc:")) and url == (model.outcomes or model.predictions).url


@contextmanager
def open_engine(
    model: Model,
    now: int,
    predictions: Portion,
    outcomes: Portion,
    extras: Sequence[str] = (),
    *,
    reads_inputs: bool = False,
) -> Iterator[Engine]:
    if is_on_a_cluster(model):
        from monitor.engine.cluster.engine import open_cluster

        with open_cluster(model, now, predictions, outcomes, reads_inputs=reads_inputs) as cluster:
            if cluster:
                yield cluster
                return
    with open_locally(model, now, predictions, outcomes, extras, reads_inputs=reads_inputs) as engine:
        yield engine


@contextmanager
def open_locally(
    model: Model,
    now: int,
    predictions: Portion,
    outcomes: Portion,
    extras: Sequence[str] = (),
    *,
    reads_inputs: bool = False,
) -> Iterator[EmbeddedEngine]:
    place = f"models.{model.name}"
    with connect(place, model.timezone, model.timeout) as db:
        source = source_of(model, "predictions", model.predictions)
        request = prediction_request(model, extras)
        scored = source.open(db, with_inputs(model, request) if reads_inputs else request, predictions)
        labels, files = None, _settled(predictions, scored)
        if model.outcomes:
            source = source_of(model, "outcomes", model.outcomes)
            labels = source.open(db, outcome_request(model, model.outcomes), outcomes)
            files += _settled(outcomes, labels)
        try:
            yield EmbeddedEngine(db, Query(model, scored, labels, now, embedded=True))
        finally:  # whatever came of the read, a result or any fault, is void if a file was rewritten meanwhile
            if file := next(filter(changed_under_a_view, files), None):
                raise Rewritten(
                    f"{place}: {file.name} changed while it was read. Write new rows to new files."
                ) from None


@contextmanager
def open_set(
    model: Model, table: Table, key: str, extras: Sequence[str] = (), *, merges_repeats: bool = False
) -> Iterator[EmbeddedEngine]:
    """A test, training or validation set. Rows without a time get the earliest one."""
    request = set_request(model, table, key, extras)
    with connect(request.place, model.timezone, model.timeout) as db:
        rows = source_of(model, key, table).open(db, request, all_of(model, key, table))
        kept = ", ".join(alias for alias in rows.types if alias != "time")
        time = (
            f'CASE WHEN "time" BETWEEN {EARLIEST} AND {LATEST - 1} THEN "time" END' if "time" in rows.types else "NULL"
        )
        sql = f'SELECT file, {kept}, coalesce({time}, {EARLIEST}) AS "time" FROM ({rows.sql}) AS set_rows'
        timed = Relation(sql, {**rows.types, "time": "BIGINT"}, rows.parameters, rows.malformed, rows.example)
        if not table.has_scores:
            table = table.model_copy(update={"confidence": model.predictions.confidence})
        own = {"predictions": table, "outcomes": None, "unlabeled_as": None}
        query = Query(model.model_copy(update=own), timed, None, LATEST, embedded=True)
        yield EmbeddedEngine(db, query, merges_repeats=merges_repeats)


def why_absent(model: Model, wanted: Wanted, portion: Portion, now: int) -> str:
    """What the source says when it is made to give an input that it lacks, which names the near misses."""
    if model.predictions.url and len(readings(wanted.column)) > 1:  # it would have to send its rows to tell
        return ""
    request = prediction_request(model)
    request = replace(request, columns=(*request.columns, replace(wanted, optional=False)))
    try:
        with connect(request.place, model.timezone, model.timeout) as db:
            source_of(model, "predictions", model.predictions).open(db, request, Portion(portion.files[-1:], since=now))
    except InputError as error:
        return str(error).removeprefix(error.summary).strip()
    return ""


def _settled(portion: Portion, relation: Relation) -> list[File]:
    """The others were skipped, or read from a copy."""
    return [file for position, file in enumerate(portion.files) if position not in relation.unsettled]
