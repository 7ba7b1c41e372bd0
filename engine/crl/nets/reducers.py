"""Reduce x to one feature a source, which is what a flow needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress, part_of
from engine.crl.linear import FLAT, principal_axes
from engine.crl.nets.network import Network
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.tensors import as_array
from engine.crl.structure import Structure

WAVES = 16
# The frequency, in half waves a side, at which a blur sets in.
BLUR, LIGHT_BLUR = 2.0, 6.0
COMPONENTS = 48
DETAILS = 96
STEPS = 1500
BUMPS = 250
FIT_ROWS = 8000

Rows = NDArray[np.int64]


class Reduction(NamedTuple):
    features: Tensor
    geometry: Tensor | None
    """See `Task`. None where lengths and angles among the features are those of x."""


class TableReducer(nn.Module):
    """Standardise the columns. If there are more than sources, keep the first principal components."""

    centre: Tensor
    projection: Tensor

    def __init__(self, shape: Sequence[int], observed: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(shape[0], dtype=torch.float64))
        self.register_buffer("projection", torch.zeros(shape[0], observed + hidden, dtype=torch.float64))

    def fit(
        self, x: Array, labels: Array, rows: Rows, structure: Structure, rng: np.random.Generator, progress: Progress
    ) -> Reduction:
        """Learn from `rows`, and reduce all of x."""
        width, size = self.projection.shape
        everything, x = x, x[rows]
        spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        variances, axes = principal_axes((x - x.mean(axis=0)) / spread)
        if (rank := int((variances > FLAT * variances[0]).sum())) < size:
            raise InputError(
                f"x varies in only {rank} independent directions, and must hold {size} sources. Replace the "
                "columns of x that are constant or are sums of others, or remove sources from the graph."
            )
        projection = np.eye(size) if width == size else axes[:, :size] / np.sqrt(variances[:size].mean())
        self.centre.copy_(torch.tensor(x.mean(axis=0)))
        self.projection.copy_(torch.tensor(projection / spread[:, None]))
        return Reduction(self(everything), None)

    def forward(self, x: Array) -> Tensor:
        return ((torch.tensor(x) - self.centre) @ self.projection).float()


class ImageEncoder(nn.Module):
    """Predict the observed sources from a picture, predict the picture from them, and encode the residual.

    A picture is first reduced to its lowest cosine coefficients. Blurred that much, it changes smoothly with the place
    and size of what it shows. A network learns to predict the observed sources from the coefficients. Each hidden
    feature is then the direction in which they vary most, once the observed sources and the earlier features are
    regressed out. Plain principal components would spend several features on the harmonics of the largest moving
    object.
    """

    centre: Tensor
    axes: Tensor
    spreads: Tensor
    directions: Tensor
    upstream: Tensor
    bumps: Tensor
    expected: Tensor

    def __init__(self, shape: Sequence[int], observed: int, hidden: int) -> None:
        super().__init__()
        waves = shape[0] * WAVES**2
        self.reader = Network([COMPONENTS, 64, 64, observed], np.random.default_rng(0), last=0.1)
        self.register_buffer("centre", torch.zeros(waves))
        self.register_buffer("axes", torch.zeros(waves, COMPONENTS))
        self.register_buffer("spreads", torch.ones(COMPONENTS))
        self.register_buffer("directions", torch.zeros(COMPONENTS, hidden, dtype=torch.float64))
        self.register_buffer("upstream", torch.zeros(observed, dtype=torch.bool))
        self.register_buffer("bumps", torch.zeros(BUMPS, observed, dtype=torch.float64))
        self.register_buffer("expected", torch.zeros(BUMPS + 1, hidden, dtype=torch.float64))

    def fit(
        self,
        x: NDArray[Any],
        labels: Array,
        rows: Rows,
        structure: Structure,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Reduction:
        """Learn from `rows`, and reduce all of x."""
        progress(0, "Blurring the pictures")
        everything = _waves(x)
        waves = everything[rows]
        blur = _blurring(1 / (1 + (np.arange(WAVES) / BLUR) ** 2), x.shape[1])
        variances, axes = principal_axes(as_array(waves[:FIT_ROWS]) * blur)
        if (variances > FLAT * variances[0]).sum() < structure.size:
            raise InputError(
                "The pictures vary in fewer ways than the graph has sources. Use others, or fewer sources."
            )
        self.centre.copy_(waves.mean(0))
        self.axes.copy_(torch.tensor(blur[:, None] * axes[:, :COMPONENTS] / np.sqrt(variances[0])))
        self.spreads.copy_(torch.tensor(np.sqrt(variances[:COMPONENTS] / variances[0] + 1e-5)))
        components = (waves - self.centre) @ self.axes
        inputs = components / self.spreads
        _regress(inputs, torch.tensor(labels[rows]).float(), self.reader, rng, part_of(progress, 0.1, 0.45))
        with torch.no_grad():
            self.upstream.copy_(torch.tensor([node in structure.upstream for node in structure.observed]))
            self._deflate(components[:FIT_ROWS].double(), self.reader.on_rows(inputs[:FIT_ROWS]).double(), rng)
        features = self._features(everything)
        return Reduction(features, _geometry(features[rows], waves, x.shape[1], rng, part_of(progress, 0.5, 1)))

    def _deflate(self, components: Tensor, read: Tensor, rng: np.random.Generator) -> None:
        """Find the hidden features, one after another."""
        self.bumps.copy_(read[rng.integers(len(read), size=BUMPS)])
        upstream = self._upstream_basis(read)
        expected = _ridge(upstream, components)
        left = components - upstream @ expected
        for feature in range(self.directions.shape[1]):
            earlier = self.directions[:, :feature]
            known = torch.cat([read, left @ earlier], 1)
            basis = _bumps(known, known[rng.integers(len(known), size=BUMPS)])
            unexplained = as_array(components - basis @ _ridge(basis, components))
            direction = torch.tensor(principal_axes(unexplained)[1][:, :1].copy())
            # Only a linear function of the earlier features is removed, so as not to distort the sources any further.
            direction -= earlier @ _ridge(left @ earlier, left @ direction)
            self.directions[:, feature] = direction[:, 0] / (left @ direction).std().clamp(min=1e-9)
        self.expected.copy_(expected @ self.directions)

    def forward(self, x: NDArray[Any]) -> Tensor:
        return self._features(_waves(x))

    @torch.no_grad()
    def _features(self, waves: Tensor) -> Tensor:
        components = (waves - self.centre) @ self.axes
        read = self.reader.on_rows(components / self.spreads).double()
        left = components.double() @ self.directions - self._upstream_basis(read) @ self.expected
        return torch.cat([read, left], 1).float()

    def _upstream_basis(self, read: Tensor) -> Tensor:
        return _bumps(read[:, self.upstream], self.bumps[:, self.upstream])


def reducer_for(shape: Sequence[int], observed: int, hidden: int) -> TableReducer | ImageEncoder:
    """An unfitted reducer for rows of this shape, in which so many sources of each kind are mixed."""
    return (TableReducer if len(shape) == 1 else ImageEncoder)(shape, observed, hidden)


def pixels(images: NDArray[Any]) -> Tensor:
    """Floats from 0 to 1. Whole numbers are taken for bytes."""
    values = torch.from_numpy(images.astype(np.float32))
    return values.div_(255) if images.dtype.kind in "ui" else values


def _waves(images: NDArray[Any]) -> Tensor:
    """Each channel's lowest cosine coefficients."""

    def cosines(length: int) -> Tensor:
        frequency = torch.arange(WAVES)
        waves = torch.cos(torch.pi * (torch.arange(length)[:, None] + 0.5) * frequency / length)
        return waves / waves.norm(dim=0).clamp(min=1) * (frequency < length)

    down, across = cosines(images.shape[2]), cosines(images.shape[3])
    parts = (pixels(images[first : first + 32]) for first in range(0, len(images), 32))
    return torch.cat([(down.T @ (part @ across)).flatten(1) for part in parts])


