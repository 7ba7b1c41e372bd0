"""The best estimate, which goes beyond the paper: a search over graphs with latents and two-headed edges.

One early mistake of PO-LiNGAM's greedy phases spoils all that follows, a test that passes may only lack power, and real
tables are seldom linear. So the table is searched under a few sets of assumptions, the best graph is kept, and each of
its edges gets probabilities. `estimate` has the plan.

These modules share a few terms. A *reading* is one set of assumptions, with the best graph under them. A *climb* is one
run of hill climbing. The *misfit* is a graph's χ², less what it explains of the higher cumulants, and the *price* is
the penalty for one edge on that scale. *Twins* are latents with the same parents and the same children.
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
