"""A working config, inferred from a file or two."""

from monitor.analysis.inference.columns import Hints
from monitor.analysis.inference.proposal import infer_config

__all__ = ["Hints", "infer_config"]
