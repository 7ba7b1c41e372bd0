"""Work that names a withdrawn sample table says what happened, shows no other data, and keeps what the user wrote."""

import json
from dataclasses import replace

import pytest

from engine import InputError, samples
from explorer.cli import main
from explorer.shell import workspace_file
from explorer.shell.library import TAB
from explorer.shell.opening import opened
from explorer.shell.snapshots import described, workspace_of
from explorer.shell.workspace import Workspace
from explorer.study import Known, Model, Study, StudyTable, Work
from tests.explorer.shell.test_keeping import KEPT
from tests.explorer.shell.test_studies import studies_in
from tests.pages import test_my_work_page

visit = test_my_work_page.visit

SAID = r"'abalone' .* was withdrawn.* UCI .*https://archive.ics.uci.edu/dataset/1/abalone"
MODEL = "size =~ Length + Diam + Height"
WORK = Work(models=(Model("Mine", MODEL, "size =~ typo"),), known=Known(forbidden=(("Rings", "Shell"),)))
TABLE = {"sample": "abalone", "chosen": ["Length", "Diam", "Height", "Shell", "Rings"]}
LASTING = {"_explore.named": {"Abalone sizes": [["Mine", MODEL, []]]}}
SETTINGS = {"_explore.forbidden": [["Rings", "Shell"]], "_explore.typed": "Rings ~ Shell"}


def stored(name, **changes):
    return json.dumps(json.loads((KEPT / name).read_bytes()) | changes).encode()


def study_file():
    content = json.loads(workspace_file.saved(replace(Workspace().study, title="Snails", work=WORK)))
    content["study"]["table"] = TABLE
    return json.dumps(content).encode()


def assert_kept(study, texts=(MODEL,)):
    assert "was withdrawn" in study.table.withdrawn
    assert tuple(model.text for model in study.work.models) == texts
    assert (study.work.known.forbidden, list(study.table.columns)) == (WORK.known.forbidden, TABLE["chosen"])


def test_the_engine_and_the_commands_say_where_the_data_are(capsys):
    with pytest.raises(InputError, match=SAID):
        samples.table("abalone")
    for name in ("airfoil", str(samples.FOLDER / "tables" / "airfoil.csv")):
        assert main(["discover", name]) == 2
        assert "was withdrawn" in capsys.readouterr().err
    taken = {text for sample in samples.tables() for text in (sample.name, sample.title)}
    assert taken.isdisjoint(text for gone in samples.withdrawn().values() for text in (gone.name, gone.title))


def test_files_of_both_versions_keep_their_work():
    first = stored("workspace-v1-models.json", table=TABLE, settings=LASTING | SETTINGS)
    assert_kept(workspace_file.loaded(first).studies[0], (MODEL, "Rings ~ Shell"))
    (study,) = workspace_file.loaded(study_file()).studies
    assert_kept(workspace_file.loaded(workspace_file.saved(study)).studies[0])


def test_a_saved_study_comes_back_with_its_tab_and_its_runs(tmp_path):
    (study,) = workspace_file.loaded(study_file()).studies
    content = described(Workspace(kept=studies_in(tmp_path).add(study)))
    for as_it_was in (False, True):
        assert_kept(workspace_of(content, studies_in(tmp_path), as_it_was).study)


def test_a_tab_from_before_there_were_studies_keeps_its_work(tmp_path):
    studies = studies_in(tmp_path)
    workspace = described(Workspace()) | {"table": TABLE, "settings": SETTINGS}
    studies.library.put(TAB, "tab", {"window": "mine", "workspace": workspace})
    studies.library.put("setting", "_explore.named", {"entries": LASTING["_explore.named"]})
    assert_kept(opened(studies, {}, "mine").study, (MODEL, "Rings ~ Shell"))


@pytest.mark.parametrize(
    ("name", "more"), [("explore", {}), ("step_through", {"explore.alpha": "0.01"}), ("train", {"train.data": "own"})]
)
def test_a_link_shows_the_notice_and_no_other_table(visit, name, more):
    page = visit(name, table="airfoil", columns="Chord,Pressure", **more)
    assert "was withdrawn" in page.warning[0].value
    assert "](https://archive.ics.uci.edu/dataset/291/airfoil+self+noise)" in page.warning[0].value
    assert not page.dataframe
    assert [box.key for box in page.selectbox] == ["opening.table"]


def test_the_notice_lists_the_users_work_and_the_other_pages_carry_on(visit):
    table = StudyTable.from_sample("abalone")
    current = Workspace()
    current.kept.study = Study(title="Snails", table=table, work=WORK)
    page = visit("explore", current)
    assert [code.value for code in page.code] == [MODEL, "size =~ typo", "Forbidden: Rings → Shell"]
    for name in ("draw", "step_through", "my_work"):
        assert not visit(name, current).warning
    assert not page.selectbox("opening.table").select("diamonds").run().exception
    assert page.session_state["workspace"].table.sample == "diamonds"
