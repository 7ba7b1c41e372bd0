"""`hidden-causes reproduce`: rebuild Figures 3-5 of Kim et al. (2025), or the ablation of their method."""

import argparse
import html
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine import InputError
from explorer.cli import _output

if TYPE_CHECKING:
    from engine.crl.paper import Trial

HELP = "rebuild the second paper's Figures 3-5, and judge its claims"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parts = "selection, 1a, 1b, 1c (the default: these four), ablation-1a or ablation-1c"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts)
    parser.add_argument("--repetitions", type=int, default=20, metavar="N", help="default: 20")
    parser.add_argument("--tuned", action="store_true", help="use each method's defaults, not the paper's Table 1")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the figures as one HTML page")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every trial as JSON, as they come")


def run(args: argparse.Namespace) -> None:
    from engine.crl import paper
    from explorer.train import paper_figures

    if args.save and args.output and args.save.resolve() == args.output.resolve():
        raise InputError("--save and --output name the same file. Give each its own.")
    for option, path in (("--output", args.output), ("--save", args.save)):
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise InputError(f"Cannot write '{path}'. Give {option} a file in a folder that exists.")
    parts, trials = list(dict.fromkeys(args.parts or paper.FIGURE_PARTS)), []
    with _output.progress_bar() as progress:
        for trial in paper.trials(parts, args.repetitions, tuned=args.tuned, progress=progress):
            trials.append(trial)
            if args.save:
                _output.write(paper_figures.to_json(trials, args.tuned).encode(), args.save)
    if args.output:
        _output.write(_page(trials).encode(), args.output)
    if len(table := paper_figures.ablation(trials)):
        print(table.to_string(index=False))
    print("\n".join(_claims(trials)) or "No claim can be judged on one repetition.")


def _claims(trials: Sequence["Trial"]) -> list[str]:
    from engine.crl.paper import claims

    return [f"{'Holds' if claim.holds else 'Not shown'}. {claim.text} {claim.evidence}" for claim in claims(trials)]


def _page(trials: Sequence["Trial"]) -> str:
    from plotly.io import to_html
    from plotly.offline import get_plotlyjs

    from explorer.train import paper_figures

    parts = [
        '<!doctype html><meta charset="utf-8"><title>Kim et al. (2025), rebuilt</title>',
        f'<script>{get_plotlyjs()}</script><body style="font-family: sans-serif; max-width: 1200px; margin: auto">',
        *(f"<p>{html.escape(claim)}</p>" for claim in _claims(trials)),
    ]
    if len(table := paper_figures.ablation(trials)):
        parts.append(table.to_html(index=False))
    for heading, figures in paper_figures.rows(trials):
        drawn = (to_html(one, include_plotlyjs=False, full_html=False, default_height=340) for one in figures)
        cells = "".join(f'<div style="flex: 1; min-width: 0">{one}</div>' for one in drawn)
        parts.append(f'<h2>{html.escape(heading)}</h2><div style="display: flex">{cells}</div>')
    return "\n".join(parts)
