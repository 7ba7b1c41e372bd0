"""The best estimate, beyond the paper: one search over graphs with latents and two-headed edges.

One early mistake of PO-LiNGAM's greedy phases spoils all that follows, a test that passes may only lack power, and real
tables are seldom linear. So a table is read in a few ways, and each edge of the best gets probabilities.
`estimate` has the plan.
"""

from engine.search.climb.prior import Prior
from engine.search.climb.score import Score
from engine.search.design.rows import independent_rows
from engine.search.design.serial import unlagged
from engine.search.discovery import discover
from engine.search.gaps import whole_rows
from engine.search.loading import load_compiled
from engine.search.matrix import find_factors

__all__ = ["Prior", "Score", "discover", "find_factors", "independent_rows", "load_compiled", "unlagged", "whole_rows"]
