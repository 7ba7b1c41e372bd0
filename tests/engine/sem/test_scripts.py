"""What a script's call of lavaan does to a fit. test_lavaan.py holds the reference figures of each option."""

import pytest

from benchmarks.lavaan_cases import TESTS, THREE, script, table
from engine import InputError, fit, invariance
from engine.sem import with_parameter

HS, RATINGS = table("holzinger_swineford"), table("ratings")
MODEL = f"m <- '{THREE}'\n"
GROUPS = 'group = "school", group.equal = "loadings"'


def codes(found):
    return [said.code for said in found.warnings]


@pytest.mark.parametrize(
    "text",
    [
        f"{MODEL}fit <- lavaan::cfa(\n  m, # the model (three factors)\n  data = d,\n  {GROUPS}\n)\nsummary(fit)",
        f"{MODEL}by = 'school'; same <- c('loadings')\ncfa(data = d, model = m, group = by, group_equal = same)",
        f"{MODEL}fit <- m |> cfa(d, {GROUPS}, verbose = TRUE, std.ov = FALSE, cluster = NULL, se = 'standard')",
        f"{MODEL}fit <- d %>% cfa(m, data = ., {GROUPS})",
        f"other <- 'f =~ x1 + x2 + x3'\n{MODEL}cfa(m, d, {GROUPS})\ncfa(other, d)",
        f"m <- 'f =~ x1 + x2 + x3'\n{MODEL}cfa(m, read.csv('a.csv'), {GROUPS})\nm <- 'g =~ x4 + x5'",
        f"a <- 'visual =~ x1 + x2 + x3'\nb <- paste(a, '{THREE[23:]}', sep = '\\n')\ncfa(b, d, {GROUPS})",
        f"cfa('{THREE}', HolzingerSwineford1939, {GROUPS})".replace('"', "“", 1).replace('"', "”", 1),
        "> m <- '" + THREE.replace("\n", "\n+ ") + f"'\n> cfa(m, d,\n+ {GROUPS})\nlavaan 0.7-2 ended normally",
        f"```r\r\n{MODEL}# cfa(m, d)\r\nsem(m, d, {GROUPS})\r\n```",
    ],
)
def test_the_first_call_is_obeyed_however_it_is_written(text):
    found = fit(text, HS)
    assert (found.chi2, found.df) == (pytest.approx(124.044, abs=5e-4), 54)
    assert "'group.equal'" in found.warnings[0]


@pytest.mark.parametrize("given", ["TRUE", "names(d)", "items", "c(paste0('x', 1:8), 'x9')"])
def test_ordered_as_people_give_it(given):
    text = f"items <- paste('x', 1:9, sep = '')\n{MODEL}cfa(m, data = d, ordered = {given})"
    assert fit(text, RATINGS).chi2 == pytest.approx(fit(THREE, RATINGS, ordered=TESTS).chi2)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        ("cfa(parameterization = 'theta', ordered = TRUE)", "'parameterization' to 'theta'"),
        ("cfa(estimator = 'MLM')", "'estimator' to 'MLM'"),
        ("cfa(estimator = 'ML', ordered = TRUE)", "'estimator' to 'ML'"),
        ("cfa(estimator = 'MLR', se = 'standard')", "'se' to 'standard'"),
        ("cfa(missing = 'ml.x')", "'missing' to 'ml.x'"),
        ("cfa(test = 'bollen.stine')", "'test' to 'bollen.stine'"),
        ("cfa(mimic = 'Mplus')", "'mimic' to 'Mplus'"),
        ("cfa(effect.coding = TRUE)", "'effect.coding' to 'TRUE'"),
        ("cfa(no.such = 1)", "'no.such'"),
        ("cfa(std.lv = !FALSE)", "'std.lv' to '!FALSE', which only R"),
        ("cfa(ordered = names(d)[7:15])", "'ordered' to"),
        ("cfa(group = c('a') + c('b'))", "'group' to"),
        ("bcfa()", r"bcfa\(\) is not supported"),
        ("sem.mi()", r"sem.mi\(\) is not supported"),
    ],
)
def test_what_a_call_asks_in_vain_is_refused_by_name(call, named):
    with pytest.raises(InputError, match=f"Line 5: .*{named}"):
        fit(script(THREE, call), RATINGS)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("cfa(m, data = subset(d, sex == 1))", "'data' to 'subset"),
        ("cfa(m, d[d$sex == 1, ])", "'data' to"),
        ("m <- gsub('x1', 'x2', m)\ncfa(m, d)", "build this model from parts"),
        ("v <- c('x1', 'x2')\nv[2] <- 'x3'\ncfa(m, d, ordered = v)", "'ordered' to 'v'"),
        ("v <- 'x1'\n" + "v <- c(v, v)\n" * 60 + "cfa(m, d, ordered = v)", "'ordered' to 'v'"),
    ],
)
def test_code_that_would_have_to_run_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        fit(MODEL + lines, HS)


def test_changes_to_the_data_are_named_and_loading_it_is_not():
    loaded = f"d <- read.csv('a.csv', na.strings = '')\n{MODEL}"
    assert codes(fit(loaded + "cfa(m, d)\nd$x1 <- 0", HS)) == ["script"]
    changed = fit(loaded + "d[, 7:15] <- lapply(d[, 7:15], ordered)\nd <- na.omit(d)\ncfa(m, d)", HS)
    assert "in lines 6 and 7" in changed.warnings[1]
    assert "in line 6," in fit(loaded + "d %>% filter(sex == 1) %>% cfa(m, data = .)", HS).warnings[1]


def test_an_argument_overrules_the_script_and_says_so():
    found = fit(script(THREE, "cfa(estimator = 'MLR')"), HS, estimator="ML")
    assert (found.estimator, codes(found)) == ("ML", ["script", "script-overruled"])


def test_a_script_keeps_its_call_when_it_is_fitted_again_or_changed():
    first = fit(script(THREE + "x7 ~~ 0*x8", f"cfa({GROUPS})"), HS)
    assert fit(first.model, HS).df == first.df == 54
    assert fit(with_parameter(first.model, "visual", "=~", "x9"), HS).df == 53
    assert fit(with_parameter(first.model, "x7", "~~", "x8"), HS).df == 52
    steps = invariance(first.model, HS)
    assert (steps.table["df"].tolist()[:3], "group.equal" in steps.warnings[1]) == ([48, 54, 60], True)


def test_a_matrix_takes_its_rows_from_the_script():
    found = fit(f"{MODEL}cfa(m, sample.cov = S, sample.nobs = 301)", covariance=HS[TESTS].cov())
    assert found.chi2 == pytest.approx(85.3055, abs=1e-4)
