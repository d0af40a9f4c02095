"""`recallwatch demo`."""

from monitor.cli.options import ListenOption
from monitor.cli.run import address_option


def command(listen: ListenOption = None) -> None:
    """See a floor give way: run the daemon on real flight data, replayed on a fast clock.

    A model trained on winter predicts cancellations through 2013. Its recall breaches the floor of 0.80 after about
    20 seconds, and recovers when winter is back, some eight minutes later. The delays of the outcomes are simulated.

    Example: recallwatch demo, then open http://127.0.0.1:21937/
    """
    from monitor.daemon.signals import Signals, leave

    signals = Signals()
    from monitor.demo.replay import replay

    replay(address_option(listen), signals)
    leave()
