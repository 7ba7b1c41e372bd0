"""The experiments of Kim et al. (2025), Figures 3-12, and their claims judged from the trials."""

from engine.crl.paper.claims import Claim, claims, matrices_figure
from engine.crl.paper.experiments import (
    FLOOR,
    GIN,
    GROUPS,
    IVAE,
    IVAE_WIDTH,
    OURS,
    PARTS,
    REPETITIONS,
    RUNGS,
    TRUTH,
    Trial,
    entries,
    of,
    trials,
)

__all__ = [
    "FLOOR",
    "GIN",
    "GROUPS",
    "IVAE",
    "IVAE_WIDTH",
    "OURS",
    "PARTS",
    "REPETITIONS",
    "RUNGS",
    "TRUTH",
    "Claim",
    "Trial",
    "claims",
    "entries",
    "matrices_figure",
    "of",
    "trials",
]
