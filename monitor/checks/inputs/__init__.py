"""Whether each input of a model has broken, and how far it has drifted, as pure functions of its profiles."""

from monitor.checks.inputs.breaks import breaks_of
from monitor.checks.inputs.drift import distance
from monitor.checks.inputs.judging import InputJudge, Inputs
from monitor.checks.inputs.replay import Break

__all__ = ["Break", "InputJudge", "Inputs", "breaks_of", "distance"]
