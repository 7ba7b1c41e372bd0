"""Load the compiled loops ahead of a search."""

import contextlib

import numpy as np
import pandas as pd

from engine.core.compiled import COMPILING
from engine.search.discovery import discover


class _NotOnDisk(Exception):
    pass


def load_compiled() -> None:
    """Load machine code that is on the disk, by searching a tiny table. Compiling is left to a search that can show
    progress.
    """

    def stop_at_compiler(_: float, message: str) -> None:
        if message == COMPILING:
            raise _NotOnDisk

    noises = np.random.default_rng(0).exponential(size=(600, 5))
    with contextlib.suppress(_NotOnDisk):
        discover(pd.DataFrame(noises[:, 1:] + noises[:, :1]), progress=stop_at_compiler)
