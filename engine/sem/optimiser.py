"""The optimiser of every fit and of the search: Gauss-Newton steps, with Levenberg-Marquardt damping.

The damping ignores the directions that the data cannot see, such as a latent's scale, so none needs to be fixed.
"""

from collections.abc import Iterator
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.linalg import lapack

from engine.sem.model import Array

_MOST_DAMPING = 100
_LENGTHS = (1, 0.4, 0.12, 0.03)
_STALLED = 1e-3
"""A descent that can go no further has converged if no more than this much χ² is left to gain."""


class Point(Protocol):
    """A loss at one value of its parameters."""

    theta: Array
    misfit: float
    """In the units of χ². Infinite where the parameters are impossible."""

    def quadratic(self) -> tuple[Array, Array]:
        """g and H, such that a step δ changes the misfit by about δᵀHδ - 2gᵀδ."""

    def moved(self, step: Array) -> Self: ...


P = TypeVar("P", bound=Point)


class Floor(NamedTuple):
    """The last parameters are so many `variances`. They stay above `least`, and lose at most `share` in one step."""

    variances: int
    least: float = 0.0
    share: float = 1.0


class Descent(Generic[P]):
    """Iterate to improve `point`. Before each step, `promise` says what it should gain: stop when that is enough."""

    def __init__(self, point: P, floor: Floor | None = None, least_damping: float = 1e-11) -> None:
        self.point, self.floor = point, floor
        self.damping = self._least = least_damping
        self.iterations, self.evaluations = 0, 1

    def __iter__(self) -> Iterator[int]:
        while True:
            self.slope, self.curvature = self.point.quadratic()
            step, self.promise = self._step(self.damping)
            yield self.iterations
            for length in _LENGTHS:
                trial = self.point.moved(length * step)
                self.evaluations += 1
                if self.point.misfit - trial.misfit > 0.1 * length * self.promise:
                    self.point = trial
                    break
            self.damping = max(self.damping / 10, self._least) if length == 1 else max(self.damping * 10, 1e-5 / length)
            if self.damping > _MOST_DAMPING:
                return
            self.iterations += 1

    def settle(self, tolerance: float, most_iterations: int) -> bool:
        """Descend until an undamped step promises less than `tolerance`, and say whether it came to that."""
        for iteration in self:
            if self.promise < tolerance and (self.damping == self._least or self._left() < tolerance):
                return True
            if iteration >= most_iterations:
                return False
        return self._left() < max(tolerance, _STALLED)

    def _left(self) -> float:
        return abs(self._step(self._least)[1])

    def _step(self, damping: float) -> tuple[Array, float]:
        """A step and its promise. A variance that it would take too low stops short, and the rest adjust to that."""
        slope, curvature = self.slope, self.curvature
        diagonal = np.abs(curvature.diagonal()) + 1e-10
        extra, target, step = damping * diagonal, slope, np.zeros_like(slope)
        (count, least, share), held = self.floor or Floor(0), np.empty(0, np.intp)
        if count:
            variances = self.point.theta[-count:]
            floor = np.maximum(-share * variances, least - variances)
        for _ in range(4 if len(slope) else 0):
            system = curvature.copy()
            system.ravel()[:: len(slope) + 1] += extra
            _, solved, failed = lapack.dposv(system.T, target, lower=1, overwrite_a=1)
            if failed:
                extra = extra * 1000
                continue
            step = solved
            if len(held):
                step[held] = floor[held - len(slope)]
            if not count or not (low := step[-count:] < floor - 1e-3 * np.abs(floor) - 1e-12).any():
                break
            held = np.concatenate((held, np.flatnonzero(low) + len(slope) - count))
            extra[held], target = 1e6 * diagonal[held], target.copy()
            target[held] = extra[held] * floor[held - len(slope)]
        if count:
            np.maximum(step[-count:], floor, out=step[-count:])
        return step, float(2 * slope @ step - step @ curvature @ step)
