"""Which arrows of the best graph do the data support, and on what ground?

An arrow is in doubt if some graph that scores nearly as well does without it. What is not in doubt rests on colliders
where they compel it, and otherwise on non-Gaussianity, the only other thing that the score sees. An arrow is also
withheld where the assumptions behind its ground fail.
"""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import chdtrc

from engine.core.graph import Graph
from engine.core.metrics import match_latents
from engine.polingam.steps import Ground
from engine.search.dag import Dag, Group, Link
from engine.search.equivalence import Pattern
from engine.search.moves import links, reversals, turns
from engine.search.outcome import Climbed
from engine.search.rules import Rules

MARGIN = 7.0
"""In χ². A graph that trails by more than this is at most a thirtieth as likely."""
_MARGINS = {"linear": 1, "straightened": 2, "correlations": 1, "curved": 0.5, "approximate": 0.5}
_CUT_MARGIN = 16.0
"""More is asked where some columns are only guessed at from a few levels."""
_GAUSSIAN = 0.001
"""The p-value above which the noises, taken together, pass for Gaussian."""
_ROUGH = ("curved", "approximate")
_UNRELATED = 0.3
"""Where linearity fails, a collider counts only if its parents correlate less than this."""
_RUNS, _SHARE_OF_ROWS, _STABLE = 24, 0.632, 0.8
_FEW_COLUMNS = 4
"""With fewer, nothing but the arrow's own test checks that the relation is linear, so that test must pass easily."""
_EASILY = 0.05


def grounds(found: Climbed, rules: Rules, coarse: Collection[int]) -> dict[Link, Ground]:
    """`coarse` are the columns of few levels."""
    dag = found.best.dag
    pattern = dag.pattern
    known = {pair for pair in dag.unit_edges if all(rules.directs(edge) for edge in links(*pair))}
    compelled = _trusted_colliders(found, rules)
    by_knowledge = pattern.implied(compelled | known) - pattern.implied(compelled)
    doubted = set(_doubted(found)) | set(_refuted(found))
    unsure = {node for unit in dag.short for node in unit}
    fitted = found.best.fitted
    # Each noise has two cumulants to fit, and by chance each explains about 1.
    skewed = chdtrc(2 * len(dag.nodes), max(fitted.chi2 - fitted.misfit, 0)) < _GAUSSIAN
    result: dict[Link, Ground] = {}
    for pair in dag.unit_edges:
        for edge in links(*pair):
            if pair in known:
                result[edge] = "knowledge"
            elif edge in doubted or unsure.intersection(edge):
                continue
            elif pair in compelled:
                result[edge] = "collider"
            elif pair in by_knowledge:
                result[edge] = "knowledge"
            elif found.test and not found.doubted and skewed and set(coarse).isdisjoint(edge):
                result[edge] = "non-Gaussianity"
    return result


def _numbered(dag: Dag) -> Graph:
    return Graph(map(str, dag.nodes), [(str(a), str(b)) for a, b in dag.edges], latents=map(str, dag.latents))


def _doubted(found: Climbed) -> Iterator[Link]:
    climber, best = found.climber, found.best
    dag = best.dag
    for edit in (*turns(dag), *reversals(dag)):
        climber.attempt(best, edit)
    margin = MARGIN * _MARGINS[found.method] * (1 if found.method in _ROUGH else best.dispersion)
    margin += _CUT_MARGIN * bool(found.reading.cut and found.test)
    limit = best.fitted.misfit + climber.price * dag.size + margin
    ours, left = _numbered(dag), set(dag.edges)
    for rival, misfit in climber.tried.values():
        # Any arrow from a root could be a hidden cause of both ends. That is a doubt only if the data hint at it.
        hidden = max(len(rival.confounders) - len(dag.confounders), 0) / 2
        if left and misfit + climber.price * (rival.size + hidden) < limit:
            twin = {node: node for node in range(dag.columns)}
            twin |= {int(a): int(b) for a, b in match_latents(ours, _numbered(rival)).items()}
            lost = {(a, b) for a, b in left if b not in twin or twin.get(a) not in rival.above[twin[b]]}
            left -= lost
            yield from lost


def _refuted(found: Climbed) -> Iterator[Link]:
    """The edges whose own GIN statement fails."""
    dag = found.best.dag
    for edges, direction in found.directions.items():
        easily = direction.supported and direction.forward and direction.forward.test.p_value > _EASILY
        if direction.refuted or (dag.columns < _FEW_COLUMNS and not easily and not dag.pattern.compelled):
            yield from edges


def _trusted_colliders(found: Climbed, rules: Rules) -> set[tuple[Group, Group]]:
    """Where linearity fails, only the stable colliders of nearly unrelated parents, and what follows from them."""
    dag, correlation = found.best.dag, found.reading.correlation
    if found.doubted:
        return set()
    if found.method not in _ROUGH:
        return dag.pattern.compelled
    if dag.latents or found.method == "curved":
        # The permutation search knows no latent, so where one may be at work its colliders are stable and wrong.
        return set()
    arrows = dag.pattern.implied(
        (tail, child)
        for a, child, b in dag.pattern.colliders
        if abs(correlation[a[0], b[0]]) < _UNRELATED
        for tail in (a, b)
    )
    stable = _stable(found, rules) if arrows else set()
    return {(a, b) for a, b in arrows if (a[0], b[0]) in stable}


def _stable(found: Climbed, rules: Rules) -> set[Link]:
    """The arrows that the permutation search compels on nearly every subsample, at half, once and twice the price."""
    reading, rng = found.reading, np.random.default_rng(0)
    counts: Counter[Link] = Counter()
    for run in range(_RUNS):
        found.climber.report()
        part = reading.subsample(np.less(rng.random(reading.values.shape[1]), _SHARE_OF_ROWS))
        price = found.climber.price * 2.0 ** (run % 3 - 1)
        edges, _ = rules.order_search(part, reading.rows, price, rng.permutation(len(part)).tolist())
        counts.update(Pattern(sorted(edges)).compelled)
    return {edge for edge, count in counts.items() if count >= _STABLE * _RUNS}
