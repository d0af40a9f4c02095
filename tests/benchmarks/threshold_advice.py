"""How often an advised threshold keeps its floor: python -m tests.benchmarks.threshold_advice [RUNS [FIRST_SEED]]"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from monitor.windows import DAY, HOUR
from tests.analysis.advising import advise
from tests.builders import START

FLOOR, PAST = 0.8, 120
PERIODS = (120, 30, 14)  # days that follow the past


@dataclass(frozen=True)
class World:
    """Cases score two standard deviations above the other rows, of which there are four times as many."""

    cases: float = 20  # a day
    copies: int = 1  # rows of a card, which share a score
    copies_days: float = 0.04  # over which they lie
    names_cards: bool = False
    ring: int = 0  # cases that share a score, about once a week
    day_sd: float = 0  # of the level of the cases' scores
    memory: float = 0  # the correlation of one day's level with the next's
    volume_sd: float = 0  # of the log of a day's cases
    season: float = 0  # the swing of the level, over 120 days
    fall: float = 0  # of the level, 10 days before the past ends
    weight_sd: float = 0
    reviewed: float = 1  # the share of unflagged rows that have a label, and a weight to match

    def log(self, seed):
        rng, days = np.random.default_rng(seed), np.arange(PAST + max(PERIODS))
        level = rng.normal(0, self.day_sd, len(days))
        for day in days[1:]:
            level[day] = self.memory * level[day - 1] + np.sqrt(1 - self.memory**2) * level[day]
        level += 2 + self.season * np.sin(2 * np.pi * (days / PAST + rng.random())) - self.fall * (days >= PAST - 10)
        volume = rng.lognormal(-(self.volume_sd**2) / 2, self.volume_sd, len(days))
        cards = days.repeat(rng.poisson(self.cases * volume / self.copies))
        rings = days[rng.random(len(days)) < (self.ring > 0) / 7]
        others = days.repeat(rng.poisson(4 * self.cases, len(days)))
        day, label = np.r_[cards, rings, others], np.repeat([1, 1, 0], [len(cards), len(rings), len(others)])
        sizes = np.repeat([self.copies, self.ring, 1], [len(cards), len(rings), len(others)])
        groups = pd.DataFrame(
            {
                "card": np.arange(len(day)),
                "ts": START + day * DAY + rng.integers(0, 23 * HOUR, len(day)),
                "score": expit(2 * (rng.normal(size=len(day)) + label * level[day]) - 3.4),
                "label": label,
            }
        )
        rows = groups.loc[groups.index.repeat(sizes)].reset_index(drop=True)
        rows["ts"] += rng.integers(0, int(self.copies_days * DAY), len(rows))
        chance = np.where(rows.score < 0.5, self.reviewed, 1)
        rows["weight"] = rng.lognormal(0, self.weight_sd, len(rows)) / chance
        return rows[rng.random(len(rows)) < chance]

    @property
    def keys(self):
        weighted = self.weight_sd or self.reviewed < 1
        return {"weight": "weight"} if weighted else {"cluster": "card"} if self.names_cards else {}


WORLDS = {
    "20 independent cases a day": World(),
    "1 case a day": World(cases=1),
    "300 cases a day": World(cases=300),
    "Cards with three cases each": World(copies=3),
    "3 cases a day, from such cards": World(cases=3, copies=3),
    "Cards with ten cases over a week, named as `cluster`": World(copies=10, copies_days=7, names_cards=True),
    "A ring of 50 about once a week": World(ring=50),
    "100 cases a day; days differ in level and volume": World(cases=100, day_sd=0.3, volume_sd=0.8),
    "100 cases a day; each day is much like the last": World(cases=100, day_sd=0.25, memory=0.8),
    "Seasons": World(season=0.5),
    "The scores fell ten days ago": World(fall=0.8),
    "Uneven weights": World(weight_sd=1),
    "A fifth of the unflagged rows are reviewed": World(reviewed=0.2),
}


def measured(rows, threshold):
    flagged = rows.score >= threshold
    caught, flags = rows.weight[flagged & (rows.label == 1)].sum(), rows.weight[flagged].sum()
    return {"recall": caught / rows.weight[rows.label == 1].sum(), "precision": caught / flags, "flags": flags}


def best_in_hindsight(rows):
    cases = rows[rows.label == 1].sort_values("score", ascending=False)
    return cases.score[cases.weight.cumsum() >= FLOOR * cases.weight.sum()].iloc[0]


def run(world, seed):
    """No advice counts as a floor that was not kept."""
    rows, end = world.log(seed), START + PAST * DAY
    value = advise(rows[rows.ts < end], world.keys, threshold=0.9, floors={1: {"recall": FLOOR}}).data["threshold"]
    if value is None:
        return {"none": True} | dict.fromkeys(PERIODS, False)
    periods = {days: rows[rows.ts.between(end, end + days * DAY)] for days in PERIODS}
    longest = periods[max(PERIODS)]
    own, best = measured(longest, value), measured(longest, best_in_hindsight(longest))
    kept = {days: measured(some, value)["recall"] >= FLOOR for days, some in periods.items()}
    costs = {"recall": own["recall"], "precision": own["precision"], "best": best["precision"]}
    return {"none": False, **kept, **costs, "more": own["flags"] / best["flags"] - 1}


def print_table(seeds):
    periods = " | ".join(map(str, PERIODS))
    print(f"| Of {len(seeds)} runs | Kept for {periods} days | None | Recall | Precision | In hindsight | More flags |")
    print("|---" * (6 + len(PERIODS)) + "|")
    for name, world in WORLDS.items():
        runs = pd.DataFrame([run(world, seed) for seed in seeds])
        counts = [str(runs[key].sum()) for key in (*PERIODS, "none")]
        medians = [f"{runs[key].median():.2f}" for key in ("recall", "precision", "best")]
        print(f"| {' | '.join([name, *counts, *medians])} | {runs.more.median():.0%} |", flush=True)


if __name__ == "__main__":
    count, first = (int(sys.argv[at]) if sys.argv[at:] else usual for at, usual in ((1, 100), (2, 3000)))
    print_table(range(first, first + count))
