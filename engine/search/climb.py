"""The local search: make the best edit until none helps."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from engine.search.fitting import Fitted
from engine.search.model import Model
from engine.search.moves import NEW, Move, leaps, links, move, moves, turns
from engine.search.permutation import OrderSearch
from engine.search.pruning import pruned
from engine.search.reading import definite
from engine.search.rules import Rules
from engine.search.scores import Score
from engine.sem.changes import Changes, free_parameters
from engine.sem.ml import fit_ml
from engine.sem.starts import starting_values

_LEAST_GAIN = 0.3
_LEAST_EXPLAINED = 3.0
_ALIKE = 0.5
"""Two nodes that correlate less than this are not worth merging."""
_REORDERED = 30
"""The most nodes on which a permutation search is worth its time as an edit."""
_ADDITIONS = 6
"""How many new edges a climb tries at each turn."""
_EXACT = 0.001
"""The p-value above which a graph fits the covariances."""


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Model
    fitted: Fitted
    score: float
    """Misfit plus the price of complexity: lower is better."""
    before: "Candidate | None" = None
    move: Move | None = None
    gain: float = 0.0
    """What the move from `before` gained."""
    origin: str = ""
    """For a starting graph, where it comes from."""

    @property
    def path(self) -> list["Candidate"]:
        """From the starting graph to this one."""
        path = [self]
        while path[-1].before:
            path.append(path[-1].before)
        return path[::-1]

    @property
    def dispersion(self) -> float:
        """χ² per degree of freedom where the covariances reject the graph, and otherwise 1."""
        solution = self.fitted.solution
        columns = solution.structure.measured
        df = columns * (columns + 1) // 2 - free_parameters(solution.structure)
        return solution.chi2 / df if df > 0 and chdtrc(df, solution.chi2) < _EXACT else 1.0


def first_of_best(candidates: Sequence[Candidate], margin: float = 0.01) -> Candidate:
    """Graphs that the data cannot tell apart differ only by rounding, which must not choose between them."""
    lowest = min(c.score for c in candidates)
    return next(c for c in candidates if c.score <= lowest + margin)


class Climber:
    """Work is counted in evaluations of the misfit, weighted by size, so that a run repeats on any machine."""

    def __init__(self, score: Score, rules: Rules, budget: float, report: Callable[[float], None]) -> None:
        self.score, self.rules, self.budget, self._report = score, rules, budget, report
        self.data, self.price = score.data, score.price
        self.spent = 0.0
        self.finished = False
        """Has some climb ended for want of a better edit, and not of work?"""
        self.seen: dict[int, Candidate] = {}
        self.tried: dict[int, tuple[Model, float]] = {}
        """Every graph that was looked at, with its misfit or a forecast of that."""
        self._scores: dict[int, float] = {}
        self._optima: dict[int, Candidate] = {}

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget

    def fits(self, candidate: Candidate) -> bool:
        """As well as this score asks?"""
        return bool(self.score.tolerance) or candidate.dispersion == 1

    def report(self, *_: object) -> None:
        self._report(min(self.spent / self.budget, 1))

    def _spend(self, model: Model, evaluations: int) -> None:
        self.spent += evaluations * (1 + (len(model.nodes) / 30) ** 2.2)
        self.report()

    def _keep(
        self, model: Model, fitted: Fitted, before: Candidate | None, edit: Move | None, origin: str = ""
    ) -> Candidate:
        score = self.score.value(model, fitted)
        candidate = Candidate(model, fitted, score, before, edit, before.score - score if before else 0.0, origin)
        if model.key not in self.seen or score < self.seen[model.key].score - _LEAST_GAIN:
            self.seen[model.key] = candidate
            self.tried[model.key] = model, fitted.misfit
        return candidate

    def start(self, model: Model, origin: str) -> Candidate | None:
        solution = fit_ml(model.structure, self.data.correlation, self.data.rows, max_iterations=30, tolerance=1)
        residuals = solution.residuals + 1e-6 * np.eye(len(model.nodes))
        fitted, _, spent = self.score.fit(model, solution.weights, residuals)
        if not fitted:
            # A weight at zero can leave two noises with the same effects, which no fit can start from.
            fitted, _, spent = self.score.fit(
                model, *starting_values(model.structure, self.data.correlation, None, None)
            )
        self._spend(model, spent + solution.iterations)
        return self._keep(model, fitted, None, None, origin) if fitted else None

    def _fit(self, model: Model, near: Candidate, mark: float, slack: float = 0) -> tuple[Fitted | None, float]:
        at = {node: i for i, node in enumerate(near.model.nodes)}
        origin = [at.get(node, -1) for node in model.latents]
        start = starting_values(model.structure, self.data.correlation, near.fitted.solution, origin)
        charge = self.price * model.size
        fitted, misfit, spent = self.score.fit(model, *start, mark - charge, slack)
        self._spend(model, spent + 1)
        self.tried.setdefault(model.key, (model, misfit))
        return fitted, misfit + charge

    def _polished(self, here: Candidate) -> Candidate:
        solution = here.fitted.solution
        fitted, _, spent = self.score.fit(here.model, solution.weights, solution.residuals)
        self._spend(here.model, spent)
        return self._better(here, here.model, fitted)

    def _better(self, here: Candidate, model: Model, fitted: Fitted | None) -> Candidate:
        """Another outcome of the move that led `here`, if it is an improvement."""
        other = self._keep(model, fitted, here.before, here.move, here.origin) if fitted else here
        return other if other.score < here.score else here

    def made(self, here: Candidate, edit: Move) -> Candidate | None:
        """The outcome of an edit, better or not."""
        model = edit.apply(here.model, next(self.rules.numbers))
        fitted = self._fit(model, here, here.score, np.inf)[0] if model and self.rules.allow(model) else None
        return self._keep(model, fitted, here, edit) if model and fitted else None

    def attempt(self, here: Candidate, edit: Move) -> tuple[Candidate | None, float]:
        """Make an edit, and prune the edges that it leaves idle. Gives the outcome, or only a forecast of its score."""
        model = edit.apply(here.model, next(self.rules.numbers))
        if model is None or model.key == here.model.key or not self.rules.allow(model):
            return None, np.inf
        if self._scores.get(model.key, -np.inf) > here.score:
            return None, self._scores[model.key]
        # Pruning may win back what the edit added, and one edge more. On covariances alone near-ties abound, and
        # following them all up costs much for little.
        spare = 1 if self.score.sees_directions else -0.5
        slack = self.price * max(max(model.size - here.model.size, 0) + spare, -0.02)
        if len(model.latents) > len(here.model.latents) and model.size > here.model.size:
            # A new latent that explains nothing is slow to fit, as its variance creeps to zero.
            slack = here.fitted.misfit + self.price * model.size - _LEAST_EXPLAINED - here.score
        fitted, score = self._fit(model, here, here.score, slack)
        found = self._pruned(self._keep(model, fitted, here, edit), here.score) if fitted else None
        self._scores[model.key] = score = found.score if found else score
        return found, score

    def _pruned(self, here: Candidate, mark: float) -> Candidate:
        model, loss = pruned(here.model, here.fitted, self.price)
        if model is None or not self.rules.allow(model) or (here.before and model.key == here.before.model.key):
            return here
        mark = min(mark, here.score)
        if here.fitted.misfit + loss / 2 + self.price * model.size > mark:
            return here
        fitted, _ = self._fit(model, here, mark)
        return self._better(here, model, fitted)

    def _additions(self, model: Model, changes: Changes, most: int) -> Iterator[Move]:
        """The new edges that score statistics favour."""
        self._spend(model, 3)
        gains = changes.add[0]
        offered: set[Move] = set()
        for flat in np.argsort(-gains.round(3), axis=None, kind="stable"):
            child, parent = divmod(int(flat), len(gains))
            if gains[child, parent] < self.price / 2 or len(offered) >= most:
                break
            pair = model.unit[model.nodes[parent]], model.unit[model.nodes[child]]
            edit = move("add", pair, add=links(*pair))
            if edit not in offered and (added := edit.apply(model, 0)) and self.rules.allow(added):
                offered.add(edit)
                yield edit

    def _confoundings(self, model: Model, changes: Changes) -> Iterator[Move]:
        """The new hidden causes of two nodes that score statistics favour."""
        gains = np.triu(changes.add_covariance[0])
        for flat in np.argsort(-gains.round(3), axis=None, kind="stable")[: _ADDITIONS // 2]:
            if gains.flat[flat] > self.price:
                a, b = (model.nodes[i] for i in divmod(int(flat), len(gains)))
                yield move("confound", ((a,), (b,)), add=links([NEW], (a, b)))

    def _removals(self, here: Candidate) -> Iterator[Move]:
        model, wald = here.model, here.fitted.wald
        weak = {edge for edge, size in zip(sorted(model.edges), wald, strict=True) if size < 5 * self.price}
        for pair in model.unit_edges:
            if weak.issuperset(links(*pair)):
                yield move("drop", pair, links(*pair))
        smaller, _ = pruned(model, here.fitted, self.price)
        if smaller and len(model.edges - smaller.edges) > 1:
            yield move("prune", (), model.edges - smaller.edges, smaller.edges - model.edges)

    def _edits(self, here: Candidate) -> list[Move]:
        model, changes = here.model, Changes(here.fitted.solution)
        at = {node: i for i, node in enumerate(model.nodes)}

        def hopeless(edit: Move) -> bool:
            """An edit cannot gain much more than its new link would gain by itself. A gain of 0 is unknown."""
            if edit.kind in ("move", "redirect"):
                gains = [changes.add[0][at[child], at[parent]] for parent, child in edit.add]
                return min(gains) > 0 and sum(gains) < 1.5
            if edit.kind == "insert":
                gains = [changes.add_covariance[0][at[a], at[b]] for a, b in links(*edit.about)]
                return min(gains) > 0 and sum(gains) < self.price / 3
            if edit.kind in ("hide", "grow"):
                node = edit.about[0][0]
                near = [at[other] for other in (*model.parents(node), *model.children(node))]
                gains = [changes.add_covariance[0][pair] for pair in itertools.combinations(near, 2)]
                return 0 < max(gains, default=1) < self.price / 3
            if edit.kind == "merge":
                a, b = (at[unit[0]] for unit in edit.about)
                return len(sum(edit.about, ())) == 2 and abs(here.fitted.solution.implied[a, b]) < _ALIKE
            return False

        edits = [*self._additions(model, changes, _ADDITIONS), *self._removals(here), *moves(model), *turns(model)]
        edits += self._confoundings(model, changes)
        return [edit for edit in dict.fromkeys(edits) if not hopeless(edit)]

    def _leaps(self, here: Candidate) -> Iterator[Move]:
        """For when no small edit helps."""
        model, nodes = here.model, here.model.nodes
        if len(nodes) <= _REORDERED:
            # With each latent at its expected value given the data, the permutation search can order all nodes.
            joint = definite(here.fitted.solution.joint, 1e-4)
            search = OrderSearch(joint, self.data.rows, self.price, self.rules.limits.max_parents)
            edges, _ = search.run([nodes.index(node) for node in model.order], passes=1)
            self._spend(model, 30)
            yield move("reorder", (), model.edges, {(nodes[a], nodes[b]) for a, b in edges})
        if not self.data.ignored:
            yield from leaps(model)

    def connect(self, here: Candidate) -> Candidate:
        """Add edges greedily while that pays: a quick way out of a start that leaves much unexplained."""
        while not self.exhausted:
            edits = self._additions(here.model, Changes(here.fitted.solution), 2)
            tried = [found for edit in edits if (found := self.attempt(here, edit)[0])]
            best = first_of_best([here, *tried])
            if best.score > here.score - self.price:
                break
            here = best
        return here if here.before is None else self._polished(here)

    def climb(self, here: Candidate) -> Candidate:
        """Make improving edits until none is left.

        An edit is tried again only if it once came near, or if the graph has since changed around it.
        """
        past: dict[object, tuple[float, int]] = {}
        changed_at: dict[int, int] = {}
        visited = []
        for turn in itertools.count():
            known = self._optima.get(here.model.key)
            if known and known.score <= here.score + 1:
                here = known
                break
            visited.append(here.model.key)
            queue = []
            for edit in self._edits(here):
                gain, when = past.get(edit[2:], (0.0, -1))
                if (
                    (gain > -2 * self.price and self.score.sees_directions)
                    or gain > 0
                    or when <= max(changed_at.get(node, -1) for node in edit.nodes)
                ):
                    queue.append((gain, edit))
            queue.sort(key=lambda item: -round(item[0], 2))
            best = here
            for gain, edit in queue:
                # After the first full look, an edit that beats what the next one last offered is taken at once.
                if self.exhausted or (turn and here.score - best.score > max(gain, self.price)):
                    break
                found, score = self.attempt(here, edit)
                past[edit[2:]] = here.score - score, turn
                if found:
                    best = first_of_best([best, found])
            if best.score > here.score - _LEAST_GAIN:
                for edit in self._leaps(here):
                    if not self.exhausted and (found := self.attempt(here, edit)[0]):
                        best = first_of_best([best, found])
            if best.score > here.score - _LEAST_GAIN:
                break
            changed_at |= dict.fromkeys(itertools.chain(*(best.model.edges ^ here.model.edges)), turn)
            here = self._polished(best)
        self.finished |= not self.exhausted
        self._optima |= dict.fromkeys(visited, here)
        return here
