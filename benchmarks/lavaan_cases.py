"""The models on which `engine.fit` is held to lavaan, and the tables that they are fitted to."""

from functools import cache

import numpy as np
import pandas as pd

from engine import samples

THREE = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9\n"
DEMOCRACY = """ind60 =~ x1 + x2 + x3
dem60 =~ y1 + a*y2 + b*y3 + c*y4
dem65 =~ y5 + a*y6 + b*y7 + c*y8
dem60 ~ ind60
dem65 ~ ind60 + dem60
y1 ~~ y5; y2 ~~ y4 + y6; y3 ~~ y7; y4 ~~ y8; y6 ~~ y8
"""
GROWTH = """i =~ 1*t1 + 1*t2 + 1*t3 + 1*t4
s =~ 0*t1 + 1*t2 + 2*t3 + 3*t4
t1 + t2 + t3 + t4 ~ 0*1
i + s ~ 1
"""
MEDIATION = "x4 ~ a*x1\nx6 ~ b*x4 + c*x1\nindirect := a*b\ntotal := c + indirect\nshare := indirect/total"
TESTS = [f"x{k}" for k in range(1, 10)]
SCHOOL = {"group": "school"}
BIFACTOR = "g =~ x1+x2+x3+x4+x5+x6+x7+x8+x9\nt =~ x4+x5+x6\ns =~ x7+x8+x9\ng ~~ 0*t + 0*s\nt ~~ 0*s"
COMPOSITES = "c <~ x1 + x2 + x3\nt =~ x4 + x5 + x6\ne <~ x9 + x8 + x7\ne ~ c + t + ageyr\n"
CURVE = "i =~ 1*t1 + 1*t2 + 1*t3 + 1*t4\ns =~ 0*t1 + 1*t2 + 2*t3 + 3*t4\n"
SCALAR = ["loadings", "intercepts"]
DESIGNS = {"weighted": {"weights": "w"}, "clustered": {"cluster": "room"}, "both": {"weights": "w", "cluster": "room"}}


def factors(count, items):
    return "\n".join(f"f{f} =~ " + " + ".join(f"q{f * items + k}" for k in range(items)) for f in range(count))


def items(count, size, rows, seed):
    rng = np.random.default_rng(seed)
    traits = 0.55 * rng.normal(size=(rows, 1)) + 0.83 * rng.normal(size=(rows, count))
    loadings = rng.uniform(0.55, 0.85, count * size)
    values = traits.repeat(size, 1) * loadings + rng.normal(size=(rows, count * size)) * np.sqrt(1 - loadings**2)
    return pd.DataFrame(values, columns=[f"q{k}" for k in range(count * size)])


def holes(frame, columns, share, seed):
    return frame.assign(**frame[columns].mask(np.random.default_rng(seed).random((len(frame), len(columns))) < share))


