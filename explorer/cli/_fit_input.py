"""The options for how a model is fitted."""

import argparse
from typing import TYPE_CHECKING, Any

from explorer.cli import _output, _table_input

if TYPE_CHECKING:
    from engine.formats import Table
    from engine.sem import Fit

_METHODS = ("listwise", "fiml", "pairwise")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    fitting = parser.add_argument_group("the fit", "--missing also takes fiml or pairwise, to use incomplete rows.")
    fitting.add_argument("--estimator", metavar="NAME", help="ML (the default), MLR or WLSMV")
    fitting.add_argument("--ordered", type=_output.names, default=[], metavar="A,B", help="ordinal columns, or 'all'")
    fitting.add_argument("--adjust", type=_output.names, default=[], metavar="A,B", help="covariates to adjust for")


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `engine.fit`. This takes the method out of `args.missing`, and leaves the codes there."""
    methods = [value for value in args.missing if value.lower() in _METHODS]
    args.missing = [value for value in args.missing if value not in methods]
    typed = [name for name, kind in _table_input.by_column(args.type) if kind == "ordinal"]
    ordered = True if args.ordered == ["all"] or "*" in typed else [*args.ordered, *typed]
    return {
        "estimator": args.estimator,
        "missing": methods[-1] if methods else None,
        "ordered": ordered,
        "adjust": args.adjust,
    }


def suggestions(table: "Table", found: "Fit") -> list[str]:
    """What suits the table better than the defaults, if those were used."""
    from engine.sem import advise

    columns = [name for name in found.explained if name in table.full]
    if (found.estimator, found.missing) != ("ML", "listwise") or not (advice := advise(table, columns)).reasons:
        return []
    flags = [
        f"--ordered {','.join(advice.ordered)}" if advice.ordered else "--estimator MLR" * (advice.estimator == "MLR")
    ]
    flags.append(f"--missing {advice.missing}" * (advice.missing != "listwise"))
    return [f"{' '.join(advice.reasons)} Try {' '.join(filter(None, flags))}"]
