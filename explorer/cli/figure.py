"""`hidden-causes figure GRAPH`: a picture of a graph, of one step of the search on it, or of each phase."""

import argparse
from pathlib import Path

from engine import InputError
from explorer.cli import _graph_input, _output

HELP = "save a graph, a step of its search or a panel of the phases as SVG, PDF, PNG or TikZ"
_FORMATS = {".svg": "svg", ".pdf": "pdf", ".png": "png", ".tex": "tikz", ".tikz": "tikz"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--step", type=int, metavar="N", help="this step of the search, from 0; -1 is the result")
    which.add_argument("--phases", action="store_true", help="one picture for each phase")
    parser.add_argument("--mode", choices=("paper", "best"), default="paper", help="default: paper")
    parser.add_argument("--rows", type=int, metavar="N", help="search so many simulated rows (default: exact tests)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of those rows (default: 0)")
    parser.add_argument("--orientation", choices=("auto", "down", "right"), default="auto", help="default: auto")
    parser.add_argument("--weights", action="store_true", help="standardised weights, estimated from --rows")
    parser.add_argument("--label", action="append", default=[], metavar="NODE=TEXT", help="write TEXT on this node")
    parser.add_argument("--no-caption", action="store_true", help="leave out a step's title and sentence")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=".svg, .pdf, .png or .tex")


def run(args: argparse.Namespace) -> None:
    import engine
    from engine import samples
    from engine.formats import GraphFile, Panel, figure
    from engine.teaching import phase_panels, step_panel, with_true_names

    _output.check(args.output, source=args.graph)
    if (format := _FORMATS.get(args.output.suffix.lower())) is None:
        raise InputError(f"'{args.output}' must end in .svg, .pdf, .png or .tex, which says the format.")
    if args.weights and args.rows is None:
        raise InputError("Weights are estimated from a sample. Add --rows, such as --rows 5000.")
    examples = {example.name: example for example in samples.examples()}
    named = args.graph in examples and not Path(args.graph).exists()
    loaded = GraphFile(examples[args.graph].graph, "dagitty") if named else _graph_input.load(args)
    graph = loaded.graph
    if not all("=" in text for text in args.label):
        raise InputError("Write each label as NODE=TEXT, such as --label L1=Stress.")
    labels = dict(text.split("=", 1) for text in args.label)
    graph.require(labels)
    frame = None if args.rows is None else engine.simulate(graph, args.rows, seed=args.seed)

    if args.step is None and not args.phases:
        fit = engine.fit(graph, frame) if args.weights else None
        weights = {edge: f"{weight:.2f}" for edge, weight in (fit.correlations | fit.weights).items()} if fit else {}
        panels = [Panel(graph, undetermined=loaded.undetermined, weights=weights, labels=labels)]
    else:
        search = engine.discover_with_oracle if frame is None else engine.discover
        found = with_true_names(search(graph if frame is None else frame, mode=args.mode), graph)
        _output.tell("Warning", found.warnings)
        last = len(found.steps) - 1
        if not args.phases and not -1 <= args.step <= last:
            raise InputError(f"This search has steps 0 to {last}. Choose one of them, or -1 for the result.")
        places = Panel(graph.expanded(), labels=labels).places(args.orientation)
        looks = {"places": places, "labels": labels, "weights": args.weights, "captions": not args.no_caption}
        panels = phase_panels(found, **looks) if args.phases else [step_panel(found, args.step % (last + 1), **looks)]
    orientation = args.orientation if panels[0].graph is graph else "auto"
    _output.write(figure(panels, format, orientation=orientation), args.output)
