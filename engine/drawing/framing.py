"""A layout whose names can be read in a frame of a given size, be it a laptop's canvas or a printed page.

Layers from the top down are tried first, then from left to right, then with the leaves on either side, then with
crowded rows staggered. Where all are too large, the nodes go on a grid that fills the frame, arranged so that edges
are short and pass through few nodes.
"""

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from engine.core.errors import InputError, quoted
from engine.core.forks import remembered
from engine.core.graph import Graph, Point
from engine.drawing.layout import NODE_HEIGHT, layered, node_width

__all__ = ["LEGIBLE", "ORIENTATIONS", "filling", "fitted", "size", "stretched", "zoom"]

ORIENTATIONS = {"auto": "Whatever fits", "down": "Top to bottom", "right": "Left to right"}
LEGIBLE = 0.75
"""The least zoom at which names are read with ease."""
_LARGEST = 1.2
_LINE = 62.0
_ROW = 46.0
_MOST_ON_A_GRID = 80
_SWAPS = 150
"""How many swaps are tried for each node."""

Places = dict[str, Point]


def fitted(graph: Graph, width: float, height: float, orientation: str = "auto") -> Places:
    """A place for every node, whatever positions the graph has. The frame is in pixels."""
    if orientation not in ORIENTATIONS:
        raise InputError(f"There is no orientation called '{orientation}'. Choose among {quoted(ORIENTATIONS)}.")
    return dict(_fitted(graph, width, height, orientation, graph.nodes, graph.edges)) if graph.nodes else {}


def size(places: Mapping[str, Point]) -> tuple[float, float]:
    """The room that these nodes take, with a margin."""
    sides = [x + side * node_width(name) / 2 for name, (x, _) in places.items() for side in (-1, 1)]
    return float(np.ptp(sides)) + 56, float(np.ptp([y for _, y in places.values()])) + NODE_HEIGHT + 40


def zoom(places: Mapping[str, Point], width: float, height: float) -> float:
    across, down = size(places)
    return min(width / across, height / down)


def filling(places: Mapping[str, Point], width: float, height: float, stacks: bool) -> Places:
    """Stretched to fill a frame, which makes room for weights. With `stacks` of boxes, the edges run across."""
    room = np.array([width, height]) / min(zoom(places, width, height), _LARGEST)
    spans = np.ptp(list(places.values()), axis=0)
    across, down = np.clip(1 + (room - size(places)) / np.maximum(spans, 1), 1, (3, 1.2) if stacks else (1.7, 2.5))
    return {name: (round(x * across), round(y * down)) for name, (x, y) in places.items()}


def stretched(places: Mapping[str, Point], span: Point, width: float, height: float, *, roomy: bool) -> Places:
    """As a canvas of this size shows a layout of this span: see `stretch` in assets/geometry.js.

    A `roomy` layout, one with many nodes or with words on its edges, is never flattened.
    """
    margin, flattest = 104, 1 if roomy else 0.74
    frame = np.array([width, height])
    scale = min(1.3, *frame / (np.multiply(span, (1, flattest)) + margin))
    across, down = np.clip((frame / scale - margin) / np.maximum(span, 1), (1, flattest), (1.7, 1.3))
    return {name: (round(x * across), round(y * down)) for name, (x, y) in places.items()}


@remembered(256)
def _fitted(graph: Graph, width: float, height: float, orientation: str, *order: object) -> Places:
    """`order` is there for the cache alone: graphs are equal whatever the order of their parts."""
    down = layered(graph)
    ways: dict[str, Callable[[], Places]] = {
        "down": lambda: down,
        "right": lambda: _turned(graph),
        "winged": lambda: _winged(graph, down),
        "staggered": lambda: _staggered(down, width, height),
    }
    if len(graph.nodes) <= _MOST_ON_A_GRID:
        ways["grid"] = lambda: _on_a_grid(graph, down, width, height)
    tried = []
    for name in {"auto": list(ways), "down": ["down", "staggered"], "right": ["right"]}[orientation]:
        tried.append(ways[name]())
        # Wings keep every edge clear, which is worth slightly smaller names.
        if zoom(tried[-1], width, height) >= LEGIBLE * (0.92 if name == "winged" else 1):
            return tried[-1]
    # A grid loses the layers, so it has to be clearly larger.
    return max(tried, key=lambda places: zoom(places, width, height) * (0.9 if tried.index(places) == 4 else 1))


def _turned(graph: Graph) -> Places:
    """Names now take room between the layers, so within a layer the nodes are spaced as if they had short ones."""
    short = {name: chr(0x100 + number) for number, name in enumerate(graph.nodes)}
    compact = layered(graph.renamed(short))
    layers = sorted({y for _, y in compact.values()})
    widths = [max(node_width(name) for name in short if compact[short[name]][1] == y) for y in layers]
    gap = max(70, max(x for x, _ in compact.values()) / 9)
    centres = np.cumsum(widths) - np.array(widths) / 2 + gap * np.arange(len(layers))
    return {name: (float(centres[layers.index(compact[s][1])]), compact[s][0] * 0.72) for name, s in short.items()}


