"""Studies in the store and in files, and those that are made from what earlier versions stored."""

import json
import shutil
from urllib.parse import parse_qsl

import pytest

from explorer.service import database
from explorer.service.config import Config
from explorer.service.store import Store
from explorer.shell import links, workspace_file
from explorer.shell.library import MODEL, TAB, Library
from explorer.shell.opening import opened
from explorer.shell.snapshots import described, workspace_of
from explorer.shell.studies import Studies
from explorer.shell.workspace import Workspace
from explorer.study import Check, Known, Method, Search, StudyTable
from tests.explorer.shell.test_keeping import KEPT
from tests.explorer.study.test_study import ASKED, survey

HS = "holzinger_swineford"


_stores = {}


def studies_in(folder, kept=None, **config):
    """As a newly started server finds them, once the last one on that folder has stopped."""
    if last := _stores.pop(folder, None):
        last.close()
    if kept:
        shutil.copy(KEPT / kept, folder / database.FILE)
    _stores[folder] = Store(Config(folder=folder, **config))
    return Studies(Library(_stores[folder], "owner"))


def by_title(studies):
    return {item.content["title"]: studies.get(item.name).study for item in studies.items()}


def worked_on():
    study = survey().with_model("Mine", "f =~ I_slept_well + I_ate_well + I_was_calm").retyped("Mine", "f =~ typo")
    study = study.with_column_name(ASKED[0], "sleep").with_latent_name({"L1": json.dumps(sorted(ASKED))}, "L1", "Mood")
    study = study.changed("know", known=Known(tiers=((ASKED[0],), (ASKED[1],))), method=Method(estimator="MLR"))
    study = study.changed("recode", study.table.recoded(ranges={ASKED[2]: [None, 3]}), search=Search(alpha=0.01))
    return study.noted(checks={"stability": Check(mark=study.mark, resamples=20, seed=3)})


def save_work(studies):
    content = described(Workspace(kept=studies.add(worked_on(), b"the file")))
    studies.library.save_tab("tab", {"address": "", "session": "", "window": "w", "workspace": content}, new=True)


def assert_worked_on(study):
    work = study.work
    assert (work.models[0].text, work.models[0].draft) == ("f =~ sleep + I_ate_well + I_was_calm", "f =~ typo")
    assert (list(work.latents.values()), work.known.tiers) == (["Mood"], ((ASKED[0],), (ASKED[1],)))
    assert (work.method.estimator, work.search.alpha, work.checks["stability"].mark) == ("MLR", 0.01, study.mark)
    assert study.table.frame[ASKED[2]].max() <= 3


@pytest.mark.parametrize("source", ["fresh", "kept"])
def test_a_study_comes_back_with_its_undo(tmp_path, source):
    if source == "fresh":
        save_work(studies_in(tmp_path))
    studies = studies_in(tmp_path, "work-v1-studies.sqlite" * (source == "kept"))
    study = opened(studies, {}).study
    assert_worked_on(study)
    assert (studies.file(study.id), len(study.past)) == (b"the file", 6)
    assert study.undo().table.frame[ASKED[2]].notna().all()


@pytest.mark.parametrize("source", ["fresh", "version 2"])
def test_a_studys_file_holds_it_whole_and_nothing_that_was_undone_or_deleted(source):
    fresh = workspace_file.saved(worked_on().with_model("Secret", "sleep ~ I_ate_well").without_model("Secret"))
    found = workspace_file.loaded(fresh if source == "fresh" else (KEPT / "study-v2.json").read_bytes())
    assert_worked_on(*found.studies)
    assert (found.workspace, b"Secret" in fresh) == (None, False)


def test_adding_never_replaces(tmp_path):
    studies = studies_in(tmp_path)
    mine = studies.add(survey())
    assert studies.add(survey()) is mine
    theirs = studies.add(worked_on())
    assert (theirs.study.title, mine.study.work.models) == ("s.csv 2", ())
    assert theirs.study.id != mine.study.id
    assert studies.add(worked_on()) is theirs


def test_two_tabs_change_one_study(tmp_path):
    studies = studies_in(tmp_path)
    first, second = studies.sample(HS), Studies(studies.library).sample(HS)
    assert not studies.items()
    first.change(lambda study: study.with_model("A", "x1 ~ x2"))
    second.change(lambda study: study.with_model("B", "x1 ~ x3"))
    assert [model.name for model in studies_in(tmp_path).sample(HS).study.work.models] == ["Textbook", "A", "B"]


def test_a_link_with_other_columns_opens_beside_the_users_study(tmp_path):
    studies = studies_in(tmp_path)
    mine = studies.sample(HS)
    mine.change(lambda study: study.with_model("A", "x1 ~ x2"))
    linked = links.restored({"table": HS, "columns": "x1,x2", "explore.alpha": "0.01"}, studies)
    assert (linked.study.arguments, linked.table.columns, len(mine.study.table.columns)) == (
        {"alpha": 0.01},
        ("x1", "x2"),
        9,
    )
    assert links.restored(dict(parse_qsl(links.query(linked))), studies).kept is linked.kept
    assert links.restored({"table": HS}, studies).kept is mine


