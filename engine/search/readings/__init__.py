"""The ways to read a table. Each makes its own assumptions, and finds the best graph under them."""

from engine.search.readings.approximate import Approximate, Curved
from engine.search.readings.base import Reading
from engine.search.readings.hierarchy import Hierarchy
from engine.search.readings.linear import Linear
from engine.search.readings.measurement import Measurement
from engine.search.readings.network import Network, RankNetwork
from engine.search.readings.straightened import Straightened

READINGS: tuple[type[Reading], ...] = (
    Network,
    RankNetwork,
    Linear,
    Straightened,
    Approximate,
    Curved,
    Measurement,
    Hierarchy,
)
