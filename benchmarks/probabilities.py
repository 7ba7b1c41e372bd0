"""Can the search's probabilities be trusted, and does it ever collapse? On seeds that the fitting did not use.

python -m benchmarks.probabilities calibration [--seeds N] [--plot docs/calibration.svg]
python -m benchmarks.probabilities noise paper sparse
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import engine
from benchmarks import simulator
from benchmarks.discovery_accuracy import FIRST_SEED, cases, row
from benchmarks.real_data import timed
from benchmarks.scoring import outcomes
from engine.core.parallel import run_all
from engine.polingam import GROUNDS

BANDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
NOISES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rare events": lambda rng, shape: rng.random(shape) < rng.uniform(0.01, 0.05, shape[1]),
    "small counts": lambda rng, shape: rng.poisson(0.1, shape),
    "ratings": lambda rng, shape: rng.binomial(4, 0.8, shape),
}


def judged(task):
    """One table's kind, F1 and number of true edges, and its links with what the truth says of them."""
    frame, truth = simulator.table(*task)
    try:
        found = engine.discover(frame, **frame.attrs)
    except engine.InputError:  # a flaw left a column constant, or the same as another
        return None
    said = pd.DataFrame(outcomes(found.graph, truth).values(), columns=["joined", "causes", "reversed"], dtype=bool)
    links = found.links.join(said).assign(kind=task[0], claimed=[edge in found.grounds for edge in found.graph.edges])
    links["loading"] = (links.ground == GROUNDS["indicators"]) & (found.method == "measurement")
    return (task[0], engine.compare(found.graph, truth).f1, len(truth.edges)), links


def bands(links):
    """For links and for directions: how many edges fall in each band, their mean probability, and the share right."""
    return {
        stated: links.groupby(pd.cut(links[stated], BANDS), observed=True).agg(
            edges=(stated, "size"), stated=(stated, "mean"), right=(right, "mean")
        )
        for stated, right in (("link", "joined"), ("direction", "causes"))
    }


def calibration(options):
    kinds = [*simulator.FITTED, *simulator.HELD_OUT]
    counts = {kind: options.seeds * (2 if kind in simulator.HELD_OUT else 1) for kind in kinds}
    results = list(
        filter(None, run_all(judged, [(kind, FIRST_SEED + k) for kind in kinds for k in range(counts[kind])]))
    )
    tables = pd.DataFrame([table for table, _ in results], columns=["kind", "f1", "edges"])
    links = pd.concat([links for _, links in results if len(links)], ignore_index=True)
    groups = {kind: [kind] for kind in kinds} | {"fitted kinds": simulator.FITTED, "other kinds": simulator.HELD_OUT}
    row("kind", "F1", "true edges", "of those, claimed", "claims", "false", "loadings among the claims", "false")
    for title, members in groups.items():
        some, claims = tables[tables.kind.isin(members)], links[links.kind.isin(members) & links.claimed]
        counts = some.edges.sum(), (claims.joined & claims.causes).sum(), len(claims), (~claims.causes).sum()
        row(title, f"{some.f1.mean():.2f}", *counts, claims.loading.sum(), (claims.loading & ~claims.causes).sum())
    panels = {title: bands(links[links.kind.isin(groups[title])]) for title in ("fitted kinds", "other kinds")}
    for title, panel in panels.items():
        print(f"\n{title}\n{pd.concat(panel, axis=1).round(3).to_string()}")
    if options.plot:
        options.plot.write_text(plot(panels), encoding="utf-8")


def plot(panels):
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


def noise(options):
    """Independent columns: 4 to 60 of them, in 300 to 5,000 rows."""
    row("noise", "tables", "with a link")
    for name, draw in NOISES.items():
        linked = []
        for rng in map(np.random.default_rng, range(FIRST_SEED, FIRST_SEED + 5 * options.seeds)):
            frame = pd.DataFrame(draw(rng, (simulator.between(rng, 300, 5000), simulator.between(rng, 4, 60))))
            linked.append(bool(engine.discover(frame.loc[:, frame.nunique() > 1]).graph.expanded().edges))
        row(name, len(linked), sum(linked))


def paper(options):
    """Random graphs with latents and the paper's weights and noise, at 5,000 rows."""
    scores = [
        engine.compare(engine.discover(f).graph, truth).f1 for f, truth in cases("random", 5000, 20 * options.seeds)
    ]
    row(f"{len(scores)} tables", f"mean F1 {np.mean(scores):.3f}", f"lowest {min(scores):.2f}")


def sparse(options):
    """DAGs with about 1.4 parents a column, at 3,000 rows: the paper's weights and noise, and modest ones."""
    engine.discover(simulator.table("paper", 0)[0])
    row("columns", "lowest F1", "mean F1", "longest s")
    for columns in (60, 100, 200, 300, 500):
        figures = []
        for seed in range(FIRST_SEED, FIRST_SEED + max(options.seeds * 2 // 5, 1)):
            truth = simulator.dag(np.random.default_rng(seed), columns)
            frame = engine.simulate(truth, 3000, kind=("paper", "modest")[seed % 2], seed=seed)
            found, seconds = timed(partial(engine.discover, frame))
            figures.append((engine.compare(found.graph, truth).f1, seconds))
        f1, seconds = np.array(figures).T
        row(columns, f"{f1.min():.2f}", f"{f1.mean():.2f}", f"{seconds.max():.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calibration, noise, paper, sparse)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
        print()