def test_an_earlier_tab_gets_its_search_back_as_a_change_that_can_be_undone(tmp_path):
    studies = studies_in(tmp_path)
    kept = studies.add(worked_on())
    then = described(Workspace(kept=kept))
    kept.change(lambda study: study.changed("", known=Known()).with_model("Later", "sleep ~ I_ate_well"))
    assert workspace_of(then, studies).study.work.known == Known()
    study = workspace_of(then, studies, as_it_was=True).study
    assert (len(study.work.known.tiers), len(study.work.models), study.undo().work.known) == (2, 2, Known())


def assert_upgraded(one, sample):
    assert (one.model("Mine").text, one.work.method) == (
        "f =~ a + b + c + d",
        Method(estimator="MLR", equal=("composite.weights",)),
    )
    assert one.arguments == {"alpha": 0.01, "tiers": [["a"], ["b"]], "forbidden": [("c", "d")]}
    assert (list(one.work.latents.values()), one.table.reading) == (["Mood"], {"missing": ["-77"]})
    assert "f =~ a + b + c" in [version.work.models[0].text for version in one.past if version.work.models]
    assert [(model.name, model.text) for model in sample.work.models] == [("Short", "v =~ x1 + x2 + x3")]


def test_the_tables_and_settings_of_version_1_become_studies(tmp_path):
    last = opened(studies_in(tmp_path, "work-v1-models.sqlite"), {})
    assert (last.study.title, last.settings) == ("two.csv", {"explore.part": "stability"})
    studies = studies_in(tmp_path)
    first = opened(studies, dict(parse_qsl(studies.library.items(TAB)[-1].content["address"])))
    assert (first.study.title, first.settings["explore.view"], first.settings["explore.part"]) == (
        "one.csv",
        "model",
        "paper",
    )
    found = by_title(studies)
    assert_upgraded(found.pop("one.csv"), found.pop(StudyTable.from_sample(HS).name))
    two = found.pop("two.csv")
    assert (two.table.columns, two.model("Your model").text, two.arguments, found) == (
        tuple("abc"),
        "c ~ a + b",
        {},
        {},
    )
    assert studies.file(first.study.id).startswith(b"a,b,c,d")
    assert [item.content["title"] for item in studies.items(deleted=True)] == ["binned.csv"]
    assert [(item.content["title"], item.content["text"]) for item in studies.library.items(MODEL)] == [
        ("Lost, for gone.csv", "y ~ x")
    ]
    assert not studies.library.store.records(kind="table")


@pytest.mark.parametrize("room", [0, 1000, 6000])
def test_an_upgrade_that_the_disk_has_no_room_for_keeps_the_old_records(tmp_path, room):
    used = studies_in(tmp_path, "work-v1-models.sqlite").library.store.used("owner")
    cramped = studies_in(tmp_path, own_quota=used + room)
    assert opened(cramped, {}).study.title == "two.csv"
    assert "quota" in cramped.library.store.trouble("owner")
    opened(studies := studies_in(tmp_path), {})
    found = by_title(studies)
    assert_upgraded(found["one.csv"], found[StudyTable.from_sample(HS).name])


def test_a_workspace_file_of_version_1_gives_a_study_for_each_table():
    found = workspace_file.loaded((KEPT / "workspace-v1-models.json").read_bytes())
    assert_upgraded(*found.studies)
    assert found.loose_models == [("Lost, for gone.csv", "y ~ x")]


@pytest.mark.parametrize(
    ("query", "settings"),
    [
        ("explore.view=overview", {"explore.view": "table", "explore.part": "look"}),
        ("explore.view=models&explore.model=published", {"explore.part": "rivals", "explore.rival": "published"}),
        ("explore.view=fit&explore.fit_part=changes", {"explore.view": "model", "explore.part": "changes"}),
        ("explore.view=groups&explore.group_model=plain", {"explore.view": "model", "explore.part": "groups"}),
        ("explore.view=stability&explore.resamples=50", {"explore.part": "stability", "explore.resamples": "50"}),
        ("explore.view=report", {"explore.view": "report"}),
    ],
)
def test_a_link_to_an_earlier_view_opens_where_that_now_is(tmp_path, query, settings):
    restored = links.restored(dict(parse_qsl(query)), studies_in(tmp_path))
    assert restored.settings == settings
    assert restored.study.work.current == ("The found graph" if "plain" in query else "Textbook")


def test_a_graph_with_an_uploads_names_stays_out_of_a_link(tmp_path):
    studies = studies_in(tmp_path)
    graph = links.restored({"graph": "dag{I_slept_well->mood}"}, studies).graph
    current = Workspace(
        graph, kept=studies.add(survey()), auxiliaries=("mood",), settings={"dial_at": "I_slept_well,mood", "step": 2}
    )
    current.open(studies.sample(HS))
    assert links.query(current, studies.private_names(current.study)) == f"drawing={current.graph_id}&step=2"
    studies.library.save_graph(current.graph_id, graph, "", None)
    assert links.restored({"drawing": current.graph_id}, studies).graph == graph
    assert "graph=" in links.query(current)