def _winged(graph: Graph, down: Places) -> Places:
    """For factors with many indicators: those in two columns, with their parents between them."""
    families: dict[str, list[str]] = {}
    for name in sorted((name for name in graph.nodes if not graph.children(name)), key=lambda name: down[name][0]):
        nearest = min(graph.parents(name), key=lambda parent: abs(down[parent][0] - down[name][0]), default="")
        families.setdefault(nearest, []).append(name)
    upper = [name for name in graph.order if graph.children(name) and name not in families]
    if len(upper) > 3 or len(families) > 12:
        return down
    wings: tuple[list[str], list[str]] = ([], [])
    for parent in sorted(families, key=lambda parent: -len(families[parent])):
        min(wings, key=lambda wing: sum(len(families[one]) for one in wing)).append(parent)
    inner = max(map(node_width, [*upper, *families]))
    outer = max(node_width(name) for family in families.values() for name in family)
    near, places = inner / 2 + (inner / 2 + 45 if upper else 40), {}
    for side, wing in zip((-1, 1), wings, strict=True):
        y = -(_ROW - 5) * (sum(len(families[parent]) for parent in wing) - 1) / 2
        for parent in wing:
            if parent:
                places[parent] = (side * near, y + (_ROW - 5) * (len(families[parent]) - 1) / 2)
            for name in families[parent]:
                places[name] = (side * (near + inner / 2 + 120 + outer / 2), y)
                y += _ROW - 5
    return places | {name: (0.0, 110 * (at - len(upper) / 2) + 20) for at, name in enumerate(upper)}


def _staggered(places: Places, width: float, height: float) -> Places:
    """Squeeze a wide layout, such as a questionnaire's, by spreading each crowded row over several lines."""

    def squeezed(factor: float) -> Places:
        folded: Places = {}
        extra = 0.0
        rows = itertools.groupby(sorted(places, key=lambda name: places[name][::-1]), lambda name: places[name][1])
        for layer, (_, row) in enumerate(rows):
            ends: list[float] = []
            for name in row:
                x, half = places[name][0] / factor, node_width(name) / 2 + 8
                line = next((line for line, end in enumerate(ends) if end <= x - half), len(ends))
                ends[line : line + 1] = [x + half]
                folded[name] = (round(x), 110 * layer + extra + line * _LINE)
            extra += (len(ends) - 1) * _LINE
        return folded

    # Past three lines, a small graph's edges cannot be followed, and a grid does better.
    factors = (1.0, 1.5, 2.0, 2.6) if len(places) <= _MOST_ON_A_GRID else (1.5, 2.6, 4.0, 6.0, 9.0)
    return max(map(squeezed, factors), key=lambda folded: min(zoom(folded, width, height), 1))


def _on_a_grid(graph: Graph, start: Places, width: float, height: float) -> Places:
    """Simulated annealing over swaps of two cells."""
    names, count = sorted(graph.nodes, key=lambda name: start[name]), len(graph.nodes)
    widest = max(map(node_width, names))

    def scale(columns: int, rows: int) -> float:
        return min(width / (columns * (widest + 24) + 32), height / (rows * _ROW + 30))

    # As many spare cells as the frame holds at a legible size, for edges need room as well.
    shapes = [(c, r) for c in range(1, 17) for r in range(1, 41) if count <= c * r <= max(2 * count, 8)]
    columns, rows = max(shapes, key=lambda shape: (min(scale(*shape), LEGIBLE + 0.03), math.prod(shape)))
    fit = scale(columns, rows)
    pitch = np.array([(width / fit - 56 - widest) / max(columns - 1, 1), (height / fit - 76) / max(rows - 1, 1)])
    cells = np.array(list(itertools.product(range(columns), range(rows)))) * np.minimum(pitch, (widest + 90, 90))
    offsets = cells[None] - cells[:, None]
    lengths = np.hypot(*offsets.T)
    through = np.zeros((len(cells),) * 3, bool)
    for share in np.linspace(0.05, 0.95, 19):
        gaps = np.abs((cells[:, None] + share * offsets)[:, :, None] - cells).astype(np.float32)
        through |= (gaps[..., 0] < 0.42 * widest) & (gaps[..., 1] < NODE_HEIGHT / 2)
    every = np.arange(len(cells))
    through[every, :, every] = through[:, every, every] = False
    costs, blocked = (lengths / 200) ** 1.5 + 0.25 * (offsets[..., 1] < 0) + (lengths < 60), through.astype(np.float32)

    index = {name: number for number, name in enumerate(names)}
    tails, heads = np.array([(index[a], index[b]) for a, b in (*graph.edges, *graph.bidirected)], int).reshape(-1, 2).T
    used = np.linspace(0, len(cells) - 1, count).round().astype(int)
    at = np.concatenate([used, np.setdiff1d(every, used)])

    def cost() -> float:
        taken = np.zeros(len(cells), np.float32)
        taken[at[:count]] = 6
        a, b = at[tails], at[heads]
        return float(costs[a, b].sum() + (blocked[a, b] @ taken).sum())

    rng, now, swaps = np.random.default_rng(0), cost(), _SWAPS * count
    slack = np.geomspace(4, 0.1, swaps) * rng.exponential(size=swaps)
    for i, j, allowed in zip(rng.integers(count, size=swaps), rng.integers(len(cells), size=swaps), slack, strict=True):
        at[i], at[j] = at[j], at[i]
        if (new := cost()) <= now + allowed:
            now = new
        else:
            at[i], at[j] = at[j], at[i]
    return {name: (float(round(cells[at[n], 0])), float(round(cells[at[n], 1]))) for name, n in index.items()}
