"""`fit` against lavaan's figures, which `python -m benchmarks.lavaan_reference figures` stores."""

import json
import math
from functools import cache
from pathlib import Path

import pytest

import engine
from benchmarks import lavaan_cases as cases
from engine.sem import difference

pytestmark = pytest.mark.own_seed
LAVAAN = json.loads((Path(__file__).parent / "files" / "lavaan.json").read_text(encoding="utf-8"))
MEASURES = {name: case["measures"] for name, case in LAVAAN["cases"].items()}


@cache
def fitted(name):
    return engine.fit(**cases.arguments(name))


def by_name(table):
    return {(row.lhs, row.op, row.rhs, row.group): row for row in table.itertuples()}


@pytest.mark.parametrize("name", cases.CASES)
def test_measures_of_fit_agree(name):
    found, theirs = fitted(name), MEASURES[name]
    theirs = {key: value for key, value in theirs.items() if value is not None and "robust" not in key}
    ours = {"chisq": found.chi2, "df": found.df, "logl": found.log_likelihood, "chisq.scaled": found.scaled_chi2}
    ours |= {key: getattr(found, key) for key in ("cfi", "tli", "rmsea", "srmr", "bic")}
    ours |= {"cfi.scaled": found.scaled.cfi, "rmsea.scaled": found.scaled.rmsea} if found.scaled else {}
    if name == "composites in groups":  # lavaan takes both groups' 12 fixed covariances from each group's moments
        theirs = {key: theirs[key] for key in ("chisq", "logl", "bic", "srmr")} | {"df": theirs["df"] + 24}
    assert (found.converged, found.identified) == (True, True)
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", [name for name, own in MEASURES.items() if "cfi.robust" in own and own["df"]])
def test_robust_indices_agree_or_are_as_absent(name):
    found, theirs = fitted(name).robust, MEASURES[name]
    theirs = [theirs[f"{key}.robust"] for key in ("cfi", "tli", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper")]
    ours = [found.cfi, found.tli, found.rmsea, *found.rmsea_interval]
    assert ours == pytest.approx([math.nan if x is None else x for x in theirs], rel=1e-3, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("name", cases.CASES)
def test_estimates_and_errors_agree(name):
    ours, theirs = by_name(fitted(name).parameters), LAVAAN["cases"][name]["parameters"]
    assert set(ours) == {tuple(row[:4]) for row in theirs}
    # `f =~ f` only declares a latent that has no indicators.
    for *key, est, se, std, std_se in (row for row in theirs if row[1:3] != ["=~", row[0]]):
        row, se = ours[tuple(key)], se or 0  # lavaan gives no error for a parameter at its bound
        # lavaan's optimiser stops about a ten-thousandth of a standard error short.
        assert (key, row.est) == (key, pytest.approx(est, rel=1e-3, abs=1e-6 + 3e-4 * se))
        assert (key, row.se) == (key, pytest.approx(se, rel=1e-3, abs=1e-6))
        if std is not None:
            assert (key, row.std, row.std_se) == (key, *(pytest.approx(x, rel=1e-3, abs=1e-4) for x in (std, std_se)))


@pytest.mark.parametrize("name", cases.WITH_INDICES)
def test_modification_indices_agree(name):
    ours, theirs = by_name(fitted(name).modification_indices), LAVAAN["cases"][name]["indices"]
    assert next(iter(ours.values())).mi == pytest.approx(theirs[0][4], rel=1e-3)
    for *key, mi, epc in theirs:
        assert (key, ours[tuple(key)].mi, ours[tuple(key)].epc) == (
            key,
            *(pytest.approx(x, rel=1e-3) for x in (mi, epc)),
        )


@pytest.mark.parametrize("name", cases.WITH_RELIABILITY)
def test_reliability_agrees_with_semtools(name):
    ours, theirs = fitted(name).reliability, LAVAAN["cases"][name]["scales"]
    for column in ("alpha", "omega_h", "ave"):
        wanted = {factor: math.nan if value is None else value for factor, value in theirs[column].items()}
        assert ours.loc[list(wanted), column].to_dict() == pytest.approx(wanted, abs=1e-4, nan_ok=True)
    if "g" in ours.index:
        assert [ours.loc["g", "omega"]] == pytest.approx(list(theirs["total"].values()), abs=1e-4)
    else:
        assert ours["omega"].tolist() == pytest.approx(ours["omega_h"].tolist())


@pytest.mark.parametrize("name", cases.WITH_HTMT)
def test_htmt_agrees_with_semtools(name):
    assert fitted(name).htmt.to_numpy().tolist() == [
        pytest.approx(row, abs=1e-4) for row in LAVAAN["cases"][name]["htmt"]
    ]


@pytest.mark.parametrize("theirs", LAVAAN["differences"], ids=lambda test: test["restricted"])
def test_difference_tests_agree(theirs):
    ours = difference(fitted(theirs["free"]), fitted(theirs["restricted"]))
    assert (ours.chi2, ours.df) == pytest.approx((theirs["chi2"], theirs["df"]), rel=1e-3)
