"""Plain sentences about a table and its models. They hold users' names: show them as text."""

from collections import Counter
from collections.abc import Collection, Mapping

import pandas as pd

from engine import Graph
from engine.core import Edge, and_list, counted, spelled
from engine.evaluation import SHAPES, Stability
from engine.polingam import CLAIMED, GROUNDS, METHODS, Ground
from engine.sem import GroupComparison
from explorer.explore.study import Candidate, Survey

ABOUT = {
    "indicators": "Assumes that no column causes anything, as with the scores of a test battery.",
    "plain": "Assumes nothing about who may cause whom.",
    "textbook": "The model that this table is usually given.",
    "own": "The graph that you drew or typed.",
    "published": "PO-LiNGAM's three phases and nothing else.",
    "paper": "The clusters that Jin et al. (2024) report, with the links among them left free.",
}
REFERENCES = (
    "Jin et al. (2024). Structural estimation of partially observed linear non-Gaussian acyclic model: "
    "a practical approach with identifiability. ICLR.",
    "Rosseel, Y. (2012). lavaan: an R package for structural equation modeling. Journal of Statistical Software 48(2).",
)
FIT_TERMS = {
    "χ²": "How far the model's covariances lie from the data's. Near df for a right model.",
    "df": "Degrees of freedom: how many covariances are left to test the model.",
    "p": "Of the hypothesis that the model is exact. On many rows even a useful model is rejected.",
    "CFI": "The share of the misfit of unrelated columns that the model removes. Above 0.95 is good.",
    "TLI": "Like CFI, with a charge for each parameter. Above 0.95 is good.",
    "RMSEA": "Misfit for each degree of freedom, with its 90% interval. Below 0.06 is good.",
    "SRMR": "The typical gap between a real and a modelled correlation. Below 0.08 is good.",
    "BIC": "Misfit plus a charge for each parameter. Lower is better; a gap above 10 is strong evidence.",
}
GROUP_TEST = (
    "p tests that all groups have the same standardised weight, corrected for the number of edges. Such a weight also "
    "changes with a group's spread, so this is a first look and not a test of measurement invariance."
)
SAME_ROWS = "A graph found in these rows is flattered by its fit to them. Only fresh data can confirm it."
PROBABILITIES = (
    "“Joined” is the probability that the two are directly linked, and “Direction” that the first is a cause of the "
    f"second. An arrow is claimed from {CLAIMED:.0%}; a link without one (—) is undetermined."
)
RESAMPLING = (
    "The search is repeated on random samples of 63% of the rows. No row is repeated, because repeats would look "
    "like dependence to the tests. Read the shares as a guide, and not as probabilities."
)


def link(graph: Graph, edge: Edge, undetermined: Collection[Edge]) -> str:
    return spelled(edge, undetermined) if edge in graph.edges else f"{edge[0]} ↔ {edge[1]}"


def ground_words(model: Candidate) -> dict[Ground, str]:
    """One search assumes something that the user never typed."""
    return {**GROUNDS, "knowledge": "the assumptions made"} if model.key == "indicators" else GROUNDS


def found_by(model: Candidate) -> str:
    """The method behind a search's result, what its arrows rest on, and how many links are undetermined."""
    assert model.method
    counts, words = Counter(model.claims.grounds.values()), ground_words(model)
    arrows = and_list(f"{counts[ground]} on {words[ground]}" for ground in GROUNDS if counts[ground])
    claimed = f" Of its arrows, {arrows.replace(' on ', ' rest on ', 1)}." if arrows else ""
    said = f"Found by {METHODS[model.method]}.{claimed.replace(' 1 rest ', ' 1 rests ')}"
    if loose := len(model.claims.undetermined):
        verb, each = ("is", "it") if loose == 1 else ("are", "each")
        said += f" {counted(loose, 'link')} {verb} undetermined, and the fit takes {each} the way that it leans."
    return said


def headline(model: Candidate, names: Mapping[str, str]) -> str:
    """What a search found, in one sentence."""
    graph, own = model.graph, []
    for latent in graph.latents[:5]:
        children = [names.get(name, name) for name in graph.children(latent) if name in graph.measured]
        behind = and_list(children if len(children) <= 5 else [*children[:3], f"{len(children) - 3} more"])
        own.append(f"{names.get(latent, latent)} behind {behind or 'other latents'}")
    links = counted(len(graph.edges) + len(graph.bidirected), "link")
    found = f"{counted(len(graph.latents), 'latent')}: {'; '.join(own)}" if own else f"no latent, and {links}"
    return f"The search found {found}{'; and more' * (len(graph.latents) > 5)}."


