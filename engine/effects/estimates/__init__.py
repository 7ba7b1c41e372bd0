"""The size of an effect, from a table and from a graph that is `drawn` or `found`."""

from engine.effects.estimates.estimation import effect
from engine.effects.estimates.estimator import Estimate
from engine.effects.estimates.result import Effect

__all__ = ["Effect", "Estimate", "effect"]
