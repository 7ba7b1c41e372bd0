"""The graph that a reader fills in, with the checks that every format shares."""

import math
import unicodedata
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph, Mark, Point
from engine.core.links import chosen
from engine.formats import limits
from engine.formats.source import excerpt


@dataclass(frozen=True)
class GraphFile:
    """A graph as read: its format, notes on what was assumed, and the edges that the file leaves undetermined."""

    graph: Graph
    format: str
    notes: tuple[str, ...] = ()
    undetermined: tuple[Edge, ...] = ()
    losses: tuple[str, ...] = ()
    """Those of the notes that say what a graph cannot hold."""


def checked_name(name: str) -> str:
    """A node's name with its accents composed, if every format and the canvas can hold it."""
    if not name.strip():
        raise InputError("A node has an empty name. Give it one.")
    if len(name) > limits.NAME_LENGTH:
        raise InputError(f"The name {excerpt(name)} has over {limits.NAME_LENGTH} characters. Shorten it.")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise InputError(f"The name {name[:40]!r} holds a line break or a control character. Remove it.")
    return unicodedata.normalize("NFC", name)


class Draft:
    """Nodes and edges so far. A reader keeps `place` up to date, so that every error says where it is."""

    def __init__(self) -> None:
        self.place = ""
        self.nodes: dict[str, None] = {}
        self.latents: dict[str, None] = {}
        self.edges: dict[Edge, None] = {}
        self.bidirected: dict[Edge, None] = {}
        self.undetermined: dict[Edge, None] = {}
        self.positions: dict[str, Point] = {}
        self.marks: dict[str, Mark] = {}
        self.weights: dict[Edge, float] = {}
        self.notes: list[str] = []
        self.losses: list[str] = []
        self._written = 0
        self._unweighted: dict[str, dict[str, None]] = {}

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}" if self.place else message)

    def lose(self, note: str) -> None:
        """Note something in the file that changes the model, and that a graph cannot hold."""
        self.notes.append(note)
        self.losses.append(note)

    def node(self, name: str, *, latent: bool = False) -> str:
        """Add a node, and give the name under which it is stored."""
        if name not in self.nodes:
            try:
                name = checked_name(name)
            except InputError as error:
                raise self.error(str(error)) from None
            self.nodes[name] = None
            if len(self.nodes) > limits.NODES:
                raise self.error(f"The graph has more than {limits.NODES:,} nodes, the limit. Load a part of it.")
        if latent:
            self.latents[name] = None
        return name

    def declared(self, name: str) -> str:
        """The stored name of a node, in formats that list their nodes before their edges."""
        name = unicodedata.normalize("NFC", name)
        if name not in self.nodes:
            raise self.error(f"{excerpt(name)} is not among the nodes listed above. Add it there, or correct the name.")
        return name

    def count_written(self, edges: int) -> None:
        """Count edges with their repeats, since a few groups can spell out millions."""
        self._written += edges
        if self._written > 20 * limits.EDGES:
            raise self._too_many_edges()

    def _too_many_edges(self) -> InputError:
        return self.error(f"The graph has more than {limits.EDGES:,} edges, the limit. Load a part of it.")

    def edge(self, left: str, mark: str, right: str, *, undetermined: bool = False) -> None:
        """Add `left mark right`. An undirected `--` is undetermined, and leans the way that it is written."""
        left, right = self.node(left), self.node(right)
        if mark == "--":
            mark, undetermined = "->", True
        if mark not in ("->", "<-", "<->"):
            raise self.error(
                f"The edge '{left} {mark} {right}' has a circle mark, which a graph cannot hold. "
                "Make it an arrow, two-headed or undirected, or remove it."
            )
        if left == right:
            raise self.error(f"'{left}' has an edge to itself, which is a cycle. Remove that edge.")
        if mark == "<->":
            self.bidirected[min(left, right), max(left, right)] = None
        else:
            edge = (left, right) if mark == "->" else (right, left)
            self.edges[edge] = None
            if undetermined:
                self.undetermined[edge] = None
        if len(self.edges) + len(self.bidirected) > limits.EDGES:
            raise self._too_many_edges()

    def position(self, name: str, text: str, *, y_sign: int = 1) -> None:
        """Place a node at 'x,y'."""
        try:
            x, y = map(float, text.split(","))
        except ValueError:
            x = y = math.nan
        if not (abs(x) < 1e12 and abs(y) < 1e12):
            raise self.error(f"The position {excerpt(text)} of '{name}' is not two numbers. Write it as 1.5,2.")
        self.positions[self.node(name)] = (x, y_sign * y + 0.0)

    def mark(self, name: str, mark: Mark) -> None:
        if (first := self.marks.setdefault(self.node(name), mark)) != mark:
            self.notes.append(f"A node has one mark, so '{name}' is marked as {first}, and not also as {mark}.")

    def weight(self, left: str, mark: str, right: str, text: str) -> None:
        """Give `left mark right` the weight that DAGitty calls `beta`, or say why it cannot have it."""
        edge = (self.node(right), self.node(left)) if mark == "<-" else (self.node(left), self.node(right))
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if mark == "<->":
            why = "only an arrow has a weight. Draw a latent parent of the two, and give its edges weights"
        elif not math.isfinite(weight):
            why = "it is not a finite number. Write it as beta=0.5"
        elif self.weights.setdefault(edge, weight) != weight:
            why = f"that edge has the weight {self.weights[edge]:g} already"
        else:
            return
        self._unweighted.setdefault(why, {})[f"{left} {mark} {right}"] = None

    def _turn_from_cycles(self) -> None:
        """If the undetermined edges close a cycle as written, point them all along an order that the arrows allow."""
        sorter = TopologicalSorter[str]()
        for tail, head in self.edges:
            sorter.add(head, tail)
        try:
            sorter.prepare()
        except CycleError:
            order = Graph(self.nodes, [edge for edge in self.edges if edge not in self.undetermined]).order
            rank = {name: number for number, name in enumerate(order)}
            turned = {(a, b): (a, b) if rank[a] < rank[b] else (b, a) for a, b in self.edges}
            self.edges = dict.fromkeys(turned.values())
            self.undetermined = dict.fromkeys(turned[edge] for edge in self.undetermined)

    def finish(self, format: str) -> GraphFile:
        if self.undetermined:
            self._turn_from_cycles()
            self.lose(chosen(self.undetermined, "A graph"))
        if turned := {f"{a} -- {b}": None for a, b in self.weights if (a, b) not in self.edges}:
            self._unweighted["that edge had to be turned round. Write it as an arrow"] = turned
        for why, edges in self._unweighted.items():
            self.lose(f"A beta on {quoted(edges)} was left out, as {why}.")
        graph = Graph(
            self.nodes,
            self.edges,
            latents=self.latents,
            bidirected=self.bidirected,
            positions=self.positions,
            marks=self.marks,
            weights=self.weights,
        )
        return GraphFile(graph, format, tuple(self.notes), tuple(self.undetermined), tuple(self.losses))