def methods(models: Mapping[str, Candidate], alpha: float) -> str:
    """A paragraph for a paper: what produced each graph, and how it was fitted. It cites `REFERENCES`."""
    parts = [
        f"“{model.title}” was found by {METHODS[model.method]}." if model.method else f"“{model.title}” was specified."
        for model in models.values()
    ]
    if any(model.method for model in models.values()):
        parts.append(
            "PO-LiNGAM's phases (Jin et al., 2024) place variables by tests of the generalized independent noise (GIN) "
            f"condition, here at α = {alpha:g}, with a χ² test in place of that paper's HSIC."
        )
    if any(model.method not in (None, "phases") for model in models.values()):
        parts.append(
            "The score search and the factor analysis are Hidden Causes' own additions, and no part of the published "
            "algorithm."
        )
    if any(model.claims.undetermined for model in models.values()):
        parts.append("A link whose direction is undetermined was fitted in the direction to which it leans.")
    parts.append(
        "Each graph was fitted by maximum likelihood, with lavaan's conventions (Rosseel, 2012), and the graphs are "
        "compared by BIC. A graph that was found is fitted to the rows in which it was found."
    )
    return " ".join(parts)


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
        outlook = "Most take only a few values. A short scale makes such shapes by itself, so trust no direction."
    return f"Of {counted(len(shapes), 'column')}: {and_list(parts)}. {outlook}"


def pairs(p_values: pd.DataFrame, alpha: float) -> str:
    size = len(p_values)
    return (
        f"{(p_values.to_numpy() > alpha).sum() // 2:,} of {size * (size - 1) // 2:,} pairs pass at α = {alpha:g}: some "
        "mix of the two is independent of all other columns, as when one hidden cause is behind both. Blocks suggest "
        "clusters. On many rows small flaws reject too, so pale blue marks the nearest misses."
    )


def difference(models: Mapping[str, Candidate]) -> str:
    """Why the two searches disagree, or that they do not."""
    plain, limited = models["plain"], models["indicators"]
    causes = [edge for edge in plain.graph.edges if edge[0] in plain.graph.measured]
    gap = limited.fit.bic - plain.fit.bic
    if not causes and _outline(plain.graph) == _outline(limited.graph):
        agreed = "The two searches group the columns alike, so the grouping does not rest on the assumption."
        return agreed if abs(gap) < 0.5 else f"{agreed} They differ only in how the hidden causes are linked."
    if causes:
        examples = and_list([spelled(edge, plain.claims.undetermined) for edge in causes[:2]])
        why = (
            f"The searches differ because the plain one lets columns be causes: it has {counted(len(causes), 'link')} "
            "in which a column may be the cause "
            f"({'such as ' * (len(causes) > 2)}{examples}). A chain among columns can mimic a hidden common cause."
        )
    else:
        why = "Neither result has a column as a cause, yet the searches took different paths to different groups."
    if abs(gap) <= 10:
        verdict = f"Their BIC is only {abs(gap):.1f} apart, so fit cannot choose: what you know of the columns must."
    elif gap < 0:
        verdict = f"The indicators-only model fits better, by {-gap:,.0f} in BIC."
    else:
        verdict = f"The plain model fits better, by {gap:,.0f} in BIC" + (
            ": either columns do affect columns, or some share more than their factor." if causes else "."
        )
    return f"{why} {verdict}"


def _outline(graph: Graph) -> set[frozenset[str]]:
    return {frozenset(graph.children(latent)) - set(graph.latents) for latent in graph.latents} - {frozenset()}


def steadiness(stability: Stability) -> str:
    """The gist of a resampling."""
    latents = len(stability.graph.latents)
    same = stability.latent_counts.get(latents, 0)
    text = f"{same:.0%} of {counted(stability.resamples, 'resample')} had {counted(latents, 'hidden cause')}, as here."
    if stability.links:
        steady = sum(share >= 0.8 for share in stability.links.values())
        text += f" {steady} of its {counted(len(stability.links), 'link')} came back in at least 80% of them."
    return text


def group_differences(comparison: GroupComparison, undetermined: Collection[Edge]) -> str:
    differing = [spelled(edge, undetermined) for edge, p in comparison.p_values.items() if p < 0.05]
    if not differing:
        return "No weight differs between the groups by more than chance would explain."
    shown = differing if len(differing) <= 5 else [*differing[:4], f"{len(differing) - 4} more"]
    return f"The groups differ by more than chance (p < 0.05) in {and_list(shown)}."
