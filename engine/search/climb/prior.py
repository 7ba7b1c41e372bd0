"""What is believed about graphs before any data are seen."""

from dataclasses import dataclass

from engine.search.climb.dag import Dag


@dataclass(frozen=True)
class Prior:
    """What each feature of a graph costs beyond its edges, counted in edges. A negative cost favours the feature.

    The defaults were set on simulated graphs of modest effects, from 500 to 10,000 rows.
    """

    latent: float = -0.15
    """A unit of latents. One above three nodes fits as edges among them do, and is the simpler story."""
    confounder: float = -0.18
    """More for a hidden cause of just two nodes, whose two weights are little more than one covariance."""
    unidentified: float = 1.0
    """A unit with too few pure children for PO-LiNGAM to identify it. This must not be negative."""
    further_latent: float = 1.5
    """Each latent of a unit after the first, as such a unit is a cheap way to fit anything."""
    nesting: float = 0.42
    """An edge between latents. One more level of latents can stand in for almost any edge."""
    shared_parent: float = -0.15
    """Each parent after the first, where another node has the same parents."""
    cause: float = 0.25
    """A column that causes something. Where the fit cannot choose, a column is an indicator."""
    root_cause: float = 0.15
    """More for such a column if it has no parent, and again if it is above a latent."""

    def least_cost(self, dag: Dag) -> float:
        """All of `cost` that is quick to tell."""
        counts = dag.counts
        return (
            dag.size
            + self.latent * (len(dag.latents) - counts.twins)
            + self.confounder * counts.confounders
            + self.further_latent * counts.twins
            + self.nesting * counts.nested
            + self.shared_parent * counts.repeated
            + self.cause * counts.causes
            + self.root_cause * counts.root_causes
        )

    def cost(self, dag: Dag) -> float:
        return self.least_cost(dag) + self.unidentified * sum(unit[0] not in dag.confounders for unit in dag.short)
