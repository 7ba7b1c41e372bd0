"""Correlation and covariance matrices, as programs save them and as papers print them."""

import io

import numpy as np
import pandas as pd
import pytest

import engine
from engine import InputError, read_table

R = np.array([[1, 0.5, 0.4, -0.3], [0.5, 1, 0.35, -0.25], [0.4, 0.35, 1, -0.2], [-0.3, -0.25, -0.2, 1]])
FRAME = pd.DataFrame(R, list("abcd"), list("abcd"))
LOWER = np.tri(4, dtype=bool)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False),
        FRAME.to_csv(sep=";", decimal=","),
        FRAME.to_csv(sep=" ", index_label=False),
        FRAME.to_csv(header=False),
        FRAME.to_string(),
        FRAME.iloc[::-1].to_csv(),
        FRAME.where(LOWER).to_csv(),
        FRAME.where(LOWER.T).to_csv(na_rep="NA"),
        FRAME.where(LOWER).to_csv(index=False),
        FRAME.where(LOWER, 0).to_csv(),
        FRAME.where(LOWER & ~LOWER.T).to_csv(),
        "a,b,c,d\n1\n.5,1\n.4,.35,1\n-.3,-.25,-.2,1",
        "a,b,c,d\n.5\n.4,.35\n-.3,-.25,-.2",
        ",a,b,c\nb,.5,,\nc,.4,.35,\nd,-.3,-.25,-.2",
        ",b,c,d\na,.5,.4,-.3\nb,,.35,-.25\nc,,,-.2",
        "ROWTYPE_,VARNAME_,a,b,c,d\nN,,90,90,90,90\n"
        + FRAME.set_axis([["CORR"] * 4, list("abcd")]).to_csv(header=False),
        "a 1\nb .5 1\nc .4 .35 1\nd -.3 -.25 -.2 1",
        "a b c d\n1 .5 .4 -.3\n1 .35 -.25\n1 -.2\n1",
        "Table 2\n\nVariable,1,2,3,4\n1. a,—,,,\n2. b,.50**,—,,\n"
        "3. c,.40**,.35*,—,\n4. d,−.30,−.25,−.20,—\nNote. *p < .05",
        "Variable,M,1,2,3\n1. a,3.1,,,\n2. b,2.2,.5,,\n3. c,4,.4,.35,\n4. d,1,-.3,-.25,-.2",
        ",a,b,c,d\na,(.81)\nb,.5,(.9)\nc,.4,.35,(.7)\nd,-.3,-.25,-.2,(.88)",
    ],
)
def test_the_same_matrix_however_it_was_written(text):
    table = read_table(text.encode())
    pd.testing.assert_frame_equal(table.matrix, FRAME)
    assert [warning.code for warning in table.warnings] == ["matrix"]


def test_a_bare_triangle_and_a_workbook():
    np.testing.assert_array_equal(read_table(b"1\n.5 1\n.4 .35 1\n-.3 -.25 -.2 1").matrix, R)
    FRAME.where(LOWER).to_excel(file := io.BytesIO())
    pd.testing.assert_frame_equal(read_table(file.getvalue()).matrix, FRAME)


def test_spreads_under_the_correlations_make_covariances():
    table = read_table((FRAME.to_csv() + "Mean,1,2,3,4\nSD,2,1,1,3\n").encode())
    np.testing.assert_allclose(table.matrix, R * np.outer([2, 1, 1, 3], [2, 1, 1, 3]))


@pytest.mark.parametrize("triangle", [False, True])
def test_a_large_matrix(triangle):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 320))).add_prefix("v").corr().round(4)
    table = read_table((wide.where(np.tri(320, dtype=bool)) if triangle else wide).to_csv().encode())
    np.testing.assert_array_equal(table.matrix, wide)


def test_a_slip_in_one_triangle_is_named():
    with pytest.raises(InputError, match=r"'a' and 'c' have 0\.44 above the diagonal and 0\.4 below"):
        read_table(FRAME.to_csv().replace("0.5,0.4", "0.5,0.44").encode())
    with pytest.raises(InputError, match="no number for 'a' and 'c'"):
        read_table(FRAME.to_csv().replace("0.4", "").encode())


def test_a_square_table_of_cases_is_no_matrix():
    assert read_table(b"a,b,c\n1.5,2,3\n2,1,0.5\n3,5,1").matrix is None


def test_a_matrix_is_never_taken_for_cases_and_fits_as_its_rows_do():
    rows = engine.simulate(engine.parse_graph("f =~ a + b + c + d"), 400, kind="modest")
    table = read_table(rows.cov().where(LOWER).to_csv().encode())
    for misuse in (engine.discover, lambda frame: engine.fit("f =~ a + b + c", frame)):
        with pytest.raises(InputError, match="number of rows"):
            misuse(table.frame)
    model = "f =~ a + b + c + d"
    assert engine.fit(model, covariance=table.matrix, rows=400).chi2 == pytest.approx(engine.fit(model, rows).chi2)
