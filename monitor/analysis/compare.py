"""Two versions or two periods, side by side."""

from dataclasses import replace

import numpy as np

from monitor.analysis.asking import models_to_analyse
from monitor.analysis.caveats import under_verdict, warn_of_selected_labels
from monitor.analysis.differences import Difference, Differences
from monitor.analysis.finding import Finding, ReportTable, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import against_rest, plain
from monitor.analysis.sample import FEWEST_CASES, Sample, choose_class
from monitor.analysis.sides import Sides
from monitor.analysis.version_floors import VersionFloors, explain_advice
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.refresh.verdicts import verdict
from monitor.tables import Rows
from monitor.wording import capitalised, listing, metric_name

_COUNTED = ("recall", "precision", "f1", "specificity")
_SCORED = ("pr_auc", "roc_auc", "brier")
_JUDGED = ("recall", "precision", "pr_auc", "roc_auc")
_MOST_CLASSES = 50  # compared one by one when none is asked for

_Key = tuple[str | None, str]  # class and metric


def analyse(inquiry: Inquiry, against: Scope | None = None) -> Finding:
    """Of a multi-label model it compares every class, and shows the first that got worse."""
    of_periods = against is not None and against.version is None
    scope, cases_of, findings = inquiry.scope if of_periods else inquiry.asked, inquiry.read(), []
    for model in models_to_analyse(inquiry.result, scope):
        cases = cases_of(model)
        baseline = None if against else inquiry.baseline(model, cases, scope=scope)
        finding = compare(model, cases, scope, baseline, against)
        findings.append(warn_of_selected_labels(finding, cases.live_or_of(), scope))
    finding = min(findings, key=lambda one: one.status != "act")
    if len(findings) > 1:
        worse = listing(str(one.class_name) for one in findings if one.status == "act") or "none"
        note = f"All {len(findings)} classes were compared. Worse: {worse}. --class shows another's figures."
        finding = replace(finding, notes=(*finding.notes, note))
    return _with_floors_first(finding, inquiry)


def _with_floors_first(finding: Finding, inquiry: Inquiry) -> Finding:
    result, (old, new) = inquiry.result_at_end, (finding.data[side]["version"] for side in ("before", "after"))
    if new is None:
        if under_verdict(finding, result).verdict != finding.verdict:  # which will lead with it
            return finding
        return replace(finding, verdict=f"{capitalised(verdict(result).text)}. {finding.verdict}")
    candidate, status, advice = VersionFloors.of(inquiry, new), finding.status, finding.advice
    sentences = [candidate.sentence]
    if status == "fine" and not candidate.hold:  # however well it compares, it is not to be preferred
        status, advice = ("act", (explain_advice(new),)) if candidate.failures else ("unknown", ())
    elif candidate.failures:
        status = "act"
    is_live = old not in (None, new) and any(one.version == old for one in result.active_versions)
    if is_live and (live := VersionFloors.of(replace(inquiry, asked=replace(inquiry.asked, start=None)), old)).failures:
        status, sentences = "act", [*sentences, live.sentence]
        advice = ("`recallwatch compare --gate` says whether it can take over.",) * candidate.hold + advice
    return replace(finding, status=status, verdict=" ".join([*sentences, finding.verdict]), advice=advice)


def compare(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None, against: Scope | None = None
) -> Finding:
    """`scope` is the newer side, and `against` the one to set it against."""
    sides = Sides.of(model, cases, scope, baseline, against)
    index, names, of_versions, (old, new) = choose_class(sides.after), sides.names, sides.of_versions, sides.compared()
    paired = sides.pairs is not None
    differences = _differences(model, old, new, index, paired=paired, every_class=scope.class_name is None)
    repeats = model.whole.questions if scope.class_name is None else 1
    status, words, advice = _conclude(model.classes[index], differences, sides, repeats)
    counts = [int(np.count_nonzero(rows.label == index)) for rows in (old, new)]
    if min(counts) < FEWEST_CASES and status == "fine":
        status, advice = "unknown", ["Compare longer periods, or wait for more labels."]
        words = f"Too few cases of class {model.classes[index]} to tell: {counts[0]:,} before and {counts[1]:,} after."
    rows = [
        (name, metric_name(metric), *map(plain, (each.before, each.after, each.change, each.low, each.high)))
        for (name, metric), each in differences.items()
    ]
    columns = ("class", "metric", "before", "after", "difference", "95% from", "to")
    return Finding(
        kind="compare",
        model=model.name,
        class_name=model.classes[index],
        title=f"Comparison of two {'versions' if of_versions else 'periods'}",
        status=status,
        verdict=words,
        advice=tuple(advice),
        notes=(sides.note,),
        tables=(
            ReportTable("differences", "Differences", columns, rows, f"Before is {names[0]}; after is {names[1]}."),
        ),
        data={
            **sides.json(),
            "differences": [
                {"class": name, "metric": metric, **each.json()} for (name, metric), each in differences.items()
            ],
        },
    )


