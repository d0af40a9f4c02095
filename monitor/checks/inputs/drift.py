"""How far an input has drifted. This is for display: drift opens no ticket."""

import numpy as np

from monitor.stats.profiles import BINS, Profiles, pool


def distance(one: Profiles, other: Profiles) -> float:
    """The share of rows that would have to change to make two stretches of windows alike, from 0 to 1.

    For categories that is the total variation distance. For numbers it is the Kolmogorov-Smirnov distance.
    """
    one, other = (pool(profiles, np.zeros(1, np.int64)) for profiles in (one, other))
    shares, other_shares = _shares(one), _shares(other)
    moved = sum(abs(shares.get(key, 0) - other_shares.get(key, 0)) for key in shares.keys() | other_shares.keys()) / 2
    if both := min(shares["numbers", ""], other_shares["numbers", ""]):
        points = np.append(one.edges, other.edges)
        moved += both * np.abs(_share_up_to(one, points) - _share_up_to(other, points)).max()
    return min(float(moved), 1.0)


def _shares(total: Profiles) -> dict[tuple[str, str], float]:
    rows = {("category", name): count for name, count in zip(total.categories[0], total.category_rows[0], strict=True)}
    rows["other texts", ""] = total.texts[0] - total.category_rows.sum()
    rows["numbers", ""], rows["empty", ""] = total.numbers[0], total.empty[0]
    return {key: count / total.rows[0] for key, count in rows.items()}


def _share_up_to(total: Profiles, points: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(points, total.edges[0], np.linspace(0, 1, BINS + 1), left=0))
