"""A solution's parameters in the data's units and standardised, with standard errors by the delta method."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.sem.changes import Changes
from engine.sem.model import Array, Solution

_UNKNOWABLE = 1e3
"""A standardised error this large, times √rows, comes from a direction in which the likelihood is flat."""


def choose_markers(solution: Solution, upwards: list[int]) -> dict[int, int]:
    """For each latent, the child that lends it a scale and a sign: the first pure measured one, as in lavaan."""
    structure, markers = solution.structure, {}
    for latent in upwards:
        size = np.abs(solution.weights[:, latent])
        children = [child for parent, child in structure.edges if parent == latent and size[child] > 1e-8]
        ranks = [(size[c] < 0.05, c >= structure.measured, len(structure.parents[c]) > 1) for c in children]
        if children:
            markers[latent] = children[ranks.index(min(ranks))]
    return markers


def signed(solution: Solution, markers: Mapping[int, int]) -> Solution:
    """The same solution, with each latent pointing the way its marker does."""
    signs = np.ones(solution.structure.size)
    for latent, marker in markers.items():
        signs[latent] = np.sign(solution.weights[marker, latent]) * signs[marker]
    flips = np.outer(signs, signs)
    return replace(solution, weights=solution.weights * flips, residuals=solution.residuals * flips)


def estimates(solution: Solution, markers: Mapping[int, int], spreads: Array) -> dict[str, Array]:
    """Columns with one entry a parameter. An error is NaN for a marker, and where the model is not identified."""
    structure, changes = solution.structure, Changes(solution)
    size, count = structure.size, len(structure.cells[0])
    theta = structure.vector(solution.weights, solution.residuals)
    u, v = structure.cells
    power, twice = np.where(v >= size, -1.0, 1.0), np.where(u == v, 2.0, 1.0)

    def rescaled(scales: Array, log_gradients: Array) -> tuple[Array, Array]:
        factor = twice * scales[u] * scales[v % size] ** power
        gradients = np.eye(count) + theta[:, None] * (log_gradients[u] + power[:, None] * log_gradients[v % size])
        return theta * factor, changes.errors(gradients) * np.abs(factor)

    with np.errstate(all="ignore"):
        standard, standard_error = rescaled(1 / np.sqrt(solution.implied.diagonal()), -changes.spread_gradients)
        # A covariance is standardised as the correlation of the two residuals.
        pairs = slice(len(structure.edges), count - size)
        own = np.eye(count)[-size:] / theta[-size:, None]
        correlation, error = rescaled(1 / np.sqrt(solution.residuals.diagonal()), -np.nan_to_num(own) / 2)
        standard[pairs], standard_error[pairs] = correlation[pairs], error[pairs]

        scales, log_gradients = np.concatenate((spreads, np.ones(structure.latents))), np.zeros((size, count))
        fixed = [structure.edges.index(edge) for edge in markers.items()]
        for (latent, marker), at in zip(markers.items(), fixed, strict=True):
            scales[latent] = scales[marker] * theta[at]
            log_gradients[latent] = log_gradients[marker]
            log_gradients[latent, at] += 1 / theta[at]
        raw, raw_error = rescaled(scales, log_gradients)

    flat = standard_error * np.sqrt(solution.rows) > _UNKNOWABLE
    raw_error[fixed] = np.nan
    raw_error[flat] = standard_error[flat] = np.nan
    return {
        "estimate": raw,
        "error": raw_error,
        "standardised": standard,
        "standardised error": standard_error,
        "flat": flat,
    }
