import itertools
import random

import networkx as nx
import pytest

import engine
from engine import Graph, InputError
from engine.auxiliary import bayes_ball, connection, measure_next, partition, recoverable, review
from engine.auxiliary.groups import Splitter
from engine.auxiliary.search import rank_all, rank_pruned


def dag(edges, latents=""):
    return Graph(edges=[edge.split(">") for edge in edges.split()], latents=latents.split())


FIG_1C = dag("z4>z1 z4>z3 z1>z2 z3>z2", "z1 z3")


def random_graph(rng, most=10):
    names = [f"n{i}" for i in range(rng.randint(3, most))]
    rng.shuffle(names)
    density = rng.uniform(1, 3.5) / len(names)
    pairs = list(itertools.combinations(names, 2))
    return Graph(
        names,
        [pair for pair in pairs if rng.random() < density],
        latents=rng.sample(names, rng.randint(1, len(names) - 1)),
        bidirected=rng.sample(pairs, rng.choice([0, 0, 0, 1, 2])),
    )


def reference(graph):
    dag = nx.DiGraph(graph.edges)
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from((pair, end) for pair in graph.bidirected for end in pair)
    return dag


def some(rng, names, share=0.3):
    return {name for name in names if rng.random() < share}


def brute_groups(graph, given):
    dag, links = reference(graph), nx.empty_graph(graph.latents)
    links.add_edges_from(
        p for p in itertools.combinations(graph.latents, 2) if not nx.is_d_separator(dag, *p, set(given))
    )
    return tuple(sorted(tuple(sorted(group)) for group in nx.connected_components(links)))


def brute_ranking(graph):
    observed = sorted(graph.measured)
    subsets = [s for size in range(1, len(observed) + 1) for s in itertools.combinations(observed, size)]
    return sorted(((s, brute_groups(graph, s)) for s in subsets), key=lambda row: (-len(row[1]), len(row[0]), row[0]))


def test_d_separated_agrees_with_networkx_on_ten_thousand_queries():
    rng, answers = random.Random(0), []
    for _ in range(500):
        graph = random_graph(rng, 14)
        dag = reference(graph)
        for _ in range(20):
            x, y = rng.sample(graph.nodes, 2)
            given = some(rng, graph.nodes) - {x, y}
            answers.append(engine.d_separated(graph, x, y, given))
            assert answers[-1] is nx.is_d_separator(dag, x, y, given), (graph, x, y, given)
    assert 2500 < sum(answers) < 7500


def test_d_separated_takes_one_name_or_several():
    graph = dag("aa>mm mm>bb cc>bb")
    assert engine.d_separated(graph, "aa", ["bb", "cc"], "mm")
    assert not engine.d_separated(graph, {"aa", "cc"}, "bb", iter(["mm"]))


@pytest.mark.parametrize(
    ("x", "y", "given", "message"),
    [("z1", "q", [], "no node 'q'"), ("z1", "z1", [], "both sides"), ("z1", "z3", ["z3"], "asked about and given")],
)
@pytest.mark.parametrize("ask", [engine.d_separated, connection])
def test_a_bad_question_is_refused(ask, x, y, given, message):
    with pytest.raises(InputError, match=message):
        ask(FIG_1C, x, y, given)


def test_the_stand_in_for_a_two_headed_edge_is_no_source():
    graph = Graph(["u"], latents=["a", "b"], bidirected=[("a", "b")])
    assert engine.select_auxiliaries(graph).groups == (("a", "b"),)
    assert connection(graph, "a", "b").paths[0].text == "a ← U1 → b"
    with pytest.raises(InputError, match="no node 'U1'"):
        engine.d_separated(graph, "a", "b", ["U1"])


def test_selection_equals_brute_force_on_500_graphs():
    rng = random.Random(1)
    for _ in range(500):
        graph = random_graph(rng, 9)
        expected, found = brute_ranking(graph), engine.select_auxiliaries(graph)
        assert (found.selected, found.groups) == expected[0]
        assert [(row.selected, row.groups) for row in found.ranking] == expected
        ties = [s for s, groups in expected[1:] if (len(s), len(groups)) == (len(found.selected), len(found.groups))]
        assert [tie.selected for tie in found.ties] == ties
        assert found.tie_count == len(ties)


