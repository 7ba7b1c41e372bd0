"""The stepper's settings. Their names are short, because lesson plans spell them in links."""

from typing import Any

from engine.polingam import DEFAULT_ALPHA, DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE
from engine.simulation import DIALS, KINDS, NOISES
from explorer.shell.settings import Setting

FIRST_EXAMPLE = "exam_week"
SOURCES = {"exact": "Exact tests", "samples": "Samples", "table": "A table"}
MODES = {"paper": "As published", "best": "Best estimate"}
TESTS = {"fast": "Fast GIN test", "hsic": "HSIC, as in the paper"}

STEP = Setting("step", 0, low=0, with_graph=True)
SOURCE = Setting("source", "exact", choices=tuple(SOURCES))
MODE = Setting("mode", "paper", choices=tuple(MODES))

ROWS = Setting("rows", 5000, low=50, high=200_000)
NOISE = Setting("noise", NOISES[0], choices=NOISES)
KIND = Setting("kind", "paper", choices=tuple(KINDS))
SEED = Setting("seed", 0, low=0, high=999_999)

ALPHA = Setting("alpha", DEFAULT_ALPHA, low=1e-12, high=0.5)
TEST = Setting("test", "fast", choices=tuple(TESTS))
INDICATORS_ONLY = Setting("indicators_only", False)
REFINE = Setting("refine", True)
MAX_PARENTS = Setting("max_parents", DEFAULT_MAX_PARENTS, low=1, high=20)
MAX_UNIT_SIZE = Setting("max_unit_size", DEFAULT_MAX_UNIT_SIZE, low=1, high=6)

DIAL = Setting("dial", "none", choices=("none", *DIALS), with_graph=True)
DIAL_AT: Setting[list[str]] = Setting("dial_at", [], with_graph=True)
AMOUNT = Setting("amount", 100, low=0, high=100)

MOVES = Setting("moves", "", with_graph=True)
VETOED = Setting("vetoed", "", with_graph=True)
OVERRULED = Setting("overruled", "", with_graph=True)
STEERED_TABLE = Setting("steered_table", "")

OF_A_SAMPLE: tuple[Setting[Any], ...] = (ROWS, NOISE, KIND, SEED)
OF_A_RUN: tuple[Setting[Any], ...] = (
    *(SOURCE, MODE, *OF_A_SAMPLE, ALPHA, TEST, INDICATORS_ONLY, REFINE, MAX_PARENTS, MAX_UNIT_SIZE),
    *(DIAL, DIAL_AT, AMOUNT, MOVES, VETOED, OVERRULED, STEERED_TABLE),
)
PINNED: Setting[dict[str, Any]] = Setting("pinned", {}, with_graph=True)

PANEL = Setting("panel", "step", choices=("step", "move", "paper"))
MOVE = Setting("move", "leaf", choices=("leaf", "cluster", "merge"))
UNITS = Setting("units", "", with_graph=True)
TRIAL = Setting("trial", 0, low=0, with_graph=True)

TOOLS = {
    "timeline": ("Timeline", "Play, and a jump to any phase."),
    "code": ("Pseudocode", "The line of the paper's algorithm, and its loops one test at a time."),
    "rivals": ("Rivals", "The tests that came nearest, and why each failed."),
    "moves": ("Try a move", "Propose a leaf, a cluster or a merge of your own."),
    "overrule": ("Overrule", "Reverse a decision, and see the run go the other way."),
    "pin": ("Pin", "Keep this run beside the one that you get by changing something."),
    "dials": ("Dials", "Break one of the method's assumptions."),
}
SHOW: Setting[list[str]] = Setting("show", [])
"""The `TOOLS` that were asked for."""
WELCOMED = Setting("_stepper.welcomed", False)

TRUTH = Setting("truth", False)
PREDICT = Setting("predict", False)
ANSWERS: Setting[dict[str, int]] = Setting("_answers", {}, with_graph=True)

LAST_STEP = 99_999
"""Any step past the end of a run shows its result."""
AT_THE_END = "stepper.at_the_end"
"""The session's note of whether the result is on show."""
