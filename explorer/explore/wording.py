"""Plain sentences about a table and its models. They hold users' names: show them as text."""

from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from engine import Diagnostic, Graph, samples
from engine.core import Edge, and_list, chosen, counted, percent, spelled
from engine.evaluation import SHAPES, Stability, SweepPoint
from engine.polingam import CLAIMED, GROUNDS, METHODS
from engine.sem import Fit, GroupComparison
from explorer.study import Study
from explorer.study.checks import Survey
from explorer.study.found import CLEAR_BIC_GAP, Found, in_order

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_BACKGROUND = {"approximate", "few-rows", "gaps-kept", "gaussian", "nonlinear-link", "rating-scales", "untestable"}
"""Warnings that the graph shows by itself, or that ask nothing of the user."""
_MOST_LISTED = 5
_OFTEN = 0.2
REFERENCES = (
    "Jin et al. (2024). Structural estimation of partially observed linear non-Gaussian acyclic model: "
    "a practical approach with identifiability. ICLR.",
    "Rosseel, Y. (2012). lavaan: an R package for structural equation modeling. Journal of Statistical Software 48(2).",
)
FIT_TERMS = {
    "χ²": "How far the model's covariances lie from the data's. Near df for a right model.",
    "df": "Degrees of freedom: how many covariances are left to test the model.",
    "p": "The p-value of exact fit. On many rows even a useful model is rejected.",
    "CFI": "The share of the misfit of unrelated columns that the model removes. Above 0.95 is good.",
    "TLI": "Like CFI, with a penalty for each parameter. Above 0.95 is good.",
    "RMSEA": "Misfit for each degree of freedom, with its 90% interval. Below 0.06 is good.",
    "SRMR": "The typical difference between an observed and a modelled correlation. Below 0.08 is good.",
    "BIC": "Misfit plus a penalty for each parameter. Lower is better; a difference above 10 is strong evidence.",
    "Standing": "How far the BIC is behind the best, among models of the same columns and rows, all counted alike.",
}
GROUP_TEST = (
    "p tests that all groups have the same standardised weight, corrected for the number of edges. Such a weight also "
    "changes with a group's spread, so this is a first look and not a test of measurement invariance."
)
BENDS = "The relations here are not straight, so do not quote this figure alone: see the checks for nonlinearity."
SAME_ROWS = "A graph fits the rows that it was found in too well. Only fresh data can confirm it."
PROBABILITIES = (
    "“Joined” is the probability that the two are directly linked, and “Direction” that the first is a cause of the "
    f"second. An arrow needs a “Direction” of at least {CLAIMED:.0%}. A link without one (—) is undetermined."
)
RESAMPLING = (
    "The search is repeated on random samples of 63% of the rows. No row is repeated, because repeats would look "
    "like dependence to the tests. Each search uses what you have said about columns, but not about hidden causes. "
    "The shares are a guide, and are not probabilities."
)


def link(graph: Graph, edge: Edge, undetermined: Collection[Edge]) -> str:
    return spelled(edge, undetermined) if edge in graph.edges else f"{edge[0]} ↔ {edge[1]}"


