"""The prior over graphs."""

from dataclasses import dataclass

from engine.search.climb.dag import Dag


@dataclass(frozen=True)
class Prior:
    """The penalty for each feature of a graph, beyond that for its edges and counted in edges. A negative one favours
    it.

    The defaults were set on simulated graphs of modest effects, from 500 to 10,000 rows.
    """

    latent: float = -0.15
    """For a unit of latents. A latent above three nodes fits just as three edges among them do, and is simpler."""
    confounder: float = -0.18
    """Added for a hidden cause of just two nodes, whose two weights amount to little more than one covariance."""
    unidentified: float = 1.0
    """For a unit with too few pure children for PO-LiNGAM to identify it. This must not be negative."""
    further_latent: float = 1.5
    """For each latent of a unit after the first, since such a unit can fit almost anything."""
    nesting: float = 0.42
    """For an edge between latents, since one more level of latents can imitate almost any edge."""
    shared_parent: float = -0.15
    """For each parent after the first, where another node has the same parents."""
    cause: float = 0.25
    """For a column that causes something. So where the fit cannot decide, a column is taken to be an indicator."""
    root_cause: float = 0.15
    """Added for such a column if it has no parent, and again if it is the parent of a latent."""

    def least_cost(self, dag: Dag) -> float:
        """The part of `cost` that is quick to compute."""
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
