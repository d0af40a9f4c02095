"""What reviews chosen by `sample` give: python -m tests.benchmarks.reviews TABLE [RUNS] [FIRST_SEED]"""

import sys
from collections import Counter
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd

from tests.analysis.review_team import Team, pooled_recall, recalls, simulated


def flights(seed):
    """The same flights each time, under other ids."""
    log = pd.read_parquet(files("monitor.demo") / "flights_cancelled.parquet", columns=["ts", "score", "label"])
    log = log[log.ts < "2013-06-01"].assign(ts=lambda log: log.ts.dt.tz_localize(None))
    return log.assign(id=np.arange(len(log)) + seed * len(log), flagged=(log.score >= 0.0051) * 1)


def with_a_blind_spot(seed):
    """Most misses have scores like any other row's, where reviews are thinnest."""
    log = simulated(seed, separation=3, recall=0.95)
    return log.assign(label=log.label | (np.random.default_rng([seed, 1]).random(len(log)) < 0.007))


LOGS = {
    "blunt": partial(simulated, separation=1),
    "middling": simulated,
    "sharp": partial(simulated, separation=3),
    "overconfident": partial(simulated, slope=2.5),
    "sharp, with a blind spot": with_a_blind_spot,
    "flights, March to May": flights,
}


def variance_terms(team, picked):
    """The variance of the count of misses, and the misses and rows that give it for a uniform sample."""
    unflagged, misses = team.log.query("flagged == 0"), picked.merge(team.log).query("label == 1")
    return (misses.weight * (misses.weight - 1)).sum(), unflagged.label.sum(), len(unflagged)


def interval_row(make, rows, seeds, *, has_labels=True):
    runs, in_windows = [], []
    for seed in seeds:
        log = make(seed)
        team = Team(log, None if has_labels else log.id < 0)
        picked = team.ask(rows)
        [promise] = team.finding.data["expected"]
        team.answer(picked)
        windows = team.evaluate().windows
        windows = windows.where(windows.final)
        value, lower, upper = pooled_recall(windows)
        truth = team.true_recall(windows.start[0], windows.end[-1])
        covered, found = lower <= truth <= upper, len(picked.merge(log).query("label == 1 and flagged == 0"))
        runs.append((found, value - truth, covered, promise["upper"] - promise["lower"], upper - lower))
        runs[-1] += variance_terms(team, picked)
        truths = np.array([team.true_recall(*span) for span in zip(windows.start, windows.end, strict=True)])
        _, lower, upper = recalls(windows)
        in_windows += ((lower <= truths) & (truths <= upper))[~np.isnan(lower + truths)].tolist()
    found, bias, covered, promised, obtained, variance, misses, unflagged = np.mean(runs, axis=0)
    uniform = unflagged / (1 + variance / misses) / rows
    error = np.std([run[1] for run in runs]) / len(runs) ** 0.5
    return (
        f"{rows:,} | {found:.1f} | {bias:+.3f} ± {error:.3f} | {covered:.0%} | {np.mean(in_windows):.0%} | "
        f"{promised:.2f} | {obtained:.2f} | {f'{uniform:.1f}' if has_labels else '-'}"
    )


def intervals(seeds):
    yield "Model | Reviews | Misses found | Bias | Covered, pooled | by day | Width promised | obtained | Saving"
    for name, make in LOGS.items():
        for rows in (200, 2000):
            yield f"{name} | {interval_row(make, rows, seeds)}"
    inflated = partial(simulated, shift=3)
    yield f"odds 20 times too high, no labels | {interval_row(inflated, 2000, seeds, has_labels=False)}"


def pages(seeds):
    yield "Model | True recall | Window | Reviews | Runs that page | `ok` | `below` | `unknown`"
    logs = LOGS | {"sharp, 0.5% cases": partial(simulated, separation=4, share=0.005, rows=5000)}
    for name, recall, window, rows in [
        ("middling", 0.85, "1d", 200),
        *(("middling", recall, window, 2000) for recall in (0.85, 0.6) for window in ("1d", "1h")),
        *((name, 0.8, "1d", 2000) for name in ("blunt", "overconfident", "sharp, 0.5% cases")),
        ("blunt", 0.6, "1d", 2000),
        ("sharp, 0.5% cases", 0.6, "1d", 1000),
    ]:
        states = Counter()
        for seed in seeds:
            team = Team(logs[name](seed, recall=recall), window=window)
            team.answer(team.ask(rows))
            result = team.evaluate()
            has_paged = any(incident.kind == "floor" for incident in result.incidents)
            states["page" if has_paged else next(one.state for one in result.checks if one.kind == "floor")] += 1
        counts = " | ".join(str(states[state]) for state in ("page", "ok", "below", "unknown"))
        yield f"{name} | {recall:.2f} | {window} | {rows:,} | {counts}"


if __name__ == "__main__":
    table, *numbers = sys.argv[1:]
    runs, first = [*map(int, numbers), *(100, 1000)[len(numbers) :]]
    for line in {"intervals": intervals, "pages": pages}[table](range(first, first + runs)):
        print(f"| {line} |", flush=True)
