"""The output checks of one version."""

from monitor.checks.open_window import OpenWindow
from monitor.checks.outputs.blocks import Blocks
from monitor.checks.outputs.dead_scores import DeadScoresRule
from monitor.checks.outputs.episodes import Rule, conclude, unknown
from monitor.checks.outputs.estimated_recall import EstimatedRecall, Expected, can_estimate
from monitor.checks.outputs.flag_rate import FlagRate
from monitor.checks.outputs.modes import Modes
from monitor.checks.sentences import REASONS
from monitor.config import Model
from monitor.results import Baseline, Check, Incident, Subject
from monitor.tables import Windows


class OutputChecks:
    """Caches the figures from each window's scores, which are costly. The rules are replayed in full every time."""

    def __init__(self, model: Model, baseline: Baseline | None) -> None:
        self._model, self._baseline = model, baseline
        self._windows = nothing = Windows.blank(0, len(model.answers))
        self._modes = Modes.of(model, nothing)
        floored = [index for index, name in enumerate(model.classes) if "recall" in model.floors.get(name, ())]
        self._flagged = floored if model.positive_index is None else sorted({*floored, model.positive_index})
        self._estimated = floored if model.supports("pr_auc") else []
        self._expected = {
            index: Expected.of(nothing, baseline, index)
            for index in self._estimated
            if baseline and can_estimate(baseline, index)
        }

    def update(self, changed_from: int, windows: Windows) -> None:
        """`windows` must be all the windows to judge, including those in which no row had a score."""
        kept = min(int(side.start.searchsorted(changed_from)) for side in (self._windows, windows))
        if kept and windows.start[0] != self._windows.start[0]:  # the first windows have been dropped as bad timestamps
            kept = 0
        self._windows, changed = windows, windows.take(slice(kept, None))
        self._modes = self._modes.continued(kept, Modes.of(self._model, changed))
        for index, expected in self._expected.items():
            assert self._baseline
            self._expected[index] = expected.continued(kept, Expected.of(changed, self._baseline, index))

    def conclude(
        self, now: int, still_open: OpenWindow | None, model_variety: float | None, model_reference: Windows | None
    ) -> tuple[list[Check], list[Incident]]:
        model, windows, baseline = self._model, self._windows, self._baseline
        fixes = sorted(fix for fix in model.fixes if fix <= now)
        blocks = Blocks.of(windows, fixes)
        is_known = self._modes.are_known | (windows.rows == 0)
        scored = blocks if is_known.all() else Blocks.of(windows, fixes, among=is_known)
        rules: list[Rule] = []
        if model.has_scores:
            rules.append(DeadScoresRule(model, windows, self._modes, scored, baseline, model_variety))
        rules += [FlagRate(model, index, windows, blocks, baseline, model_reference) for index in self._flagged]
        unjudged = []
        # Versions with their own thresholds may score on different scales, so one baseline cannot calibrate them all.
        is_mixed = model_variety is not None and len(windows) > 0 and windows.version[0] is None
        for index in () if is_mixed and any(entry.version for entry in model.threshold) else self._estimated:
            if baseline and index in self._expected:
                rules.append(EstimatedRecall(model, index, windows, self._expected[index], scored, baseline))
            else:
                subject = Subject(kind="output", class_name=model.classes[index], metric="estimated_recall")
                unjudged.append(unknown(subject, "no_baseline", REASONS["no_baseline"]))
        found = [conclude(model, rule, fixes, still_open) for rule in rules]
        return [*(check for check, _ in found), *unjudged], [one for _, incidents in found for one in incidents]
