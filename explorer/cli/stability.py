"""`hidden-causes stability TABLE`: how much the graph depends on the rows drawn, or on α."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from explorer.cli import _output, _search_input

if TYPE_CHECKING:
    from engine.evaluation import Stability, SweepPoint

HELP = "repeat the search on resamples of a table, or at other α, and count what recurs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _search_input.add_arguments(parser)
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--resamples", type=int, default=200, metavar="N", help="default: 200")
    task.add_argument("--sweep", type=float, nargs="*", metavar="ALPHA", help="try these α (default: 0.0001 to 0.05)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the resamples (default: 0)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--workers", type=int, metavar="N", help="processes on this computer (default: one a core)")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is here")


def run(args: argparse.Namespace) -> None:
    from engine.evaluation import ALPHAS, bootstrap, sweep_alpha
    from explorer.explore import tables, wording

    keywords = _search_input.keywords(args) | {"workers": args.workers, "scheduler": args.scheduler}
    if args.sweep is not None:
        with _output.progress_bar() as progress:
            points = sweep_alpha(alphas=args.sweep or ALPHAS, progress=progress, **keywords)
        summary = {"version": 1, "sweep": [_point(point) for point in points]}
        print(json.dumps(summary) if args.json else tables.sweep(points).to_string(index=False))
        return
    with _output.progress_bar() as progress:
        found = bootstrap(resamples=args.resamples, seed=args.seed, progress=progress, **keywords)
    _output.tell("Warning", found.warnings)
    if args.json:
        print(json.dumps(_stability(found)))
    else:
        frames = (tables.clusters(found), tables.recurrence(found))
        print(wording.steadiness(found), *(f.to_string(index=False) for f in frames if not f.empty), sep="\n\n")


def _point(point: "SweepPoint") -> dict[str, Any]:
    parts = {name: sorted(getattr(point.graph, name)) for name in ("latents", "edges", "bidirected")}
    fit = {name: getattr(point, name) for name in ("chi2", "df", "bic")}
    return {"alpha": point.alpha, **parts, "undetermined": sorted(point.undetermined), **fit}


def _stability(found: "Stability") -> dict[str, Any]:
    shares = {
        name: sorted([*edge, share] for edge, share in getattr(found, name).items())
        for name in ("edges", "links", "absent")
    }
    counts = {name: getattr(found, name) for name in ("resamples", "rows", "clusters", "latent_counts", "warnings")}
    return {"version": 1, **counts, **shares, "undetermined": sorted(found.undetermined)}
