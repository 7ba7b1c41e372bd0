"""`hidden-causes confirm TABLE`: find a graph in some rows, and fit it to the others."""

import argparse
import json

from explorer.cli import _fit_input, _output, _search_input, _table_input
from explorer.cli.fit import jsonable, summary

HELP = "find a graph in half of the rows, or in one group, and fit it to the rest"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _search_input.add_arguments(parser)
    parser.add_argument("--by", metavar="COLUMN", help="split the rows by this column (default: at random)")
    parser.add_argument("--on", metavar="VALUE", help="search the rows with this value (default: the first row's)")
    parser.add_argument("--seed", type=int, default=0, help="chooses the random half (default: 0)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _fit_input.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from engine.evaluation import confirm

    keywords = _fit_input.keywords(args)
    _table_input.tell(table := _table_input.read(args, args.columns))
    keywords |= _search_input.keywords(args, table)
    with _output.progress_bar() as progress:
        result = confirm(by=args.by, on=args.on, seed=args.seed, progress=progress, **keywords)
    _output.tell("Warning", result.warnings)
    if args.json:
        fits = {"found": summary(result.found), "tested": summary(result.tested)}
        graph = {name: sorted(getattr(result.graph, name)) for name in ("latents", "edges", "bidirected")}
        graph["undetermined"] = sorted(result.undetermined)
        print(json.dumps(jsonable({"version": 1, "parts": result.parts, **graph, **fits, "links": result.links})))
        return
    from explorer.explore import fit_tables, fit_wording

    tables = (fit_tables.confirmation(result), fit_tables.confirmed_links(result, {}))
    print(fit_wording.confirmation(result, {}), *(t.to_string(index=False) for t in tables if not t.empty), sep="\n\n")