def test_pruning_keeps_every_best_choice():
    rng = random.Random(2)
    for _ in range(1000):
        graph = random_graph(rng, 15)
        splitter, observed = Splitter(graph), sorted(graph.measured)
        full, pruned = rank_all(splitter, observed, 50), rank_pruned(splitter, observed, 50)
        assert pruned.tied == full.tied
        assert pruned.subsets[: full.tied] == full.subsets[: full.tied]


class TestWherePrintedAlgorithmsFail:
    def test_a_node_is_visited_once_from_each_direction(self):
        assert "B" in bayes_ball(dag("A>M B>M M>D A>D"), "D", ["M"])[-1].reached

    def test_a_node_with_a_given_descendant_still_passes_the_ball_down(self):
        assert "D" in bayes_ball(dag("A>B B>C B>D"), "A", ["C"])[-1].reached

    def test_an_unselected_observed_node_is_walked_through_and_in_no_group(self):
        assert partition(FIG_1C, ["z4"]) == (("z1",), ("z3",))
        assert partition(FIG_1C, []) == (("z1", "z3"),)

    def test_a_collider_can_be_the_best_auxiliary(self):
        found = engine.select_auxiliaries(dag("A>M B>M M>D", "B D"))
        assert (found.selected, found.groups) == (("M",), (("B",), ("D",)))

    def test_the_empty_set_is_not_chosen_but_is_mentioned(self):
        found = engine.select_auxiliaries(dag("A>M B>M", "A B"))
        assert (found.selected, found.groups) == (("M",), (("A", "B"),))
        assert "no auxiliary would do better: 2 groups against 1" in found.notes[0]

    def test_ties_go_to_fewest_auxiliaries_and_then_by_name(self):
        found = engine.select_auxiliaries(dag("A>q q>p p>B", "A B"))
        assert [row.selected for row in found.ranking] == [("p",), ("q",), ("p", "q")]
        assert [tie.selected for tie in found.ties] == [("q",)]


def chains(count, length):
    """Two unobserved sources joined by `count` separate paths, each needing one of its `length` nodes."""
    paths = [[f"c{i:02}_{j}" for j in range(length)] for i in range(count)]
    edges = [edge for path in paths for edge in itertools.pairwise(["A", *path, "B"])]
    return Graph(edges=edges, latents=["A", "B"])


def test_twenty_observed_sources_are_ranked_exactly():
    found = engine.select_auxiliaries(chains(5, 4), limit=10)
    assert found.selected == tuple(f"c{i:02}_0" for i in range(5))
    assert (found.exact, found.notes, len(found.ranking), found.tie_count) == (True, (), 10, 4**5 - 1)


def test_many_sources_stay_exact_when_pruning_settles_them():
    found = engine.select_auxiliaries(chains(30, 1))
    assert (found.exact, len(found.selected), found.groups) == (True, 30, (("A",), ("B",)))
    assert "not every subset is ranked" in found.notes[0]
    assert [len(row.groups) for row in found.ranking] == [2] + [1] * 30


def test_a_heuristic_answer_says_so():
    found = engine.select_auxiliaries(chains(8, 3))
    assert (found.exact, len(found.selected), found.groups) == (False, 8, (("A",), ("B",)))
    assert "may not be the best" in found.notes[0]


@pytest.mark.parametrize(
    ("graph", "cure"), [(dag("a>b"), "as unobserved"), (dag("a>b", "a b"), "as observed"), (Graph(), "as unobserved")]
)
def test_a_graph_without_both_kinds_of_source_is_told_what_to_mark(graph, cure):
    with pytest.raises(InputError, match=f"Mark at least one node {cure}"):
        engine.select_auxiliaries(graph)


def test_an_unobserved_source_cannot_be_an_auxiliary():
    with pytest.raises(InputError, match="'z1' is unobserved"):
        partition(FIG_1C, ["z1"])


def test_the_sentence_tells_singles_from_blocks():
    assert recoverable((("a",), ("b",), ("c", "d"))) == (
        "a and b can be recovered singly; {c, d} can be recovered only as a block."
    )


def test_the_trace_names_each_move():
    steps = bayes_ball(FIG_1C, "z1", ["z2", "z4"])
    assert [(step.move, step.node) for step in steps] == [
        ("drop", "z1"),
        ("blocked", "z4"),
        ("bounce", "z2"),
        ("repeat", "z1"),
        ("pass", "z3"),
        ("repeat", "z4"),
        ("done", None),
    ]
    assert steps[2].changed_edges == {("z1", "z2")}
    assert "bounces back to all the parents" in steps[2].rule
    assert bayes_ball(FIG_1C, "z1", ["z4"])[-1].why.endswith("So z1 is independent of z3.")
    with pytest.raises(InputError, match="'z4' is given"):
        bayes_ball(FIG_1C, "z4", ["z4"])


