"""The usual measures of fit, defined as lavaan defines them for normal-theory maximum likelihood."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from engine.sem.model import Array, Solution


@dataclass(frozen=True, kw_only=True)
class Indices:
    """How far the model's covariances lie from the sample's."""

    rows: int
    parameters: int
    chi2: float
    df: int
    p_value: float
    """Of the hypothesis that the model is exact. NaN with no degrees of freedom."""
    cfi: float
    tli: float
    rmsea: float
    srmr: float
    log_likelihood: float
    aic: float
    bic: float

    @property
    def rmsea_interval(self) -> tuple[float, float]:
        """The 90% confidence interval."""
        return self._rmsea_at(0.95), self._rmsea_at(0.05)

    def _rmsea_at(self, share: float) -> float:
        if not self.df or special.chdtr(self.df, self.chi2) <= share:
            return 0.0
        if self.chi2 > 1e5:  # the noncentral χ² is normal by now, and its series is slow
            shift = self.chi2 - self.df - float(special.ndtri(share)) * math.sqrt(max(4 * self.chi2 - 2 * self.df, 0))
        else:
            shift = optimize.brentq(lambda x: special.chndtr(self.chi2, self.df, x) - share, 0, 2 * self.chi2 + 50)
        return math.sqrt(max(shift, 0) / (self.df * self.rows))


def indices(solution: Solution, parameters: int, spreads: Array) -> Indices:
    """The measures of a fit to a correlation matrix, whose columns had the standard deviations `spreads`."""
    rows, chi2, columns = solution.rows, solution.chi2, solution.structure.measured
    df = columns * (columns + 1) // 2 - parameters
    log_determinant = float(np.linalg.slogdet(solution.cov)[1])
    null_chi2, null_df = -rows * log_determinant, columns * (columns - 1) // 2
    excess = max(chi2 - df, 0) if df else 0.0
    null_ratio = null_chi2 / null_df if null_df else 1.0
    gaps = (solution.cov - solution.implied[:columns, :columns])[np.tril_indices(columns)]
    deviance = chi2 + rows * (
        columns * (1 + math.log(2 * math.pi)) + log_determinant + 2 * float(np.log(spreads).sum())
    )
    return Indices(
        rows=rows,
        parameters=parameters,
        chi2=chi2,
        df=df,
        p_value=float(special.chdtrc(df, chi2)) if df else math.nan,
        cfi=1 - excess / max(excess, null_chi2 - null_df) if excess else 1.0,
        tli=(null_ratio - chi2 / df) / (null_ratio - 1) if df and null_ratio != 1 else 1.0,
        rmsea=math.sqrt(excess / (df * rows)) if df else 0.0,
        srmr=math.sqrt((gaps**2).mean()),
        log_likelihood=-deviance / 2,
        aic=deviance + 2 * parameters,
        bic=deviance + parameters * math.log(rows),
    )
