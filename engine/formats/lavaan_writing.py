"""Write a graph as a model to which plain `sem()` gives the χ² and degrees of freedom that `engine.fit` gives.

That takes undoing lavaan's defaults, fixing what covariances cannot tell apart, and, where the graph has been fitted,
starting lavaan at the estimates. No comment holds a sign that lavaan would take for an operator in `readLines()`.
"""

import itertools
import math
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.core.graph import Edge, Graph
from engine.core.links import chosen
from engine.formats.lavaan_defaults import roles, unwritten
from engine.formats.lavaan_syntax import Statement

EMPTY = "# A lavaan model of a graph without nodes"
UNDETERMINED = "direction undetermined"
UNESTIMABLE = "in the graph, but covariances cannot estimate it"
_RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL"}
_RESERVED |= {"Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_", "...", "efa"}
_VOWEL = re.compile("VOWEL SIGN|SIGN ANUSVARA$|SIGN VISARGA$|CHARACTER (SARA|MAI HAN)")
"""Of the combining marks, R takes these for letters. It rejects accents, tone marks and viramas."""
_MOST_CHECKED = 800
"""The most parameters among which the redundant ones are looked for."""


class _Link(NamedTuple):
    """An edge (parent, child), or else a covariance or a variance."""

    a: str
    b: str
    directed: bool = False


def respell(name: str) -> str:
    """The name as R allows it: letters, digits, dots and underscores, starting with a letter."""
    spelled = "_".join("".join(map(_as_in_r, unicodedata.normalize("NFC", name))).split())
    return spelled if spelled[:1].isalpha() and spelled not in _RESERVED else f"v_{spelled}"


def _as_in_r(letter: str) -> str:
    kind = unicodedata.category(letter)
    if kind.startswith("M"):
        return letter if _VOWEL.search(unicodedata.name(letter, "")) else ""
    return letter if letter in "._" or letter.isalpha() or kind == "Nd" else " "


def comment(text: str) -> str:
    """A line of comment, with each sign that lavaan acts on written as its full-width twin."""
    return f"# {re.sub(r'[~=<>:|%;]', lambda sign: chr(ord(sign[0]) + 0xFEE0), text)}\n"


def write(graph: Graph, undetermined: Collection[Edge] = (), estimates: pd.DataFrame | None = None) -> str:
    """Names must be spelled as `respell` does. `estimates` are the `parameters` of a fit of this graph."""
    latents = set(graph.latents)
    values, markers = _fitted(estimates) if estimates is not None else ({}, _markers(graph))
    edges = sorted(graph.edges, key=lambda edge: markers.get(edge[0]) != edge[1] if edge[0] in latents else True)
    links = [_Link(*edge, True) for edge in edges] + [_Link(*pair) for pair in graph.bidirected]
    links += [_Link(name, name) for name in (*graph.measured, *graph.latents)]
    scales = {_Link(name, markers.get(name, name), name in markers) for name in latents}
    fixed = {link: values.get(link, value) for link, value in _redundant(graph, links, scales).items()}
    starts = {} if _is_tame(graph, values) else values

    def statement(link: _Link) -> Statement:
        if not link.directed:
            return Statement(link.a, "~~", link.b)
        loading = link.a in latents and (link.b not in latents or markers.get(link.a) in latents)
        return Statement(link.a, "=~", link.b) if loading else Statement(link.b, "~", link.a)

    statements = {link: statement(link) for link in links if link.a != link.b}
    empty = [Statement(name, "=~", name) for name in graph.latents if not graph.children(name)]
    parts = roles([*empty, *statements.values()])
    loadings = [s for s in statements.values() if s.op == "=~"]
    lone = {s.rhs for s in loadings if sum(other.lhs == s.lhs for other in loadings) == 1}
    usual = {*parts.latents, *parts.measured} - lone - set(parts.exogenous)
    shared = Counter(s.rhs for s in loadings)
    exact = [
        link.a
        for link, value in fixed.items()
        if link.a == link.b and link.a in lone and shared[link.a] == 1 and not value
    ]
    for link in links[len(statements) :]:
        if link.a not in exact and (link.a not in usual or link in fixed or link in starts or link in scales):
            statements[link] = statement(link)

    lines: dict[tuple[str, str, str], list[str]] = {}
    for link, s in statements.items():
        unknown = link in fixed or (link in scales and not link.directed)
        notes = [UNDETERMINED] * (link.directed and link[:2] in undetermined) + [UNESTIMABLE] * unknown
        if link in scales:
            modifier = "" if link.directed else "1*"
        elif link in fixed:
            modifier = f"{fixed[link]:.8g}*"
        else:
            # lavaan starts a latent's loading on another at 1, and from there it cannot reach a negative one.
            start = starts.get(link, 0 if s.op == "=~" and s.rhs in latents else None)
            modifier = "" if start is None else f"start({start:.7g})*"
            if s.op == "=~" and s.lhs not in markers:
                modifier = f"NA*{s.rhs} + {modifier}" if modifier else "NA*"
        lines.setdefault((s.lhs, s.op, "  # " + ", ".join(notes) if notes else ""), []).append(modifier + s.rhs)
    said = chosen([edge for edge in graph.edges if edge in undetermined], "lavaan")
    text = [f"# {line}" for line in textwrap.wrap(said, 100, break_long_words=False)]
    text += [f"# Covariances cannot tell {name} from its latent, so lavaan gives it no residual" for name in exact]
    text += [f"{s.lhs} =~ 0" for s in empty]
    for (left, operator, note), rights in sorted(lines.items(), key=lambda line: line[0][1]):
        text.append(f"{left} {operator} {' + '.join(rights)}{note}")
    groups = parts.root_factors, parts.exogenous, parts.final_outcomes
    if absent := [pair for names in groups for pair in unwritten(names, list(statements.values()))]:
        text.append("# Not in the graph, but lavaan would add them")
        for left, pairs in itertools.groupby(absent, key=lambda pair: pair[0]):
            text.append(f"{left} ~~ {' + '.join(f'0*{right}' for _, right in pairs)}")
    return "\n".join(text or [EMPTY]) + "\n"


