"""The usual measures of fit, defined as lavaan defines them."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, special

from engine.sem.fitter.normal import NormalLoss, NormalPoint
from engine.sem.fitter.point import ModelPoint
from engine.sem.fitter.weighted import WeightedPoint
from engine.sem.results import robust
from engine.sem.results.inference import Inference
from engine.sem.results.robust import Misfit


@dataclass(frozen=True)
class Measures:
    """A test, and the indices that compare the model's misfit with the baseline's, in which nothing is related."""

    chi2: float
    df: int
    model: Misfit = field(repr=False)
    baseline: Misfit = field(repr=False)
    rows_per_group: float = field(repr=False)

    @property
    def p_value(self) -> float:
        """Of the hypothesis that the model is exact. NaN with no degrees of freedom."""
        return float(special.chdtrc(self.df, self.chi2)) if self.df > 0 else math.nan

    def _excess(self, df: int) -> float:
        chi2, _, factor = self.model
        return math.nan if df < 0 or math.isnan(chi2) else max(chi2 - factor * df, 0.0) if df else 0.0

    @property
    def cfi(self) -> float:
        excess, (chi2, df, factor) = self._excess(self.df), self.baseline
        return 1 - excess / float(np.maximum(excess, chi2 - factor * df)) if excess else 1.0

    @property
    def tli(self) -> float:
        chi2, df, factor = self.baseline
        if math.isnan(self._excess(self.df)):
            return math.nan
        worst = chi2 / df - factor if df else 0.0
        return 1 - (self.model.chi2 / self.df - self.model.factor) / worst if self.df and worst else 1.0

    @property
    def rmsea(self) -> float:
        excess = self._excess(self.model.df)
        return math.sqrt(excess / (max(self.model.df, 1) * self.rows_per_group))

    @property
    def rmsea_interval(self) -> tuple[float, float]:
        """The 90% confidence interval."""
        return self._rmsea_at(0.95), self._rmsea_at(0.05)

    def _rmsea_at(self, share: float) -> float:
        df, factor = self.model.df, self.model.factor
        if math.isnan(self._excess(df)):
            return math.nan
        if not df or special.chdtr(df, chi2 := self.model.chi2 / factor) <= share:
            return 0.0
        if chi2 > 1e5:  # the noncentral χ² is normal by now, and its series is slow
            shift = chi2 - df - float(special.ndtri(share)) * math.sqrt(max(4 * chi2 - 2 * df, 0))
        else:
            shift = optimize.brentq(lambda x: special.chndtr(chi2, df, x) - share, 0, 2 * chi2 + 50)
        return math.sqrt(factor * max(shift, 0) / (df * self.rows_per_group))


@dataclass(frozen=True, kw_only=True)
class Indices:
    """How far the model's moments lie from the sample's. With MLR and WLSMV, use those of `reported`."""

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
    _robust: Measures | None = field(repr=False)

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
        """The measures that suit the estimator: the robust indices, where there are any and they cover the model.

        Those of ordinal items see only the correlations, so they do not cover one that shares or fixes thresholds.
        """
        if self._robust and self._robust.model.df == self.df and math.isfinite(self._robust.cfi):
            return self._robust
        return self.scaled or self.standard

    @property
    def reported_kind(self) -> str:
        """Which `reported` holds: "robust", "scaled" or "standard"."""
        return "robust" if self.reported is self._robust else "scaled" if self.scaled else "standard"


def robust_through_gaps(point: ModelPoint, test: Measures, sandwich: bool) -> Measures:
    misfits = robust.through_gaps(point, test.df, test.baseline.df, sandwich)
    return Measures(test.chi2, test.df, *misfits, test.rows_per_group)


def indices(inference: Inference, parameters: int, fiml: bool) -> Indices:
    point, losses = inference.point, inference.point.losses
    rows, chi2 = sum(loss.rows for loss in losses), max(float(point.misfit), 0.0)
    # The covariances within a composite are the sample's own.
    copied = sum(len(one.weights) * (len(one.weights) + 1) // 2 for one in point.layout.composites.values())
    df = sum(loss.count - copied for loss in losses) - parameters
    baselines = [loss.baseline() for loss in losses]
    baseline_chi2, baseline_df = sum(chi2 for chi2, _ in baselines), sum(df for _, df in baselines)
    size = sum(loss.rows * loss.weight for loss in losses) / len(losses)
    standard = Measures(chi2, df, Misfit(chi2, df), Misfit(baseline_chi2, baseline_df), size)
    scaled, corrected, factor = None, None, math.nan
    if inference.estimator != "ML":
        own, baseline = inference.scaling(df, baseline_df)
        test, factor = own(chi2) if df else chi2, own.factor
        scaled = Measures(test, df, Misfit(test, df), Misfit(baseline(baseline_chi2), baseline_df), size)
        if inference.estimator == "WLSMV":
            corrected = Measures(test, df, *robust.of_ordinal(inference, baseline_df), rows / len(losses))
        elif fiml:
            corrected = robust_through_gaps(point, scaled, sandwich=True)
        else:
            model = Misfit(chi2, df, factor if df else 1)
            corrected = Measures(test, df, model, Misfit(baseline_chi2, baseline_df, baseline.factor), size)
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
        _robust=corrected,
    )


def _srmr(point: ModelPoint, group: NormalPoint | WeightedPoint) -> float:
    if isinstance(group, WeightedPoint):
        statistics, spread = group.loss.statistics, np.sqrt(group.loss.statistics.cov.diagonal())
        gaps = (statistics.vector - group.vector)[group.loss.correlations]
        gaps /= np.outer(spread, spread)[np.triu_indices(len(spread), 1)]
        return math.sqrt(gaps @ gaps / (len(spread) * (len(spread) + 1) / 2))
    (mean, cov), sample = group.implied, group.loss.moments
    spread = np.sqrt(sample.cov.diagonal())
    gaps = ((sample.cov - cov) / spread / spread[:, None])[np.tri(len(cov), dtype=bool)]
    if point.layout.table.has_means:
        gaps = np.append(gaps, (sample.mean - mean) / spread)
    return math.sqrt((gaps**2).mean())
