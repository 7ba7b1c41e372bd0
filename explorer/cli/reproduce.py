"""`hidden-causes reproduce`: rebuild Figures 3-12 of Kim et al. (2025), or test their method."""

import argparse
import html
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine import InputError
from explorer.cli import _output

if TYPE_CHECKING:
    from engine.crl.paper import Claim
    from explorer.train.paper_figures import Row

HELP = "rebuild the second paper's Figures 3-12, and judge its claims"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parts = "figures and pictures (the default), duel or ablation; or one of their parts, such as 1a"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts)
    parser.add_argument("--repetitions", type=int, default=20, metavar="N", help="default: 20")
    parser.add_argument("--tuned", action="store_true", help="use each method's defaults, not the paper's Table 1")
    parser.add_argument("--width", type=int, metavar="N", help="iVAE's (default: 256; Table 1 has 4096)")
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
    asked, width, trials = args.parts or ["figures", "pictures"], args.width or paper.IVAE_WIDTH, []
    groups = ([name for name, part in paper.PARTS.items() if part.group == one] or [one] for one in asked)
    parts = list(dict.fromkeys(name for names in groups for name in names))
    with _output.progress_bar() as progress:
        for trial in paper.trials(parts, args.repetitions, tuned=args.tuned, width=width, progress=progress):
            trials.append(trial)
            if args.save:
                _output.write(paper_figures.to_json(trials, args.tuned).encode(), args.save)
    rows = paper_figures.rows(trials)
    if args.output:
        about = [
            paper_figures.about(one, args.tuned, width)
            for one in dict.fromkeys(paper.PARTS[name].group for name in parts)
        ]
        _output.write(_page([paper_figures.summary(trials), *about], rows).encode(), args.output)
    for row in rows:
        if row.table is not None:
            print(row.table.to_string(index=False))
    print("\n".join(map(_said, paper.claims(trials))) or "No claim can be judged on one repetition.")


def _said(claim: "Claim") -> str:
    figure = f"Figure {claim.figure}: " if claim.figure else ""
    return f"{claim.standing}. {figure}{claim.text} {claim.evidence}"


def _page(opening: Sequence[str], rows: Sequence["Row"]) -> str:
    from plotly.io import to_html
    from plotly.offline import get_plotlyjs

    parts = [
        '<!doctype html><meta charset="utf-8"><title>Kim et al. (2025), rebuilt</title>',
        f'<script>{get_plotlyjs()}</script><body style="font-family: sans-serif; max-width: 1200px; margin: auto">',
        *(f"<p>{html.escape(said)}</p>" for said in opening),
    ]
    for row in rows:
        drawn = (to_html(one, include_plotlyjs=False, full_html=False, default_height=340) for one in row.figures)
        cells = "".join(f'<div style="flex: 1; min-width: 0">{one}</div>' for one in drawn)
        parts += [f"<h2>{html.escape(row.heading)}</h2>", *(f"<p>{html.escape(_said(one))}</p>" for one in row.claims)]
        parts += [
            f'<div style="display: flex">{cells}</div>',
            "" if row.table is None else row.table.to_html(index=False),
        ]
        parts += [f'<img alt="The walks" src="data:image/png;base64,{row.picture}">'] * bool(row.picture)
        parts.append(f"<p>{html.escape(row.caption)}</p>")
    return "\n".join(parts)
