"""Two versions or two periods, side by side."""

from dataclasses import replace

from monitor.analysis.asking import models_to_analyse, period_of
from monitor.analysis.caveats import under_verdict, warn_of_selected_labels
from monitor.analysis.finding import Finding, ReportTable, Scope, Status
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import plain
from monitor.analysis.sample import FEWEST_CASES, Sample, choose_class
from monitor.analysis.sampling import warn_of_sampling
from monitor.analysis.side_metrics import SideMetrics, clear_changes, in_words, looks_at, side_metrics
from monitor.analysis.sides import Sides
from monitor.analysis.unanswered import with_unanswered
from monitor.analysis.version_floors import VersionFloors, command, explain_advice
from monitor.config import Model
from monitor.refresh.cases import Cases
from monitor.refresh.verdicts import verdict
from monitor.windows import ALL_TIME, Span
from monitor.wording import capitalised, listing, metric_name

_MOVED = "The scores moved within a side, so PR-AUC and ROC-AUC rank each row among those between the same moves."


def analyse(inquiry: Inquiry, against: Scope | None = None) -> Finding:
    """Of a multi-label model it compares every class, and shows the first that got worse."""
    of_periods = against is not None and against.version is None
    scope, findings = inquiry.scope if of_periods else inquiry.asked, []
    cases_of = inquiry.read(period=_around(scope, against) if against and of_periods else ALL_TIME)
    for model in models_to_analyse(inquiry.result, scope):
        cases = cases_of(model)
        every = with_unanswered(cases)
        baseline = None if against else inquiry.baseline(model, every, scope=scope)
        finding = compare(model, every, scope, baseline, against)
        findings.append(warn_of_selected_labels(finding, cases.live_or_of(), scope))
    finding = min(findings, key=lambda one: ("act", "unknown", "fine").index(one.status))
    if len(findings) > 1:
        worse = listing(str(one.class_name) for one in findings if one.status == "act") or "none"
        note = f"All {len(findings)} classes were compared. Worse: {worse}. --class shows another's figures."
        finding = replace(finding, notes=(*finding.notes, note))
    return _with_floors_first(finding, inquiry)


def _around(*scopes: Scope) -> Span:
    periods = list(map(period_of, scopes))
    return Span(min(period.start for period in periods), max(period.end for period in periods))


def _with_floors_first(finding: Finding, inquiry: Inquiry) -> Finding:
    result, (old, new) = inquiry.result_at_end, (finding.data[side]["version"] for side in ("before", "after"))
    if new is None:
        if under_verdict(finding, result).verdict != finding.verdict:  # which will lead with it
            return finding
        return replace(finding, verdict=f"{capitalised(verdict(result).text)}. {finding.verdict}")
    candidate, status, advice = VersionFloors.of(inquiry, new), finding.status, finding.advice
    sentences = [candidate.sentence]
    if status == "fine" and not candidate.hold:  # however well it compares, it is not to be preferred
        status, advice = ("act", (candidate.advice,)) if candidate.failures else ("unknown", ())
    elif candidate.failures:
        status = "act"
    is_live = old not in (None, new) and any(one.version == old for one in result.active_versions)
    if is_live and (live := VersionFloors.of(replace(inquiry, asked=replace(inquiry.asked, start=None)), old)).failures:
        status, sentences = "act", [*sentences, live.sentence]
        advice = (f"{command('compare --gate', new)} says whether it can take over.",) * candidate.hold + advice
    return replace(finding, status=status, verdict=" ".join([*sentences, finding.verdict]), advice=advice)


