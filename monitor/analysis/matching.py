"""Finds the ids of some rows among those of others."""

import numpy as np

from monitor.engine.keys import NO_ID, Keys
from monitor.tables import Bools, Ints


def find_keys(wanted: Keys, known: Keys) -> tuple[Bools, Ints]:
    """Which of them are known, and for each of those a position in `known`. An empty id matches nothing."""
    if not len(known):
        return np.zeros(len(wanted), bool), np.empty(0, np.intp)
    # With both sides in order, the search runs through memory once.
    asking, order = np.argsort(wanted), np.argsort(known)
    match = np.empty(len(wanted), np.intp)
    match[asking] = order.take(known[order].searchsorted(wanted[asking]), mode="clip")
    is_known = (known[match] == wanted) & (wanted != NO_ID)
    return is_known, match[is_known]
