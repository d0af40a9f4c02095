"""Whether two computations of the same summaries gave the same results."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.confusion import Confusion
from monitor.tables import Bools, Windows

# These only weigh the results, and the windows of an older release lack them.
_QUALIFIERS = ("unscored", "rejected_cases", "rejected_labels", "hour_squares", "newest_label")
_NOT_RESULTS = ("kept", "final", "sketch", "outlook", *_QUALIFIERS)


def results_differ(old: Windows, new: Windows) -> Bools:
    """(N,) for two tables of one length. Marks, sketches and the rounding of sums do not count."""
    differs = _matrices_differ(old.confusion, new.confusion)
    for name in old.arrays.keys() - set(_NOT_RESULTS):
        differs |= _values_differ(getattr(old, name), getattr(new, name))
    return differs


def qualifiers_differ(old: Windows, new: Windows) -> Bools:
    return np.asarray(np.any([_values_differ(getattr(old, name), getattr(new, name)) for name in _QUALIFIERS], axis=0))


def _matrices_differ(old: Confusion, new: Confusion) -> Bools:
    differs: Bools = old.sizes != new.sizes
    aligned = np.flatnonzero(~differs)
    old, new = old[aligned], new[aligned]
    moved = (old.true != new.true) | (old.predicted != new.predicted)
    reweighed = _values_differ(old.weight, new.weight) | _values_differ(old.squares, new.squares)
    differs[aligned] = old.sum(moved | reweighed) > 0
    return differs


def _values_differ(old: NDArray[Any], new: NDArray[Any]) -> Bools:
    same = np.isclose(old, new, rtol=1e-12, atol=0, equal_nan=True) if old.dtype.kind == "f" else old == new
    return np.asarray(~same.all(axis=tuple(range(1, old.ndim))))
