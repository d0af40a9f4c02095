"""A working config, inferred from a file or two."""

from monitor.infer.columns import Hints
from monitor.infer.proposal import infer_config

__all__ = ["Hints", "infer_config"]