def compare(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None, against: Scope | None = None
) -> Finding:
    """`scope` is the newer side, and `against` the one to set it against."""
    sides = Sides.of(model, cases, scope, baseline, against)
    index, names, of_versions, (old, new) = choose_class(sides.after), sides.names, sides.of_versions, sides.compared()
    every_class = scope.class_name is None
    differences, repeats = (
        side_metrics(sides, index, every_class=every_class),
        model.whole.questions if every_class else 1,
    )
    status, words, advice = _conclude(model.classes[index], differences, sides, repeats)
    (before, after), answered = sides.lacks, sides.where_answered
    worse = clear_changes(side_metrics(answered, index, every_class=every_class), -1, repeats) if answered else {}
    if status == "fine" and worse:  # an outage of the side before flatters the other
        status, advice = "unknown", [explain_advice(sides.after.scope.version)]
        words += f" But on the rows that were answered, it is worse in {in_words(worse)}."
    elif after.counts_as_missed and not (of_versions or worse):  # as for the checks: a fault of the data, so far
        status = "unknown"
    if before.skips_some_kinds or (status == "fine" and after.faults):
        status, advice = "unknown", [*after.advice, *before.advice]
    counts = [side.count(index) for side in (old, new)]
    if min(counts) < FEWEST_CASES and status == "fine":
        status, advice = "unknown", ["Compare longer periods, or wait for more labels."]
        words = f"Too few cases of class {model.classes[index]} to tell: {counts[0]:,} before and {counts[1]:,} after."
    rows = [
        (name, metric_name(metric), *map(plain, (each.before, each.after, each.change, each.low, each.high)))
        for (name, metric), each in differences.items()
    ]
    columns = ("class", "metric", "before", "after", "difference", "95% from", "to")
    finding = Finding(
        kind="compare",
        model=model.name,
        class_name=model.classes[index],
        title=f"Comparison of two {'versions' if of_versions else 'periods'}",
        status=status,
        verdict=" ".join([*after.faults, *before.faults, words]),
        advice=tuple(advice),
        notes=(sides.note, *after.remarks, *before.remarks, *[_MOVED] * (sides.for_areas(index) is not sides)),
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
    return warn_of_sampling(finding, old, new)


def _conclude(focus: str, differences: SideMetrics, sides: Sides, repeats: int) -> tuple[Status, str, list[str]]:
    names, of_versions, version = sides.names, sides.of_versions, sides.after.scope.version
    worse, better = (clear_changes(differences, direction, repeats) for direction in (-1, 1))
    subject = f"Compared with {names[0]}, {names[1]}"
    if not worse and not better:
        recall = differences[focus, "recall"]
        advice = f"Recall may still differ by {recall.low:+.3f} to {recall.high:+.3f}. More rows would narrow that."
        return "fine", f"{subject} shows no difference beyond chance.", [advice] * (plain(recall.low) is not None)
    parts = [f"{word} in {in_words(changes)}" for word, changes in (("worse", worse), ("better", better)) if changes]
    words = f"{subject} is {', and '.join(parts)}."
    if not worse:
        return "fine", words, [f"Prefer {names[1]}." if of_versions else "Nothing to repair."]
    if mend := sides.lacks[1].advice:  # those rows bend every figure that other advice would rest on
        return "act", words, [*[f"Keep, or go back to, {names[0]}."] * of_versions, *mend]
    advice_list = []
    if (focus, "roc_auc") in worse or (of_versions and (focus, "pr_auc") in worse):
        repair = f"Keep, or go back to, {names[0]}" if of_versions else "Retrain it on recent data"
        advice_list.append(f"The model tells the classes apart less well, which no threshold repairs. {repair}.")
    elif (focus, "roc_auc") in differences and any(name == focus for name, _ in worse):
        advice_list.append(
            f"The model ranks cases no worse, so a new threshold may do: run {command('threshold', version)}."
        )
    is_rarer = differences[focus, "prevalence"].direction(looks_at(differences, repeats)) < 0
    if is_rarer and {"precision", "pr_auc"} & {key[1] for key in worse}:
        advice_list.append(f"Class {focus} has become rarer, which lowers precision and PR-AUC by itself.")
    return "act", words, [*advice_list, explain_advice(version)]
