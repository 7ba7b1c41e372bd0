"""Where the flows begin: each start is a linear map of the features."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array
from engine.crl.linear import fast_ica, residuals, rotation, whitener
from engine.crl.methods.task import Task
from engine.crl.nets.tensors import as_array

ICA_ROWS = 5000
MAX_CONDITION = 1e4
"""Past this, a start's coordinates are nearly collinear, and its first steps would explode."""


def linear_starts(task: Task, tied: Sequence[int], count: int, rng: np.random.Generator) -> Array:
    """Starts × coordinates × features: a regression for the `tied` observed sources, and a random rotation of the
    residual.
    """
    size, tied = task.structure.size, list(tied)
    rest = [node for node in range(size) if node not in tied]
    x, labels = as_array(task.training.x.T), task.labels(task.training, (task.structure.names[node] for node in tied))
    whiten = whitener(x, size)
    axes, lengths, back = np.linalg.svd(np.linalg.pinv(x @ whiten) @ labels)
    maps = np.zeros((count, size, size))
    # The floor on the lengths keeps the map invertible even if x says nothing of some observed source.
    maps[:, tied] = (whiten @ axes[:, : len(tied)] * np.maximum(lengths, 0.1) @ back).T
    for start in maps:
        start[rest] = (whiten @ axes[:, len(tied) :] @ rotation(len(rest), rng)).T
    return maps


def independent_starts(task: Task, tied: Sequence[int], count: int, rng: np.random.Generator) -> Array:
    """The same, but the untied coordinates are independent components of the features' residual on the auxiliaries.

    Each start takes other components, or takes them in another order. Components that do not converge are an arbitrary
    rotation, on which all starts could fail together, so the next start then runs FastICA again.
    """
    structure, maps = task.structure, linear_starts(task, tied, count, rng)
    rest, rows = [node for node in range(structure.size) if node not in tied], task.training.at(slice(ICA_ROWS))
    x = as_array(rows.x.T)
    left = residuals(x, task.labels(rows, structure.auxiliaries))
    size, settled = structure.size - len(structure.places(structure.auxiliaries)), False
    for number, start in enumerate(maps):
        if not settled:
            found, settled = fast_ica(left, size, rng)
            components = np.linalg.lstsq(x - x.mean(axis=0), found, rcond=None)[0].T
        picked = start.copy()
        picked[rest] = np.roll(components, number, axis=0)[rng.permutation(len(rest))]
        if np.linalg.cond(picked @ np.atleast_2d(np.cov(x.T)) @ picked.T) < MAX_CONDITION:
            start[:] = picked
    return maps
