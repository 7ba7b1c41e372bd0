"""Pictures that take one recovered source from low to high and hold the others (Kim et al. 2025, Figure 11)."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

__all__ = ["ends", "side_by_side", "strip", "typical"]

if TYPE_CHECKING:
    from engine.crl.model import Model

STEPS = 7

Picture = NDArray[np.uint8]


def typical(sources: pd.DataFrame) -> int:
    """The row nearest to the median."""
    return int(((sources - sources.median()) / sources.std()).pow(2).sum(axis=1).to_numpy().argmin())


def ends(values: pd.Series) -> tuple[float, float]:
    """Where a walk starts and stops."""
    return float(values.quantile(0.05)), float(values.quantile(0.95))


def strip(model: "Model", sources: pd.DataFrame, row: int, name: str) -> Picture:
    walked = sources.iloc[[row] * STEPS].copy()
    walked[name] = np.linspace(*ends(sources[name]), STEPS)
    return side_by_side(model.decode(walked), 2)


def side_by_side(pictures: Picture, zoom: int) -> Picture:
    """As height × width × RGB, enlarged, with a grey line around each."""
    large = pictures[:, :3].repeat(zoom, axis=2).repeat(zoom, axis=3)
    framed = np.pad(large, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=190)
    return np.hstack(list(framed.transpose(0, 2, 3, 1)))
