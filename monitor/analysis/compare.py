"""Two versions or two periods, side by side."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from monitor.analysis.asking import models_to_analyse
from monitor.analysis.caveats import warn_of_selected_labels
from monitor.analysis.differences import Difference, Differences
from monitor.analysis.finding import CannotAnalyse, Finding, ReportTable, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import against_rest, plain
from monitor.analysis.sample import FEWEST_CASES, Sample, choose_class, select, versions_of
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.stats.intervals import Z_95
from monitor.tables import Rows
from monitor.wording import listing, metric_name, plural

_COUNTED = ("recall", "precision", "f1", "specificity")
_SCORED = ("pr_auc", "roc_auc", "brier")
_JUDGED = ("recall", "precision", "pr_auc", "roc_auc")
_MOST_CLASSES = 50  # compared one by one when none is asked for

_Key = tuple[str | None, str]  # class and metric


def analyse(inquiry: Inquiry, against: Scope | None = None) -> Finding:
    """Of a multi-label model it compares every class, and shows the first that got worse."""
    scope, cases_of, findings = inquiry.asked, inquiry.read(), []
    for model in models_to_analyse(inquiry.result, scope):
        cases = cases_of(model)
        baseline = None if against else inquiry.baseline(model, cases)
        findings.append(warn_of_selected_labels(compare(model, cases, scope, baseline, against), cases, scope))
    finding = min(findings, key=lambda one: one.status != "act")
    if len(findings) == 1:
        return finding
    worse = listing(str(one.class_name) for one in findings if one.status == "act") or "none"
    note = f"All {len(findings)} classes were compared. Worse: {worse}. --class shows another's figures."
    return replace(finding, notes=(*finding.notes, note))


def compare(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None, against: Scope | None = None
) -> Finding:
    """`scope` is the newer side, and `against` the one to set it against."""
    before, after = _sides(model, cases, scope, baseline, against)
    index = choose_class(after)
    names = [_name(before, after), _name(after, before)]
    if before is baseline:
        names[0] = f"the baseline ({before.period})"
    of_versions = before is not baseline and before.scope.version != after.scope.version
    pair = _paired(before, after, index) if of_versions else None
    old, new = pair or (before.rows, after.rows)
    differences = _differences(model, old, new, index, paired=pair is not None, every_class=scope.class_name is None)
    repeats = model.whole.questions if scope.class_name is None else 1
    status, verdict, advice = _conclude(model.classes[index], differences, names, of_versions, repeats)
    counts = [int(np.count_nonzero(rows.label == index)) for rows in (old, new)]
    if min(counts) < FEWEST_CASES and status == "fine":
        status, advice = "unknown", ["Compare longer periods, or wait for more labels."]
        verdict = (
            f"Too few cases of class {model.classes[index]} to tell: {counts[0]:,} before and {counts[1]:,} after."
        )
    pairing = (
        f"Paired on the {plural(len(new), 'id')} that both scored; other rows are left out."
        if pair
        else f"Unpaired: {len(old):,} and {len(new):,} labelled rows of final windows."
    )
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
        verdict=verdict,
        advice=tuple(advice),
        notes=(pairing, *after.notes),
        tables=(
            ReportTable("differences", "Differences", columns, rows, f"Before is {names[0]}; after is {names[1]}."),
        ),
        data={
            "before": before.extent(),
            "after": after.extent(),
            "paired": pair is not None,
            "pairs": len(new) if pair else 0,
            "differences": [
                {"class": name, "metric": metric, **each.json()} for (name, metric), each in differences.items()
            ],
        },
    )


def _sides(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None, against: Scope | None
) -> tuple[Sample, Sample]:
    if against is not None and against.version is None:
        before = select(model, cases, replace(against, version=scope.version))
        return before, _outside(select(model, cases, scope), before)
    if cases.version is not None:
        names = versions_of(select(model, cases, replace(scope, version=None))).names
        if against is not None:
            own_period = against.start is not None or against.end is not None
            before = select(model, cases, against if own_period else replace(scope, version=against.version))
            newest = next((name for name in reversed(names) if name != against.version), against.version)
            after = select(model, cases, replace(scope, version=scope.version or newest))
            return before, _outside(after, before) if after.scope.version == against.version else after
        after = select(model, cases, replace(scope, version=scope.version or names[-1]))
        if position := names.index(str(after.scope.version)):
            return select(model, cases, replace(scope, version=names[position - 1])), after
    elif against is not None:
        raise CannotAnalyse(f"--against-version: {model.name} has no `version` column in its config.")
    if baseline is None or not baseline.cases.has_output:
        raise CannotAnalyse(
            f"{model.name} has no second version and no baseline yet. "
            "Name the period to compare with: --against-from and --against-to."
        )
    return baseline, _outside(select(model, cases, scope), baseline)


def _outside(sample: Sample, other: Sample) -> Sample:
    if not len(outside := sample.without(other)):
        raise CannotAnalyse(
            f"No final window of the period lies outside {other.period}, which it is compared with. "
            "Choose two periods with --from and --to, and --against-from and --against-to."
        )
    return outside


def _name(side: Sample, other: Sample) -> str:
    version = side.scope.version
    by_time = other.offline or version in (None, other.scope.version)
    return f"the period {side.period}" if by_time else f"version {version}"


def _paired(before: Sample, after: Sample, class_index: int) -> tuple[Rows, Rows] | None:
    ids = after.cases.ids
    if ids is None:
        return None
    codes, distinct = pd.factorize(np.concatenate((before.pick(ids), after.pick(ids))))
    position = np.full(len(distinct) + 1, -1)
    position[codes[: len(before)]] = np.arange(len(before))
    position[-1] = -1  # an empty id matches nothing
    match = position[codes[len(before) :]]
    pair = before.rows.take(match[match >= 0]), after.rows.take(match >= 0)
    return pair if np.count_nonzero(pair[1].label == class_index) >= 4 * FEWEST_CASES else None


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
    focus: str, differences: dict[_Key, Difference], names: list[str], of_versions: bool, repeats: int
) -> tuple[Status, str, list[str]]:
    """`repeats` counts the comparisons of this size that are made, one for each class of a multi-label model."""
    judged = {key: each for key, each in differences.items() if key[1] in _JUDGED}
    # Many looks at once would find something by chance, so the verdict asks more than the table's intervals do.
    stretch = NormalDist().inv_cdf(1 - 0.025 / (len(judged) * repeats)) / Z_95
    worse, better = ({key: each for key, each in judged.items() if each.direction(stretch) == sign} for sign in (-1, 1))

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
    verdict = f"{subject} is {', and '.join(parts)}."
    if not worse:
        return "fine", verdict, [f"Prefer {names[1]}." if of_versions else "Nothing to repair."]
    advice_list = []
    if (focus, "roc_auc") in worse or (of_versions and (focus, "pr_auc") in worse):
        repair = f"Keep, or go back to, {names[0]}" if of_versions else "Retrain it on recent data"
        advice_list.append(f"The model tells the classes apart less well, which no threshold repairs. {repair}.")
    elif (focus, "roc_auc") in judged and any(name == focus for name, _ in worse):
        advice_list.append("The model ranks cases no worse, so a new threshold may do: run `recallwatch threshold`.")
    if differences[focus, "prevalence"].direction(stretch) < 0 and {"precision", "pr_auc"} & {key[1] for key in worse}:
        advice_list.append(f"Class {focus} has become rarer, which lowers precision and PR-AUC by itself.")
    return "act", verdict, [*advice_list, "Run `recallwatch explain` to see where the errors gather."]