def _blurring(damping: Array, channels: int) -> Array:
    """A factor for each wave, from one for each frequency."""
    return np.tile(np.outer(damping, damping).ravel(), channels)


def _regress(inputs: Tensor, targets: Tensor, network: Network, rng: np.random.Generator, progress: Progress) -> None:
    def loss() -> Tensor:
        batch = torch.from_numpy(rng.integers(len(inputs), size=256))
        return (network.on_rows(inputs[batch]) - targets[batch]).square().sum(1).mean()

    for step in descend(loss, Soap(network.parameters(), [], 0.007), STEPS):
        progress(step / STEPS, "Training the encoder")


def _geometry(features: Tensor, waves: Tensor, channels: int, rng: np.random.Generator, progress: Progress) -> Tensor:
    """`Task.geometry`, from the slopes of a network that predicts the lightly blurred picture from its features."""
    blurred = waves * torch.tensor(_blurring(np.exp(-((np.arange(WAVES) / LIGHT_BLUR) ** 2) / 2), channels)).float()
    variances, axes = principal_axes(as_array(blurred[:FIT_ROWS]))
    targets = (blurred - blurred.mean(0)) @ torch.tensor(axes[:, :DETAILS] / np.sqrt(variances.sum())).float()
    painter = Network([features.shape[1], DETAILS, DETAILS, targets.shape[1]], rng, last=0.1)
    _regress(features, targets, painter, rng, progress)
    with torch.no_grad():
        moves = [
            painter.on_rows(features + nudge) - painter.on_rows(features - nudge)
            for nudge in 0.05 * torch.eye(features.shape[1])
        ]
    return torch.linalg.qr(torch.stack(moves, 2), mode="r")[1]


def _bumps(points: Tensor, centres: Tensor) -> Tensor:
    """A basis for smooth functions of the points: a constant, and a Gaussian bump at each centre."""
    distances = torch.cdist(points, centres) if points.shape[1] else points.new_zeros(len(points), len(centres))
    return nn.functional.pad(torch.exp(-distances.square() / max(1, points.shape[1])), (1, 0), value=1.0)


def _ridge(basis: Tensor, values: Tensor) -> Tensor:
    return torch.linalg.solve(basis.T @ basis + 1e-7 * len(basis) * torch.eye(basis.shape[1]), basis.T @ values)
