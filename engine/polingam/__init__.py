"""PO-LiNGAM: causal discovery with latent variables (Jin et al., ICLR 2024)."""

from typing import Any

import engine
from engine.gin.sample import DEFAULT_ALPHA as DEFAULT_ALPHA
from engine.polingam.discovery import discover_with_oracle
from engine.polingam.discovery import first_contradiction as first_contradiction
from engine.polingam.driving import Overruled, Overruling, drive
from engine.polingam.explaining import leak, renamed, tempting, trials
from engine.polingam.listings import LISTINGS, THEOREMS
from engine.polingam.mistakes import Mistake, first_mistake, mistake, parting
from engine.polingam.moves import Move, judge
from engine.polingam.peeling import identifiability
from engine.polingam.steps import Discovery, DiscoveryStep

__all__ = [
    "LISTINGS",
    "THEOREMS",
    "Discovery",
    "DiscoveryStep",
    "Mistake",
    "Move",
    "Overruled",
    "Overruling",
    "discover",
    "discover_with_oracle",
    "drive",
    "first_mistake",
    "identifiability",
    "judge",
    "leak",
    "mistake",
    "parting",
    "renamed",
    "tempting",
    "trials",
]


def __getattr__(name: str) -> Any:
    """`discover` runs more than the phases, so it lives elsewhere. This name for it is kept for callers."""
    if name == "discover":
        return engine.discover
    raise AttributeError(f"module 'engine.polingam' has no attribute '{name}'")
