"""Watches a classifier's recall, PR-AUC and calibration. Start with `Monitor`."""

# The command does not import this package, so it does not wait for pandas.
from importlib.metadata import version as _installed_version

from monitor.api import Advice, Evaluation, InputError, Monitor, RecallwatchError

__all__ = ["Advice", "Evaluation", "InputError", "Monitor", "RecallwatchError", "__version__"]

__version__: str = _installed_version("recallwatch")
