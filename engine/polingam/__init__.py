"""PO-LiNGAM: causal discovery with latent variables (Jin et al., ICLR 2024)."""

from engine.gin.sample import DEFAULT_ALPHA as DEFAULT_ALPHA
from engine.polingam.discovery import discover, discover_with_oracle
from engine.polingam.discovery import first_contradiction as first_contradiction
from engine.polingam.listings import LISTINGS as LISTINGS
from engine.polingam.peeling import identifiability
from engine.polingam.steps import Discovery, DiscoveryStep

__all__ = ["Discovery", "DiscoveryStep", "discover", "discover_with_oracle", "identifiability"]
