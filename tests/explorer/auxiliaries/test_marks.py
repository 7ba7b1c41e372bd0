from engine import Graph
from explorer.auxiliaries import marks
from explorer.shell.workspace import Workspace


def fig_1c(workspace=None):
    workspace = workspace or Workspace()
    workspace.load_example("crl_fig1c")
    return workspace


def test_three_clicks_go_round_and_return_to_the_example():
    workspace, seen = fig_1c(), []
    for _ in range(3):
        marks.cycle(workspace, "z2")
        seen.append(("z2" in workspace.graph.latents, marks.chosen(workspace), workspace.example))
    assert seen == [(False, ("z2", "z4"), "crl_fig1c"), (True, ("z4",), None), (False, ("z4",), "crl_fig1c")]


def test_marking_up_an_example_keeps_the_graph_that_the_user_drew():
    drawn = Graph(edges=[("a", "b")])
    workspace = fig_1c(Workspace(drawn))
    marks.cycle(workspace, "z1")
    marks.cycle(workspace, "z3")
    assert (workspace.graph.latents, workspace.own_graph) == ((), drawn)


def test_marks_on_the_users_own_graph_are_kept_in_it():
    workspace = Workspace(Graph(edges=[("a", "b")], positions={"a": (0, 0), "b": (0, 90)}))
    marks.cycle(workspace, "b")
    marks.cycle(workspace, "b")
    assert workspace.own_graph.latents == ("b",)
    assert workspace.graph.positions["b"] == (0, 90)
