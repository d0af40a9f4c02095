"""Whether the baseline can be believed."""

from dataclasses import asdict, replace

from monitor.analysis import gaps, leaks
from monitor.analysis.asking import with_class_named
from monitor.analysis.finding import CannotAnalyse, Finding, ReportTable, Scope, Status
from monitor.analysis.inputs import feature_columns, read_sets, without_answers
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.measured import ClassMetrics, against_rest, plain
from monitor.analysis.sample import Sample, choose_class, select
from monitor.analysis.sampling import as_sampled
from monitor.config import Model
from monitor.engine.time_index import BASELINE_SPAN
from monitor.errors import InputError
from monitor.refresh.cases import Cases
from monitor.windows import EARLIEST
from monitor.wording import listing, plural

_RESPLIT = "Split by entity or by time, then train and test again."
# By check: what it is called, and what to do when it finds something.
_CHECKS = {
    "shared_ids": ("shared ids", f"Keep each id in one set. {_RESPLIT}"),
    "duplicate_rows": ("duplicate rows", "Remove duplicates before the split, and oversample only after it."),
    "near_duplicate_rows": ("near-duplicate rows", f"Augment or synthesise rows only after the split. {_RESPLIT}"),
    "label_before_prediction": (
        "labels known before the prediction",
        "Check the clocks and time zones of both columns. If they are right, leave out cases already decided.",
    ),
    "feature_after_prediction": (
        "features from after the prediction",
        "Compute each feature as it stood at the prediction time, then retrain.",
    ),
    "label_in_feature": (
        "a feature that gives the label away",
        "If that column is an input of the model, and is filled in once the outcome is known, retrain without it.",
    ),
    "class_mix": (
        "class mixes that differ",
        "Test at production's class mix: precision, PR-AUC, calibration and the threshold carry over to no other.",
    ),
    "large_train_test_gap": ("a large train-test gap", "The model overfits: regularise it, or train on more rows."),
    "small_train_test_gap": (
        "a suspiciously small train-test gap",
        "Check that scaling, encoding and feature selection were fitted on the training set alone.",
    ),
    "offline_above_live": (
        "an offline score far above the live one",
        "Take a live period as the `baseline`, and look for features that differ between training and serving.",
    ),
    "majority_accuracy": (
        "accuracy no better than guessing the majority",
        "Do not quote this model's accuracy. That is usual for a rare class: judge it by recall and PR-AUC.",
    ),
}
_BLIND_SPOT = (
    "Preprocessing fitted before the split (scaling, imputation, feature selection) cannot be seen in logs, "
    "except through the gaps between training, test and live scores."
)


def analyse(inquiry: Inquiry) -> Finding:
    model, scope = inquiry.model, inquiry.scope
    cases = inquiry.cases(feature_columns(model))
    finding = leakage(model, cases, scope, inquiry.baseline(model, cases, None), read_sets(model))
    doubt = "the log is too large to hold, and a leak may show in a few rows that its sample lacks"
    return with_class_named(as_sampled(finding, cases.share, doubt), model, scope)


