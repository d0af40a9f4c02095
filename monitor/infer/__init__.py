"""A working config, inferred from a model's logs."""

from monitor.infer.hints import Hints
from monitor.infer.proposal import infer_config

__all__ = ["Hints", "infer_config"]
