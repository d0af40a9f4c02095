"""From logs to a config: first their shape and their columns, then what a refresh makes of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.errors import InputError
from monitor.infer import columns, evidence, joins, times, truth
from monitor.infer.classes import set_classes
from monitor.infer.column_profile import ColumnProfile
from monitor.infer.draft import Draft
from monitor.infer.findings import findings_of
from monitor.infer.hints import Hints
from monitor.infer.inputs import set_inputs
from monitor.infer.log import UTC, Log
from monitor.infer.outputs import Output, find_output
from monitor.infer.places import Place, places_of
from monitor.infer.reshaping import reshape_outcomes, reshape_predictions
from monitor.infer.several_labels import set_several_labels
from monitor.infer.shadows import set_shadow
from monitor.infer.thresholds import set_threshold_of_decisions
from monitor.infer.tuning import tune
from monitor.sources.connection import connect
from monitor.windows import HOUR
from monitor.wording import listing


@dataclass(frozen=True)
class Proposal:
    config: str  # commented YAML. Its paths are absolute, so that it works wherever it is saved.
    findings: Sequence[str]  # what was found, and what came of running the config


def infer_config(path: str, outcomes: str | None, hints: Hints, now: int, warn: Callable[[str], object]) -> Proposal:
    places = places_of(path, outcomes, hints.tables)
    draft = Draft(places["predictions"].name)
    with connect("init", UTC, HOUR) as db:
        logs = {key: Log(db, key, place.settings | hints.reading) for key, place in places.items()}
        predictions, labels = logs["predictions"], logs.get("outcomes", logs["predictions"])
        _reshape(predictions, labels, hints)
        _set_columns(draft, predictions, labels, hints)
        for key, log in logs.items():
            _set_source(draft, log, places[key])
    result = tune(draft, now, warn)
    return Proposal(draft.as_yaml(), findings_of(draft, result))


def _reshape(predictions: Log, labels: Log, hints: Hints) -> None:
    reshape_predictions(predictions)
    if labels is not predictions:
        reshape_outcomes(labels, predictions)
        if not hints.id and joins.derive_id(predictions, labels):
            predictions.read_again()


def _set_columns(draft: Draft, predictions: Log, labels: Log, hints: Hints) -> None:
    scored = predictions.profile
    time, version, weight = times.find_time(scored, hints), columns.find_version(scored), columns.find_weight(scored)
    hinted_label = labels.profile.named(hints.label, "--label") if hints.label else None
    output = find_output(scored, hints, [time, version, weight, hinted_label])
    join = joins.own_id(labels, hints) if labels is predictions else joins.find_join(predictions, labels, output, hints)
    for key, ids in (("predictions", join.own), ("outcomes", join.other)):
        if names := [column.name for column in ids]:
            draft.set(key, "id", to=names if len(names) > 1 else names[0], note=join.note * (key == "outcomes"))
    taken = [time, version, weight, *join.own, *join.other]
    answers = set_several_labels(draft, labels, join, output, hints) or _set_label(
        draft, labels, join, output, hints, taken
    )
    taken += answers

    label_time = times.find_label_time(labels.profile, time)
    if labels is predictions:
        times.set_times(draft, predictions, {"time": time} | ({"label_time": label_time} if label_time else {}))
    else:
        times.set_times(draft, predictions, {"time": time})
        times.set_times(draft, labels, {"time": label_time} if label_time else {})
    for key, column in (("version", version), ("weight", weight)):
        if column:
            draft.set("predictions", key, to=column.name)
    if any("," in value for score in output.scores[:1] for value in score.given) and not predictions.source.decimal:
        _set_decimal(draft, output.scores[0])
    holder = output.together.holder if output.together else None
    if segments := columns.find_segments(scored, [*taken, holder], lambda column: truth.is_determined(column, output)):
        draft.set("segments", to=segments, note="Metrics are also kept for each value of these columns.")
    if version:
        set_shadow(draft, version, join)
    aligned = [one if one.profile is scored else join.aligned(one) for one in answers if one and not one.is_nested]
    position = scored.find(predictions.position) if predictions.position else None
    set_inputs(draft, output, [*taken, holder, label_time, position], aligned)
    if label_time or labels is not predictions or "unlabeled_as" in draft.settings:
        draft.set("labels_complete_after", to="1d")  # a placeholder; `tune` measures the real delay


def _set_label(
    draft: Draft, labels: Log, join: joins.Join, output: Output, hints: Hints, taken: Sequence[ColumnProfile | None]
) -> list[ColumnProfile | None]:
    """Of a model that gives each row one class. Returns the columns that it used."""
    label, is_guess = truth.find_label(labels.profile, output.profile, output, hints, taken)
    aligned = join.aligned(label)
    predicted = truth.find_predicted(output.profile, aligned, output, taken)
    column = set_classes(draft, labels, aligned, output, predicted)
    draft.set(labels.key, "label", to=column, note="GUESS: the true class." if is_guess else "")
    if join.other and not join.note and len(aligned.given) > 200 and evidence.spread(aligned, output.signals) < 4:
        draft.notes["outcomes", "id"] = "GUESS: under this join the labels seem to have nothing to do with the scores."
    if "predicted" not in draft.settings["predictions"]:
        others = [] if hints.predicted else [column for column in output.profile.columns if column is not label]
        set_threshold_of_decisions(draft, output, [predicted, *others] if predicted else others)
        if hints.predicted and "threshold" not in draft.settings:
            raise InputError(
                f"{output.profile.place}: {hints.predicted!r} (--predicted) does not name the classes as "
                f"{label.name!r} does, and gives no threshold, since it does not change at one score. Leave the option "
                "out. Then set `threshold` in the config, or turn the decisions into classes in a `query`."
            )
    return [label, predicted]


def _set_decimal(draft: Draft, score: ColumnProfile) -> None:
    """Sets a decimal comma only on seeing "0,", where the comma cannot be a thousands separator."""
    if any(value.startswith(("0,", "-0,")) for value in score.given):
        draft.set("predictions", "decimal", to=",", note="Worked out from the scores that are there now.")


def _set_source(draft: Draft, log: Log, place: Place) -> None:
    for key, value in log.settings.items():
        draft.set(log.key, key, to=value, note=" ".join(step.note for step in log.steps) if key == "query" else "")
    if log.caution:
        draft.notes[(log.key,)] = log.caution
    if place.written_url and place.written_url != place.settings["url"]:
        draft.written[log.key, "url"] = place.written_url
    if place.new_variables:
        draft.notes[log.key, "url"] = (
            f"Set {listing(place.new_variables)} in the environment. A config keeps no secret."
        )
