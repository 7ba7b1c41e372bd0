"""Can the search's probabilities be trusted, and does it ever collapse? On seeds that the fitting did not use."""

import numpy as np
import pandas as pd

import engine
from benchmarks import simulator
from benchmarks.discovery_accuracy import f1s
from benchmarks.figures import ROOT, Figures, Size, at_most, share, timed
from benchmarks.graphs import cases
from benchmarks.scoring import outcomes
from engine.polingam import GROUNDS

PLOT = ROOT / "docs" / "calibration.svg"
GROUPS = {"fitted kinds": (simulator.FITTED, 10), "other kinds": (simulator.HELD_OUT, 20)}
"""With the number of tables of each kind."""
TOLERANCE, FALSE_IN_ALL, FALSE_IN_A_KIND = 0.05, 0.03, 0.08
BANDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
NOISES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rare events": lambda rng, shape: rng.random(shape) < rng.uniform(0.01, 0.05, shape[1]),
    "small counts": lambda rng, shape: rng.poisson(0.1, shape),
    "ratings": lambda rng, shape: rng.binomial(4, 0.8, shape),
}


def judged(kind: str, seed: int) -> tuple[int, pd.DataFrame] | None:
    """One table's number of true edges, and its links with what the truth says of them."""
    frame, truth = simulator.table(kind, seed)
    try:
        found = engine.discover(frame, **frame.attrs)
    except engine.InputError:  # a flaw left a column constant, or the same as another
        return None
    said = pd.DataFrame(outcomes(found.graph, truth).values(), columns=["joined", "causes", "reversed"], dtype=bool)
    links = found.links.join(said).assign(kind=kind, claimed=[edge in found.grounds for edge in found.graph.edges])
    links["loading"] = (links.ground == GROUNDS["indicators"]) & (found.method == "measurement")
    return len(truth.edges), links


def bands(links: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For links and for directions: how many edges fall in each band, their mean probability, and the share right."""
    return {
        stated: links.groupby(pd.cut(links[stated], BANDS), observed=True).agg(
            edges=(stated, "size"), stated=(stated, "mean"), right=(right, "mean")
        )
        for stated, right in (("link", "joined"), ("direction", "causes"))
    }


def false_claims(links: pd.DataFrame, target: float) -> tuple[str, ...]:
    claims = links[links.claimed]
    parts = claims, claims[claims.loading], claims[~claims.loading]
    every, *apart = (share((~part.causes).sum(), len(part), ".1%") for part in parts)
    return every, at_most((~claims.causes).mean(), target, "{:.0%}"), *apart


def calibration(size: Size) -> Figures:
    panels, found = {}, []
    columns = "false claims", "target", "among loadings", "among other arrows"
    yield "tables", "true edges claimed", *columns
    for title, (kinds, count) in GROUPS.items():
        runs = [run for kind in size.cases(kinds) for seed in size.seeds(count) if (run := judged(kind, seed))]
        links = pd.concat([links for _, links in runs if len(links)], ignore_index=True)
        claimed = (links.claimed & links.joined & links.causes).sum() / sum(edges for edges, _ in runs)
        yield f"{len(runs)} of the {len(kinds)} {title}", f"{claimed:.0%}", *false_claims(links, FALSE_IN_ALL)
        panels[title] = bands(links)
        found.append(links.assign(group=title.split()[0]))
    yield "The single kinds with the largest share of false claims, which include every one that misses its target:"
    yield "kind", *columns
    claims = pd.concat(found).query("claimed")
    false = 1 - claims.groupby("kind").causes.mean()
    for kind in false.nlargest(max(5, (false > FALSE_IN_A_KIND).sum())).index:
        own = claims[claims.kind == kind]
        yield f"{kind} ({own.group.iloc[0]})", *false_claims(own, FALSE_IN_A_KIND)
    yield "The points of the plot that lie farthest from the diagonal:"
    yield "tables", "probability of", "range", "edges", "mean stated", "share right", "target for the gap"
    for title, panel in panels.items():
        for name, band in panel.items():
            gaps = (band.stated - band.right).abs()
            for at in gaps.nlargest(max(1, (gaps > TOLERANCE).sum())).index:
                cells = f"{band.edges[at]:,}", f"{band.stated[at]:.3f}", f"{band.right[at]:.3f}"
                yield title, name, f"{at.left:g} to {at.right:g}", *cells, at_most(gaps[at], TOLERANCE, "{}")
    if not size.quick:
        PLOT.write_text(plot(panels), encoding="utf-8")


def plot(panels: dict[str, dict[str, pd.DataFrame]]) -> str:
    """As SVG: a square for each panel, with the diagonal on which right probabilities lie."""
    parts = ['<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 380" font-family="sans-serif" font-size="13">']
    parts.append('<rect width="760" height="380" fill="white"/>')
    for at, (title, panel) in enumerate(panels.items()):
        parts.append(f'<g transform="translate({65 + 375 * at} 330)" text-anchor="middle">')
        parts.append('<path d="M0-15 285-300H300V-285L15 0H0Z" fill="#eee"/>')
        parts.append('<path d="M0 0V-300H300V0H0L300-300" fill="none" stroke="#777"/>')
        parts.append(f'<text x="150" y="-310" font-weight="bold">{title.capitalize()}, new seeds</text>')
        parts.append('<text x="150" y="40">Stated probability</text>')
        parts.append('<text transform="translate(-45 -150) rotate(-90)">Share that is right</text>')
        for tick in (0, 0.25, 0.5, 0.75, 1):
            parts.append(f'<text x="{300 * tick}" y="18">{tick}</text><text x="-20" y="{4 - 300 * tick}">{tick}</text>')
        for k, ((name, band), mark, colour) in enumerate(zip(panel.items(), "●▲", ("#0072b2", "#d55e00"), strict=True)):
            for x, y in zip(300 * band.stated, -300 * band.right, strict=True):
                parts.append(f'<text x="{x:.0f}" y="{y + 4:.0f}" fill="{colour}">{mark}</text>')
            parts.append(f'<text x="14" y="{18 * k - 278}" text-anchor="start" fill="{colour}">{mark} {name}s</text>')
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])


def collapses(size: Size) -> Figures:
    linked = []
    for draw in size.cases(NOISES.values()):
        for rng in map(np.random.default_rng, size.seeds(25)):
            frame = pd.DataFrame(draw(rng, (simulator.between(rng, 300, 5000), simulator.between(rng, 4, 60))))
            linked.append(bool(engine.discover(frame.loc[:, frame.nunique() > 1]).graph.expanded().edges))
    yield (
        f"Among tables of 4 to 60 independent columns, {share(sum(linked), len(linked), '.1%')} show a link. "
        f"The columns' distributions are: {', '.join(NOISES)}."
    )
    scores = f1s(cases("random", 5000, size.seeds(100)))
    yield f"On {len(scores)} random graphs with latent variables and 5,000 rows, the lowest F1 is {scores.min():.2f}."
    yield "columns of a sparse DAG, 3,000 rows", "tables", "mean F1", "lowest F1", "longest time"
    for columns in size.cases((60, 100, 200, 300, 500)):
        runs = []
        for seed in size.seeds(4):
            truth = simulator.dag(np.random.default_rng(seed), columns)
            frame = engine.simulate(truth, 3000, kind=("paper", "modest")[seed % 2], seed=seed)
            found, seconds = timed(engine.discover, frame)
            runs.append((engine.compare(found.graph, truth).f1, seconds))
        f1, seconds = np.array(runs).T
        yield columns, len(runs), f"{f1.mean():.2f}", f"{f1.min():.2f}", f"{seconds.max():.1f} s"
