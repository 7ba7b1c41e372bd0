"""The loops of the permutation search."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array, Indices
from engine.core.compiled import block, compiled, factorise, inverted, subroutine

BANNED, REQUIRED = -1, 1


class Task(NamedTuple):
    correlation: Array
    rows: float
    price: float
    """The penalty for an edge, on the scale of χ²."""
    max_parents: int
    status: Indices
    """At `[child, parent]`: `BANNED`, `REQUIRED` or 0."""


@compiled
def candidates(task: Task) -> Indices:
    """A row for each child: how many parents it may have, those, and then itself."""
    columns = len(task.status)
    found = np.zeros((columns, columns + 1), np.intp)
    for child in range(columns):
        for other in range(columns):
            if other != child and task.status[child, other] != BANNED:
                found[child, 0] += 1
                found[child, found[child, 0]] = other
        found[child, found[child, 0] + 1] = child
    return found


@compiled
def family(task: Task, allowed: Indices, child: int, place: Indices) -> tuple[float, Indices, Indices]:
    """Grow and then shrink the parents among the `allowed` candidates whose `place` is before the child's.

    Gives their score, the parents, and all that were parents on the way.
    """
    correlation, status, own = task.correlation, task.status[child], allowed[child, 0]
    near, members, count, required, score = allowed[child, 1:], np.empty(own + 1, np.intp), 0, 0, 0.0
    basis, shared, left = np.empty((min(task.max_parents, own), own + 1)), np.empty(own + 1), np.ones(own + 1)
    for k in range(own + 1):
        shared[k] = correlation[child, near[k]]
    least = -math.expm1(-task.price / task.rows)
    while count < task.max_parents:
        best, most = -1, least
        for k in range(own):
            if left[k] == 0:
                continue
            if status[near[k]] == REQUIRED:
                best, required = k, required + 1
                score += 1e3 * task.rows * (place[near[k]] > place[child])
                break
            if place[near[k]] < place[child] and shared[k] ** 2 > most * left[k] * left[own]:
                best, most = k, shared[k] ** 2 / left[k] / left[own] + 1e-10
        if best < 0:
            break
        row, scale = basis[count], 1 / math.sqrt(left[best])
        for k in range(own + 1):
            row[k] = correlation[near[best], near[k]] * scale
        for earlier in range(count):
            weight = basis[earlier, best] * scale
            for k in range(own + 1):
                row[k] -= weight * basis[earlier, k]
        for k in range(own + 1):
            shared[k] -= row[own] * row[k]
            left[k] = max(left[k] - row[k] ** 2, 1e-12) if left[k] else 0.0
        members[count], left[best] = near[best], 0
        count += 1
    score += task.rows * math.log(left[own]) + task.price * count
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


@subroutine
def _relocate(task: Task, allowed: Indices, place: Indices, column: int) -> bool:
    """Move `column` to its best place in the order, and say whether that improved the score."""
    columns, present = len(place), place[column]
    order, spaced = np.empty(columns - 1, np.intp), place.copy()
    for other in range(columns):
        if other != column:
            at = place[other] - (place[other] > present)
            order[at], spaced[other] = other, 2 * at + 1
    best, lowest, current, passed = 0, np.inf, 0.0, 0.0
    own = 0.0
    for at in range(columns):
        spaced[column] = 2 * at
        if at == 0 or task.status[column, order[at - 1]] != BANNED:
            own = family(task, allowed, column, spaced)[0]
        score = passed + own
        if at == present:
            current = score
        if score < lowest - 1e-4:
            best, lowest = at, score
        if at < columns - 1 and task.status[order[at], column] != BANNED:
            with_it, _, grown = family(task, allowed, order[at], spaced)
            for parent in grown:
                if parent == column:
                    spaced[column] += 2
                    passed += family(task, allowed, order[at], spaced)[0] - with_it
    if lowest > current - 1e-3:
        return False
    for at in range(columns - 1):
        place[order[at]] = at + (at >= best)
    place[column] = best
    return True


@compiled
def improve(task: Task, place: Indices, passes: int) -> float:
    """Move each column in turn to its best place, until none gains. Changes `place`, and gives its score."""
    allowed, order, score = candidates(task), np.empty(len(place), np.intp), 0.0
    for _ in range(passes):
        gained = False
        for column in range(len(place)):
            order[place[column]] = column
        for at in range(len(place)):
            gained |= _relocate(task, allowed, place, order[at])
        if not gained:
            break
    for child in range(len(place)):
        score += family(task, allowed, child, place)[0]
    return score
