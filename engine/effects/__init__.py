"""What happens to an outcome if a cause is changed?

A graph alone says which paths carry the effect, which bias it, and what to adjust for (`identify`, `adjustment_sets`).
With a table, `effect` estimates it. docs/effects.md has the methods.
"""

from engine.effects.adjustment import adjustment_sets
from engine.effects.estimation import effect
from engine.effects.estimator import Estimate
from engine.effects.identification import Identification, identify
from engine.effects.paths import Paths, open_paths
from engine.effects.result import Effect

__all__ = ["Effect", "Estimate", "Identification", "Paths", "adjustment_sets", "effect", "identify", "open_paths"]