def leakage(
    model: Model, cases: Cases, scope: Scope, baseline: Sample | None = None, sets: leaks.Sets | None = None
) -> Finding:
    """`sets` has the "training set" and the "validation set", where there are such."""
    sets = dict(sets or {})
    test = "test set" if baseline is not None and baseline.offline else "baseline"
    if baseline is not None:
        sets[test] = baseline
    try:
        live = select(model, cases, scope)
    except CannotAnalyse:
        if not sets:
            raise
        live = None  # the sets can be checked before the model goes live
    # A baseline of live windows is itself the start of production, and part of it.
    offline = {name: sample for name, sample in sets.items() if sample.offline}
    everything = offline | ({"production": live} if live else {})
    mixes = sets | ({"production": _first_weeks(live)} if live and (test not in sets or test in offline) else {})
    index = choose_class(replace(sets.get(test) or next(iter(everything.values())), scope=scope))
    features = _features(model, [cases, *(sample.cases for sample in sets.values())])
    measured = {
        name: ClassMetrics.of(against_rest(sample.rows_scored_for(index), index, scores=True))
        for name, sample in mixes.items()
        if sample.cases.has_output
    }
    results = [
        *leaks.shared_rows(sets, test, features),
        leaks.early_labels(everything),
        leaks.late_features(everything, model.leakage.feature_times),
        leaks.giveaways(everything, features),
        gaps.class_mixes(mixes),
        *gaps.score_gaps(measured.get("training set"), measured.get(test), measured.get("production"), test),
        gaps.majority(mixes.get(test), test),
    ]
    results.sort(key=lambda result: ("found", "clear", "not run").index(result.state))
    status, verdict, advice = _conclude(results)
    figures = ("prevalence", "recall", "precision", "pr_auc", "roc_auc")
    by_set = [
        (name, len(sample), *(plain(measured[name][each]) if name in measured else None for each in figures))
        for name, sample in mixes.items()
    ]
    set_table = ReportTable(
        "sets", "The sets", ("set", "rows", *figures), by_set, f"Figures are of class {model.classes[index]}."
    )
    checks = [(result.check, result.state, result.detail) for result in results]
    first_weeks = (
        [f"Production's figures are of its first windows, {mixes['production'].period}."]
        if "production" in mixes
        else []
    )
    return Finding(
        kind="leakage",
        model=model.name,
        class_name=model.classes[index],
        title="Is the baseline believable?",
        status=status,
        verdict=verdict,
        advice=tuple(advice),
        notes=(*first_weeks, _BLIND_SPOT),
        tables=(ReportTable("checks", "Checks", ("check", "result", "detail"), checks), set_table),
        data={
            "found": [result.check for result in results if result.state == "found"],
            "checks": [asdict(result) for result in results],
            "sets": [dict(zip(set_table.columns, row, strict=True)) for row in by_set],
        },
    )


def _features(model: Model, sources: list[Cases]) -> list[str]:
    known, settings = dict.fromkeys(name for cases in sources for name in cases.columns), model.leakage
    for key, names in (("features", settings.features), ("feature_times", settings.feature_times)):
        if missing := [name for name in names if name not in known]:
            raise InputError(
                f"models.{model.name}.leakage.{key}: neither the predictions nor a set has {missing[0]!r}."
            )
    features = settings.features or without_answers(model, list(known))
    return [name for name in features if name not in settings.feature_times]


def _first_weeks(live: Sample) -> Sample:
    """Counted from the 1% mark, so that a stray early time does not stand for them."""
    end = live.model.calendar.window_of(live.time_at(len(live) // 100) + BASELINE_SPAN - 1)[1]
    return live.between(EARLIEST, end)


def _conclude(results: list[leaks.Result]) -> tuple[Status, str, list[str]]:
    found = [result.check for result in results if result.state == "found"]
    skipped = sum(result.state == "not run" for result in results)
    rest = f" {plural(skipped, 'check')} of {len(results)} could not run." if skipped else ""
    ran = {result.check for result in results if result.state != "not run"}
    complete = "offline_above_live" in ran and bool(ran & {"shared_ids", "duplicate_rows"})
    more = [] if complete else ["For every check, give `leakage.train` and a test set as the `baseline` in the config."]
    advice = [_CHECKS[check][1] for check in found] + more
    if set(found) - {"majority_accuracy"}:
        return (
            "act",
            f"The baseline is in doubt. Found: {listing((_CHECKS[check][0] for check in found), 11)}.{rest}",
            advice,
        )
    if not ran:
        return "unknown", f"Cannot tell: none of the {len(results)} checks could run.", advice
    verdict = "No sign of a leak" + ("" if complete else " in the checks that ran")
    verdict += ", but accuracy is no better than guessing the majority." if found else "."
    return "fine" if complete else "unknown", verdict + rest, advice or ["Nothing to repair."]
