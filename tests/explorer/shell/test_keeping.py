"""Links and workspace files."""

import base64
import copy
import json
import random
import zlib
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

from engine import Graph, InputError, samples
from explorer.service.config import Config
from explorer.service.store import Store
from explorer.shell import links, workspace_file
from explorer.shell.library import Library
from explorer.shell.studies import Studies
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Known, Study, StudyTable

KEPT = Path(__file__).parents[1] / "files"
DRAWN = Graph(
    ["alone"],
    [("<b>x</b>", 'a"b'), ("<b>x</b>", "=1+1"), ("=1+1", "日本, 語")],
    latents=["<b>x</b>"],
    bidirected=[('a"b', "日本, 語")],
    positions={"alone": (1.5, -2), "=1+1": (80, 100)},
)
FRAME = pd.DataFrame(
    {"secret": [0.1, np.nan, -np.inf], "n": [1, 2, 2**60 + 1], "flag": [True, False, True], "école": ["é", None, "é"]}
)


def full_workspace():
    table = StudyTable(name="mine.csv", frame=FRAME, columns=("n", "secret"), labels={"n": "Count"}, notes=("A note.",))
    study = Study.of(table).noted(known=Known(forbidden=(("secret", "n"),)))
    settings = {"step": 3, "source": "table", "alpha": 0.01, "truth": True}
    return Workspace(graph=DRAWN, kept=Kept(study), auxiliaries=("日本, 語", "=1+1"), settings=settings)


def followed(query, base=None):
    studies = Studies(Library(Store(Config(folder=None)), "owner"))
    return links.restored(dict(parse_qsl(query, keep_blank_values=True)), studies, base)


def saved(workspace):
    return workspace_file.saved(workspace.study, workspace)


def assert_same_graph(restored, original):
    assert (restored.graph, restored.graph.positions) == (original.graph, original.graph.positions)
    assert (restored.example, restored.auxiliaries) == (original.example, original.auxiliaries)


def test_a_link_to_an_example_is_short_enough_to_type():
    ws = Workspace(settings={"step": 5})
    assert links.query(ws) == "example=case2&step=5"
    restored = followed("example=case3&step=5&auxiliaries=X1,X2")
    assert (restored.graph, restored.auxiliaries) == (samples.example("case3").graph, ("X1", "X2"))
    assert restored.settings == {"step": "5"}


def test_a_link_can_spell_a_graph_or_a_sample_table():
    assert followed("graph=dag{a->b}").graph == Graph(edges=[("a", "b")])
    restored = followed("table=holzinger_swineford&columns=x1,x2")
    assert (list(restored.table.columns), restored.settings) == (["x1", "x2"], {"source": "table"})
    assert followed(links.query(restored)).table.columns == ("x1", "x2")


def test_a_link_restores_a_drawn_graph_and_holds_nothing_of_an_upload():
    query = links.query(full_workspace())
    restored = followed(query)
    assert_same_graph(restored, full_workspace())
    assert restored.settings == {"alpha": "0.01", "truth": "true", "source": "table", "step": "3"}
    assert restored.missing == full_workspace().table.id
    assert "secret" not in query
    assert "mine" not in query


def test_an_example_with_moved_nodes_stays_that_example():
    ws = Workspace()
    ws.set_graph(ws.graph.replace(positions={"X1": (3, 4)}))
    ws.auxiliaries = ()
    assert_same_graph(followed(links.query(ws)), ws)


def test_a_link_of_version_1_still_opens():
    assert_same_graph(followed((KEPT / "link-v1.txt").read_text(encoding="utf-8").strip()), full_workspace())


