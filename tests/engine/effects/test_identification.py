"""What a graph alone says of an effect, against brute force and against the covariances of random weights."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest

import engine
from engine import Graph, InputError, parse_graph
from engine.effects import identify, paths
from engine.formats import write_graph


def question(seed, hidden=True):
    rng = random.Random(seed)
    names = [f"n{i}" for i in range(rng.randint(4, 8))]
    rng.shuffle(names)
    pairs = list(itertools.combinations(names, 2))
    cause, outcome = rng.choice(pairs[len(pairs) // 3 :])[:: rng.choice((1, 1, 1, 1, -1))]
    graph = Graph(
        names,
        [pair for pair in pairs if rng.random() < 0.45],
        latents=rng.sample(names, rng.randint(0, 2) * hidden),
        bidirected=rng.sample(pairs, rng.randint(0, 2) * hidden),
    )
    return graph, cause, outcome


def subsets(names):
    return [frozenset(one) for size in range(len(names) + 1) for one in itertools.combinations(names, size)]


class Population:
    """With generic weights, a regression gives the total effect just when its set identifies it."""

    def __init__(self, graph, cause, outcome, seed):
        model, rng = graph.expanded(), np.random.default_rng(seed)
        self.at, weights = {name: at for at, name in enumerate(model.nodes)}, np.zeros((len(model.nodes),) * 2)
        for a, b in model.edges:
            weights[self.at[b], self.at[a]] = rng.uniform(0.6, 1.2)
        total = np.linalg.inv(np.eye(len(weights)) - weights)
        self.cov, self.cause, self.outcome = total * rng.uniform(0.5, 1.5, len(total)) @ total.T, cause, outcome
        self.truth = total[self.at[outcome], self.at[cause]]
        others = [name for name in graph.measured if name not in (cause, outcome)]
        self.sets, self.valid = subsets(others), [one for one in subsets(others) if self.serves(one)]

    def given(self, a, b, names):
        a, b, rest = self.at[a], self.at[b], [self.at[name] for name in names]
        return self.cov[a, b] - self.cov[a, rest] @ np.linalg.solve(self.cov[np.ix_(rest, rest)], self.cov[rest, b])

    def serves(self, names):
        slope = self.given(self.cause, self.outcome, names) / self.given(self.cause, self.cause, names)
        return abs(slope - self.truth) < 1e-11

    def variance(self, names):
        return self.given(self.outcome, self.outcome, [self.cause, *names]) / self.given(self.cause, self.cause, names)


@pytest.mark.parametrize("seed", range(150))
def test_sets_instruments_and_remedies_agree_with_brute_force(seed):
    asked = graph, cause, outcome = question(seed)
    people, found = Population(*asked, seed), identify(*asked)
    minimal = [one for one in people.valid if not any(other < one for other in people.valid)]
    sets = engine.adjustment_sets(*asked)
    assert sorted(map(sorted, sets)) == sorted(map(sorted, minimal))
    assert found.efficient in people.valid if minimal and found.causal.texts else found.efficient is None
    for one in random.Random(seed).sample(people.sets, min(len(people.sets), 6)):
        assert bool(identify(*asked, one).faults) == (one not in people.valid)
    for name, held in found.instruments.items():
        assert people.given(name, outcome, held) / people.given(name, cause, held) == pytest.approx(people.truth)
    for latent in set(graph.latents) - {cause, outcome} if found.causal.texts and not minimal else ():
        seen = graph.replace(latents=set(graph.latents) - {latent})
        assert latent in found.verdict or not engine.adjustment_sets(seen, cause, outcome)


@pytest.mark.parametrize("seed", range(40))
def test_without_latents_no_set_beats_the_efficient_one(seed):
    people, best = Population(*question(seed, False), seed), identify(*question(seed, False)).efficient
    assert (best is None) == (people.truth == pytest.approx(0))
    assert best is None or all(people.variance(best) <= people.variance(one) * (1 + 1e-9) for one in people.valid)


@pytest.mark.parametrize("seed", range(60))
def test_the_paths_are_all_the_open_ones(seed):
    graph, cause, outcome = question(seed, False)
    given = random.Random(seed).choice(subsets([name for name in graph.nodes if name not in (cause, outcome)]))
    causal, biasing = [], []
    for nodes in nx.all_simple_paths(graph.to_networkx().to_undirected(), cause, outcome):
        path = engine.auxiliary.paths.read_path(graph, tuple(nodes), given)
        if "←" not in path.text:
            causal.append(path)
        elif not path.blockers:
            biasing.append(path)
    found = identify(graph, cause, outcome, given)
    for ours, every in ((found.causal, causal), (found.biasing, biasing)):
        assert len(set(ours.texts)) == min(len(every), paths.MOST_LISTED)
        assert set(ours.texts) <= {path.text for path in every}
        assert ours.more == (len(every) > paths.MOST_LISTED)
        assert ours.more or ours.edges == {edge for path in every for edge in path.edges}


def doors(count):
    """Each door can be shut in two places."""
    return Graph(
        edges=[("x", "y"), *(e for i in range(count) for e in ((f"a{i}", "x"), (f"a{i}", f"b{i}"), (f"b{i}", "y")))]
    )


def test_too_many_sets_or_paths_are_cut_short_openly_and_every_edge_is_still_lit():
    assert len(engine.adjustment_sets(doors(9), "x", "y")) == 512
    with pytest.warns(UserWarning, match="more than 1,000"):
        assert len(set(engine.adjustment_sets(doors(99), "x", "y"))) == 1000
    found = identify(doors(99), "x", "y")
    assert (found.more, found.biasing.more, len(found.biasing.edges)) == (True, True, 297)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x <-> m <-> y  m [adjusted]", "It opens the path x ↔ m ↔ y"),
        ("x -> m -> y  m [adjusted]", "m lies on a causal path"),
        ("y -> c  c [adjusted]", "c is an effect of y"),
        ("U -> {x y}  U [latent, adjusted]", "U is not measured"),
        ("U -> {x y}  U [latent]", "Measure U."),
        ("U -> {x y}  V -> {x y}  {U V} [latent]", "Measure U and V."),
        ("U -> {x V}  V -> y  {U V} [latent]", "Measure U, or V."),
        ("x <-> y  z -> x", "Measure the common cause of x and y. If the relations are linear, z identifies"),
        ("y -> s  s [selected]", "selected by s"),
        ("x <-> s <- z -> y  s [selected]", "adjust for z."),
    ],
)
def test_it_says_why_and_what_to_measure(text, words):
    found = identify(parse_graph(f"dag {{ x [exposure]  y [outcome]  x -> y  {text} }}"))
    assert words in f"{found.verdict} {found.review}"


@pytest.mark.parametrize(
    ("text", "names", "words"),
    [
        ("x -> y", (), "No node is marked as the exposure"),
        ("{x z} [exposure]  y [outcome]", (), "'x' and 'z' are each marked"),
        ("x -> y", ("x", "x"), "both the cause and the outcome"),
        ("x -> y", ("x", "w"), "no node 'w'"),
        ("x -> y", ("x", "y", ["y"]), "both asked about and given"),
    ],
)
def test_an_unclear_question_is_refused(text, names, words):
    with pytest.raises(InputError, match=words):
        identify(parse_graph(f"dag {{ {text} }}"), *names)


def test_marks_are_read_kept_and_written():
    graph = parse_graph("dag { x [e]  y [target]  z [adjusted, latent]  s [selected]  z -> x -> y -> s }")
    marks = {"x": "exposure", "y": "outcome", "z": "adjusted", "s": "selected"}
    assert graph.marks == marks == parse_graph("x E\ny O\nz AU\ns S\n\nz x\nx y\ny s").marks
    assert graph == graph.replace(marks={})
    assert graph.renamed({"x": "w"}).without(["z", "s"]).marks == {"w": "exposure", "y": "outcome"}
    for format in ("dagitty", "json"):
        assert parse_graph(write_graph(graph, format).text).identical(graph)
    assert "leaves out the marks" in write_graph(graph, "dot").notes[0]
    assert parse_graph("Graph Nodes:\nx;[s]\nGraph Edges:\n1. x --> s").marks == {"s": "selected"}
    with pytest.raises(InputError, match="cannot be marked as 'cause'"):
        graph.replace(marks={"x": "cause"})
