"""The best estimate, beyond the paper: one search over graphs with latents and two-headed edges.

One early mistake of PO-LiNGAM's greedy phases spoils all that follows, a test that passes may only lack power, and real
tables are seldom linear. So the phases, a permutation search and a factor model each supply starts for a local search
that weighs all the evidence at once. `estimate` has the plan.
"""

from engine.search.discovery import discover
from engine.search.gaps import whole_rows
from engine.search.loading import load_compiled
from engine.search.matrix import find_factors
from engine.search.rows import independent_rows
from engine.search.serial import unlagged

__all__ = ["discover", "find_factors", "independent_rows", "load_compiled", "unlagged", "whole_rows"]