def packed(content):
    return "graph=1." + base64.urlsafe_b64encode(zlib.compress(content, 9)).decode()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("example=case9", "no example graph called 'case9'"),
        ("explore.alpha=7", "settings for the search"),
        ("drawing=0123", "only in the browser that made it"),
        ("table=other", "no sample table"),
        ("table=holzinger_swineford&columns=x1,x99", "no column 'x99'"),
        ("auxiliaries=L1", "'L1' are not observed"),
        ("auxiliaries=[1]", "not a list of names"),
        ("graph=dag{a->b->a}", "cycle"),
        (packed(b'{"nodes": ["a"]}')[:-6], "cut short"),
        (packed(b" " * 2_000_000), "larger than the limit of 1,000,000 bytes"),
        (packed(b"[]"), "damaged"),
        (packed(b'{"nodes": "abc"}'), "damaged"),
        (packed(json.dumps({"nodes": [f"n{i}" for i in range(1001)]}).encode()), "over 1,000 nodes"),
        ("x=" + "1" * 9000, "longer than"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_link_is_refused_and_changes_nothing(query, words):
    base = full_workspace()
    with pytest.raises(InputError, match=words):
        followed(query, base)
    assert saved(base) == saved(full_workspace())


def test_a_graph_too_large_for_a_link_points_to_the_file():
    rng = random.Random(0)
    with pytest.raises(InputError, match="workspace file"):
        links.query(Workspace(graph=Graph(rng.randbytes(16).hex() for _ in range(900))))


@pytest.mark.parametrize("source", ["fresh", "version 1"])
def test_a_file_restores_everything(source):
    original = full_workspace()
    data = saved(original) if source == "fresh" else (KEPT / "workspace-v1.json").read_bytes()
    restored = workspace_file.loaded(data).workspace
    assert restored.study.work == original.study.work
    assert_same_graph(restored, original)
    assert restored.settings == original.settings
    for part in ("name", "columns", "labels", "notes", "sample"):
        assert getattr(restored.table, part) == getattr(original.table, part)
    pd.testing.assert_frame_equal(restored.table.frame.astype({"école": "str"}), FRAME)


def test_a_file_keeps_the_own_graph_behind_an_example_and_no_other_table():
    ws = full_workspace()
    ws.load_example("case1")
    ws.open(Kept(Study.of(StudyTable.from_sample("holzinger_swineford").with_columns(["x1", "x2"]))))
    restored = workspace_file.loaded(saved(ws)).workspace
    assert (restored.example, restored.table.columns, restored.own_graph) == ("case1", ("x1", "x2"), DRAWN)
    assert b"secret" not in saved(ws)


def changed(version=workspace_file.VERSION, **parts):
    content = json.loads(saved(full_workspace()))
    return json.dumps(content | {"version": version, "tab": content["tab"] | parts}).encode()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: b"", "not JSON"),
        (lambda: b"\x80\x04\x95", "not JSON"),
        (lambda: changed()[:-20], "cut short"),
        (lambda: b'{"nodes": []}', "no study or workspace file"),
        (lambda: changed(version=3), "version 3"),
        (lambda: changed(graph={"edges": [["a", "b"], ["b", "a"]]}), "cycle"),
        (lambda: changed(graph={"nodes": ["a" * 201]}), "200 characters"),
        (lambda: changed(graph={"nodes": ["\ud800"]}), "damaged text"),
        (lambda: changed(settings=dict.fromkeys(map(str, range(501)))), "500 settings"),
        (lambda: b"[" * 13 + b"]" * 13, "nested"),
        (lambda: b"[" * 100_000, "not JSON"),
        (lambda: b"[" + b"0," * 2_000_000 + b"0]", "2,000,000 items"),
        (lambda: b" " * (workspace_file.MAX_BYTES + 1), "larger than 100 MB"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(make, words):
    with pytest.raises(InputError, match=words):
        workspace_file.loaded(make())


@pytest.mark.parametrize("source", ["fresh", "workspace-v1-models.json"])
def test_a_file_with_any_part_replaced_opens_or_is_refused(source):
    good = json.loads(saved(full_workspace()) if source == "fresh" else (KEPT / source).read_bytes())

    def paths(node, path=()):
        inside = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
        for key, child in inside:
            yield (*path, key)
            yield from paths(child, (*path, key))

    refused = 0
    for *above, last in paths(good):
        for junk in (None, -1, 1e999, "", "AAAA", [], [[]], {}, {"a": []}):
            parent = content = copy.deepcopy(good)
            for key in above:
                parent = parent[key]
            parent[last] = junk
            try:
                found = workspace_file.loaded(json.dumps(content).encode())
                workspace_file.saved(found.studies[0], found.workspace)
            except InputError:
                refused += 1
    assert refused > 400


def test_a_table_that_could_not_be_opened_again_is_not_saved(monkeypatch):
    table = StudyTable(name="big.csv", frame=pd.DataFrame(np.zeros((1000, 10))).add_prefix("x"), columns=("x0",))
    ws = Workspace(kept=Kept(Study.of(table)))
    workspace_file.check_savable(ws)
    monkeypatch.setattr(workspace_file, "MAX_BYTES", len(saved(ws)) - 1)
    with pytest.raises(InputError, match=r"'big\.csv' would not fit"):
        workspace_file.check_savable(ws)
