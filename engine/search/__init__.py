"""Refinement, beyond the paper: edit the phases' graph while that fits the data better.

One early mistake of the greedy phases spoils all that follows, and a test that passes may only lack power. So several
graphs serve as starts for a local search that weighs all the evidence at once.
"""

from engine.search.refinement import Refinement as Refinement
