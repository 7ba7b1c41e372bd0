"""The loops of the permutation search."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.compiled import block, compiled, factorise, inverted
from engine.sem.model import Array, Indices

BANNED, REQUIRED = -1, 1


class Task(NamedTuple):
    correlation: Array
    rows: float
    price: float
    """Of an edge, in χ²."""
    max_parents: int
    status: Indices
    """At `[child, parent]`: `BANNED`, `REQUIRED` or 0."""


@compiled
def family(task: Task, child: int, place: Indices) -> tuple[float, Indices, Indices]:
    """Grow and then shrink the parents among the columns whose `place` is before the child's.

    Gives their score, the parents, and all that were parents on the way.
    """
    columns, correlation, status = len(place), task.correlation, task.status[child]
    members, count, required, score = np.empty(columns, np.intp), 0, 0, 0.0
    basis, shared, left = (
        np.empty((min(task.max_parents, columns), columns)),
        correlation[child].copy(),
        np.ones(columns),
    )
    least = -math.expm1(-task.price / task.rows)
    while count < task.max_parents:
        best, most = -1, least
        for other in range(columns):
            if other == child or left[other] == 0 or status[other] == BANNED:
                continue
            if status[other] == REQUIRED:
                best, required = other, required + 1
                score += 1e3 * task.rows * (place[other] > place[child])
                break
            if place[other] < place[child] and shared[other] ** 2 > most * left[other] * left[child]:
                best, most = other, shared[other] ** 2 / left[other] / left[child] + 1e-10
        if best < 0:
            break
        row, scale = basis[count], 1 / math.sqrt(left[best])
        for other in range(columns):
            row[other] = correlation[best, other] * scale
        for earlier in range(count):
            weight = basis[earlier, best] * scale
            for other in range(columns):
                row[other] -= weight * basis[earlier, other]
        for other in range(columns):
            shared[other] -= row[child] * row[other]
            left[other] = max(left[other] - row[other] ** 2, 1e-12) if left[other] else 0.0
        members[count], left[best] = best, 0
        count += 1
    score += task.rows * math.log(left[child]) + task.price * count
    grown = members[:count].copy()

    while count > 1:
        members[count] = child
        root = block(correlation, members[: count + 1])
        if not factorise(root):
            break
        inverse, idle, weakest = inverted(root), -1, least
        for i in range(required, count):
            precision = 0.0
            for k in range(i, count + 1):
                precision += inverse[k, i] ** 2
            if inverse[count, i] ** 2 < weakest * precision:
                idle, weakest = i, inverse[count, i] ** 2 / precision
        if idle < 0:
            break
        score -= task.rows * math.log1p(-weakest) + task.price
        count -= 1
        for i in range(idle, count):
            members[i] = members[i + 1]
    return score, members[:count], grown


@compiled
def relocate(task: Task, place: Indices, column: int) -> bool:
    """Put `column` where it does best. Did that gain anything?"""
    columns, present = len(place), place[column]
    order, spaced = np.empty(columns - 1, np.intp), place.copy()
    for other in range(columns):
        if other != column:
            at = place[other] - (place[other] > present)
            order[at], spaced[other] = other, 2 * at + 1
    best, lowest, current, passed = 0, np.inf, 0.0, 0.0
    for at in range(columns):
        spaced[column] = 2 * at
        score = passed + family(task, column, spaced)[0]
        if at == present:
            current = score
        if score < lowest - 1e-4:
            best, lowest = at, score
        if at < columns - 1:
            with_it, _, grown = family(task, order[at], spaced)
            for parent in grown:
                if parent == column:
                    spaced[column] += 2
                    passed += family(task, order[at], spaced)[0] - with_it
    if lowest > current - 1e-3:
        return False
    for at in range(columns - 1):
        place[order[at]] = at + (at >= best)
    place[column] = best
    return True
