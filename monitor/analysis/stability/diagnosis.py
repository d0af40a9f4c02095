"""What moved in a failing stretch, and what to do about it."""

from dataclasses import dataclass

import numpy as np

from monitor.analysis.stability.figures import figures_of, median_case_scores
from monitor.config import Model
from monitor.stats.quantiles import Quantiles
from monitor.stats.sketch import sketches_of
from monitor.tables import Scoring, Windows
from monitor.wording import percent

SMALLEST_DROP = 0.05  # of recall
RANKING_DROP = 0.03  # of ROC-AUC
_SCORES_FELL, _SCORES_COLLAPSED = 1.5, 8  # times lower odds
_SHARE_MOVED = 2  # times more or fewer cases

_RETRAIN = "Retrain on data that includes the failing period, and check that no input of the model broke as it began."


@dataclass(frozen=True)
class Diagnosis:
    moved: dict[str, bool]
    cause: str
    advice: str


def diagnose(model: Model, name: str, failing: Windows, reference: Windows, *, is_over: bool) -> Diagnosis:
    [now], [before] = figures_of(model, name, failing), figures_of(model, name, reference)
    scored = None not in (now["roc_auc"], before["roc_auc"])
    fall = _fall(failing, reference) if scored else 1
    slack = 3 * model.window.nominal  # a change point is not exact
    changes = [
        entry.start for entry in model.threshold if model.positive_index is not None or entry.class_name in (None, name)
    ]
    moved = {
        "scores": fall > _SCORES_FELL,
        "prevalence": not 1 / _SHARE_MOVED < now["prevalence"] / before["prevalence"] < _SHARE_MOVED,
        "ranking": scored and now["roc_auc"] < before["roc_auc"] - RANKING_DROP,
        "threshold": any(start and abs(start - int(failing.start[0])) <= slack for start in changes),
    }
    if now["recall"] > before["recall"] - SMALLEST_DROP:
        return Diagnosis(
            moved,
            f"It was {before['recall']:.3f} from the start, so the model has not decayed.",
            f"The model never had room above this floor: flag {name} more readily, train a better model, "
            "or agree on a floor that it can meet.",
        )
    share = (
        f"the share of cases {'changed' if moved['prevalence'] else 'stayed of the same order'} "
        f"(from {percent(before['prevalence'])} of rows to {percent(now['prevalence'])})"
    )
    cause = f"Meanwhile {share}."
    if scored:
        fell = "collapsed" if fall > _SCORES_COLLAPSED else "fell" if moved["scores"] else "held"
        digits = ".4g" if model.scoring is Scoring.RAW else ".2g"
        if model.lower_is_positive and moved["scores"]:
            fell = "rose"
        cause = (
            f"The scores of its cases {fell} (from a median of {before['median_case_score']:{digits}} to "
            f"{now['median_case_score']:{digits}}), while {share}. The model ranked them "
            f"{'worse' if moved['ranking'] else 'no worse'} (ROC-AUC from {before['roc_auc']:.2f} to "
            f"{now['roc_auc']:.2f})."
        )
    if moved["threshold"]:
        return Diagnosis(moved, f"{cause} The threshold changed as it began.", "Review that change of threshold.")
    if not scored or moved["ranking"]:
        return Diagnosis(moved, cause, _RETRAIN)
    rule = "threshold" if len(model.classes) == 2 or model.multi_label else "rule that picks the class"
    if is_over:
        return Diagnosis(
            moved, cause, f"Recall is back, so leave the {rule} as it is. Find out what moved the scores then."
        )
    advice = (
        f"The scores still put cases of class {name} ahead of other rows, but the {rule} no longer suits them. "
        "Set it anew, or recalibrate."
    )
    return Diagnosis(moved, cause, advice)


def _fall(failing: Windows, reference: Windows) -> float:
    """How many times lower the odds of the cases' median score are. A raw score counts as its quantile."""
    scores = np.append(median_case_scores(failing), median_case_scores(reference))
    if reference.scoring is Scoring.RAW:
        scores = Quantiles.of(sketches_of(reference.sketch, 1)).share_at(scores)
    scores = np.clip(scores, 1e-12, 1 - 1e-12)
    now, before = scores / (1 - scores)
    return float(before / now)
