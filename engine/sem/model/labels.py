"""The labels of a text, and the definitions and constraints that use them."""

import itertools
from dataclasses import replace

from engine.core.errors import InputError, quoted
from engine.formats.arithmetic import Expression
from engine.formats.lavaan_syntax import Constraint, Syntax
from engine.sem.model.table import ParameterTable


def apart(syntax: Syntax, groups: int) -> Syntax:
    """Each group gets a copy of every label, and of the definitions and constraints that use it."""

    def own(label: str, group: int) -> str:
        return f"{label}.g{group}" if label and group > 1 else label

    statements, copied, constraints = [], set[str](), list(syntax.constraints)
    for s in syntax.statements:
        if len(labels := set(s.modifiers.get("label", ()))) == 1:
            copied |= labels
            each = tuple(own(min(labels), group) for group in range(1, groups + 1))
            s = replace(s, modifiers={**s.modifiers, "label": each})
        statements.append(s)
    for c in constraints * len(constraints):
        if c.op == ":=" and not copied.isdisjoint(c.right.labels):
            copied.add(c.left.text)

    def renamed(side: Expression, group: int) -> Expression:
        labels = tuple(own(label, group) if label in copied else label for label in side.labels)
        return replace(side, labels=labels, text=labels[0] if side.labels == (side.text,) else side.text)

    for group, c in itertools.product(range(2, groups + 1), syntax.constraints):
        if not copied.isdisjoint(c.left.labels + c.right.labels):
            constraints.append(c._replace(left=renamed(c.left, group), right=renamed(c.right, group)))
    return Syntax(statements, constraints, syntax.products)


def checked(table: ParameterTable) -> ParameterTable:
    """Each label must be a parameter's, or be defined. Each definition is put after those that it uses."""
    known, ordered, waiting = set(table.labels), [], list(table.definitions)
    while ready := next((c for c in waiting if known.issuperset(c.right.labels)), None):
        if ready.left.text in known:
            raise InputError(f"Line {ready.line}: '{ready.left.text}' is already a label. Choose another name.")
        known.add(ready.left.text)
        ordered.append(ready)
        waiting.remove(ready)
    for c in (*waiting, *table.constraints):
        if unknown := [name for name in _labels(c) if name not in known]:
            raise InputError(f"Line {c.line}: no parameter has the label {quoted(unknown)}. Label one, as in y ~ a*x.")
    return replace(table, definitions=tuple(ordered))


def _labels(constraint: Constraint) -> tuple[str, ...]:
    return constraint.right.labels + (() if constraint.op == ":=" else constraint.left.labels)
