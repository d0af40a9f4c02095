"""The columns that a model needs from each of its sources, under the names that the query uses."""

from collections.abc import Iterator, Sequence

from monitor.config import Model, Outcomes, Table
from monitor.sources.relation import Kind, Request, Wanted

_KINDS = {
    "time": Kind.TIME,
    "label_time": Kind.TIME,
    "weight": Kind.NUMBER,
    "predicted": Kind.KEY,
    "version": Kind.KEY,
    "label": Kind.KEY,
}


def prediction_request(model: Model, extras: Sequence[str] = ()) -> Request:
    """`extras` are further columns to carry along, as extra_0, extra_1..."""
    wanted = (*_named(model, model.predictions), *_numbered("segment", model.segments, "segments"))
    return _request(model, "predictions", (*wanted, *_extras(model, extras, "--columns")))


def outcome_request(model: Model, outcomes: Outcomes) -> Request:
    return _request(model, "outcomes", tuple(_named(model, outcomes)))


def set_request(model: Model, table: Table, key: str, extras: Sequence[str] = ()) -> Request:
    """A test, training or validation set. A column that it does not name is looked for under its name in production."""
    inherited = {column.alias: column for column in prediction_request(model).columns}
    if model.outcomes:
        inherited["label"] = Wanted("label", model.outcomes.label, Kind.KEY, "label")
    left_out = ("version", "label_time", *(("score",) if table.score or table.scores else ()))
    wanted = {
        alias: Wanted(alias, column.column, column.kind, column.key, optional=alias != "label")
        for alias, column in inherited.items()
        if not alias.startswith(left_out)
    }
    wanted |= {column.alias: column for column in _named(model, table)}
    return _request(model, key, (*wanted.values(), *_extras(model, extras, "leakage.features")))


def _request(model: Model, key: str, columns: tuple[Wanted, ...]) -> Request:
    return Request(f"models.{model.name}.{key}", columns, model.timezone, model.timeout)


def _numbered(prefix: str, columns: Sequence[str], key: str) -> Iterator[Wanted]:
    return (Wanted(f"{prefix}_{index}", column, Kind.KEY, key) for index, column in enumerate(columns))


def _extras(model: Model, columns: Sequence[str], key: str) -> Iterator[Wanted]:
    for wanted in _numbered("extra", columns, key):
        is_time = wanted.column in model.leakage.feature_times
        yield Wanted(wanted.alias, wanted.column, Kind.TIME, "leakage.feature_times") if is_time else wanted


def _named(model: Model, source: Table | Outcomes) -> Iterator[Wanted]:
    yield from _numbered("id", source.id, "id")
    for key, kind in _KINDS.items():
        if column := getattr(source, key, None):
            yield Wanted(key, column, kind, key)
    if isinstance(source, Table):
        if source.cluster:
            yield Wanted("cluster_key", source.cluster, Kind.KEY, "cluster")
        if source.score:
            yield Wanted(f"score_{model.positive_index}", source.score, Kind.NUMBER, "score")
        for name, column in source.scores.items():
            yield Wanted(f"score_{model.classes.index(name)}", column, Kind.NUMBER, f"scores.{name}")
