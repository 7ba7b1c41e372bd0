"""The stepper's settings. Their names are short, because lesson plans spell them in links."""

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

ALPHA = Setting("alpha", 0.0, low=0, high=0.5)
"""0 stands for the engine's default."""
TEST = Setting("test", "fast", choices=tuple(TESTS))
INDICATORS_ONLY = Setting("indicators_only", False)
REFINE = Setting("refine", True)
FORBIDDEN: Setting[list[list[str]]] = Setting("_forbidden", [])
REQUIRED: Setting[list[list[str]]] = Setting("_required", [])
MAX_PARENTS = Setting("max_parents", 0, low=0, high=12)
MAX_UNIT_SIZE = Setting("max_unit_size", 0, low=0, high=6)

TRUTH = Setting("truth", False)
PREDICT = Setting("predict", False)
