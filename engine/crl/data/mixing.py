"""The ways in which generated sources (rows × sources) are mixed into as many columns."""

import numpy as np

from engine.core.arrays import Array
from engine.crl.linear import rotation

SHEAR = 2.0
LEAK = 0.2


def shear(z: Array, rng: np.random.Generator) -> Array:
    """A rotation, then three rounds of a tanh shear and a rotation. The Jacobian's determinant is ±1."""
    size = z.shape[1]
    half = size // 2
    x = z @ rotation(size, rng)
    for _ in range(3):
        x[:, half:] += SHEAR * np.tanh(x[:, :half] @ rng.standard_normal((half, size - half)) / np.sqrt(half))
        x = x @ rotation(size, rng)
    return x


def squash(z: Array, rng: np.random.Generator) -> Array:
    x = _stretch(z, rng)
    return np.tanh(x) + 0.1 * x


def leaky(z: Array, rng: np.random.Generator) -> Array:
    """Three layers, each a random matrix and a leaky ReLU."""
    for _ in range(3):
        z = _stretch(z, rng)
        z = np.maximum(z, LEAK * z)
    return z


def _stretch(z: Array, rng: np.random.Generator) -> Array:
    """Through a random matrix whose condition number is below 3."""
    size = z.shape[1]
    return z @ (rotation(size, rng) * rng.uniform(0.6, 1.6, size)) @ rotation(size, rng)


MIXINGS = {"shear": shear, "squash": squash, "leaky": leaky}
