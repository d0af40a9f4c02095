"""Where misses and false alarms gather, and whether a drop is a change of mix or real decay."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.analysis.drop import Drop
from monitor.analysis.features import Feature
from monitor.analysis.finding import Finding, ReportTable, Scope, Status
from monitor.analysis.inputs import feature_columns, searchable
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.mistakes import confused_classes, wrong_rows
from monitor.analysis.sample import FEWEST_CASES, Sample, choose_class, classes_by_need, select
from monitor.analysis.weak_spots import DEPTH, Errors, Where, weak_spots
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.stats.metrics import measure
from monitor.stats.ragged import Runs
from monitor.stats.summarise import summarise
from monitor.wording import capitalised, listing, metric_name, percent, plural

_MOST_CLASSES = 10  # searched one by one when none is asked for
_FEWEST_ROWS = 4 * FEWEST_CASES
_LOCAL = 0.25  # a segment that holds this much of the errors, in excess, is the place to repair
_PLURALS = {"miss": "misses", "false_alarm": "false alarms", "error": "errors"}


@dataclass(frozen=True)
class _Target:
    kind: str  # a key of _PLURALS
    class_index: int | None  # None: errors of any class

    def errors(self, sample: Sample) -> Errors:
        rows = sample.rows
        if self.kind == "false_alarm":
            members, wrong = np.flatnonzero(rows.label != self.class_index), rows.predicted == self.class_index
        else:
            members = np.arange(len(rows)) if self.kind == "error" else np.flatnonzero(rows.label == self.class_index)
            wrong = rows.predicted != rows.label
        weight = np.ones(len(members)) if rows.weight is None else rows.weight[members]
        return Errors(members, weight, weight * wrong[members])


def analyse(inquiry: Inquiry, columns: Sequence[str] = ()) -> Finding:
    """Searches the segments and `columns`; with neither, the columns that look like they describe a case."""
    model = inquiry.model
    cases = inquiry.cases(list(dict.fromkeys(columns)) if model.segments or columns else feature_columns(model))
    named = [*model.segments, *columns] or searchable(model, cases)
    cases = replace(cases, columns={name: cases.columns[name] for name in named})
    return inquiry.with_caveats(explain(model, cases, inquiry.scope, inquiry.baseline(model, cases, named)), cases)


def explain(model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None) -> Finding:
    sample = select(model, cases, scope)
    index = choose_class(sample)
    focus = index if scope.class_name is not None or model.positive_index is not None else None
    features = _features(sample)
    targets = [_Target("miss", index), _Target("false_alarm", index)]
    if focus is None:
        targets = [*(_Target("miss", each) for each in classes_by_need(sample)[:_MOST_CLASSES]), _Target("error", None)]
    segments: list[dict[str, Any]] = []
    for target in targets if features else ():
        errors = target.errors(sample)
        if len(errors.members) >= _FEWEST_ROWS:
            segments += _described(model, target, errors, weak_spots(errors, features, len(targets)))
    drop = Drop.of(baseline, sample, index)
    # Misses lead when recall is what is wrong. Otherwise kinds of error are set side by side by their own totals.
    missed = _missed_floors(sample)
    under_floor = missed.get((index, "recall"))
    recall_fails = bool(under_floor or (drop and drop.is_real))
    segments.sort(key=lambda spot: (recall_fails and spot["kind"] != "miss", -spot["excess_share"]))

    confused = confused_classes(sample, focus)
    status, verdict, advice = _conclude(sample, index, features, segments, drop)
    if under_floor and not (drop and drop.is_real):
        status, verdict = "act", f"{under_floor} {verdict}"
        if not any(spot["class"] == model.classes[index] and spot["excess_share"] > _LOCAL for spot in segments):
            advice.insert(
                0, "Recall is low all over: `recallwatch threshold` says whether to retrain or move the threshold."
            )
    other_floors = [said for (each, _), said in missed.items() if scope.class_name is None or each == index]
    if status == "fine" and other_floors:
        status, verdict = "act", f"{other_floors[0]} {verdict}"
        advice.insert(0, "`recallwatch threshold` says whether to retrain or move the threshold.")
    tables = [
        _segment_table(segments, many_classes=focus is None),
        *([drop.table()] if drop and drop.is_real and drop.mix else []),
    ]
    if model.positive_index is None and confused.rows:
        true, said, _, share = confused.rows[0]
        verdict += f" The commonest confusion is {true} taken for {said} ({share:.0%} of {true})."
        tables.append(confused)
    method = (
        f"Searched up to {DEPTH} conditions at once on {listing((feature.name for feature in features), 12)}. "
        "A segment is listed only if rows held back from its search show it too."
    )
    return Finding(
        kind="explain",
        model=model.name,
        class_name=None if focus is None else model.classes[focus],
        title="Where the errors are" + ("" if focus is None else f", for class {model.classes[focus]}"),
        status=status,
        verdict=verdict,
        advice=tuple(advice),
        notes=(*sample.describe(), *([method] if features else [])),
        tables=(*tables, wrong_rows(sample, focus)),
        data={
            **sample.extent(),
            "columns": [feature.name for feature in features],
            "segments": segments,
            "drop": drop and {"class": model.classes[index], **drop.json()},
            "confused": [dict(zip(confused.columns, row, strict=True)) for row in confused.rows],
        },
    )


def _features(sample: Sample) -> list[Feature]:
    columns, version = dict(sample.cases.columns), sample.model.predictions.version
    if version and sample.cases.version is not None:
        columns.setdefault(version, sample.cases.version)
    features = (Feature.of(name, sample.pick(column)) for name, column in columns.items())
    return [feature for feature in features if feature.codes.min() < feature.codes.max()]


def _missed_floors(sample: Sample) -> dict[tuple[int | None, str], str]:
    """By class and metric, a sentence on each floor that these rows' predictions fall under."""
    model = sample.model
    missed: dict[tuple[int | None, str], str] = {}
    metrics = measure(summarise(replace(sample.rows, scores=()), Runs.of_sizes([len(sample)])))
    for index, name in enumerate(model.classes):
        for metric, floor in model.floors.get(name, {}).items():
            if (value := float(metrics.classes[metric][0, index])) < floor.limit:
                missed[index, metric] = (
                    f"{capitalised(metric_name(metric))} of class {name} is {percent(value)}, "
                    f"under its floor of {percent(floor.limit)}."
                )
    for metric, floor in model.overall_floors.items():
        if (value := float(metrics.overall[metric][0])) < floor.limit:
            words = f"{metric_name(metric)} is {percent(value)}, under its floor of {percent(floor.limit)}."
            missed[None, metric] = capitalised(words)
    return missed


