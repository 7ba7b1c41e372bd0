"""`hidden-causes fit MODEL TABLE`: fit a model in lavaan's syntax, or a graph, to a table."""

import argparse
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine import InputError
from explorer.cli import _fit_input, _output, _table_input

if TYPE_CHECKING:
    import pandas as pd

    from engine.sem import Fit, Invariance

HELP = "fit a model in lavaan's syntax, or a graph, to a table"
_SAID_BY_THE_FIT = ("few-values", "incomplete-rows", "matrix", "design")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="lavaan's syntax, an R script that fits it, or a graph file")
    parser.add_argument("table", metavar="TABLE", help="a CSV, TSV, .dat, Excel, Parquet, SPSS or Stata file")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--against", action="append", default=[], metavar="MODEL", help="compare with another model")
    parser.add_argument("--scores", type=Path, metavar="FILE", help="save the factor scores as CSV")
    parser.add_argument("--rows", type=int, metavar="N", help="TABLE is a covariance or correlation matrix of N rows")
    parser.add_argument("--bootstrap", type=int, metavar="N", help="take errors and intervals from N resamples")
    parser.add_argument("--seed", type=int, default=0, help="chooses those resamples (default: 0)")
    groups = parser.add_argument_group("groups")
    groups.add_argument("--group", metavar="COLUMN", help="give each of its values its own parameters")
    groups.add_argument("--groups", type=_output.names, default=[], metavar="A,B", help="only these values, in order")
    groups.add_argument("--equal", type=_output.names, default=[], metavar="KINDS", help="such as loadings,intercepts")
    groups.add_argument("--partial", type=_output.names, default=[], metavar="A,B", help="exceptions, such as x3~1")
    groups.add_argument("--invariance", action="store_true", help="test configural, metric and scalar invariance")
    _fit_input.add_arguments(parser)
    _table_input.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from engine.formats import parse_model, read_model, to_csv
    from engine.sem import compare_fits, fit, invariance

    if args.invariance and (args.equal or args.partial or args.rows):
        raise InputError("--invariance takes no --equal, --partial or --rows.")
    for source in (args.table, args.model, *args.against):
        _output.check(args.scores, source=source)
    models = {path: read_model(path) for path in (args.model, *args.against)}
    keywords = _fit_input.keywords(args) | {"group": args.group, "groups": args.groups}
    table, steps, call = _table_input.read(args), None, parse_model(models[args.model]).call
    if args.invariance and not (args.group or (call and "group" in call.arguments)):
        raise InputError("--invariance needs --group.")
    matrix = args.rows is not None or table.matrix is not None
    if matrix and args.rows is None and not (call and "sample.nobs" in call.arguments):
        raise InputError("The table is a covariance or correlation matrix. Give its number of rows with --rows.")
    data: dict[str, Any] = {"covariance": table, "rows": args.rows} if matrix else {"frame": table}
    data |= {"equal": args.equal, "partial": args.partial, "bootstrap": args.bootstrap, "seed": args.seed}

    fits, path = {}, args.model
    try:
        if args.invariance:
            with _output.progress_bar() as progress:
                steps = invariance(models[path], table, **keywords, progress=progress)
            # The fit that is shown in full leaves out the same small groups.
            keywords |= (
                {"groups": list(steps.groups)} if any(text.code == "group-left-out" for text in steps.warnings) else {}
            )
        for path, model in models.items():
            with _output.progress_bar() as progress:
                fits[path] = fit(model, **data, **keywords, progress=progress)
            said = fits[path].warnings
            _output.tell("Warning", (text.reworded(f"{path}: " * bool(args.against) + text) for text in said))
    except InputError as error:
        _table_input.tell(table, but=_SAID_BY_THE_FIT)
        raise InputError(f"{Path(path).name}: {error}") from None
    found = fits[args.model]
    used = {*args.adjust, *(name for one in fits.values() for name in one.graph.measured)}
    in_use = table.choose(column.name for column in table.columns if column.usable and column.name in used)
    doubts = _table_input.tell(in_use, but=("left-out", "categories", *_SAID_BY_THE_FIT))
    if not matrix:
        _output.tell("Note", _fit_input.suggestions(table, found))
    if steps:
        _output.tell("Warning", (text for text in steps.warnings if text not in found.warnings))
    if args.scores:
        scores = found.factor_scores
        _output.write(to_csv(scores.set_axis(scores.index + 1).rename_axis("row"), index=True), args.scores)

    comparison = compare_fits(fits)
    if args.json:
        result = {"version": 1, **summary(found), **_details(found), "warnings": [*doubts, *found.warnings]}
        result |= {"comparison": comparison} if args.against else {}
        result |= {"invariance": _invariance(steps)} if steps else {}
        print(json.dumps(jsonable(result)))
    else:
        print(*_sections(found, fits, comparison, steps), sep="\n\n")


def summary(found: "Fit") -> dict[str, Any]:
    names = ["estimator", "missing", "rows", "groups", "free_parameters", "scaled_chi2", "scaling_factor", "srmr"]
    names += ["log_likelihood", "aic", "bic", "converged", "identified", "negative_variances", "warnings"]
    measures = ("chi2", "df", "p_value", "cfi", "tli", "rmsea", "rmsea_interval")
    kinds = {"scaled": found.scaled, "robust": found.robust}
    others = {kind: own and {name: getattr(own, name) for name in measures} for kind, own in kinds.items()}
    return {name: getattr(found, name) for name in (*measures, *names)} | others


def _details(found: "Fit") -> dict[str, Any]:
    tables = {name: getattr(found, name) for name in ("parameters", "modification_indices", "reliability")}
    for name in ("loadings", "factor_correlations", "htmt"):
        table = getattr(found, name)
        tables[name] = {
            "rows": table.index.tolist(),
            "columns": list(table.columns),
            "values": table.to_numpy().tolist(),
        }
    return tables


def _invariance(found: "Invariance") -> dict[str, Any]:
    faults = [fault._asdict() | {"test": fault.test._asdict()} for fault in found.faults]
    return {
        "level": found.level,
        "models": found.table,
        "faults": faults,
        "means": found.means,
        "warnings": found.warnings,
    }


def jsonable(value: Any) -> Any:
    """Tables become lists of records, and what is not a finite number becomes null."""
    if hasattr(value, "to_dict"):
        value = value.reset_index(drop=value.index.names == [None]).to_dict("records")
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _sections(
    found: "Fit", fits: Mapping[str, "Fit"], comparison: "pd.DataFrame", steps: "Invariance | None"
) -> Iterator[str]:
    from explorer.explore import fit_tables, fit_wording

    yield fit_wording.method(found)
    tables = {
        "Fit": fit_tables.side_by_side(fits, comparison),
        "Estimates": fit_tables.estimates(found),
        "Standardised loadings": fit_tables.loadings(found.loadings),
        "Factor correlations": fit_tables.correlations(found.factor_correlations),
        "Reliability": fit_tables.reliability(found.reliability),
        "HTMT": fit_tables.correlations(found.htmt if found.htmt.shape[1] > 1 else found.htmt[:0]),
        "Modification indices": fit_tables.indices(found, found.modification_indices.head(10)),
    }
    if steps:
        tables["Invariance"] = fit_tables.invariance(steps)
        tables["Items at fault"] = fit_tables.items_at_fault(steps)
        tables["Factor means"] = fit_tables.latent_means(steps)
    yield from (f"{title}\n{table.to_string(index=False)}" for title, table in tables.items() if not table.empty)
    if steps:
        yield "\n".join(f"{question} {answer}" for question, answer in fit_wording.invariance(steps))
        yield fit_wording.invariance_method(steps)
