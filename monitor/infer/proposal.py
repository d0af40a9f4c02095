"""From files to a config: first the columns, then what a refresh makes of them."""

import re
from collections.abc import Callable
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from monitor.config import SourceConfig
from monitor.errors import InputError
from monitor.infer import classes, columns, tuning
from monitor.infer.columns import Hints
from monitor.infer.draft import Draft
from monitor.infer.profile import Profile
from monitor.refresh.cases import read_cases
from monitor.refresh.evaluation import evaluate
from monitor.sources.connection import Connection, connect
from monitor.sources.files.names import WILDCARD
from monitor.sources.relation import Request
from monitor.windows import HOUR

_UTC = ZoneInfo("UTC")


def infer_config(path: str, outcomes: str | None, hints: Hints, now: int, warn: Callable[[str], object]) -> str:
    """Commented YAML. Its paths are absolute, so that it works wherever it is saved."""
    draft = Draft(_model_name(path))
    with connect("init", _UTC, HOUR) as db:
        scored = _open(db, draft, "predictions", path, hints)
        _set_columns(draft, scored, _open(db, draft, "outcomes", outcomes, hints) if outcomes else scored, hints)
    _tune(draft, now, warn)
    return draft.as_yaml()


def _model_name(path: str) -> str:
    parts = [part for part in path.split("/") if not WILDCARD.search(part) and part.strip(".")]
    return re.sub(r"\W+", "_", "".join(parts[-1:]).split(".")[0]).strip("_")[:60] or "model"


def _open(db: Connection, draft: Draft, key: str, path: str, hints: Hints) -> Profile:
    try:
        source = SourceConfig.model_validate({"path": path, **hints.reading}, context={"folder": Path.cwd()})
    except ValidationError as invalid:
        raise InputError(f"{key}: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    draft.set(key, to={"path": source.path, **hints.reading})
    return Profile(db, source, Request(key, (), _UTC, HOUR))


def _set_columns(draft: Draft, scored: Profile, labels: Profile, hints: Hints) -> None:
    version = columns.find_version(scored)
    ids = columns.set_ids(draft, scored, labels, version, hints)
    time = columns.find_time(scored, hints)
    draft.set("predictions", "time", to=time.name)
    scores = [score for score in classes.score_columns(scored, hints) if score is not version]
    predicted, label = columns.find_predicted(scored, hints), None
    key, time_key = ("predictions", "label_time") if labels is scored else ("outcomes", "time")
    if labels is not scored or hints.label or not classes.set_one_hot(draft, scored, scores):
        label, is_guess = columns.find_label(labels, predicted, scores, hints)
        if predicted and not hints.predicted and not predicted.shares_classes_with(label):
            predicted = None
        classes.set_classes(draft, scored, label, scores, predicted)
        draft.set(key, "label", to=label.name, note="GUESS: the true class." if is_guess else "")
    if label_time := columns.find_label_time(labels, time):
        draft.set(key, time_key, to=label_time.name, note="When the label became known.")
    if version:
        draft.set("predictions", "version", to=version.name)
    if weight := next((column for column in scored.columns if column.words == ("sample", "weight")), None):
        draft.set("predictions", "weight", to=weight.name)
    if segments := columns.find_segments(scored, [*ids, time, predicted, label, version]):
        draft.set("segments", to=segments, note="Metrics are also kept for each value of these columns.")
    if label_time or labels is not scored or "unlabeled_as" in draft.settings:
        draft.set("labels_complete_after", to="1d")  # until the rows say


def _tune(draft: Draft, now: int, warn: Callable[[str], object]) -> None:
    output = draft.settings["predictions"]
    if "score" in output and "predicted" not in output:
        draft.set("threshold", to=0.5)
    model = draft.model()
    rows = read_cases(model, now).rows
    if not (rows.label < rows.classes).any():
        evaluate(model, now, warn)  # it knows why rows were rejected
        raise InputError(f"predictions: {output['path']} has no labelled prediction from before now.")
    if tuning.correct_positive(draft, model, rows):
        rows = read_cases(draft.model(), now).rows
    tuning.set_window(draft, model, rows)
    tuning.set_label_delay(draft, model, rows)
    tuned = draft.model()
    span = tuning.set_baseline(draft, tuned, evaluate(tuned, now).versions[0].windows)
    if tuned.threshold and tuned.positive_index is not None:
        chosen_on = rows.take(slice(*rows.time.searchsorted(span))) if span else rows
        tuning.set_threshold(draft, chosen_on, tuned.positive_index)
    tuned = draft.model()
    tuning.set_floors(draft, tuned, evaluate(tuned, now, warn).versions[0].baseline)
