"""The usual measures of fit, defined as lavaan defines them."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, special

from engine.sem.inference import Inference
from engine.sem.normal import NormalLoss, NormalPoint
from engine.sem.solving import ModelPoint
from engine.sem.weighted import WeightedPoint


@dataclass(frozen=True)
class Measures:
    """What one χ² says, beside that of the baseline model, in which nothing is related."""

    chi2: float
    df: int
    baseline_chi2: float
    baseline_df: int
    rows_per_group: float

    @property
    def p_value(self) -> float:
        """Of the hypothesis that the model is exact. NaN with no degrees of freedom."""
        return float(special.chdtrc(self.df, self.chi2)) if self.df > 0 else math.nan

    @property
    def _excess(self) -> float:
        return max(self.chi2 - self.df, 0.0) if self.df > 0 else 0.0 if self.df == 0 else math.nan

    @property
    def cfi(self) -> float:
        return 1 - self._excess / max(self._excess, self.baseline_chi2 - self.baseline_df) if self._excess else 1.0

    @property
    def tli(self) -> float:
        ratio = self.baseline_chi2 / self.baseline_df if self.baseline_df else 1.0
        if self.df < 0:
            return math.nan
        return (ratio - self.chi2 / self.df) / (ratio - 1) if self.df and ratio != 1 else 1.0

    @property
    def rmsea(self) -> float:
        return math.sqrt(self._excess / (self.df * self.rows_per_group)) if self._excess else 0.0

    @property
    def rmsea_interval(self) -> tuple[float, float]:
        """The 90% confidence interval."""
        return self._rmsea_at(0.95), self._rmsea_at(0.05)

    def _rmsea_at(self, share: float) -> float:
        if math.isnan(self._excess):
            return math.nan
        if not self.df or special.chdtr(self.df, self.chi2) <= share:
            return 0.0
        if self.chi2 > 1e5:  # the noncentral χ² is normal by now, and its series is slow
            shift = self.chi2 - self.df - float(special.ndtri(share)) * math.sqrt(max(4 * self.chi2 - 2 * self.df, 0))
        else:
            shift = optimize.brentq(lambda x: special.chndtr(self.chi2, self.df, x) - share, 0, 2 * self.chi2 + 50)
        return math.sqrt(max(shift, 0) / (self.df * self.rows_per_group))


@dataclass(frozen=True, kw_only=True)
class Indices:
    """How far the model's moments lie from the sample's. With MLR and WLSMV, report those of `scaled`."""

    rows: int
    free_parameters: int
    chi2: float
    df: int
    p_value: float
    cfi: float
    tli: float
    rmsea: float
    srmr: float
    log_likelihood: float
    """Given the exogenous columns. NaN with ordinal items, like AIC and BIC."""
    aic: float
    bic: float
    scaling_factor: float
    scaled: Measures | None
    standard: Measures = field(repr=False)

    @property
    def rmsea_interval(self) -> tuple[float, float]:
        """The 90% confidence interval."""
        return self.standard.rmsea_interval

    @property
    def scaled_chi2(self) -> float | None:
        """None for plain ML."""
        return self.scaled.chi2 if self.scaled else None

    @property
    def reported(self) -> Measures:
        """The measures that suit the estimator."""
        return self.scaled or self.standard


def indices(inference: Inference, parameters: int) -> Indices:
    point, losses = inference.point, inference.point.losses
    rows, chi2 = sum(loss.rows for loss in losses), max(float(point.misfit), 0.0)
    df = sum(loss.count for loss in losses) - parameters
    baselines = [loss.baseline() for loss in losses]
    baseline_chi2, baseline_df = sum(chi2 for chi2, _ in baselines), sum(df for _, df in baselines)
    size = sum(loss.rows * loss.weight for loss in losses) / len(losses)
    standard, scaled, factor = Measures(chi2, df, baseline_chi2, baseline_df, size), None, math.nan
    if inference.estimator != "ML":
        own, baseline = inference.scaling(df, baseline_df)
        scaled, factor = Measures(own(chi2) if df else chi2, df, baseline(baseline_chi2), baseline_df, size), own.factor
    scales = point.layout.scales
    deviance = chi2 + sum(loss.least_deviance(scales) if isinstance(loss, NormalLoss) else math.nan for loss in losses)
    return Indices(
        rows=rows,
        free_parameters=parameters,
        chi2=chi2,
        df=df,
        p_value=standard.p_value,
        cfi=standard.cfi,
        tli=standard.tli,
        rmsea=standard.rmsea,
        srmr=sum(_srmr(point, group) * group.loss.rows for group in point.groups) / rows,
        log_likelihood=-deviance / 2,
        aic=deviance + 2 * parameters,
        bic=deviance + parameters * math.log(rows),
        scaling_factor=factor,
        scaled=scaled,
        standard=standard,
    )


def _srmr(point: ModelPoint, group: NormalPoint | WeightedPoint) -> float:
    if isinstance(group, WeightedPoint):
        statistics, (first, second) = group.loss.statistics, group.loss.pairs
        spread = np.sqrt(statistics.cov.diagonal())
        gaps = (statistics.vector - group.vector)[len(group.vector) - len(first) :] / spread[first] / spread[second]
        return math.sqrt(gaps @ gaps / (len(spread) * (len(spread) + 1) / 2 + statistics.slopes.shape[1]))
    (mean, cov), sample = group.implied, group.loss.moments
    spread = np.sqrt(sample.cov.diagonal())
    gaps = ((sample.cov - cov) / spread / spread[:, None])[np.tri(len(cov), dtype=bool)]
    if point.layout.table.has_means:
        gaps = np.append(gaps, (sample.mean - mean) / spread)
    return math.sqrt((gaps**2).mean())
