"""Floors that the baseline passes. A class that gets none gets a remark that says why."""

import math

import numpy as np

from monitor.config import Model
from monitor.infer.draft import Draft
from monitor.infer.thresholds import RARE
from monitor.results import Baseline
from monitor.stats.metrics import measure
from monitor.wording import plural

_FEWEST_CASES = 5  # in the baseline, for a floor
_STEP = 0.05
_NOTE = (
    "GUESS: each is a little under the baseline's value. Replace them with what the business needs: "
    "a page fires when the evidence says that a class is under its floor."
)


def set_floors(draft: Draft, model: Model, baseline: Baseline | None) -> None:
    draft.set("floors", to={}, note=_NOTE)
    reasons = _propose(draft, model, baseline) if baseline else dict.fromkeys(model.classes, "no window is final yet")
    draft.remarks["floors"] = [f"No floor for {name!r}: {reason}." for name, reason in reasons.items()]
    if not draft.settings["floors"]:
        draft.set("floors", to={}, note="Nothing pages until you set a floor.")


def _propose(draft: Draft, model: Model, baseline: Baseline) -> dict[str, str]:
    """Recall and PR-AUC for rare classes; recall and ROC-AUC for balanced ones. Returns why the others have none."""
    whole, each = measure(baseline.total), measure(baseline.windows)
    shares, reasons = whole.classes["prevalence"][0], {}
    is_rare = shares < (RARE if model.multi_label else RARE * 2 / len(shares))
    for index, name in enumerate(model.classes):
        if (cases := baseline.total.support[0, index]) < _FEWEST_CASES:
            reasons[name] = f"the baseline has only {plural(cases, 'case')} of it. Set one, or its misses cannot page"
            continue
        if model.positive_index is not None and is_rare[1 - index]:
            reasons[name] = "it is the common class, whose mistakes show in the other one's PR-AUC"
            continue
        chance = {"recall": 0.0} | ({"pr_auc": shares[index]} if is_rare[index] else {"roc_auc": 0.5})
        if not is_rare[index] and model.positive_index == 1 - index:
            del chance["roc_auc"]  # the same as the other class's
        for metric, useless in chance.items():
            if np.isnan(value := whole.classes[metric][0, index]):
                continue
            # The floor must also be low enough that no window of the baseline is clearly under it.
            most = min(
                value - 0.02, whole.intervals[metric][0][0, index], np.nanmin(each.intervals[metric][1][:, index])
            )
            step = _STEP if most > 4 * _STEP else 0.01
            if (floor := round(math.floor(most / step) * step, 2)) > useless:
                draft.set("floors", name, metric, to=floor, note=f"{value:.3f} in the baseline")
        if name not in draft.settings["floors"]:
            caught = round(whole.classes["recall"][0, index] * cases)
            reasons[name] = f"in the baseline the model caught {caught:,} of its {plural(cases, 'case')}"
    return reasons
