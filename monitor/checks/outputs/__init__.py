"""Checks on what a model puts out. They need no label, and never raise or clear a floor."""

from monitor.checks.outputs.dead_scores import usual_variety
from monitor.checks.outputs.series import OutputChecks

__all__ = ["OutputChecks", "usual_variety"]
