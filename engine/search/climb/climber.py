"""Hill climbing: make the best edit to the graph, again and again, until none improves the score."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from engine.search.climb.changes import Changes, free_parameters
from engine.search.climb.cumulants import Covariances
from engine.search.climb.dag import Dag
from engine.search.climb.fitting import Fitted, first_guess, fit_jointly
from engine.search.climb.moves import NEW, Move, links, move, moves, turns
from engine.search.climb.permutation import OrderSearch
from engine.search.climb.rules import Rules
from engine.search.climb.score import Score
from engine.search.climb.tangles import doublings
from engine.search.columns import definite

_LEAST_GAIN = 0.3
_LEAST_EXPLAINED = 3.0
_ALIKE = 0.5
"""Two nodes that correlate less than this are not worth merging."""
_REORDERED = 60
"""The permutation search is tried as an edit only on graphs with at most this many nodes."""
_ADDITIONS = 6
"""How many new edges a climb tries at each turn."""
_REPAIRS = 2
"""How many edges may be added in place of a latent that is removed."""
_ROOM = 1.0
"""A new unit of latents gets a full fit only if it raises the χ² of the covariances by at most this many edge prices.
"""
EXACT = 0.001
"""A graph counts as fitting the covariances if its p-value is above this."""


@dataclass(eq=False)
class Candidate:
    dag: Dag
    fitted: Fitted
    judge: Score
    before: "Candidate | None" = None
    move: Move | None = None
    origin: str = ""
    """For a starting graph, where it comes from."""

    @cached_property
    def score(self) -> float:
        """The misfit plus the penalty for complexity. Lower is better."""
        return self.judge.value(self.dag, self.fitted)

    @property
    def bound(self) -> float:
        """A lower bound on `score` that is much quicker to compute."""
        return self.fitted.misfit + self.judge.least_charge(self.dag)

    @property
    def gain(self) -> float:
        """How far the edit from `before` lowered the score."""
        return self.before.score - self.score if self.before else 0.0

    @property
    def path(self) -> list["Candidate"]:
        """The graphs that the climb passed through, from its start to this one."""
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
        return solution.chi2 / df if df > 0 and chdtrc(df, solution.chi2) < EXACT else 1.0


def first_of_best(candidates: Sequence[Candidate], margin: float = 0.01) -> Candidate:
    """The first graph within `margin` of the best score, so that rounding never chooses among equivalent ones."""
    lowest = min(c.score for c in candidates)
    return next(c for c in candidates if c.score <= lowest + margin)


def _slow(edit: Move) -> bool:
    """Whether an edit takes long to fit and seldom helps. Such edits are tried only when no other helps."""
    return edit.kind in ("grow", "twin") or (edit.kind == "confound" and bool(edit.drop))


class Climber:
    """Work is counted in evaluations of the misfit, weighted by size, so a run is the same on any computer."""

    def __init__(self, score: Score, rules: Rules, budget: float, report: Callable[[float], None]) -> None:
        self.score, self.rules, self.budget, self._report = score, rules, budget, report
        self.data, self.price = score.data, score.price
        self._covariances = Covariances(self.data.correlation, self.data.rows)
        self.spent = 0.0
        self.finished = False
        """Whether some climb has reached a local optimum, and has not merely run out of budget."""
        self.seen: dict[int, Candidate] = {}
        self.tried: dict[int, tuple[Dag, float]] = {}
        """Every graph that was tried, with its misfit or, if its fit was cut short, an estimate of that."""
        self._scores: dict[int, float] = {}
        self._optima: dict[int, Candidate] = {}

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget

    def fits(self, candidate: Candidate) -> bool:
        """Whether the graph fits the covariances. A score with a tolerance does not ask for an exact fit."""
        return bool(self.score.tolerance) or candidate.dispersion == 1

    def report(self, *_: object) -> None:
        self._report(min(self.spent / self.budget, 1))

    def _spend(self, dag: Dag, evaluations: int) -> None:
        self.spent += evaluations * (1 + (len(dag.nodes) / 30) ** 2.2)
        self.report()

    def _keep(
        self, dag: Dag, fitted: Fitted, before: Candidate | None, edit: Move | None, origin: str = ""
    ) -> Candidate:
        candidate = Candidate(dag, fitted, self.score, before, edit, origin)
        if dag.key not in self.seen or fitted.misfit < self.seen[dag.key].fitted.misfit - _LEAST_GAIN:
            self.seen[dag.key] = candidate
            self.tried[dag.key] = dag, fitted.misfit
        return candidate

    def start(self, dag: Dag, origin: str) -> Candidate | None:
        guess = first_guess(self.data, dag)
        rough, _, before = fit_jointly(self._covariances, dag, guess)
        fitted, _, spent = self.score.fit(dag, rough.theta if rough else guess)
        if not fitted:
            # A weight of zero can give two noises the same effects, and no fit can start from there.
            fitted, _, spent = self.score.fit(dag, guess)
        self._spend(dag, before + spent)
        return self._keep(dag, fitted, None, None, origin) if fitted else None

    def _fit(self, dag: Dag, near: Candidate, mark: float, slack: float = 0) -> tuple[Fitted | None, float]:
        charge = self.score.least_charge(dag)
        if dag.twins > near.dag.twins:
            # With the previous fit as their start, the latents of a new unit would be identical. Fitting the
            # covariances first separates them.
            limit = near.fitted.chi2 + _ROOM * self.price if slack < np.inf else np.inf
            rough, _, spent = fit_jointly(self._covariances, dag, first_guess(self.data, dag), limit)
            self._spend(dag, spent + 1)
            if not rough or rough.chi2 > limit:
                return None, np.inf
            # The cumulants then rotate the unit. That is too slow at first to predict the final misfit, so the fit is
            # not cut short.
            theta, mark = rough.theta, np.inf
        else:
            theta = near.fitted.start_for(dag)
        fitted, misfit, spent = self.score.fit(dag, theta, mark - charge, slack)
        self._spend(dag, spent + 1)
        self.tried.setdefault(dag.key, (dag, misfit))
        return fitted, misfit + charge

    def _polished(self, here: Candidate) -> Candidate:
        fitted, _, spent = self.score.fit(here.dag, here.fitted.theta)
        self._spend(here.dag, spent)
        if fitted and fitted.misfit < here.fitted.misfit:
            return self._keep(here.dag, fitted, here.before, here.move, here.origin)
        return here

    def made(self, here: Candidate, edit: Move) -> Candidate | None:
        """The graph that an edit gives, whether or not it is better."""
        dag = edit.apply(here.dag, self.rules.numbers)
        fitted = self._fit(dag, here, here.score, np.inf)[0] if dag and self.rules.allow(dag) else None
        return self._keep(dag, fitted, here, edit) if dag and fitted else None

    def attempt(self, here: Candidate, edit: Move) -> tuple[Candidate | None, float]:
        """Make an edit, and prune the edges that it makes needless.

        Gives the new graph if it is better, and its approximate score in any case.
        """
        dag = edit.apply(here.dag, self.rules.numbers)
        if dag is None or dag.key == here.dag.key or not self.rules.allow(dag):
            return None, np.inf
        if self._scores.get(dag.key, -np.inf) > here.score:
            return None, self._scores[dag.key]
        # The fit may exceed the score to beat by what pruning could remove: the penalty that the edit added, and one
        # edge more. On covariances alone there are many near-ties, which cost much to follow up and gain little, so
        # less is allowed.
        spare = 1 if self.score.sees_directions else -0.5
        added = self.score.least_charge(dag) - self.score.least_charge(here.dag)
        slack = max(max(added, 0) + self.price * spare, -0.02 * self.price)
        if len(dag.latents) > len(here.dag.latents) and dag.size > here.dag.size:
            # A new latent that explains nothing is slow to fit, as its variance creeps to zero.
            slack = here.fitted.misfit + self.score.least_charge(dag) - _LEAST_EXPLAINED - here.score
        fitted, score = self._fit(dag, here, here.score, slack)
        found = self._pruned(self._keep(dag, fitted, here, edit), here.score) if fitted else None
        if found and (score := found.bound) < here.score:
            score = found.score
        self._scores[dag.key] = score
        return found if score < here.score else None, score

    def _pruned(self, here: Candidate, mark: float) -> Candidate:
        dag, loss = here.fitted.pruned(self.price)
        if dag is None or not self.rules.allow(dag) or (here.before and dag.key == here.before.dag.key):
            return here
        mark = min(mark, here.score) if here.bound < mark else mark
        if here.fitted.misfit + loss / 2 + self.score.least_charge(dag) > mark:
            return here
        fitted, _ = self._fit(dag, here, mark)
        other = self._keep(dag, fitted, here.before, here.move) if fitted else here
        if min(other.bound, here.bound) > mark:
            return min(here, other, key=lambda candidate: candidate.bound)
        return other if other.score < here.score else here

    def _additions(self, dag: Dag, changes: Changes, most: int) -> Iterator[Move]:
        """The new edges that score statistics favour."""
        self._spend(dag, 3)
        gains = changes.add[0]
        offered: set[Move] = set()
        for flat in np.argsort(-gains.round(3), axis=None, kind="stable"):
            child, parent = divmod(int(flat), len(gains))
            if gains[child, parent] < self.price / 2 or len(offered) >= most:
                break
            pair = dag.unit[dag.nodes[parent]], dag.unit[dag.nodes[child]]
            edit = move("add", pair, add=links(*pair))
            if edit not in offered and (added := edit.apply(dag, self.rules.numbers)) and self.rules.allow(added):
                offered.add(edit)
                yield edit

    def _confoundings(self, dag: Dag, changes: Changes) -> Iterator[Move]:
        """The new hidden causes of two nodes that score statistics favour."""
        gains = np.triu(changes.add_covariance[0])
        for flat in np.argsort(-gains.round(3), axis=None, kind="stable")[: _ADDITIONS // 2]:
            if gains.flat[flat] > self.price:
                a, b = (dag.nodes[i] for i in divmod(int(flat), len(gains)))
                yield move("confound", ((a,), (b,)), add=links([NEW], (a, b)))

    def _removals(self, here: Candidate) -> Iterator[Move]:
        dag, wald = here.dag, here.fitted.wald
        weak = {edge for edge, size in zip(dag.listed, wald, strict=True) if size < 5 * self.price}
        for pair in dag.unit_edges:
            if weak.issuperset(links(*pair)):
                yield move("drop", pair, links(*pair))
        smaller, _ = here.fitted.pruned(self.price)
        if smaller and len(dag.edges - smaller.edges) > 1:
            yield move("prune", (), dag.edges - smaller.edges, smaller.edges - dag.edges)

    def _edits(self, here: Candidate) -> list[Move]:
        dag, changes = here.dag, Changes(here.fitted.solution)
        at = {node: i for i, node in enumerate(dag.nodes)}

        def hopeless(edit: Move) -> bool:
            """Whether score statistics show that the edit's new link would gain too little. A gain of 0 means that it
            is unknown.
            """
            if edit.kind in ("move", "redirect"):
                gains = [changes.add[0][at[child], at[parent]] for parent, child in edit.add]
                return min(gains) > 0 and sum(gains) < 1.5
            if edit.kind == "insert":
                gains = [changes.add_covariance[0][at[a], at[b]] for a, b in links(*edit.about)]
                return min(gains) > 0 and sum(gains) < self.price / 3
            if edit.kind in ("hide", "grow"):
                node = edit.about[0][0]
                near = [at[other] for other in (*dag.parents(node), *dag.children(node))]
                gains = [changes.add_covariance[0][pair] for pair in itertools.combinations(near, 2)]
                return 0 < max(gains, default=1) < self.price / 3
            if edit.kind == "merge":
                a, b = (at[unit[0]] for unit in edit.about)
                return len(sum(edit.about, ())) == 2 and abs(here.fitted.solution.implied[a, b]) < _ALIKE
            return False

        edits = [*self._additions(dag, changes, _ADDITIONS), *self._removals(here), *moves(dag), *turns(dag)]
        edits += self._confoundings(dag, changes)
        return [edit for edit in dict.fromkeys(edits) if not hopeless(edit)]

    def _leaps(self, here: Candidate) -> Iterator[Move]:
        """Large edits, which are tried when no small one helps."""
        dag, nodes = here.dag, here.dag.nodes
        if len(nodes) <= _REORDERED:
            # With each latent at its expected value given the data, the permutation search can order all nodes.
            joint = definite(here.fitted.joint, 1e-4)
            search = OrderSearch(joint, self.data.rows, self.price, self.rules.limits.max_parents)
            edges, _ = search.run([nodes.index(node) for node in dag.order], passes=1)
            self._spend(dag, 30)
            yield move("reorder", (), dag.edges, {(nodes[a], nodes[b]) for a, b in edges})
        if not self.data.ignored:
            yield from doublings(dag)

    def _simplified(self, here: Candidate) -> Iterator[Candidate]:
        """Remove a surplus latent and add edges in its place, in one step. Neither change would help by itself."""
        for edit in moves(here.dag) if here.dag.twins else ():
            if edit.kind in ("merge", "shrink") and len(here.dag.unit[edit.about[0][0]]) > 1 and not self.exhausted:
                smaller = self.made(here, edit)
                yield from [self.connect(self._pruned(smaller, np.inf), _REPAIRS)] if smaller else []

    def connect(self, here: Candidate, most: int = 1000) -> Candidate:
        """Add edges greedily while each clearly improves the score. This quickly mends a start that lacks many."""
        for _ in range(most):
            if self.exhausted:
                break
            edits = self._additions(here.dag, Changes(here.fitted.solution), 2)
            tried = [found for edit in edits if (found := self.attempt(here, edit)[0])]
            best = first_of_best([here, *tried])
            if best.score > here.score - self.price:
                break
            here = best
        return here if here.before is None else self._polished(here)

    def climb(self, here: Candidate) -> Candidate:
        """Make improving edits until none is left.

        An edit is tried again only if it nearly helped before, or if the graph has since changed at one of its nodes.
        """
        past: dict[object, tuple[float, int]] = {}
        changed_at: dict[int, int] = {}
        visited = []
        for turn in itertools.count():
            known = self._optima.get(here.dag.key)
            if known and known.score <= here.score + 1:
                here = known
                break
            visited.append(here.dag.key)
            queue = []
            for edit in self._edits(here):
                gain, when = past.get(edit[2:], (0.0, -1))
                if (
                    (gain > -2 * self.price and self.score.sees_directions)
                    or gain > 0
                    or when <= max(changed_at.get(node, -1) for node in edit.nodes)
                ):
                    queue.append((gain, edit))
            queue.sort(key=lambda item: (_slow(item[1]), -round(item[0], 2)))
            best = here
            for gain, edit in queue:
                gained = here.score - best.score
                # After the first turn, stop looking once the best gain so far exceeds what the next edit gained when
                # last tried.
                if self.exhausted or (turn and gained > max(gain, self.price)):
                    break
                if _slow(edit) and gained > _LEAST_GAIN and not (best.move and _slow(best.move)):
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
                best = first_of_best([best, *self._simplified(here)])
            if best.score > here.score - _LEAST_GAIN:
                break
            changed_at |= dict.fromkeys(itertools.chain(*(best.dag.edges ^ here.dag.edges)), turn)
            here = self._polished(best)
        self.finished |= not self.exhausted
        self._optima |= dict.fromkeys(visited, here)
        return here
