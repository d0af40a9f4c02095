"""Checks on a model's scores and flags. They need no labels, and never raise or clear a floor."""

from monitor.checks.outputs.dead_scores import usual_variety
from monitor.checks.outputs.series import OutputChecks

__all__ = ["OutputChecks", "usual_variety"]
