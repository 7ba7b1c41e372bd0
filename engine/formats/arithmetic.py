"""The arithmetic of lavaan's definitions and constraints. Python's parser reads its shape; it is never run as code."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "log10", "log2", "sqrt", "sin", "cos", "tan", "tanh")}
FUNCTIONS |= {"abs": lambda x: x * np.sign(np.real(x)), "atanh": np.arctanh, "plogis": lambda x: 1 / (1 + np.exp(-x))}
_SIGNS = {"USub": np.negative, "UAdd": np.positive}
_OPERATIONS = {"Add": np.add, "Sub": np.subtract, "Mult": np.multiply, "Div": np.divide, "Pow": np.power}

Step = float | int | str


@dataclass(frozen=True)
class Expression:
    text: str
    labels: tuple[str, ...]
    steps: tuple[Step, ...]
    """In postfix order: numbers as floats, labels by their place in `labels`, and operations by name."""

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """Values may be arrays, and complex, which is how derivatives are taken."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if not isinstance(step, str):
                    stack.append(step if isinstance(step, float) else values[self.labels[step]])
                elif step in _OPERATIONS:
                    stack[-2:] = [_OPERATIONS[step](*stack[-2:])]
                else:
                    stack[-1] = (_SIGNS.get(step) or FUNCTIONS[step])(stack[-1])
        return stack[0]


def compiled(source: str) -> tuple[Step, ...]:
    """The steps of Python arithmetic on floats and on the labels `_0`, `_1` and so on. Raises `SyntaxError`."""
    return tuple(_steps(ast.parse(source, mode="eval").body))


def _steps(tree: ast.expr) -> Iterator[Step]:
    match tree:
        case ast.Constant(value=float(number)):
            yield number
        case ast.Name(id=name) if name.startswith("_"):
            yield int(name[1:])
        case ast.UnaryOp(op=sign, operand=operand) if type(sign).__name__ in _SIGNS:
            yield from (*_steps(operand), type(sign).__name__)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign).__name__ in _OPERATIONS:
            yield from (*_steps(left), *_steps(right), type(sign).__name__)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in FUNCTIONS:
            yield from (*_steps(argument), name)
        case _:
            raise SyntaxError
