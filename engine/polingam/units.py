"""Atomic units: the things that PO-LiNGAM places, one at a time."""

from dataclasses import dataclass

__all__ = ["Unit"]


@dataclass(frozen=True)
class Unit:
    """One measured variable, or latents that share their pure children.

    `a` and `b` are its surrogates: two separate lists of measured columns, each as long as the unit, that stand in
    for it in Z and in Y. A measured variable stands in for itself.
    """

    members: tuple[str, ...]
    a: tuple[str, ...]
    b: tuple[str, ...]

    @classmethod
    def measured(cls, name: str) -> "Unit":
        return cls((name,), (name,), (name,))

    @property
    def latent(self) -> bool:
        return self.members != self.a

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def label(self) -> str:
        """`X1`, or `{L1, L2}`."""
        return self.members[0] if self.size == 1 else "{" + ", ".join(self.members) + "}"

    def overlaps(self, other: "Unit") -> bool:
        return not set(self.members).isdisjoint(other.members)

    def covers(self, other: "Unit") -> bool:
        return set(self.members).issuperset(other.members)
