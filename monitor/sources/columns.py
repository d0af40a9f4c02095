"""The columns that a model needs from each of its sources, under the names that the query uses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from monitor.config import Model, Outcomes, Table
from monitor.sources.inputs import wanted_input
from monitor.sources.relation import ClassSlot, Kind, Request, Wanted

BY_CLASS = {"label": "has_", "predicted": "flags_"}  # how the aliases of a yes-or-no column for each class start
_KINDS = {
    "time": Kind.TIME,
    "label_time": Kind.TIME,
    "weight": Kind.NUMBER,
    "predicted": Kind.KEY,
    "version": Kind.KEY,
    "label": Kind.KEY,
}


def score_indexes(model: Model, table: Table) -> Sequence[int]:
    """The N of each alias score_N. That is its class, except that a confidence among many classes is score_0."""
    if table.score or table.confidence:
        return [model.positive_index or 0]
    return range(len(model.classes) if table.scores else 0)


def prediction_request(model: Model, extras: Sequence[str] = ()) -> Request:
    """`extras` are further columns to carry along, as extra_0, extra_1..."""
    wanted = (*_named(model, model.predictions), *_numbered("segment", model.segments, "segments"))
    if not model.predictions.predicted:
        wanted += tuple(_numbered("where", model.threshold_columns, "threshold.where"))
    # A column that later files lack is empty there, which may be the very fault that is looked for.
    carried = (replace(extra, optional=True) for extra in _extras(model, extras, "--columns"))
    return _request(model, "predictions", (*wanted, *carried))


def with_inputs(model: Model, request: Request) -> Request:
    """A request for predictions that also asks for the model's inputs."""
    if model.inputs != "auto":
        return replace(request, columns=(*request.columns, *map(wanted_input, model.inputs)))
    # The outcomes may be other columns of the same table.
    of_outcomes = outcome_request(model, model.outcomes).columns if model.outcomes else ()
    return replace(request, roles=tuple(wanted.column for wanted in (*request.columns, *of_outcomes)))


def outcome_request(model: Model, outcomes: Outcomes) -> Request:
    return _request(model, "outcomes", tuple(_named(model, outcomes)))


def set_request(model: Model, table: Table, key: str, extras: Sequence[str] = ()) -> Request:
    """A test, training or validation set. A column that it does not name is looked for under its name in production."""
    inherited = {column.alias: column for column in prediction_request(model).columns}
    if model.outcomes:
        inherited |= {column.alias: column for column in _named(model, model.outcomes) if _key(column) == "label"}
    left_out = {"version", "label_time", *(name for name in BY_CLASS if getattr(table, name))}
    left_out |= {"score", "scores", "confidence"} if table.has_scores else set()
    wanted = {
        alias: replace(column, optional=_key(column) != "label")
        for alias, column in inherited.items()
        if _key(column) not in left_out
    }
    wanted |= {column.alias: column for column in _named(model, table)}
    return _request(model, key, (*wanted.values(), *_extras(model, extras, "leakage.features")))


def _key(column: Wanted) -> str:
    return column.key.partition(".")[0]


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
        column = getattr(source, key, None)
        if isinstance(column, dict):
            yield from _by_class(model, BY_CLASS[key], column, kind, key)
        elif column:
            yield Wanted(key, column, Kind.NAMES if model.multi_label and key in BY_CLASS else kind, key)
    if isinstance(source, Table):
        if source.cluster:
            yield Wanted("cluster_key", source.cluster, Kind.KEY, "cluster")
        yield from _scores(model, source)


def _scores(model: Model, table: Table) -> Iterator[Wanted]:
    if isinstance(table.scores, str):
        for index, name in enumerate(model.classes):
            slot = ClassSlot(name, index, len(model.classes))
            yield Wanted(f"score_{index}", table.scores, Kind.NUMBER, "scores", slot=slot)
    elif column := table.score or table.confidence:
        [index] = score_indexes(model, table)
        yield Wanted(f"score_{index}", column, Kind.NUMBER, "score" if table.score else "confidence")
    else:
        yield from _by_class(model, "score_", table.scores, Kind.NUMBER, "scores")


def _by_class(model: Model, prefix: str, columns: Mapping[str, str], kind: Kind, key: str) -> Iterator[Wanted]:
    for name, column in columns.items():
        yield Wanted(f"{prefix}{model.classes.index(name)}", column, kind, f"{key}.{name}")
