"""Tables drawn from a known graph."""

from engine.simulation.dials import DIALS, Dial
from engine.simulation.kinds import KINDS
from engine.simulation.linear import NOISES, simulate

__all__ = ["DIALS", "KINDS", "NOISES", "Dial", "simulate"]
