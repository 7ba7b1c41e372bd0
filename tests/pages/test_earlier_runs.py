"""Runs open with their figures after an update."""

import hashlib
import json
import re
import shutil

import pytest

from engine import crl
from explorer.my_work import earlier
from explorer.service import database, results, summary
from explorer.service import store as stores
from explorer.shell import jobs
from explorer.shell.library import Library
from explorer.shell.workspace import Workspace
from tests.explorer.shell.test_keeping import KEPT
from tests.pages.test_my_work_page import ONE, press, visit  # noqa: F401

OWNER = hashlib.sha256(b"r" * 43).hexdigest()
# What the pages showed when these runs were made, by a word of each run's title.
SHOWN = {
    "2,000 rows": ["is 0.632 at step 20 of 20", "0.741", '"heatmap"'],
    "mine.csv": ["z4 is read from x", "0.896", "held-out loss"],
    "Comparison": ["0.743 for {z4}, 0.823 for {z2, z4}", '"rect"'],
    "Figures 3-5": ["Figure 3: with and without selection", "Figure 5", "0.619"],
    "Experiment": ["from 500 rows on", "Exact tests"],
    "10 resamples": ["12 of its 13 links came back", "x1, x2, x3, x9", "<svg"],
    "Other α": ["52.4", "7,568.1"],
    "Confirmation": ["75.416", "108.761", "0.891", "0.145 (0.118–0.174)", '"L2 → x2","0.33","0.43"', "✓ held"],
}


def blocks(store, run):
    return store.part(earlier.kept(run).content["blocks"])


def test_every_kind_of_run_from_version_1_keeps_its_figures_and_its_model(restart, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(KEPT / "work-v1-runs.sqlite", tmp_path / "data" / database.FILE)
    store = restart().store
    store.sweep()
    runs = Library(store, OWNER).items("run")
    assert all(map(earlier.kept, runs))
    store.sweep()
    assert not store.records(kind="result")
    for word, shown in SHOWN.items():
        (run,) = (run for run in runs if word in run.content["title"])
        rounded = re.sub(r"\d\.\d{4,}", lambda number: f"{float(number[0]):.3f}", blocks(store, run).decode())
        assert [said for said in shown if said not in rounded] == [], word
        assert summary.read(blocks(store, run))
    trained = next(run for run in runs if "mine.csv" in run.content["title"])
    assert crl.load(store.part(earlier.kept(trained).content["files"]["model.npz"])).columns == ("m0", "m1", "m2", "m3")


def test_a_guests_work_in_a_store_of_version_2_opens_whole_and_still_expires(restart, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    shutil.copy(KEPT / "work-v2.sqlite", tmp_path / "data" / database.FILE)
    store = restart().store
    library = Library(store, hashlib.sha256(b"v" * 43).hexdigest())
    assert [len(library.items(kind)) for kind in ("study", "graph", "run", "tab")] == [1, 1, 2, 5]
    experiment, trained = sorted(library.items("run"), key=lambda run: run.saved)
    assert ("mean F1" in blocks(store, experiment).decode(), "0.700" in blocks(store, trained).decode()) == (True, True)
    assert crl.load(store.part(earlier.kept(trained).content["files"]["model.npz"])).auxiliaries == ("z4",)
    monkeypatch.setattr("time.time", lambda: trained.saved + 31 * stores.DAY)
    store.sweep()
    assert not store.records(owner=trained.owner)


def test_a_summary_of_version_1_is_read_and_written_as_it_was():
    kept = (KEPT / "summary-v1.json").read_bytes()
    found = summary.read(kept)
    assert {type(block) for block in found} == set(summary.Block.__args__)
    made, parts = summary.written(found)
    assert json.loads(parts[made.blocks]) == json.loads(kept)


@pytest.mark.usefixtures("pool")
def test_a_finished_run_shows_the_same_answer_after_an_update(visit, restart, monkeypatch):  # noqa: F811
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    settings = {"experiments.smallest": 500, "experiments.largest": 500, "experiments.seeds": 2}
    page = press(visit("experiments", Workspace(ONE, settings=settings)), "Run 4 searches")
    assert page.session_state["jobs"]["experiments"].wait(60)
    for module in (jobs, results, stores):
        monkeypatch.setattr(module, "code_version", lambda: "next")
    restart().store.sweep()
    listed = visit("my_work")
    opened = next(one for one in listed.button if re.fullmatch(r"my_work.run.*.open", one.key or "")).click().run()
    for page in (press(visit("experiments"), "See its figures"), opened):
        assert any("500 rows" in said.value and "mean F1" in said.value for said in page.markdown)
        assert len(page.dataframe[0].value) == 4
    assert "Finished · made by an earlier version" in "".join(caption.value for caption in page.caption)
