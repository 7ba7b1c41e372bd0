"""Every key, error and sentence of explanation is judged against the edges of the graph shown, with networkx alone.

A sentence or an error that no rule here knows fails the test, so that new wording needs a check of its own.
"""

import itertools
import os
import re

import networkx as nx
import pytest

from engine import homework
from engine.homework import Assignment, questions

SHEETS = int(os.environ.get("HOMEWORK_SHEETS", "4"))
NEW = "X0"


def names(text):
    return re.findall(r"\b(?:[XLzu]\d+|[A-I])\b", text)


def parents(graph, name):
    return set(graph.predecessors(name))


def check(option, errors, sentences):
    """`errors` says whether each is true. `sentences` maps a pattern to a judge of its groups."""
    assert not option.error or errors[option.error], option
    for sentence in re.split(r"(?<=\.) ", re.sub("[Tt]he new variable", NEW, option.why)):
        matches = [
            (found, judge) for pattern, judge in sentences.items() if (found := re.fullmatch(pattern, sentence[:-1]))
        ]
        assert matches, sentence
        assert all(judge(*found.groups()) for found, judge in matches), (sentence, option)


def phases(question, graph, option):
    active, latents = set(question.active), set(question.graph.latents)
    first, *rest = picked = names(option.text)
    assert active.issuperset(picked)

    def below(name):
        return nx.descendants(graph, name) & active

    def unfound(name):
        return name in latents - active and bool(below(name))

    own, other = parents(graph, first), parents(graph, rest[0])
    if "Phase II" in question.text:
        right = own == other and len(own) == 1 and unfound(*own) and not below(first) and not below(rest[0])
    else:
        right = own == set(rest) and not below(first)
    assert right == (not option.error), option
    errors = {
        "Took the cause of an active unit for a leaf": below(first),
        "Placed a leaf before its latent parent was found": not below(first) and any(map(unfound, own)),
        "Left out a parent of a leaf": not below(first) and own - set(rest),
        "Took an indirect cause for a parent": (nx.ancestors(graph, first) - own) & set(rest),
        "Took a parent and its child for two pure children": first in other or rest[0] in own,
        "Clustered units that have no parent in common": not own & other,
        "Overlooked a second parent, or a child still to be placed": len(own | other) > 1 or any(map(below, picked)),
    }
    sentences = {
        r"(\w+) has the parents (.+)": lambda a, some: parents(graph, a) == set(names(some)),
        r"The only parent of (\w+) is (\w+)": lambda a, b: parents(graph, a) == {b},
        r"(\w+) has no parent": lambda a: not parents(graph, a),
        r"(\w+) is a parent of (\w+)": graph.has_edge,
        r"No arrow runs from (\w+) to (\w+)": lambda a, b: not graph.has_edge(a, b),
        r"(\w+) has a child that is still active, (\w+)": lambda a, b: graph.has_edge(a, b) and b in active,
        r"(\w+) causes (\w+), which is still active, along (\1 .+ \2)": lambda a, b, path: (
            b in active and nx.is_path(graph, names(path))
        ),
        r"So (\w+) is not a leaf yet": below,
        r"(\w+) causes no active unit, so it is a leaf": lambda a: not below(a) and parents(graph, a) <= active,
        r"(\w+) has not been found yet, so (\w+) must wait": lambda a, b: unfound(a) and graph.has_edge(a, b),
        r"This leaves out (.+)": lambda some: set(names(some)) == own - set(rest),
        r"They have no parent in common": lambda: not own & other,
        r"Neither causes an active unit": lambda: not any(map(below, picked)),
        r"Pure children do not cause each other": lambda: first in other or rest[0] in own,
        r"A pure child of a latent has no second parent": lambda: max(len(own), len(other)) > 1,
        r"A pure child causes no active unit": lambda: any(map(below, picked)),
    }
    check(option, errors, sentences)


def peeled(graph, latents, without=None):
    """What is left when nothing more can be placed, the latents not found, and each one's pure children by then."""
    left, unfound, pure = graph.copy(), set(latents), {}
    while True:
        ends = [name for name in left if not left.out_degree(name) and name not in unfound]
        pure |= {latent: {name for name in ends if parents(graph, name) == {latent}} for latent in unfound}
        if leaves := [name for name in ends if not parents(graph, name) & unfound]:
            left.remove_nodes_from(leaves)
        elif found := {latent for latent in unfound if len(pure[latent]) > 1 and latent != without}:
            unfound -= found
        else:
            return set(left), unfound, pure


