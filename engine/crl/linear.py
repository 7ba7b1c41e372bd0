"""Regression, whitening and FastICA on arrays of rows × columns."""

import itertools
import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from engine.core.arrays import Array

FLAT = 1e-10
"""A principal component with this share of the first one's variance is rounding error."""
MAX_CLASSES = 100


def standardised(values: Array) -> Array:
    """Columns with mean 0 and variance 1. A constant column becomes 0."""
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)


def correlations(left: Array, right: Array) -> Array:
    """The correlation of each column of `left` (rows) with each column of `right`."""
    return np.clip(standardised(left).T @ standardised(right) / len(left), -1, 1)


def classes_in(column: Array) -> Array | None:
    """An indicator for each of the column's values, if they are so few that it may be a class label."""
    values = np.unique(column)
    return (column[:, None] == values).astype(float) if len(values) <= min(MAX_CLASSES, len(column) / 2) else None


def residuals(values: Array, given: Array) -> Array:
    """The residuals of `values` from a smooth function of `given`.

    The function has a linear term and a quintic in tanh(u/2) for each standardised column u. For each pair of columns
    it has their products up to degree 4, as long as there are 20 rows for every term. A class label has a mean for each
    class instead.
    """
    tables = [classes_in(column) for column in given.T]
    u = standardised(given[:, [table is None for table in tables]])
    squashed = np.tanh(u / 2)
    terms = [np.ones((len(u), 1)), u, *(squashed**power for power in range(1, 6))]
    terms += [table for table in tables if table is not None]
    pairs = list(itertools.combinations(squashed.T, 2))
    if 20 * 6 * (len(pairs) + u.shape[1]) <= len(u):
        terms += [(a**i * b**j)[:, None] for a, b in pairs for i in range(1, 4) for j in range(1, 5 - i)]
    basis = np.hstack(terms)
    return values - basis @ np.linalg.lstsq(basis, values, rcond=None)[0]


def principal_axes(values: Array) -> tuple[Array, Array]:
    """The variances, largest first, and the directions (columns) that have them."""
    centred = values - values.mean(axis=0)
    if centred.shape[1] > len(centred):
        _, singular, directions = np.linalg.svd(centred, full_matrices=False)
        return singular**2 / len(centred), directions.T
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]


def whitener(values: Array, size: int) -> Array:
    """The matrix that takes centred rows to their first `size` principal components, with variance 1."""
    variances, axes = principal_axes(values)
    return axes[:, :size] / np.sqrt(variances[:size] + 1e-12 * variances[0] + 1e-300)


def rotation(size: int, rng: np.random.Generator) -> Array:
    """An orthogonal matrix, drawn uniformly."""
    q, r = np.linalg.qr(rng.standard_normal((size, size)))
    return q * np.sign(np.diag(r))


def fast_ica(values: Array, size: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """`size` independent components, by symmetric FastICA with tanh (Hyvärinen 1999), and whether it converged."""
    white = (values - values.mean(axis=0)) @ whitener(values, size)
    ica = FastICA(whiten=False, w_init=rotation(white.shape[1], rng).T, tol=1e-6)
    # It never converges on Gaussian components, and any rotation of them is as good as another.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(ica.fit_transform(white)), ica.n_iter_ < ica.max_iter
