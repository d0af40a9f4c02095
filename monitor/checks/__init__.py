"""Floors, drift and incidents, as pure functions of window summaries."""

from monitor.checks.judging import Memo, judge

__all__ = ["Memo", "judge"]