def identifiability(question, graph, option):
    latents, above = set(question.graph.latents), names(option.text)
    assert peeled(graph, latents)[0]
    graph.add_edges_from((name, NEW) for name in above)
    left, unfound, pure = peeled(graph, latents)
    assert bool(left) == bool(option.error), option
    errors = {
        "Hoped that more rows would identify it": not above,
        "Took a shared child for a pure one": len(above) > 1,
        "Gave the new child to the wrong latent": len(above) == 1 and above[0] in latents,
        "Gave the new child to a measured variable, not to a latent": len(above) == 1 and above[0] not in latents,
    }
    sentences = {
        r"More rows do not change the graph": lambda: not above,
        r"(?:Even then, )?(\w+) has (?:no pure child|only one pure child, (\w+)), and needs two": lambda a, b: (
            a in unfound and pure[a] == {b} - {None}
        ),
        r"(\w+) is not pure: it is also a child of (.+)": lambda a, some: set(names(some)) < parents(graph, a),
        r"(\w+) is not pure: its child, (\w+), cannot be placed until (\w+) is found": lambda a, b, c: (
            graph.has_edge(a, b) and c in unfound and any(graph.has_edge(c, d) for d in {b, *nx.descendants(graph, b)})
        ),
        r"(\w+) can then be found from its pure children (.+)": lambda a, some: (
            len(names(some)) > 1 and set(names(some)) <= peeled(graph, latents, without=a)[2][a]
        ),
    }
    check(option, errors, sentences)


def on_paths(graph, given, option, joins):
    """The errors and the sentences that are about paths. `joins` judges a path's two ends."""

    def opened(name):
        return bool({name, *nx.descendants(graph, name)} & given)

    def colliders(path):
        return {b for a, b, c in zip(path, path[1:], path[2:], strict=False) if {a, c} <= parents(graph, b)}

    def told(text, state, reasons):
        path, arrows = names(text), re.findall("[→←]", text)
        edges = [
            ends if arrow == "→" else ends[::-1] for ends, arrow in zip(itertools.pairwise(path), arrows, strict=True)
        ]
        meets = colliders(path)
        blocked = any(not opened(name) if name in meets else name in given for name in path[1:-1])
        true = {"it is one edge"} if len(path) == 2 else set()
        for name in path[1:-1]:
            if name not in meets:
                true.add(f"{name} is {'' if name in given else 'not '}given")
            elif name in given:
                true.add(f"the collider {name} is given")
            else:
                true |= {f"the collider {name} has {one} given below it" for one in nx.descendants(graph, name) & given}
                true |= (
                    {f"{name} is a collider, and neither it nor a descendant is given"} if not opened(name) else set()
                )
        return (
            len(set(path)) == len(path)
            and all(graph.has_edge(*edge) for edge in edges)
            and joins(path[0], path[-1])
            and blocked == (state == "blocked")
            and true.issuperset(reasons.split("; ") if blocked else re.split(", | and ", reasons))
        )

    path = names(re.search(r"The path (.+?) is|$", option.why)[1] or "")
    meets = colliders(path)
    errors = {
        "Left a chain or a fork open": len(path) > 2 and not meets,
        "Held a collider fixed": meets & given,
        "Held fixed what a collider causes": any(map(opened, meets - given)),
        "Used an auxiliary that opens a collider": any(map(opened, meets)),
        "Left out a needed auxiliary": not meets and any(name[0] == "u" and name not in given for name in path),
    }
    return errors, {r"The path (.+?) is (open|blocked): (.+)": told}


def separation(question, graph, option):
    ends, given = names(question.text), set(names(option.text))
    parted = nx.is_d_separator(graph, *ends, given)
    assert parted == (not option.error), option
    errors, sentences = on_paths(graph, given, option, lambda *two: set(two) == set(ends))
    more = len(list(nx.all_simple_paths(graph.to_undirected(), *ends))) > option.why.count("The path")
    assert not parted or more == ("Every other path" in option.why)
    check(option, errors, sentences | {"Every other path is blocked too": lambda: parted})


def auxiliaries(question, graph, option):
    latents = question.graph.latents

    def groups(one):
        pairs = itertools.combinations(latents, 2)
        tied = nx.Graph(pair for pair in pairs if not nx.is_d_separator(graph, *pair, set(names(one.text))))
        tied.add_nodes_from(latents)
        return sorted(map(sorted, nx.connected_components(tied)))

    own, rival = groups(option), max(len(groups(other)) for other in question.options if other != option)
    assert len(own) < rival if option.error else len(own) > rival, option
    errors, sentences = on_paths(graph, set(names(option.text)), option, lambda *two: set(two) <= set(latents))
    sentences |= {
        r"That gives (\d) groups?: (.+)": lambda count, some: (
            (int(count), list(map(names, some.split("} {")))) == (len(own), own)
        ),
        r"The best option gives (\d)": lambda count: int(count) == rival,
        r"No other option gives as many": lambda: len(own) > rival,
    }
    check(option, errors, sentences)


@pytest.mark.parametrize("level", homework.LEVELS)
@pytest.mark.parametrize("judge", [phases, identifiability, separation, auxiliaries])
def test_all_that_a_sheet_says_is_true_of_its_graph(judge, level):
    for number in range(SHEETS):
        for question in questions(Assignment((judge.__name__,), level, 5), f"Student {number}"):
            assert len({option.text for option in question.options}) == 4
            assert [option.error for option in question.options].count("") == 1
            for option in question.options:
                judge(question, nx.DiGraph(question.graph.edges), option)
