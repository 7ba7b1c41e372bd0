"""What a search says of each edge, as one small value that can be renamed and put into words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.core.graph import Edge
from engine.core.links import percent, spelled
from engine.polingam.steps import GROUNDS, Belief, Discovery, Ground


@dataclass(frozen=True)
class Claims:
    """Empty for a model that was given. The phases give grounds but no probabilities, which are then NaN."""

    beliefs: Mapping[Edge, Belief] = field(default_factory=dict, hash=False)
    undetermined: tuple[Edge, ...] = ()

    @classmethod
    def of(cls, found: Discovery) -> "Claims":
        beliefs = {
            edge: found.beliefs.get(edge) or Belief(math.nan, math.nan, math.nan, found.grounds.get(edge))
            for edge in found.graph.edges
        }
        return cls(beliefs, found.undetermined)

    def renamed(self, names: Mapping[str, str]) -> "Claims":
        new = {(a, b): (names.get(a, a), names.get(b, b)) for a, b in (*self.beliefs, *self.undetermined)}
        return Claims({new[edge]: one for edge, one in self.beliefs.items()}, tuple(new[e] for e in self.undetermined))

    @property
    def grounds(self) -> dict[Edge, Ground]:
        """What each claimed arrow rests on."""
        return {edge: one.ground for edge, one in self.beliefs.items() if one.ground and edge not in self.undetermined}

    @property
    def leanings(self) -> dict[Edge, float | None]:
        """Each undetermined edge, with the probability of its direction if there is one."""
        return {edge: one.direction if (one := self._weighed(edge)) else None for edge in self.undetermined}

    def link(self, edge: Edge) -> str:
        """The probability that the ends are directly joined, or nothing."""
        return percent(one.link) if (one := self._weighed(edge)) else ""

    def direction(self, edge: Edge) -> str:
        """`97%` of an arrow, and `leans to b, 62%` of an undetermined link. Only what was specified is 100%."""
        one = self._weighed(edge)
        if edge in self.undetermined:
            return f"leans to {edge[1]}" + (f", {percent(one.direction)}" if one else "")
        if not one:
            return ""
        return "100%" if (one.ground, one.direction) == ("knowledge", 1) else percent(one.direction)

    def cells(self, edge: Edge) -> dict[str, str]:
        """The edge's part of a table."""
        ground = self.beliefs[edge].ground if edge in self.beliefs else None
        return {
            "Joined": self.link(edge),
            "Direction": self.direction(edge),
            "Direction rests on": GROUNDS[ground] if ground else "nothing",
        }

    def described(self, edge: Edge) -> str:
        """The same in sentences, for a tooltip."""
        link, direction, ground = self.cells(edge).values()
        said = [f"{spelled(edge, self.undetermined)}.", *[f"Probability of a direct link: {link}."] * bool(link)]
        if edge in self.undetermined:
            reverse = f" (to {edge[0]}, {percent(one.reverse)})" if (one := self._weighed(edge)) else ""
            said.append(f"Undetermined: it {direction}{reverse}.")
        elif direction:
            said.append(f"Probability of this direction: {direction}.")
        if edge in self.beliefs and self.beliefs[edge].ground:
            said.append(f"Its {'leaning' if edge in self.undetermined else 'direction'} rests on {ground}.")
        return " ".join(said)

    def _weighed(self, edge: Edge) -> Belief | None:
        one = self.beliefs.get(edge)
        return one if one and not math.isnan(one.link + one.direction + one.reverse) else None
