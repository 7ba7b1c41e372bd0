from engine import parse_graph, samples
from explorer.shell import links, navigation, workspace_file
from tests.explorer.shell.test_keeping import followed, saved


def graph(page):
    assert not page.exception
    return page.session_state["workspace"].graph


def press(page, label):
    next(button for button in page.button if button.label == label).click().run()


def test_typed_text_is_applied_and_kept_as_typed(open_page):
    page = open_page("draw")
    text = "# mine\nL [latent]  L -> {a b}  a -> b"
    page.text_area[0].set_value(text).run()
    assert graph(page) == parse_graph(text)
    assert page.text_area[0].value == text
    assert "L has" in page.warning[0].value


def test_bad_text_keeps_both_the_graph_and_the_text(open_page):
    page = open_page("draw")
    page.text_area[0].set_value("dag { a -> ").run()
    assert graph(page) == samples.example("case2").graph
    assert page.text_area[0].value == "dag { a -> "
    assert "Line 1" in page.error[0].value
    press(page, "Restore the text")
    assert parse_graph(page.text_area[0].value) == graph(page)
    assert not page.error


def test_a_dot_file_asks_for_its_latents(open_page):
    page = open_page("draw")
    page.file_uploader[0].set_value(("g.dot", b"digraph { u -> a; u -> b }", "text/plain")).run()
    page.multiselect(key="draw.latents").set_value(["u"]).run()
    assert graph(page) == parse_graph("u [latent] u -> {a b}") == parse_graph(page.text_area[0].value)


def test_a_bad_file_changes_nothing(open_page):
    page = open_page("draw")
    page.file_uploader[0].set_value(("g.txt", b"pag { a @-> b }", "text/plain")).run()
    assert graph(page) == samples.example("case2").graph
    assert "circle mark" in page.error[0].value


def test_the_editor_says_which_way_it_drew_an_undirected_edge(open_page):
    page = open_page("draw")
    page.file_uploader[0].set_value(("g.txt", b"pdag { b -- a }", "text/plain")).run()
    assert graph(page) == parse_graph("b -> a")
    assert "from b to a" in page.info[0].value


def test_an_empty_graph_cannot_be_carried_on(open_page):
    page = open_page("draw")
    press(page, "New")
    assert not graph(page).nodes
    assert {button.label for button in page.button if button.disabled} >= {"Step through it", "Train on it"}


def test_training_is_offered_only_where_it_can_work(open_page, monkeypatch):
    page, opened = open_page("draw"), []
    monkeypatch.setattr(navigation, "go", opened.append)

    def disabled(text):
        page.text_area[0].set_value(text).run()
        return {button.label: button.help for button in page.button if button.disabled}

    assert disabled("a -> b").keys() >= {"Choose auxiliaries", "Train on it"}
    wide = disabled(f"L [latent] L -> {{{' '.join(f'x{n}' for n in range(40))}}}")
    assert "at most 40" in wide["Train on it"]
    assert "Choose auxiliaries" not in wide

    workspace = page.session_state["workspace"]
    for columns, data in ((workspace.table.columns[:2], "own"), (workspace.table.columns, None)):
        workspace.settings["train.data"] = "own"
        disabled(f"L [latent] L -> {{{' '.join(columns)}}}")
        press(page, "Train on it")
        assert (opened.pop(), workspace.settings.get("train.data")) == ("train", data)


def test_a_pasted_question_is_answered_and_travels_in_links_and_workspace_files(open_page):
    page = open_page("draw")
    page.text_area[0].set_value("dag { x [exposure]  y [outcome]  z -> {x y}  x -> y }").run()
    assert "adjust for z" in page.success[0].value
    workspace = page.session_state["workspace"]
    for again in (
        followed(links.query(workspace)),
        workspace_file.loaded(saved(workspace)).workspace,
    ):
        assert again.graph.marks == {"x": "exposure", "y": "outcome"}


def test_typed_weights_are_drawn_make_an_example_the_users_own_and_travel(open_page):
    page = open_page("draw")
    edge = graph(page).edges[0]
    line = " -> ".join(edge)
    page.text_area[0].set_value(page.text_area[0].value.replace(line, f"{line} [beta=-0.25]")).run()
    assert '"label": "-0.25"' in page.get("bidi_component")[0].proto.json
    workspace = page.session_state["workspace"]
    for again in (workspace, followed(links.query(workspace)), workspace_file.loaded(saved(workspace)).workspace):
        assert (again.example, again.graph.weights, again.own_graph.weights) == (None, {edge: -0.25}, {edge: -0.25})


def test_text_that_only_adds_is_an_edit_and_any_other_is_another_graph(open_page):
    page, ids = open_page("draw"), []
    for text in ("dag { a -> b }", "dag { a -> b -> c }", "dag { a -> b  c -> b }"):
        ids.append(page.text_area[0].set_value(text).run().session_state["workspace"].graph_id)
    assert ids[0] == ids[1] != ids[2]
