"""Score tests: how far χ² would fall if a fixed, tied or absent parameter were set free, without fitting again."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import linalg

from engine.core.arrays import pieces
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.formats.graphs import parse_model
from engine.formats.lavaan_syntax import parse
from engine.formats.lavaan_writing import respell
from engine.sem.model.layout import Layout
from engine.sem.model.table import Parameter, ParameterTable
from engine.sem.results.estimates import standardising
from engine.sem.results.inference import Inference

_NOTHING_NEW = 1e-7
"""A parameter with less than this share of its information left over does nothing that the others cannot."""


def release_test(inference: Inference, rows: Sequence[int]) -> tuple[float, int]:
    """The statistic and df for giving these rows of the first group values of their own in each other group."""
    point, count, slopes, owns, shared = inference.point, len(rows), [], [], []
    for group, (free, directions, _), root in zip(point.groups, point.parts, inference.root.blocks, strict=True):
        information = group.expected(np.append(rows, free))[:count]
        slopes.append(group.slope(np.array(rows)))
        owns.append(information[:, :count])
        shared.append(information[:, count:] @ (directions @ root))
    slope, own, along = np.concatenate(slopes[1:]), linalg.block_diag(*owns[1:]), inference.root.placed(shared)[count:]
    scale = 1 / np.sqrt(own.diagonal() + 1e-300)
    sizes, axes = np.linalg.eigh((own - along @ along.T) * scale * scale[:, None])
    new = sizes > _NOTHING_NEW
    return float(((slope * scale @ axes[:, new]) ** 2 / sizes[new]).sum()), int(new.sum())


def _candidates(table: ParameterTable, graph: Graph | None) -> Iterator[Parameter]:
    """Loadings, covariances, and regressions among the variables that are in one. A graph takes none that loops."""
    regressions = [row for row in table.block if row.op == "~" and row.role == "written"]
    related = dict.fromkeys(name for row in regressions for name in (row.lhs, row.rhs))
    columns = [name for name in table.measured if name not in table.exogenous]
    rows = itertools.chain(
        (Parameter(f, "=~", name) for f in table.latents for name in columns if name not in related),
        (Parameter(a, "~~", b) for names in (columns, table.latents) for a, b in itertools.combinations(names, 2)),
        (Parameter(a, "~", b) for a, b in itertools.permutations(related, 2) if a not in table.exogenous),
    )
    taken = {row.edge or (row.op, frozenset(row[:3:2])) for row in table.block}
    below = {name: graph.descendants([name]) for name in graph.nodes} if graph else {}
    for row in rows:
        loops = row.edge and row.edge[0] in below.get(row.edge[1], ())
        if (row.edge or (row.op, frozenset(row[:3:2]))) not in taken and not loops:
            yield row.fixed(0)


def modification_indices(inference: Inference, is_graph: bool) -> pd.DataFrame:
    """As in lavaan, a model with composites has none."""
    point, table, found = inference.point, inference.point.layout.table, []
    columns = ["lhs", "op", "rhs", "group", "mi", "epc", "std_epc"]
    if point.layout.composites:
        return pd.DataFrame([], columns=columns)
    more = list(_candidates(table, table.graph if is_graph else None))
    layout = Layout(table.extended(more), point.layout.scales[: point.layout.constant])
    for number, (free, directions, _) in enumerate(point.parts):
        rows = layout.table.rows[number * len(layout.u) : (number + 1) * len(layout.u)]
        fixed = [not row.free and row.role in ("written", "default") and (row.absent or not is_graph) for row in rows]
        if not any(fixed):
            continue
        group = point.losses[number].at(layout, np.append(point.groups[number].values, np.zeros(len(more))))
        tested, along = np.flatnonzero(fixed), directions @ inference.root.blocks[number]
        with np.errstate(all="ignore"):
            factors = standardising(layout, group.values)
        for piece in pieces(len(tested), len(free)):
            some = tested[piece]
            slope, own, shared = group.against(some, free)
            left = own - ((shared @ along) ** 2).sum(axis=1)
            for k in np.flatnonzero((left > _NOTHING_NEW * own) & (own > 1e-9)):
                at, change = some[k], slope[k] / left[k]
                found.append((*rows[at][:4], slope[k] * change, change * layout.units[at], change * factors[at]))
    found.sort(key=lambda row: -row[4])
    return pd.DataFrame(found, columns=columns)


def with_parameter(model: Graph | str, lhs: str, op: str, rhs: str) -> Graph | str:
    """The model with one more parameter free, as a row of the modification indices names it."""
    wanted = Parameter(lhs, op, rhs)
    if isinstance(model, Graph):
        model.require([lhs, rhs])
        if op == "~~":
            return model.replace(bidirected=[*model.bidirected, (lhs, rhs)])
        if wanted.edge is None:
            raise InputError(f"A graph cannot hold '{wanted.text}'. Write the model as lavaan text.")
        return model.replace(edges=[*model.edges, wanted.edge])
    script = model.replace("\r\n", "\n")
    if (bare := parse_model(script).model) == script or not isinstance(bare, str):
        return _freed(script, lhs, op, rhs)
    if script.count(bare.strip()) != 1:
        raise InputError(f"The script builds its model from parts. Add '{wanted.text}' to it yourself.")
    return script.replace(bare.strip(), _freed(bare, lhs, op, rhs).strip())


def _freed(model: str, lhs: str, op: str, rhs: str) -> str:
    wanted, statements = Parameter(lhs, op, rhs), parse(model).statements
    written = {name for s in statements for name in (s.lhs, s.rhs)}
    lhs, rhs = (name if name in written or not name else respell(name) for name in (lhs, rhs))
    same = [s for s in statements if s.op == op and (s.lhs, s.rhs) in [(lhs, rhs), *[(rhs, lhs)] * (op == "~~")]]
    lines = model.rstrip().split("\n")
    fixed = [s for s in same if "fixed" in s.modifiers]
    if not fixed:
        left, right = (name if re.fullmatch(r"[\w.:]*", name) else f"`{name}`" for name in (lhs, rhs))
        freed = "NA*" * bool(same or lhs == rhs)
        return "\n".join([*lines, f"{left} ~ {freed}1" if op == "~1" else f"{left} {op} {freed}{right}", ""])

    # Of the places in its line that could be the fixed value, take the one that changes nothing else.
    at, others = fixed[0].line - 1, [s for s in statements if s is not fixed[0]]
    term = re.escape(fixed[0].rhs or "1")
    for match in re.finditer(rf"(?:c?\([^()]*\)|-?[\d.]+(?:[eE][+-]?\d+)?)\s*\*\s*(?=`?{term}(?![\w.]))", lines[at]):
        line = f"{lines[at][: match.start()]}NA*{lines[at][match.end() :]}"
        text = "\n".join([*lines[:at], line, *lines[at + 1 :], ""])
        if {repr(s) for s in others} <= {repr(s) for s in parse(text).statements}:
            return text
    raise InputError(f"Line {at + 1} fixes '{wanted.text}' along with other parameters. Give it a line of its own.")
