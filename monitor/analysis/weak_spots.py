"""Where errors gather: a shallow tree of conditions, grown on some rows and checked on the others.

Unlike a single decision tree, the search follows several branches at each level. A fault in one cell of two columns
can be too diluted in either column alone to make the best first split.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import xlogy

from monitor.analysis.features import Condition, Feature
from monitor.tables import Bools, Floats, Ints

DEPTH = 3
_SEARCH_SHARE = 0.5
_MOST_ROWS = 400_000  # a random choice of more is searched and checked
_BRANCHES = 24  # followed from one level to the next
_BRANCHES_PER_COLUMN = 4
_CANDIDATES_PER_LEVEL = 3
_FALSE_REPORT = 0.02  # the most that the chance of any report may be when errors fall at random
_LEAST_ODDS_RATIO = 1.5
_MOST_SPOTS = 5
_CONDITION_PRICE = 4.0  # log likelihood that a condition must add, beyond the log of how many there were to try

Where = tuple[Condition, ...]


@dataclass(frozen=True, eq=False)
class Errors:
    """Rows that could have been one kind of error, and whether each was."""

    members: Ints  # positions in the features
    weight: Floats
    wrong: Floats  # the weight where the row was wrong, else 0

    def take(self, selection: Ints | Bools) -> "Errors":
        return Errors(self.members[selection], self.weight[selection], self.wrong[selection])

    def meeting(self, where: Where) -> Bools:
        return np.asarray(np.logical_and.reduce([condition.holds(self.members) for condition in where]))

    def evidence(self, weight: Floats, wrong: Floats, squares: Floats) -> Floats:
        """The log likelihood ratio that parts with these sums err more often than the rest; 0 if not by much."""
        all_weight, all_wrong, all_squares = self.totals
        with np.errstate(divide="ignore", invalid="ignore"):
            # Effective rows (Kish), inside and outside apart: a few heavy rows are little evidence.
            inside, outside = weight**2 / squares, (all_weight - weight) ** 2 / (all_squares - squares)
            # Half a row less inside, and more outside: Yates's correction, for small counts.
            errors = wrong / weight * inside - 0.5, (all_wrong - wrong) / (all_weight - weight) * outside + 0.5
            cells = errors[0], inside - errors[0], errors[1], outside - errors[1]
            margins = inside, outside, cells[0] + cells[2], cells[1] + cells[3]
            ratio = sum(xlogy(n, n) for n in (*cells, inside + outside)) - sum(xlogy(n, n) for n in margins)
            worse = (np.minimum(inside, outside) >= 1) & (cells[0] * cells[3] > _LEAST_ODDS_RATIO * cells[1] * cells[2])
        return np.where(worse, np.nan_to_num(ratio), 0)

    def evidence_for(self, where: Where) -> float:
        part = self.take(self.meeting(where))
        return float(self.evidence(*map(np.asarray, part.totals)))

    @property
    def totals(self) -> tuple[float, float, float]:
        return self.weight.sum(), self.wrong.sum(), self.weight @ self.weight


def weak_spots(errors: Errors, features: list[Feature], searches: int) -> list[Where]:
    """The clearest first. Each is found among the rows that those before it leave, so none echoes another.

    `searches` is how many kinds of error share the allowance for false reports.
    """
    order = np.random.default_rng(0).choice(len(errors.members), min(len(errors.members), _MOST_ROWS), replace=False)
    cut = int(_SEARCH_SHARE * len(order))
    halves = [errors.take(np.sort(part)) for part in (order[:cut], order[cut:])]
    both, found = errors.take(np.sort(order)), []
    while len(found) < _MOST_SPOTS:
        # Each half proposes, and the other, which that search never saw, must agree.
        confirmed = []
        for search, held in (halves, halves[::-1]):
            candidates = _candidates(search, features)
            z = NormalDist().inv_cdf(1 - _FALSE_REPORT / (2 * searches * max(len(candidates), 1)))
            confirmed += [where for where in candidates if held.evidence_for(where) > z * z / 2]
        if not confirmed:
            break
        best = max(confirmed, key=lambda where: both.evidence_for(where) - _price(where))
        found.append(tuple(sorted(best, key=lambda condition: features.index(condition.feature))))
        both, *halves = (part.take(~part.meeting(best)) for part in (both, *halves))
    return found


def _price(where: Where) -> float:
    return sum(_CONDITION_PRICE + math.log(len(condition.feature.stretches[0])) for condition in where)


def _candidates(errors: Errors, features: list[Feature]) -> list[Where]:
    """The best few of each depth, and the branches that they grew from."""
    branches: list[Where] = [()]
    candidates: dict[frozenset[Condition], Where] = {}
    for _ in range(DEPTH):
        children: dict[frozenset[Condition], tuple[float, Where]] = {}
        for branch in branches:
            part = errors.take(errors.meeting(branch)) if branch else errors
            columns = part.weight, part.wrong, np.square(part.weight)
            for feature in features:
                if any(condition.feature is feature for condition in branch):
                    continue
                evidence = errors.evidence(*(feature.sums(part.members, values) for values in columns))
                for index in np.argsort(-evidence, kind="stable")[:_BRANCHES_PER_COLUMN].tolist():
                    where = (*branch, Condition(feature, index))
                    if evidence[index] > 0:
                        children[frozenset(where)] = evidence[index] - _price(where), where
        branches = [where for _, where in sorted(children.values(), key=lambda child: -child[0])[:_BRANCHES]]
        candidates |= {frozenset(where): where for where in branches[:_CANDIDATES_PER_LEVEL]}
    return list(candidates.values())
