"""The settings of a training run, and each method's tuned defaults."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from engine.core.errors import InputError, quoted

METHODS = {
    "graph-prior": "Graph-prior flow",
    "paper": "The paper's flow (Eq. 7)",
    "gin": "GIN flow",
    "ivae": "iVAE",
}
VOLUMES = ("auto", "keep", "free")
OPTIMISERS = ("soap", "adam")
SCHEDULES = ("hold", "cosine", "constant")
READINGS = ("tie", "factorised", "labels", "any", "likelihood", "joint")
"""Readings of Eq. 7, each of which adds to the one before. `engine.crl.methods.baselines` describes them."""

CHOICES = {
    "method": tuple(METHODS),
    "volume": VOLUMES,
    "reading": READINGS,
    "optimiser": OPTIMISERS,
    "schedule": SCHEDULES,
}
RANGES: dict[str, tuple[float, float]] = {
    "seed": (0, 2**32 - 1),
    "steps": (1, 1_000_000),
    "learning_rate": (1e-6, 1000),
    "batch": (8, 8192),
    "layers": (1, 32),
    "width": (2, 4096),
    "starts": (1, 32),
    "tries": (1, 10),
    "clamp": (0, 5),
}


@dataclass(frozen=True)
class Settings:
    """A method and its sizes. Build one with `Settings.of`, which fills in that method's defaults.

    `volume` and `tries` concern the graph-prior flow alone. With "auto" some starts keep volume and some do not, and
    the validation loss decides. `tries` is the most rounds of starts. `clamp` bounds the log-scales of GIN couplings,
    `reading` concerns the paper's flow, and `optimiser` and `schedule` all but the graph-prior flow.
    """

    method: str = "graph-prior"
    seed: int = 0
    steps: int = 2000
    learning_rate: float = 0.04
    batch: int = 256
    layers: int = 4
    width: int = 16
    starts: int = 8
    volume: str = "auto"
    clamp: float = 0.0
    reading: str = "joint"
    optimiser: str = "soap"
    schedule: str = "hold"
    tries: int = 1

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"There is no {name} '{getattr(self, name)}'. Choose among {quoted(choices)}.")
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            whole = name not in ("learning_rate", "clamp")
            number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
            if not (number and math.isfinite(value) and low <= value <= high):
                kind = "a whole number" if whole else "a number"
                raise InputError(f"The setting '{name}' is {value!r}. Use {kind} from {low:,} to {high:,}.")
            object.__setattr__(self, name, int(value) if whole else float(value))

    @classmethod
    def of(cls, method: str = "graph-prior", **changes: Any) -> "Settings":
        """The defaults of `method`, with those `changes` that are not None. Given `steps`, there is one try."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in changes if name not in known]:
            raise InputError(f"There is no setting {quoted(unknown)}. The settings are {quoted(known, 20)}.")
        given = {name: value for name, value in changes.items() if value is not None}
        given = {"tries": 1, **given} if "steps" in given else given
        return replace(cls(method), **(_TUNED[method] | given))


_TUNED: dict[str, dict[str, Any]] = {
    "graph-prior": {"tries": 3},
    # In tuning, deeper flows fitted better but recovered less. They can distort skewed sources into the prior's
    # Gaussian.
    "paper": {"steps": 700, "learning_rate": 0.03, "layers": 2},
    "gin": {"steps": 700, "learning_rate": 0.03, "layers": 2},
    "ivae": {"steps": 2000, "learning_rate": 0.015, "layers": 3, "width": 64, "starts": 3, "optimiser": "adam"},
}