def _differences(
    model: Model, old: Rows, new: Rows, index: int, *, paired: bool, every_class: bool
) -> dict[_Key, Difference]:
    scored = old.ranks_every_class and new.ranks_every_class
    shown = (*_COUNTED, *filter(model.supports, _SCORED * scored), "prevalence")
    one = Differences(*(against_rest(rows, index, scores=scored) for rows in (old, new)), paired=paired)
    found: dict[_Key, Difference] = {(model.classes[index], metric): one.of(metric, 1) for metric in shown}
    if model.positive_index is not None:
        return found | {(None, "accuracy"): one.of("accuracy", None)}
    if every_class and len(model.classes) <= _MOST_CLASSES:
        every = Differences(replace(old, scores=()), replace(new, scores=()), paired=paired)
        for other, name in enumerate(model.classes):
            found |= {(name, metric): every.of(metric, other) for metric in _COUNTED[:2]}
        found |= {(None, metric): every.of(metric, None) for metric in ("accuracy", "balanced_accuracy")}
    return found


def _conclude(
    focus: str, differences: dict[_Key, Difference], sides: Sides, repeats: int
) -> tuple[Status, str, list[str]]:
    """`repeats` counts the comparisons of this size that are made, one for each class of a multi-label model."""
    names, of_versions = sides.names, sides.of_versions
    judged = {key: each for key, each in differences.items() if key[1] in _JUDGED}
    looks = len(judged) * repeats
    worse, better = ({key: each for key, each in judged.items() if each.direction(looks) == sign} for sign in (-1, 1))

    def listed(changes: dict[_Key, Difference]) -> str:
        return listing(
            f"{metric_name(metric)} of class {name} ({each.before:.3f} to {each.after:.3f})"
            for (name, metric), each in changes.items()
        )

    subject = f"Compared with {names[0]}, {names[1]}"
    if not worse and not better:
        recall = differences[focus, "recall"]
        advice = f"Recall may still differ by {recall.low:+.3f} to {recall.high:+.3f}. More rows would narrow that."
        return "fine", f"{subject} shows no difference beyond chance.", [advice] * (plain(recall.low) is not None)
    parts = [f"{word} in {listed(changes)}" for word, changes in (("worse", worse), ("better", better)) if changes]
    words = f"{subject} is {', and '.join(parts)}."
    if not worse:
        return "fine", words, [f"Prefer {names[1]}." if of_versions else "Nothing to repair."]
    advice_list = []
    if (focus, "roc_auc") in worse or (of_versions and (focus, "pr_auc") in worse):
        repair = f"Keep, or go back to, {names[0]}" if of_versions else "Retrain it on recent data"
        advice_list.append(f"The model tells the classes apart less well, which no threshold repairs. {repair}.")
    elif (focus, "roc_auc") in judged and any(name == focus for name, _ in worse):
        advice_list.append("The model ranks cases no worse, so a new threshold may do: run `recallwatch threshold`.")
    if differences[focus, "prevalence"].direction(looks) < 0 and {"precision", "pr_auc"} & {key[1] for key in worse}:
        advice_list.append(f"Class {focus} has become rarer, which lowers precision and PR-AUC by itself.")
    return "act", words, [*advice_list, explain_advice(sides.after.scope.version)]
