"""The row of choices at the top of the Train page."""

from dataclasses import dataclass
from typing import Any

import streamlit as st
from cachetools.func import lru_cache

from engine import Graph, samples
from engine.crl import MAX_IMAGES, METHODS, MIN_DRAWN_ROWS, PROCESSES, VOLUMES, Settings, assumption_3, study
from explorer.auxiliaries import marks
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace
from explorer.widgets.pickers import example_picker

OWN = "own"
DATA_TITLES = {
    study.PICTURES: "Pictures",
    "default": "Default mixture",
    "paper": "The paper's Gaussian data",
    "gaussian": "Gaussian, changing spread",
    "laplace": "Laplace noise",
    "curved": "Curved mechanisms",
    "squashed": "Mixing that changes volume",
    "leaky": "Leaky-ReLU mixing",
    "leaky-curved": "Leaky ReLU, curved",
    OWN: "Your own table",
}
VIEWS = {"run": "One run", "compare": "Compare", "paper": "The paper"}

VIEW = Setting("train.view", "run", choices=tuple(VIEWS))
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
class Plan:
    """What Start would run. A run is shown only while the controls give the plan that it was started with."""

    graph: Graph
    title: str
    data: str
    rows: int
    seed: int
    method: str
    auxiliaries: tuple[str, ...]
    options: dict[str, Any]
    table: str = ""
    """For the user's own table, its name and the columns taken from it."""
    cells: str = ""
    """And its fingerprint."""

    def __str__(self) -> str:
        given = f"given {', '.join(self.auxiliaries)}"
        data = self.table or f"{DATA_TITLES[self.data]}, {self.rows:,} rows"
        sizes = [f"{_SIZES[name][0].lower()} {value:,}" for name, value in self.options.items() if name in _SIZES]
        return " · ".join([self.title, data, METHODS[self.method], given, f"seed {self.seed}", *sizes])

    @property
    def about_data(self) -> str:
        """What the data are, and whether assumption 3 holds for them."""
        if self.data == OWN:
            return (
                "The true sources of your table are unknown, so recovery cannot be scored and assumption 3 not checked."
            )
        if self.data == study.PICTURES:
            return "Pictures of 4 × 96 × 96, with noise on the mechanisms. They do not keep volume: assumption 2 fails."
        return f"{PROCESSES[self.data]} {_assumption(self.graph, self.data, self.seed, self.auxiliaries)}"


def show(current: Workspace) -> Plan:
    """Draw the controls, and give the plan."""
    graph = current.graph
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=220):
            example_picker("crl", key="train.example")
        kinds = [kind for kind in DATA_TITLES if kind != study.PICTURES or study.scene_of(graph)]
        data = st.selectbox("Data", kinds, format_func=DATA_TITLES.__getitem__, width=220, **DATA.bind(among=kinds))
        method = st.selectbox("Method", METHODS, format_func=METHODS.__getitem__, width=200, **METHOD.bind())
        st.multiselect(
            "Auxiliaries",
            graph.measured,
            help="The observed sources to condition on. The graph's selection is the default.",
            **bound("train.auxiliaries", list(marks.chosen(current)), lambda names: marks.choose(current, names)),
        )
        rows = PICTURES if data == study.PICTURES else ROWS
        menu = st.popover("Settings", key="train.settings", on_change="rerun")
        if menu.open:  # closed, its widgets would send back stale values
            with menu, st.container(width=460):
                _settings(method, None if data == OWN else rows)
        view_picker()
    title = samples.example(current.example).title.partition(":")[0] if current.example else "Your graph"
    size, chosen = 0 if data == OWN else rows.value, tuple(sorted(marks.chosen(current)))
    return Plan(graph.bare(), title, data, size, SEED.value, method, chosen, options(method))


def view_picker() -> None:
    st.segmented_control("View", VIEWS, format_func=VIEWS.__getitem__, label_visibility="collapsed", **VIEW.bind())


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


def _settings(method: str, rows: Setting[int] | None) -> None:
    left, right = st.columns(2)
    left.number_input("Seed", 0, int(SEED.high), help="It fixes both the data and the training.", **SEED.bind())
    if rows is not None:
        right.number_input("Rows", MIN_DRAWN_ROWS, int(rows.high), step=1000, **rows.bind())
    st.caption(
        f"{METHODS[method]}: each method keeps its own sizes. Left empty, the steps are "
        f"{Settings.of(method).steps:,}, or fewer for small tables and pictures, or if the starts agree early."
    )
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
        for setting in (*sizes.values(), SEED, ROWS, PICTURES, VOLUME, GPU):
            setting.reset()

    st.button("Back to the defaults", on_click=reset)


@lru_cache(maxsize=64)
def _assumption(graph: Graph, process: str, seed: int, auxiliaries: tuple[str, ...]) -> str:
    return str(assumption_3(graph, process=process, seed=seed, auxiliaries=auxiliaries))
