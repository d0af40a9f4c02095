"""What analyses read beside the predictions: feature columns, the baseline's rows, and offline sets."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from monitor.analysis.finding import CannotAnalyse, Scope
from monitor.analysis.sample import Sample, select
from monitor.config import Model, Outcomes, Table
from monitor.errors import InputError
from monitor.refresh.cases import Cases, baseline_span, column_names, read_set
from monitor.sources.casts.columns import find_path
from monitor.sources.columns import outcome_request, prediction_request, set_request
from monitor.sources.paths import readings
from monitor.windows import Span

Warn = Callable[[str], object] | None
ColumnsOf = Callable[[Model], Sequence[str]]

_MOST_FEATURES = 50  # read unasked
_ANSWER_KEYS = ("label", "score", "scores", "predicted", "confidence")


def columns_ahead(model: Model, columns: ColumnsOf | None) -> Sequence[str]:
    """Before the sources are first read. If they cannot be, that read says best why."""
    with suppress(InputError):
        return columns(model) if columns else ()
    return ()


def feature_columns(model: Model) -> list[str]:
    """The columns of the predictions that have no other role."""
    return _features(model, column_names(model, model.predictions, "predictions"))


def without_answers(model: Model, names: list[str]) -> list[str]:
    """Without the columns that make the label or the model's output, in any of its sources."""
    tables = (model.predictions, model.outcomes, model.baseline, model.leakage.train, model.leakage.validation)
    sources = [table for table in tables if isinstance(table, Table | Outcomes)]
    given = (getattr(source, key, None) for source in sources for key in _ANSWER_KEYS)
    paths = [path for one in given if one for path in (one.values() if isinstance(one, dict) else [one])]
    answers = {names[position] for path in paths for position in find_path(path, names)[0]}
    for source in sources:
        if source.query:
            from monitor.analysis.lineage import origins_of

            made = [reading.column for path in paths for reading in readings(path)]
            answers |= origins_of(made, source.query, source.url, names)
    return [name for name in names if name not in answers]


def read_sets(model: Model) -> dict[str, Sample]:
    tables = {
        "training set": ("train", model.leakage.train),
        "validation set": ("validation", model.leakage.validation),
    }
    return {name: _read_set(model, table, f"leakage.{key}", None) for name, (key, table) in tables.items() if table}


def baseline_sample(
    model: Model, cases: Cases, scope: Scope, span: Span | None = None, columns: Sequence[str] | None = ()
) -> Sample | None:
    """A test set comes with those of `columns` that it has; with its features if that is None."""
    if isinstance(model.baseline, Table):
        return _read_set(model, model.baseline, "baseline", columns)
    if (span := span or baseline_span(model, cases)) is not None:
        for version in dict.fromkeys((scope.version, None)):
            with suppress(CannotAnalyse):
                return select(model, cases, Scope(start=span[0], end=span[1], version=version))
    return None


def _read_set(model: Model, table: Table, key: str, columns: Sequence[str] | None) -> Sample:
    names = column_names(model, table, key) if columns is None or columns else []
    if columns is None:
        columns = _features(model, names, [wanted.column for wanted in set_request(model.whole, table, key).columns])
    sample = Sample.of_set(model, read_set(model, table, key, _among(columns, names)))
    if not len(sample):
        raise InputError(f"models.{model.name}.{key}: no row has a usable label. Check its `label` and its scores.")
    return sample


def _features(model: Model, names: list[str], roles: Sequence[str] = ()) -> list[str]:
    """Columns with a role in production are left out of offline sets too."""
    requests = [
        prediction_request(model.whole),
        *([outcome_request(model.whole, model.outcomes)] if model.outcomes else []),
    ]
    roles = [*roles, *(wanted.column for request in requests for wanted in request.columns)]
    others = [
        name for name in without_answers(model, names) if not _among([name], [*roles, *model.leakage.feature_times])
    ]
    return _among([*model.leakage.feature_times, *(model.leakage.features or others[:_MOST_FEATURES])], names)


def _among(wanted: Iterable[str], names: Iterable[str]) -> list[str]:
    known = {name.strip().casefold() for name in names}
    return [name for name in dict.fromkeys(wanted) if name.strip().casefold() in known]
