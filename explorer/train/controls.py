"""The row of choices at the top of the Train page."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine import Graph, samples
from engine.crl import MAX_IMAGES, METHODS, MIN_DRAWN_ROWS, VOLUMES, Settings, study
from explorer.auxiliaries import marks
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace
from explorer.widgets.pickers import example_picker

OWN = "own"
DATA_TITLES = {
    study.PICTURES: "Pictures",
    "default": "Default mixture",
    "classes": "20 classes, leaky mixing",
    "paper": "The paper's Gaussian data",
    "gaussian": "Gaussian, changing spread",
    "laplace": "Laplace noise",
    "curved": "Curved mechanisms",
    "squashed": "Mixing that changes volume",
    "leaky": "Leaky-ReLU mixing",
    "leaky-curved": "Leaky ReLU, curved",
    OWN: "Your own table",
}

DATA = Setting("train.data", "", choices=("", *DATA_TITLES))
METHOD = Setting("train.method", "graph-prior", choices=tuple(METHODS))
SEED = Setting("train.seed", 0, low=0, high=1_000_000)
ROWS = Setting("train.rows", 20_000, low=MIN_DRAWN_ROWS, high=200_000)
PICTURES = Setting("train.pictures", 10_000, low=MIN_DRAWN_ROWS, high=MAX_IMAGES)
VOLUME = Setting("train.volume", "auto", choices=VOLUMES)
GPU = Setting("train.gpu", False)

# Each with its label and range, which is narrower than the engine's because a server is shared.
_SIZES: dict[str, tuple[str, Any, Any]] = {
    "steps": ("Steps", 1, 50_000),
    "learning_rate": ("Learning rate", 0.00001, 100.0),
    "batch": ("Batch", 8, 2048),
    "layers": ("Layers", 1, 16),
    "width": ("Width", 2, 256),
    "starts": ("Starts", 1, 12),
}
_VOLUME_TITLES = {"auto": "Let the data decide", "keep": "Keep it", "free": "Let it change"}


@dataclass(frozen=True)
class Material:
    """What is trained on. `weights` are the graph's, which do not count when graphs are compared.

    For the user's own table, `about` has its name, `cells` its fingerprint, and `choices` what was taken from it.
    """

    graph: Graph
    weights: dict[tuple[str, str], float]
    title: str
    kind: str
    rows: int
    about: str
    cells: str = ""
    choices: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.title} · {self.about}"


@dataclass(frozen=True)
class Plan:
    """What Start would run. A run is shown only while the controls give the plan that it was started with.

    With no `auxiliaries`, the flow is told the whole graph.
    """

    material: Material
    seed: int
    auxiliaries: tuple[str, ...] | None
    options: dict[str, Any]

    def __str__(self) -> str:
        told = "told the whole graph" if self.options["method"] == "graph-prior" else "given the selection"
        given = f"given {', '.join(self.auxiliaries)}" if self.auxiliaries else told
        sizes = [f"{_SIZES[name][0].lower()} {value:,}" for name, value in self.options.items() if name in _SIZES]
        return " · ".join([str(self.material), METHODS[self.options["method"]], given, f"seed {self.seed}", *sizes])


def show(current: Workspace) -> Plan:
    """Draw the controls, and give the plan."""
    graph = current.graph
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=260):
            example_picker("crl", key="train.example")
        kinds = [kind for kind in DATA_TITLES if kind != study.PICTURES or study.scene_of(graph)]
        kinds.sort(key=lambda kind: (kind, current.example) != ("classes", "crl_classes"))
        kind = st.selectbox("Data", kinds, format_func=DATA_TITLES.__getitem__, width=250, **DATA.bind(among=kinds))
        # The user's own table gets the best recovery possible, from the whole graph, unless they have chosen a set to
        # try.
        chosen = () if kind == OWN and current.auxiliaries is None else marks.chosen(current)
        st.multiselect(
            "Auxiliaries",
            graph.measured,
            placeholder="None: tell the flow the whole graph",
            help="The observed sources to condition on. The flow is told only the groups that Bayes-ball finds.",
            **bound("train.auxiliaries", list(chosen), lambda names: marks.choose(current, names)),
        )
        rows = PICTURES if kind == study.PICTURES else ROWS
        menu = st.popover("Settings", key="train.settings", on_change="rerun")
        if menu.open:  # if drawn while closed, its widgets would send back stale values
            with menu, st.container(width=460):
                _settings(None if kind == OWN else rows)
    title = samples.example(current.example).title.partition(":")[0] if current.example else "Your graph"
    size, about = (0, "") if kind == OWN else (rows.value, f"{DATA_TITLES[kind]}, {rows.value:,} rows")
    material = Material(graph.bare(), dict(graph.weights), title, kind, size, about)
    return Plan(material, SEED.value, tuple(sorted(chosen)) or None, options(METHOD.value))


def options(method: str) -> dict[str, Any]:
    """The user's settings for one method, as keywords of `engine.crl.train`."""
    sizes = {name: setting.value for name, setting in _sizes(method).items() if setting.value != setting.default}
    return sizes | {"method": method, "volume": VOLUME.value, "device": "auto" if GPU.value else "cpu"}


def _sizes(method: str) -> dict[str, Setting[Any]]:
    """Steps are 0 until the user types some, because their default depends on the data."""
    defaults = Settings.of(method)
    return {
        name: Setting(f"train.{method}.{name}", 0, low=0, high=high)
        if name == "steps"
        else Setting(f"train.{method}.{name}", getattr(defaults, name), low=low, high=high)
        for name, (_, low, high) in _SIZES.items()
    }


def _settings(rows: Setting[int] | None) -> None:
    method = st.selectbox("Method", METHODS, format_func=METHODS.__getitem__, **METHOD.bind())
    left, right = st.columns(2)
    left.number_input("Seed", 0, int(SEED.high), help="It fixes both the data and the training.", **SEED.bind())
    if rows is not None:
        right.number_input("Rows", MIN_DRAWN_ROWS, int(rows.high), step=1000, **rows.bind())
    st.caption("Each method keeps its own sizes. Left empty, the steps follow the data and how soon the starts agree.")
    columns, sizes = st.columns(3), _sizes(method)
    for place, (name, setting) in enumerate(sizes.items()):
        label, low, high = _SIZES[name]
        style: dict[str, Any] = {"format": "%g", "step": 0.001} if name == "learning_rate" else {}
        if name == "steps":
            style = {"value": None, "placeholder": "Automatic"}
            key = f"setting.{setting.name}"
            tie = bound(key, setting.value or None, lambda typed: sizes["steps"].set(typed or 0), clearable=True)
        else:
            tie = setting.bind()
        columns[place % 3].number_input(label, low, high, **style, **tie)
    if method == "graph-prior":
        st.selectbox("Volume", VOLUMES, format_func=_VOLUME_TITLES.__getitem__, **VOLUME.bind())
    st.checkbox("Use a CUDA GPU if there is one", **GPU.bind())

    def reset() -> None:
        for setting in (*sizes.values(), METHOD, SEED, ROWS, PICTURES, VOLUME, GPU):
            setting.reset()

    st.button("Back to the defaults", on_click=reset)
