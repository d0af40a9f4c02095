"""The demo: the real daemon, reading what the feeder writes, with a commentary on stderr."""

import itertools
import shutil
import sys
import tempfile
from logging import WARNING
from pathlib import Path

from monitor.config import Address
from monitor.daemon.service import Daemon
from monitor.daemon.signals import Signals
from monitor.demo.feeder import Feeder
from monitor.windows import DAY

_WELCOME = """\
Replaying real flights from New York in 2013, scored for cancellation by a model that has only seen winter.
The outcomes are real; the delays with which they arrive are simulated.
Recall of cancelled flights has a floor of 0.80. It dips in April, and gives way in May, in about 25 seconds.

  Status page  {url}/
  Gauges       {url}/metrics
  Config       {config}

Ctrl-C stops the demo and removes its files.
"""
_BANNER = (
    "This demo is a replay of real flights from New York in 2013, at about a day a second. "
    "The delays of the labels are simulated."
)
_SLOWER_FROM_MONTH = 6  # a day a second up to the breach, then half that, which leaves time to look around
_LEAD = 3 * DAY  # on a busy machine the clock waits for the daemon, or the data would look stale


def replay(listen: Address | None, signals: Signals) -> None:
    with tempfile.TemporaryDirectory(prefix="recallwatch-demo-") as name:
        config = Path(shutil.copy(Path(__file__).with_name("recallwatch.yml"), name))
        feeder = Feeder(config.parent)
        with Daemon(config, listen, clock=feeder.clock, log_level=WARNING, banner=_BANNER) as daemon:
            print(_WELCOME.format(url=daemon.url, config=config), file=sys.stderr)
            daemon.serve(signals, _Narrator(feeder, daemon).tick)


class _Narrator:
    def __init__(self, feeder: Feeder, daemon: Daemon) -> None:
        self._feeder, self._daemon = feeder, daemon
        self._ticks = itertools.count()
        self._breached = False

    def tick(self) -> None:
        feeder, [result] = self._feeder, self._daemon.snapshot().models
        if result.quality.newest_prediction is None:
            return
        floor = next(check for check in result.active_checks if check.kind == "floor")
        if self._breached != result.breached:
            self._breached = result.breached
            self._say(f"The floor is breached: {floor.message}." if result.breached else "The breach is over.")
        rests = feeder.today.month >= _SLOWER_FROM_MONTH and next(self._ticks) % 2
        if feeder.finished or rests or feeder.clock() - result.quality.newest_prediction > _LEAD:
            return
        feeder.deliver_day()
        if feeder.finished:
            self._say("The data ends, and the clock stops here. The status page keeps the whole year on show.")
        elif feeder.today.day == 1:
            self._say(f"{floor.state}: {floor.message}.")

    def _say(self, text: str) -> None:
        print(f"{self._feeder.today:%Y-%m-%d}  {text}", file=sys.stderr)
