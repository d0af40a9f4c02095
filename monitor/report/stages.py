"""How far along a window is: open, then provisional while its labels arrive, then final."""

import numpy as np

from monitor.tables import Bools, Ints, Objects, Windows


def stages_of(summaries: Windows, now: int) -> Objects:
    return np.where(summaries.final, "final", np.where(summaries.end > now, "open", "provisional")).astype(object)


def groups_by(keys: Ints, windows: Windows, now: int) -> list[Ints]:
    """Positions of the windows that share a key and a stage, oldest first. Stages are never pooled together."""
    keys = 3 * keys + np.unique(stages_of(windows, now).astype(str), return_inverse=True)[1]
    return [np.flatnonzero(keys == key) for key in dict.fromkeys(keys.tolist())]


def is_unsettled(summaries: Windows) -> Bools:
    """Whether labels that are still to come can change the metrics."""
    return ~summaries.final & summaries.awaits_labels
