"""Whatever the order of arrival, restarts and reloads, what is stored equals a fresh evaluation."""

import random
from contextlib import ExitStack

import pytest

from monitor.windows import DAY, HOUR
from tests.daemon.site import Site
from tests.upkeep.workers import running_worker

RELOADS = [{}, {"threshold": 0.7}, {"floors": {"1": {"recall": 0.95}}}, {"window": "2d"}, {"segments": None}]


@pytest.mark.parametrize("seed", range(2))
def test_any_order(tmp_path, seed):
    chance, site = random.Random(seed), Site(tmp_path).fill([-30])
    now, days = site.today - 29 * DAY, [-30]

    def start():
        running.close()
        return running.enter_context(running_worker(site.config, "m", lambda: now))

    with ExitStack() as running:
        worker = start()
        for _ in range(16):
            now += chance.choice([HOUR, DAY, 2 * DAY])
            days.append(day := days[-1] + 1)
            site.predict(day, chance.choice([0.9, 0.5]))
            for _ in range(3):
                first, day = chance.randrange(0, 150, 50), chance.choice(days[-7:])
                # Each file has its own delay: labels that conflict at one time would leave a row unlabelled.
                delay = chance.randrange(4) * DAY + chance.randrange(HOUR)
                for _ in range(chance.choice([1, 1, 2])):
                    site.label(day, slice(first, first + 100), flip=(delay % 5 == 0), delay=delay)
            if (draw := chance.random()) < 0.2:
                worker = start()
            elif draw < 0.4:
                site.configure(**chance.choice(RELOADS))
                worker.reconfigure(site.config.models["m"])
            worker.refresh()
            assert worker.health.error is None
            assert site.stored(now) == site.evaluated(now)