def _described(model: Model, target: _Target, errors: Errors, spots: list[Where]) -> list[dict[str, Any]]:
    """Figures over all rows. A row in two segments adds to the excess of the clearer one alone."""
    insides = [errors.meeting(where) for where in spots]
    if not insides:
        return []
    covered = np.logical_or.reduce(insides)
    elsewhere = errors.wrong[~covered].sum() / errors.weight[~covered].sum()
    described, unclaimed = [], np.ones(len(errors.members), bool)
    for where, inside in zip(spots, insides, strict=True):
        part, own = errors.take(inside), errors.take(inside & unclaimed)
        unclaimed &= ~inside
        excess = float(own.wrong.sum() - elsewhere * own.weight.sum())
        described.append(
            {
                "where": {condition.feature.name: condition.value for condition in where},
                "description": " and ".join(map(str, where)),
                "kind": target.kind,
                "class": None if target.class_index is None else model.classes[target.class_index],
                "rows": len(part.members),
                "errors": int(np.count_nonzero(part.wrong)),
                "rate": float(part.wrong.sum() / part.weight.sum()),
                "rate_elsewhere": float(elsewhere),
                "excess": excess,
                "excess_share": float(excess / errors.wrong.sum()),
            }
        )
    return described


def _conclude(
    sample: Sample, index: int, features: list[Feature], segments: list[dict[str, Any]], drop: Drop | None
) -> tuple[Status, str, list[str]]:
    status: Status = "act" if segments or (drop and drop.is_real) else "fine"
    advice = [drop.advice()] if drop and drop.is_real else []
    if segments:
        worst = segments[0]
        errors = _PLURALS[worst["kind"]] + (f" of class {worst['class']}" if worst["class"] else "")
        others = any(spot["kind"] == worst["kind"] and spot["class"] == worst["class"] for spot in segments[1:])
        rest = "outside the segments listed" if others else "elsewhere"
        verdict = (
            f"{capitalised(errors)} gather where {worst['description']}: the rate is "
            f"{percent(worst['rate'])} there and {percent(worst['rate_elsewhere'])} {rest}."
        )
        local = (
            f"Check the inputs and labels where {worst['description']}; if they are sound, give the model more "
            "training cases or a feature for it. "
            f"Matching the rest would remove {worst['excess_share']:.0%} of the {errors}."
        )
        advice.insert(0 if worst["excess_share"] > _LOCAL else len(advice), local)
        advice.append("Read the wrong rows (`explain --rows FILE`): the most confident errors are often wrong labels.")
    elif not features or sample.count(index) < _FEWEST_ROWS:
        status = "act" if status == "act" else "unknown"
        cases = f"{plural(sample.count(index), 'case')} of class {sample.model.classes[index]}"
        verdict = f"{cases} are too few to show where misses gather." if features else "There is no column to search."
        advice.append(
            "Widen --from and --to, or wait for more labels."
            if features
            else "Log what describes a case, such as its region or channel, beside each prediction."
        )
    else:
        verdict = "Errors do not gather anywhere in these columns by more than chance."
        advice.append("Try other columns with --columns, or a shorter period with --from: a recent fault is diluted.")
    return status, f"{verdict} {drop.sentence()}" if drop else verdict, advice


def _segment_table(segments: list[dict[str, Any]], *, many_classes: bool) -> ReportTable:
    figures = ("kind", *(["class"] if many_classes else []), "rows", "rate", "rate_elsewhere", "excess")
    rows = [(spot["description"], *(spot[name] for name in figures[:-1]), round(spot["excess"])) for spot in segments]
    note = (
        "`rows` could have been that kind of error; `elsewhere` is the rate outside all these segments, and `excess` "
        "the errors beyond it."
    )
    return ReportTable("segments", "Where errors gather", ("where", *figures[:-2], "elsewhere", "excess"), rows, note)
