"""PO-LiNGAM: causal discovery with latent variables (Jin et al., ICLR 2024)."""

from engine.gin.sample import DEFAULT_ALPHA
from engine.polingam.cautions import Signal
from engine.polingam.claims import Claims
from engine.polingam.discovery import discover_with_oracle
from engine.polingam.driving import Overruled, Overruling, drive
from engine.polingam.explaining import MOST_TRIALS, leak, renamed, tempting, trials
from engine.polingam.listings import LISTINGS, THEOREMS
from engine.polingam.mistakes import Mistake, first_mistake, mistake, parting
from engine.polingam.moves import Ruling, judge
from engine.polingam.peeling import Identifiability, identifiability
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE
from engine.polingam.statements import Move, Statement, fault
from engine.polingam.steps import (
    CLAIMED,
    GROUNDS,
    METHODS,
    Belief,
    Discovery,
    DiscoveryStep,
    Evidence,
    Ground,
    Method,
    Transform,
)
from engine.polingam.units import Unit, listed, natural

__all__ = [
    "CLAIMED",
    "DEFAULT_ALPHA",
    "DEFAULT_MAX_PARENTS",
    "DEFAULT_MAX_UNIT_SIZE",
    "GROUNDS",
    "LISTINGS",
    "METHODS",
    "MOST_TRIALS",
    "THEOREMS",
    "Belief",
    "Claims",
    "Discovery",
    "DiscoveryStep",
    "Evidence",
    "Ground",
    "Identifiability",
    "Method",
    "Mistake",
    "Move",
    "Overruled",
    "Overruling",
    "Ruling",
    "Signal",
    "Statement",
    "Transform",
    "Unit",
    "discover_with_oracle",
    "drive",
    "fault",
    "first_mistake",
    "identifiability",
    "judge",
    "leak",
    "listed",
    "mistake",
    "natural",
    "parting",
    "renamed",
    "tempting",
    "trials",
]