def _markers(graph: Graph) -> dict[str, str]:
    """For each latent, a measured child with few other parents, that marks no other latent."""
    markers: dict[str, str] = {}
    for latent in graph.latents:
        taken = set(markers.values())
        if children := graph.children(latent):
            markers[latent] = min(children, key=lambda c: (c in graph.latents, c in taken, len(graph.parents(c))))
    return markers


def _fitted(estimates: pd.DataFrame) -> tuple[dict[_Link, float], dict[str, str]]:
    """The first group's estimates, and the markers."""
    values, markers = {}, {}
    rows: Any = estimates[estimates["group"] == 1]
    for row in rows.itertuples():
        if row.op == "~~":
            values[_Link(*sorted((row.lhs, row.rhs)))] = row.est
        elif row.op in ("=~", "~"):
            values[_Link(*((row.lhs, row.rhs) if row.op == "=~" else (row.rhs, row.lhs)), True)] = row.est
        if row.op == "=~" and not row.free:
            markers[row.lhs] = row.rhs
    return {link: value for link, value in values.items() if math.isfinite(value)}, markers


def _is_tame(graph: Graph, values: Mapping[_Link, float]) -> bool:
    """Whether these are correlated factors of pure indicators in like units, which lavaan's own starts can solve."""
    return all(
        0.3 < value < 3 and link.b not in graph.latents and len(graph.parents(link.b)) == 1
        if link.directed
        else link.a != link.b or 0.05 < value < 20
        for link, value in values.items()
    )


def _redundant(graph: Graph, links: list[_Link], scales: Collection[_Link]) -> dict[_Link, float]:
    """Parameters that can be fixed without changing what the model can fit: at 0 where that will do, or else at 1.

    A variance of 0 says that a node has no noise. It is only for a latent and its only child, whose noises add up.
    """
    if len(links) > _MOST_CHECKED or not (graph.latents or graph.bidirected):
        return {}
    at = {name: index for index, name in enumerate((*graph.measured, *graph.latents))}
    size, columns = len(at), len(graph.measured)
    u = np.array([at[link.b] for link in links])
    v = np.array([at[link.a] + size * link.directed for link in links])
    rng, free = np.random.default_rng(0), np.array([link not in scales for link in links])
    theta = rng.uniform(0.4, 0.8, len(links)) * np.where(u == v, 1, rng.choice((-1, 1), len(links)))

    def unseen(theta: Any, free: Any) -> Any:
        """The directions, among the free parameters, in which the covariances do not change."""
        both = np.zeros((size, 2 * size))
        both[u, v] = theta
        total = np.linalg.inv(np.eye(size) - both[:, size:])
        effects = np.hstack((total, total @ (both[:, :size] + both[:, :size].T) @ total.T))[:columns]
        a, b = effects[:, u[free]], effects[:, v[free]]
        gram = (a.T @ a) * (b.T @ b) + (a.T @ b) * (b.T @ a)
        scale = 1 / np.sqrt(gram.diagonal() + 1e-14)
        sizes, axes = np.linalg.eigh(gram * scale * scale[:, None])
        return axes[:, sizes < 1e-12]

    fixed: dict[_Link, float] = {}
    flat = unseen(theta, free)
    order = sorted(range(len(links)), key=lambda k: (links[k].b not in graph.latents, -k))
    lone = {children[0] for latent in graph.latents if len(children := graph.children(latent)) == 1}
    variances, others = ([k for k in order if (u[k] == v[k]) == wanted] for wanted in (True, False))
    lone |= {latent for latent in graph.latents if graph.parents(latent) and len(graph.children(latent)) == 1}
    choices = [(0.0, k) for k in variances if links[k].a in lone]
    for value, k in (*choices, *itertools.product((0.0, 1.0), others), *itertools.product([1.0], variances)):
        if free[k] and np.abs(flat[free[:k].sum()]).max(initial=0) > 1e-5:
            moved, left = np.where(np.arange(len(links)) == k, value, theta), free & (np.arange(len(links)) != k)
            if (rest := unseen(moved, left)).shape[1] < flat.shape[1]:
                theta, free, flat, fixed[links[k]] = moved, left, rest, value
    return fixed