@cache
def table(name):
    """The samples by name, and tables that are made from them or simulated."""
    if name == "gaps":
        return holes(table("holzinger_swineford"), [*TESTS, "agemo"], 0.15, 1)
    if name in ("ratings", "binary"):
        frame, shares = table("holzinger_swineford"), [0.15, 0.45, 0.8] if name == "ratings" else [0.45]
        return frame.assign(**{k: np.digitize(frame[k], frame[k].quantile(shares)) + 1 for k in TESTS})
    if name == "gaps in x4 to x6":
        return table("holzinger_swineford").assign(**table("gaps")[["x4", "x5", "x6"]])
    if name == "weak":
        return table("holzinger_swineford").assign(z=np.random.default_rng(8).normal(size=301).round(4))
    if name == "weak ratings":
        return table("ratings").assign(z=np.digitize(table("weak")["z"], [-1, 0, 1]))
    if name == "mixed":
        return table("ratings").assign(**table("holzinger_swineford")[["x1", "x4", "x5", "x9"]])
    if name == "ratings_gaps":
        return holes(table("ratings"), TESTS, 0.1, 2)
    if name.startswith("survey of "):
        frame, rng = table(name.removeprefix("survey of ")), np.random.default_rng(7)
        merit = table("holzinger_swineford")["x1"] + rng.normal(size=len(frame))
        return frame.assign(w=np.exp(0.3 * merit).round(3), room=(merit + 3 * rng.random(len(frame))).rank() // 8)
    if name == "forty":
        return holes(items(4, 10, 300, 3).round(4), [f"q{k}" for k in range(40)], 0.03, 4)
    if name == "likert":
        frame = items(5, 5, 1500, 5).apply(np.digitize, bins=[-1.4, -0.6, 0.2, 1.1]) + 1
        return frame.assign(q2=6 - frame["q2"], site=np.arange(1500) % 3)
    if name == "growth":
        rng = np.random.default_rng(6)
        x = rng.normal(size=400)
        start, rate = 5 + 0.5 * x + rng.normal(size=400), 1 + 0.3 * x + 0.5 * rng.normal(size=400)
        return pd.DataFrame({f"t{k + 1}": start + k * rate + rng.laplace(size=400) for k in range(4)} | {"x": x}).round(
            4
        )
    return samples.table(name).frame


def script(model, call):
    """R runs it with the table as `d`. `call` has no model and no data."""
    return f"m <- '{model}'\nfit <- {call.replace('(', '(m, data = d, ', 1).replace(', )', ')')}"


_HS, _PD = "holzinger_swineford", "political_democracy"
_BY_SCHOOL = 'group = "school"'
_SHARING = f'{_BY_SCHOOL}, group.equal = c("loadings", "intercepts")'
_REGRESSED = THREE + "speed ~ agemo + grade"
SCRIPTS = {
    "growth()": ("growth", CURVE, "growth()"),
    "growth() with a predictor": ("growth", CURVE + "i + s ~ x", 'growth(estimator = "MLR")'),
    "std.lv": (_HS, THREE + "speed ~ visual", "sem(std.lv = TRUE)"),
    "std.lv in groups": (_HS, THREE, f"cfa(std_lv = T, {_SHARING})"),
    "orthogonal = TRUE": (_HS, THREE, "cfa(orthogonal = TRUE, meanstructure = TRUE)"),
    "orthogonal.y": (_HS, THREE + "speed + textual ~ visual", "sem(orthogonal.y = TRUE)"),
    "no auto.cov.y": (_HS, "x4 + x5 ~ x1 + x2", "sem(auto.cov.y = FALSE)"),
    "lavaan()": (_HS, "v =~ 1*x1 + x2 + x3\nt =~ 1*x4 + x5 + x6\nv ~ grade", "lavaan(auto.var = TRUE)"),
    "no fixed.x": (_HS, _REGRESSED, 'sem(fixed.x = FALSE, estimator = "MLR")'),
    "no fixed.x, FIML": ("gaps", _REGRESSED, 'sem(fixed.x = FALSE, missing = "ml")'),
    "no fixed.x, FIML and MLR": ("gaps", _REGRESSED, 'sem(fixed.x = FALSE, missing = "fiml", estimator = "mlr")'),
    "no fixed.x in groups": (_HS, THREE + "speed ~ ageyr + sex", f"sem(fixed.x = FALSE, {_SHARING})"),
    "observed information": (_HS, THREE, 'cfa(information = "observed")'),
    "groups without means": (_HS, THREE, f"cfa({_BY_SCHOOL}, meanstructure = FALSE)"),
    "group.label": (_HS, THREE, f'cfa({_SHARING}, group.label = c("Grant-White", "Pasteur"), group.partial = "x3~1")'),
    "all equal": (_HS, THREE, f'cfa({_BY_SCHOOL}, group.equal = "all")'),
    "ordered by paste0": ("ratings", THREE, 'cfa(ordered = paste0("x", 1:9), std.lv = TRUE, estimator = "WLSMV")'),
    "a design": ("survey of holzinger_swineford", THREE, 'cfa(cluster = "room", sampling.weights = "w")'),
    "no composites": (
        _HS,
        "c <~ 1*x1 + x2 + x3\nt =~ x4 + x5 + x6\ns =~ x7+x8+x9\nt + s ~ c",
        "sem(composites = FALSE)",
    ),
    "a poor marker kept": ("weak", "f =~ z + x4 + x5 + x6", "cfa(bad.marker.crit = 0)"),
}
CASES = {
    "three factors": (_HS, THREE, {}),
    "equal labels": (_HS, THREE.replace("x2 + x3", "a*x2 + a*x3"), {}),
    "regression": (_HS, "x4 ~ x1 + x2 + x3", {}),
    "two outcomes": (_HS, "x4 + x5 ~ x1 + x2\nx6 ~ x1", {}),
    "predictors that covary": (_HS, "x4 ~ x1 + x2 + x3\nx1 ~~ x2", {}),
    "covariates": (_HS, THREE + "visual + textual + speed ~ ageyr + sex + grade", {}),
    "negative marker": (_HS, THREE.replace("x1 + x2 + x3", "-1*x1 + start(-0.5)*x2 + start(-0.7)*x3"), {}),
    "unit variances": (_HS, "v =~ NA*x1 + x2 + x3\nt =~ NA*x4 + x5 + x6\nv ~~ 1*v\nt ~~ 1*t", {}),
    "orthogonal": (_HS, THREE + "visual ~~ 0*speed\ntextual ~ ~ 0*speed", {}),
    "lone indicator": (_HS, "v =~ x1 + x2 + x3\ns =~ x9\nt =~ x4 + x5 + x6\ns ~ v\nt ~ s", {}),
    "known error": (_HS, "v =~ x1 + x2 + x3\ns =~ x9\nx9 ~~ 0.3*x9\nx4 ~ v + s", {}),
    "second order": (_HS, THREE + "g =~ visual + textual + speed", {}),
    "bifactor": (_HS, BIFACTOR, {}),
    "indicator as cause": (_HS, THREE + "x9 ~ x1 + ageyr\nx7 ~~ x8", {}),
    "intercepts": (_HS, THREE + "x1 ~ 0*1\nvisual ~ 1\nx8 ~ m*1\nx9 ~ m*1", {}),
    "equal()": (_HS, THREE.replace("x3", 'equal("visual=~x2")*x3').replace("x5", "start(0.8)*x5 + k*x5"), {}),
    "label on a marker": (_HS, THREE.replace("x4 + x5", "a*x4 + a*x5"), {}),
    "mediation": (_HS, MEDIATION, {}),
    "effect coding": (_HS, "v =~ NA*x1 + a*x1 + b*x2 + c*x3\nt =~ x4 + x5 + x6\na == 3 - b - c", {}),
    "curved constraint": (_HS, "x6 ~ a*x4 + b*x5 + c*x1\na == (b + c)^2", {}),
    "bound": (_HS, THREE.replace("x2 + x3", "a*x2 + b*x3") + "a > 0.7\nb < 2", {}),
    "loop": (_HS, "x4 ~ x9 + x5 + x6\nx9 ~ x4 + x7 + x8\nx4 ~~ x9", {}),
    "composite": (_HS, "c <~ 1*x1 + x2 + x3\nt =~ x4 + x5 + x6\ns =~ x7 + x8 + x9\nt + s ~ c", {}),
    "two composites": (_HS, COMPOSITES, {}),
    "composites, MLR": (_HS, COMPOSITES, {"estimator": "MLR"}),
    "composites, FIML": ("gaps in x4 to x6", COMPOSITES, {"missing": "fiml"}),
    "composites in groups": (_HS, COMPOSITES, SCHOOL | {"equal": ["loadings", "composite.weights"]}),
    "poor marker": ("weak", "f =~ z + x4 + x5 + x6\ng =~ x1 + x2 + x3", {}),
    "poor marker in groups": ("weak", "f =~ z + x4 + x5 + x6", SCHOOL | {"equal": SCALAR}),
    "poor ordinal marker": ("weak ratings", "f =~ z + x4 + x5 + x6", {"ordered": ["z", "x4", "x5", "x6"]}),
    "poor composite marker": ("weak", "c <~ z + x1 + x3\nt =~ x4 + x5 + x6\nt ~ c", {}),
    "interaction": (_HS, "x6 ~ x1 + x4 + x1:x4", {}),
    "Heywood case": (_HS, "f =~ x1 + x7 + x9\ng =~ x4 + x5 + x6\nf ~~ 0*g", {}),
    "democracy": (_PD, DEMOCRACY, {}),
    "growth": ("growth", GROWTH, {}),
    "growth with a predictor": ("growth", GROWTH + "i + s ~ x", {"estimator": "MLR"}),
    "covariance matrix": (_PD, DEMOCRACY, {"matrix": "cov"}),
    "correlation matrix": (_HS, THREE + "speed ~ ageyr", {"matrix": "corr"}),
    "MLR": (_HS, THREE, {"estimator": "MLR"}),
    "MLR with covariates": (_HS, THREE + "visual + textual ~ ageyr + sex", {"estimator": "MLR"}),
    "MLR with labels": (_PD, DEMOCRACY + "d := a - b", {"estimator": "MLR"}),
    "listwise": ("gaps", THREE, {}),
    "FIML": ("gaps", THREE, {"missing": "fiml"}),
    "FIML with no gap": (_HS, THREE, {"missing": "fiml"}),
    "FIML with covariates": ("gaps", THREE + "speed ~ agemo + grade", {"missing": "fiml"}),
    "FIML and MLR": ("gaps", THREE + "speed ~ grade", {"missing": "fiml", "estimator": "MLR"}),
    "FIML on forty items": ("forty", factors(4, 10), {"missing": "fiml"}),
    "configural": (_HS, THREE, SCHOOL),
    "metric": (_HS, THREE, SCHOOL | {"equal": ["loadings"]}),
    "scalar": (_HS, THREE, SCHOOL | {"equal": SCALAR}),
    "partial scalar": (_HS, THREE, SCHOOL | {"equal": SCALAR, "partial": ["x3 ~ 1", "x7~1"]}),
    "strict": (_HS, THREE, SCHOOL | {"equal": [*SCALAR, "residuals", "lv.variances", "lv.covariances", "means"]}),
    "values by group": (_HS, THREE.replace("x2", "c(a, b)*x2").replace("x5", "c(1, NA)*x5") + "d := a - b", SCHOOL),
    "one label in two groups": (_HS, MEDIATION, SCHOOL),
    "equal regressions": (_HS, THREE + "speed ~ grade + visual", SCHOOL | {"equal": ["loadings", "regressions"]}),
    "metric MLR": (_HS, THREE, SCHOOL | {"equal": ["loadings"], "estimator": "MLR"}),
    "scalar MLR": (_HS, THREE, SCHOOL | {"equal": SCALAR, "estimator": "MLR"}),
    "scalar FIML": ("gaps", THREE, SCHOOL | {"equal": SCALAR, "missing": "fiml", "estimator": "MLR"}),
    "ordinal": ("ratings", THREE, {"ordered": TESTS}),
    "binary": ("binary", THREE, {"ordered": TESTS}),
    "ordinal and continuous": ("mixed", THREE, {"ordered": ["x2", "x3", "x6", "x7", "x8"]}),
    "ordinal with covariates": ("ratings", THREE + "visual + textual + speed ~ ageyr + sex", {"ordered": TESTS}),
    "mixed with covariates": ("mixed", THREE + "speed ~ sex + visual", {"ordered": ["x2", "x3", "x6", "x7", "x8"]}),
    "ordinal paths": ("ratings", "t =~ x4 + x5 + x6\nx1 + x9 ~ t + sex\nx4 ~~ x9", {"ordered": TESTS}),
    "ordinal pairwise": ("ratings_gaps", THREE, {"ordered": TESTS, "missing": "pairwise"}),
    "ordinal configural": ("ratings", THREE, SCHOOL | {"ordered": TESTS}),
    "ordinal loadings": ("ratings", THREE, SCHOOL | {"ordered": TESTS, "equal": ["loadings"]}),
    "ordinal metric": ("ratings", THREE, SCHOOL | {"ordered": TESTS, "equal": ["loadings", "thresholds"]}),
    "ordinal scalar": ("ratings", THREE, SCHOOL | {"ordered": TESTS, "equal": [*SCALAR, "thresholds"]}),
    "binary configural": ("binary", THREE, SCHOOL | {"ordered": TESTS}),
    "binary metric": ("binary", THREE, SCHOOL | {"ordered": TESTS, "equal": ["loadings", "thresholds"]}),
    "binary scalar": ("binary", THREE, SCHOOL | {"ordered": TESTS, "equal": [*SCALAR, "thresholds"]}),
    "mixed strict": (
        "mixed",
        THREE,
        SCHOOL | {"ordered": ["x2", "x3", "x6", "x7", "x8"], "equal": [*SCALAR, "thresholds", "residuals"]},
    ),
    "ordinal bifactor": ("ratings", BIFACTOR, {"ordered": TESTS}),
    **{name: (source, script(model, call), {}) for name, (source, model, call) in SCRIPTS.items()},
    **{
        f"{title}, {design}": (f"survey of {source}", text, options | how)
        for design, how in DESIGNS.items()
        for title, (source, text, options) in {
            "factors": (_HS, THREE, {}),
            "paths": (_HS, MEDIATION, {"estimator": "MLR"}),
            "groups": (_HS, THREE + "speed ~ ageyr", SCHOOL | {"equal": SCALAR, "estimator": "MLR"}),
            "FIML": ("gaps", THREE, {"missing": "fiml", "estimator": "MLR"}),
            "ordinal": ("ratings", THREE, {"ordered": TESTS}),
            "mixed": ("mixed", THREE + "speed ~ sex", {"ordered": ["x2", "x3", "x6", "x7", "x8"]}),
        }.items()
    },
    "Likert": ("likert", factors(5, 5), {"ordered": [f"q{k}" for k in range(25)]}),
    "Likert in three groups": ("likert", factors(2, 5), {"group": "site", "equal": SCALAR, "estimator": "MLR"}),
}
"""By name: the table, the text, and the options of `engine.fit`. "matrix" fits that summary of the table instead."""

DIFFERENCES = [
    ("equal labels", "three factors"),
    ("scalar", "metric"),
    ("scalar MLR", "metric MLR"),
    ("ordinal metric", "ordinal configural"),
    ("ordinal loadings", "ordinal configural"),
    ("ordinal scalar", "ordinal metric"),
    ("binary metric", "binary configural"),
    ("binary scalar", "binary metric"),
]
WITH_INDICES = ["three factors", "democracy", "covariates", "scalar", "FIML", "MLR", "ordinal", "ordinal scalar"]
WITH_RELIABILITY = ["three factors", "ordinal", "FIML", "bifactor", "ordinal bifactor", "second order"]
WITH_HTMT = ["three factors", "ordinal", "FIML"]


def arguments(name):
    """The keywords of `engine.fit` for one case."""
    source, text, options = CASES[name]
    frame, options = table(source), dict(options)
    if summary := options.pop("matrix", None):
        return {"model": text, "covariance": getattr(frame, summary)(numeric_only=True), "rows": len(frame), **options}
    return {"model": text, "frame": frame, **options}
