"""All that is known of a trained model but its weights. It needs no torch."""

from dataclasses import dataclass, fields

from engine.core.diagnostics import Diagnostic
from engine.core.graph import Graph
from engine.crl import trust
from engine.crl.settings import Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Record:
    """`steps` counts the steps behind the weights, which a stopped run leaves short.

    With `whole_graph` the prior was the graph's own, and otherwise it was built from the auxiliaries alone. `outside`
    names the observed sources that are not mixed into x. `shape` and `columns` are x's, and `left_out` has the places
    of its stray columns.
    """

    graph: Graph
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    whole_graph: bool
    outside: tuple[str, ...]
    settings: Settings
    steps: int
    checks: trust.Checks
    warnings: tuple[Diagnostic, ...]
    shape: tuple[int, ...]
    columns: tuple[str, ...] | None
    left_out: tuple[int, ...]
    diverged: bool = False
    has_decoder: bool = False

    @property
    def record(self) -> "Record":
        return Record(**{field.name: getattr(self, field.name) for field in fields(Record)})

    @property
    def sources(self) -> tuple[str, ...]:
        """Those that are mixed into x, and so are estimated."""
        return tuple(name for name in self.graph.nodes if name not in self.outside)

    @property
    def mixtures(self) -> tuple[str, ...] | None:
        """The columns that are read, if their names are known."""
        return self.columns and tuple(name for place, name in enumerate(self.columns) if place not in self.left_out)

    @property
    def verdicts(self) -> dict[str, str]:
        """For each hidden source, a tick if the starts agree on it and nothing doubts it, or else the reason."""
        return trust.verdicts(self.graph.latents, self.checks, self.warnings)

    @property
    def caveats(self) -> list[str]:
        """What a reader of the estimates must know about their names and units."""
        return trust.caveats(self.graph, self.whole_graph)
