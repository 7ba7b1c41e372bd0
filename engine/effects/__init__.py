"""What happens to an outcome if a cause is changed? docs/effects.md has the methods.

A graph alone says which paths carry the effect, which bias it, and what to adjust for. With a table, `estimates` gives
its size. That package needs the fitter, so it loads only when it is asked for.
"""

from engine.effects.adjustment import adjustment_sets
from engine.effects.identification import Identification, identify
from engine.effects.paths import Paths

__all__ = ["Identification", "Paths", "adjustment_sets", "estimates", "identify"]
