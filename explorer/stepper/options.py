"""The stepper's settings. Their names are short, because lesson plans spell them in links."""

from engine.polingam import DEFAULT_ALPHA
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE
from engine.simulate import NOISES
from explorer.settings import Setting

SOURCES = {"exact": "Exact tests", "samples": "Samples", "table": "A table"}
MODES = {"paper": "As published", "best": "Best estimate"}
TESTS = {"fast": "Fast GIN test", "hsic": "HSIC, as in the paper"}

STEP = Setting("step", 0, low=0, with_graph=True)
SOURCE = Setting("source", "exact", choices=tuple(SOURCES))
MODE = Setting("mode", "paper", choices=tuple(MODES))

ROWS = Setting("rows", 5000, low=50, high=200_000)
NOISE = Setting("noise", NOISES[0], choices=NOISES)
SEED = Setting("seed", 0, low=0, high=999_999)

ALPHA = Setting("alpha", DEFAULT_ALPHA, low=1e-12, high=0.5)
TEST = Setting("test", "fast", choices=tuple(TESTS))
INDICATORS_ONLY = Setting("indicators_only", False)
REFINE = Setting("refine", True)
FORBIDDEN: Setting[list[list[str]]] = Setting("_forbidden", [])
REQUIRED: Setting[list[list[str]]] = Setting("_required", [])
TIERS: Setting[list[list[str]]] = Setting("_tiers", [])
MAX_PARENTS = Setting("max_parents", DEFAULT_MAX_PARENTS, low=1, high=20)
MAX_UNIT_SIZE = Setting("max_unit_size", DEFAULT_MAX_UNIT_SIZE, low=1, high=6)

TRUTH = Setting("truth", False)
PREDICT = Setting("predict", False)
ANSWERS: Setting[dict[str, int]] = Setting("_answers", {}, with_graph=True)

LAST_STEP = 99_999
"""Any step past the end of a run shows its result."""
AT_THE_END = "stepper.at_the_end"
"""The session's note of whether the result is on show."""