def cautions(said: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The warnings that should change what the user does."""
    return [one for one in said if one.severity == "warning" and one.code not in _BACKGROUND]


def background(said: Collection[Diagnostic]) -> list[Diagnostic]:
    pressing = cautions(said)
    return [one for one in said if one not in pressing]


def kinds(study: Study) -> tuple[str, str]:
    """The words for this study's latents and its columns, such as abilities and tests."""
    return samples.table(study.table.sample).kinds if study.table.sample else ("hidden causes", "columns")


def in_full(study: Study, column: str) -> str:
    label = study.table.labels.get(column)
    return f"{column}: {label}" if label else column


def _number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else f"{count:,}"


def contents(study: Study) -> str:
    table, data = study.table, study.table.described
    if table.is_matrix:
        return f"This is a matrix of {len(table.frame)} variables, of which {len(table.columns)} are in use."
    rows, columns = counted(len(table.frame), "row"), counted(len(data.columns), "column")
    said = f"{rows}, with {len(table.columns)} of {columns} in use"
    gaps = f"; {data.incomplete_rows:,} of the rows have missing values, and are kept" * bool(data.incomplete_rows)
    words = any(column.answers for column in data.columns if column.name in table.columns)
    return f"The table has {said}{gaps}{'; answers in words are read as numbers' * words}."


def headline(study: Study, found: Found) -> str:
    """What the search found, in one sentence."""
    graph, (causes, columns) = found.graph, kinds(study)
    these = f"these {_number(len(graph.measured))} {columns}" if graph.measured[1:] else "this column"
    if not graph.latents:
        return f"No hidden cause shows in {these}{_strongest(found)}."
    measured = set(graph.measured)
    factors = [name for name in in_order(graph, study.rows.data.chosen) if measured.intersection(graph.children(name))]

    def sign(name: str) -> str:
        return (
            f"“{max(measured.intersection(graph.children(name)), key=lambda c: (abs(found.fit.weights[name, c]), c))}”"
        )

    lie = f"{_number(len(factors)).capitalize()} {causes} lie" if factors[1:] else "One hidden cause lies"
    named = [name for name in factors if name not in found.unnamed]
    signs = [sign(name) for name in factors if name in found.unnamed]
    if len(factors) > _MOST_LISTED:
        listed = f", among them {and_list(named[:_MOST_LISTED])}" * bool(named)
    elif named:
        listed = f": {and_list([*named, *(f'one seen most clearly in {column}' for column in signs)])}"
    else:
        listed = f", and {'show' if signs[1:] else 'shows'} most clearly in {and_list(signs)}"
    above = len(graph.latents) - len(factors)
    higher = f", with {_number(above)} more general {'ones' if above > 1 else 'one'} behind them" * bool(above)
    return f"{lie} behind {these}{listed}{higher}."


def _strongest(found: Found) -> str:
    sizes = found.fit.correlations | {edge: found.fit.weights[edge] for edge in found.graph.edges}
    if not sizes:
        return ", and no link either"
    a, b = max(sizes, key=lambda edge: abs(sizes[edge]))
    directed = len(found.graph.edges) - len(found.claims.undetermined)
    tie = f"the strongest of their {_number(len(sizes))} links" if len(sizes) > 1 else "their one link"
    ways = f"{_number(directed) if directed else 'none'} {'have' if directed > 1 else 'has'} a known direction"
    return f": {tie} joins {a} and {b}" + f", and {ways}" * (len(sizes) > 1)


def quality(found: Fit) -> str:
    own = found.reported
    if not (found.converged and found.identified) or found.df <= 0:
        return "cannot be judged"
    if own.p_value >= 0.05 and own.cfi < 0.9:  # if the columns are hardly related, CFI has nothing to measure
        return f"fits well (p = {own.p_value:.3f}, RMSEA {own.rmsea:.3f})"
    if own.p_value >= 0.05 or (own.cfi >= 0.95 and own.rmsea <= 0.06):
        word = "fits well"
    else:
        word = "fits only moderately" if own.cfi >= 0.9 and own.rmsea <= 0.1 else "fits poorly"
    return f"{word} ({'robust ' * (found.reported_kind == 'robust')}CFI {own.cfi:.3f}, RMSEA {own.rmsea:.3f})"


def sureness(found: Found, stability: Stability | None) -> str:
    """How far to trust the graph as a whole."""
    said = [f"As a linear model, this graph {quality(found.fit)}."] * (found.fit.df > 0 and found.fit.identified)
    if odds := [belief.link for edge, belief in found.claims.beliefs.items() if found.claims.link(edge)]:
        said.append(f"Its links have a probability of {between(odds)}.")
    if any(one.code == "few-rows" for one in found.warnings):
        said.append(f"{found.fit.rows:,} rows are few, so read it as a suggestion.")
    return " ".join([*said, *([steadiness(stability)] if stability else [])])


def between(probabilities: Collection[float]) -> str:
    return " to ".join(dict.fromkeys(map(percent, (min(probabilities), max(probabilities)))))


def found_by(found: Found) -> str:
    """The method behind a search's result, what its arrows rest on, and how many links are undetermined."""
    counts = Counter(found.claims.grounds.values())
    arrows = and_list(f"{counts[ground]} on {words}" for ground, words in GROUNDS.items() if counts[ground])
    claimed = f" Of its arrows, {arrows.replace(' on ', ' rest on ', 1)}." if arrows else ""
    said = f"The graph was found by {METHODS[found.search.result.method]}.{claimed.replace(' 1 rest ', ' 1 rests ')}"
    if loose := len(found.claims.undetermined):
        verb, each = ("is", "it") if loose == 1 else ("are", "each")
        said += f" {counted(loose, 'link')} {verb} undetermined, and the fit takes {each} in its likelier direction."
    return said + " What you said of its hidden causes was put in after the search." * found.edited


def links_key(found: Found, probabilities: bool) -> str:
    errors = "SE is a weight's standard error, which takes the graph as given and the data as roughly Gaussian."
    return f"{PROBABILITIES * probabilities} {errors} {chosen(found.claims.undetermined)}".strip()


def methods(study: Study, found: Found) -> str:
    """A paragraph for a paper. It cites `REFERENCES`."""
    own = "That method is Hidden Causes' own, and no part of the published algorithm. "
    return (
        f"{found_by(found)} {own * (found.search.result.method != 'phases')}"
        "PO-LiNGAM's phases (Jin et al., 2024) place variables by tests of the generalized independent noise (GIN) "
        f"condition, here at α = {study.work.search.alpha:g}, with a χ² test in place of that paper's HSIC. "
        "Models were fitted with lavaan's conventions (Rosseel, 2012). "
        f"{SAME_ROWS}"
    )


def rival(key: str, other: Found, found: Found) -> str:
    """How another method's graph compares with the study's."""
    if other.graph == found.graph:
        return "It gives the same graph" + (
            ", so the result does not rest on that assumption." if key in ("indicators", "plain") else "."
        )
    graph, gap = other.graph, other.fit.bic - found.fit.bic
    among = sum(set(edge) <= set(graph.measured) for edge in graph.edges)
    said = f"It has {counted(len(graph.latents), 'hidden cause')}, and {counted(among, 'direct link')} between columns."
    if other.fit.rows != found.fit.rows or set(graph.measured) != set(found.graph.measured):
        return said
    if abs(gap) <= CLEAR_BIC_GAP:
        return f"{said} It fits about as well as the found graph, so only what you know of the columns can choose."
    return f"{said} It fits {'worse' if gap > 0 else 'better'} than the found graph, by {abs(gap):,.0f} in BIC."


def first_leaf(study: Study, published: Found, found: Found) -> str:
    """The step at which the published algorithm first makes one column the cause of another."""
    leaf = published.search.first_leaf
    assert leaf
    cause, effect = study.names[leaf.cause], study.names[leaf.effect]
    both = [
        f"{study.names[n]} ({n})" if len(n) < len(study.names[n]) else study.names[n] for n in (leaf.effect, leaf.cause)
    ]
    said = (
        "It works in phases, and the first looks for a column that is just an effect of others. "
        f"At step {leaf.step}, {both[0]} passes as an effect of {both[1]}, with p = {leaf.p_value:.2g}."
    )
    shared = [
        name
        for name in found.graph.parents(effect)
        if name in found.graph.latents and cause in found.graph.children(name)
    ]
    if not shared or set(published.graph.parents(cause)) & set(published.graph.parents(effect)):
        return said
    codes = {one.code for one in published.warnings}
    causes = {"few-rows": f"only {published.fit.rows:,} rows", "gaussian": "nearly Gaussian columns"}
    if weak := [words for code, words in causes.items() if code in codes]:
        said += f" With {and_list(weak)}, the test is too weak to refute that."
    return f"{said} The column is then set aside, so the phase that looks for hidden causes misses {shared[0]}."


def p_text(p: float) -> str:
    return "" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def gaussianity(survey: Survey) -> str:
    """How much the columns' shapes can say about direction."""
    shapes = survey.shapes
    none, mild, clear = (int((shapes["shape"] == shape).sum()) for shape in SHAPES)
    parts = [f"{n} {shape}" for n, shape in ((clear, SHAPES[2]), (mild, SHAPES[1]), (none, "Gaussian-looking")) if n]
    outlook = (
        "That is what lets the GIN test tell causes from effects."
        if not survey.signal.gaussian
        else "Directions come from non-Gaussian shapes, and mild ones seldom suffice: expect many to stay undetermined."
    )
    if survey.signal.rounded:
        outlook = "Most take only a few values. A short scale makes such shapes by itself, so no direction is reliable."
    return f"Of {counted(len(shapes), 'column')}: {and_list(parts)}. {outlook}"


def pairs(p_values: pd.DataFrame, alpha: float) -> str:
    size = len(p_values)
    return (
        f"{(p_values.to_numpy() > alpha).sum() // 2:,} of {size * (size - 1) // 2:,} pairs pass at α = {alpha:g}: some "
        "mix of the two is independent of all other columns, as when one hidden cause is behind both. Blocks suggest "
        "clusters. Numbers are p-values, × is rejected, and pale blue marks the nearest misses."
    )


def steadiness(stability: Stability) -> str:
    """The gist of a resampling."""
    latents = len(stability.graph.latents)
    same = stability.latent_counts.get(latents, 0)
    text = f"{same:.0%} of {counted(stability.resamples, 'resample')} had {counted(latents, 'hidden cause')}, as here."
    if stability.links:
        steady = sum(share >= 0.8 for share in stability.links.values())
        text += f" {steady} of its {counted(len(stability.links), 'link')} came back in at least 80% of them."
    return text


def without_latents(study: Study, stability: Stability) -> str:
    """What it means if many resamples lose all the hidden causes."""
    share = stability.latent_counts.get(0, 0)
    if not stability.graph.latents or study.work.search.indicators_only or share < _OFTEN:
        return ""
    return (
        f"{share:.0%} had none: on fewer rows, direct links between the columns can explain them as well. If you know "
        "that no column causes another, say so under “What I know”, and resample again."
    )


def sweep(points: Collection[SweepPoint]) -> str:
    count = len({point.graph for point in points})
    return f"These levels give {count} different graphs." if count > 1 else "Every level gives the same graph."


def group_differences(comparison: GroupComparison, undetermined: Collection[Edge]) -> str:
    differing = [spelled(edge, undetermined) for edge, p in comparison.p_values.items() if p < 0.05]
    if not differing:
        return "No weight differs between the groups by more than chance would explain."
    return f"The groups differ by more than chance (p < 0.05) in {and_list(differing, 5)}."