def test_traces_and_paths_agree_with_d_separation():
    rng = random.Random(3)
    for _ in range(400):
        graph = random_graph(rng)
        x, y = rng.sample(graph.nodes, 2)
        given = some(rng, graph.nodes) - {x, y}
        separated = nx.is_d_separator(reference(graph), x, y, given)
        last, found = bayes_ball(graph, x, given)[-1], connection(graph, x, y, given)
        assert (y not in last.reached) == found.separated == separated
        assert last.walked <= set(last.graph.edges)
        assert found.paths or separated
        for path in found.paths:
            assert (path.nodes[0], path.nodes[-1], len(set(path.nodes))) == (x, y, len(path.nodes))
            assert set(path.edges) <= set(found.graph.edges)
            assert bool(path.blockers) == separated


def test_blocked_paths_name_their_blockers():
    found = connection(FIG_1C, "z1", "z3", ["z4"])
    assert {path.text: path.blockers for path in found.paths} == {"z1 ← z4 → z3": ("z4",), "z1 → z2 ← z3": ("z2",)}


@pytest.mark.parametrize(
    ("chosen", "verdict", "faults"),
    [
        (["z4"], "best", []),
        (["z2", "z4"], "worse", [("collider", "z2")]),
        (["z2"], "worse", [("collider", "z2"), ("unblocked", "z4")]),
        ([], "empty", [("unblocked", "z4")]),
    ],
)
def test_a_review_blames_the_right_node(chosen, verdict, faults):
    found = review(FIG_1C, chosen)
    assert (found.verdict, [(fault.kind, fault.node) for fault in found.faults]) == (verdict, faults)


def test_a_collider_is_blamed_through_its_descendant():
    graph = dag("u>a u>b a>m b>m m>d w>a", "a b")
    assert "collider m is to blame: using d, below it, opens a → m ← b" in review(graph, ["u", "d"]).faults[0].why
    assert review(graph, ["u", "w"]).verdict == "wasteful"


def test_every_worse_choice_has_an_open_path_to_blame():
    rng, worse = random.Random(4), 0
    for _ in range(1000):
        graph = random_graph(rng, 12)
        found = review(graph, some(rng, graph.measured, 0.5))
        if found.verdict == "worse":
            worse += 1
            assert found.faults
            assert not any(fault.path.blockers for fault in found.faults)
    assert worse > 100


def test_measuring_the_hub_next_helps_most():
    first, *rest = measure_next(dag("u>h h>a h>b h>c", "h a b c"))
    assert (first.source, first.choice.selected, first.gain) == ("h", ("h",), 2)
    assert [prospect.gain for prospect in rest] == [0, 0, 0]
    assert measure_next(dag("h>a h>b", "h a b"))[0].choice.groups == (("a",), ("b",))
    assert measure_next(dag("u>a", "a")) == ()


def test_measuring_half_of_a_pair_frees_the_other_half():
    first = measure_next(dag("u>a u>b b>c", "a b c"))[0]
    assert (first.source, first.gain, first.freed) == ("b", 0, ("c",))


def test_each_prospect_is_the_selection_with_that_source_observed():
    rng = random.Random(5)
    for _ in range(100):
        graph = random_graph(rng)
        for prospect in measure_next(graph):
            then = engine.select_auxiliaries(graph.replace(latents=set(graph.latents) - {prospect.source}), limit=1)
            assert prospect.choice == then.ranking[0]


def test_a_long_chain_is_cut_once_between_each_two_unobserved_sources():
    names = [f"n{i:03}" for i in range(990)]
    graph = Graph(edges=itertools.pairwise(names), latents=names[::3])
    selection = engine.select_auxiliaries(graph, limit=1)
    assert (len(selection.selected), selection.groups) == (329, tuple((name,) for name in graph.latents))
    assert review(graph, selection.selected[1:], selection).faults[0].node == selection.selected[0]


def test_a_limit_keeps_the_best_prospects():
    graph = dag("a>b a>c c>d c>e c>f u>a", "a b c d e f")
    assert [(p.source, p.gain) for p in measure_next(graph, limit=2)] == [("c", 3), ("a", 1)]
