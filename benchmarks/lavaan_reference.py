"""`engine.fit` beside lavaan. It needs R with lavaan, semTools and jsonlite.

`python -m benchmarks.lavaan_reference figures` stores lavaan's figures for the tests.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import engine
from benchmarks import lavaan_cases as cases
from benchmarks.figures import FIRST_SEED, Figures, Size, least_time, need_r, r_version, timed
from engine import samples
from engine.formats import write_graph

STORED = Path(__file__).parents[1] / "tests" / "engine" / "sem" / "files" / "lavaan.json"
TITLES = {
    "three factors": "three factors of Holzinger and Swineford's tests, ML",
    "mediation": "a mediation model with defined effects",
    "MLR": "the three factors, MLR",
    "scalar": "the three factors, scalar invariance by school",
    "FIML": "the three factors, FIML with 15% missing",
    "ordinal": "the three factors, WLSMV with four categories",
    "democracy": "Bollen's Political Democracy",
    "Likert": "25 Likert items, 1,500 rows, WLSMV",
}
BOOTSTRAPPED = {"mediation": 500, "three factors": 500, "democracy": 200, "scalar": 200, "FIML": 50, "ordinal": 100}
"""With the number of samples that are timed."""


def in_r(task, models, **more):
    """Run a task of the R script on models, each given by name as (frame, text, options)."""
    need_r("lavaan", "semTools", "jsonlite")
    with tempfile.TemporaryDirectory() as name:
        folder, listed = Path(name), {}
        for number, (case, (frame, text, options)) in enumerate(models.items()):
            frame.to_csv(folder / f"{number}.csv", index=False)
            (folder / f"{number}.lav").write_text(text, encoding="utf-8")
            source = {"file": f"{number}.lav"} if task == "exports" else {"text": text}
            listed[case] = {"table": f"{number}.csv", "options": options, **source}
        (folder / "job.json").write_text(json.dumps({"task": task, "cases": listed, **more}))
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def _models(names=cases.CASES):
    return {name: (cases.table(cases.CASES[name][0]), *cases.CASES[name][1:]) for name in names}


def store() -> None:
    extras = {"indices": cases.WITH_INDICES, "reliability": cases.WITH_RELIABILITY, "htmt": cases.WITH_HTMT}
    found = in_r("figures", _models(), differences=cases.DIFFERENCES, **extras)
    STORED.write_text(json.dumps(found, separators=(",", ":")).replace("]]},", "]]},\n") + "\n", encoding="utf-8")


def speed(size: Size) -> Figures:
    """Each is the least of several runs, from the text and the table to the estimates and their errors."""
    repeats = size.count(3)
    theirs = in_r("speed", _models(size.cases(cases.CASES)), repeats=repeats)
    ours = {name: least_time(repeats, lambda a: engine.fit(**a).parameters, cases.arguments(name)) for name in theirs}
    ratios = {name: theirs[name] / ours[name] for name in ours}
    yield "model", "Hidden Causes", "lavaan", "ratio"
    for name in (name for name in TITLES if name in ours):
        yield TITLES[name], f"{1000 * ours[name]:,.0f} ms", f"{1000 * theirs[name]:,.0f} ms", f"{ratios[name]:.1f}"
    version = r_version("lavaan")
    yield (
        f"Over all {len(ratios)} models, lavaan {version} takes from {min(ratios.values()):.1f} to "
        f"{max(ratios.values()):.0f} times as long, with a median of {statistics.median(ratios.values()):.1f}."
    )


def bootstrap(size: Size) -> Figures:
    counts = dict(size.cases(BOOTSTRAPPED.items()))
    results = in_r("bootstrap", _models(counts), counts=list(counts.values()))
    yield "model", "resamples", "Hidden Causes", "lavaan", "median ratio of standard errors"
    for name, theirs in results.items():
        ours, seconds = timed(lambda n: engine.fit(**cases.arguments(n), bootstrap=counts[n]).parameters, name)
        errors = ours.set_index(["lhs", "op", "rhs", "group"])["se"].to_dict()
        ratio = statistics.median(errors[tuple(key)] / se for *key, se in theirs["parameters"] if se)
        yield TITLES[name], counts[name], f"{seconds:.2f} s", f"{theirs['seconds']:.1f} s", f"{ratio:.2f}"


def large_models(size: Size) -> Figures:
    """The fits whose cost can run away: many groups, many columns with gaps, and many ordinal items."""
    yield "model", "time"
    for number in size.cases((5, 50)):
        frame = cases.items(4, 5, 200 * number, 1).assign(site=np.arange(200 * number) % number)
        seconds = least_time(3, engine.fit, cases.factors(4, 5), frame, group="site", equal=cases.SCALAR)
        yield f"scalar invariance of 20 items over {number} groups of 200 rows", f"{seconds:.2f} s"
    for rows, share in size.cases(((1000, 0.05), (2000, 0.1))):
        frame = cases.items(15, 10, rows, 2)
        _, seconds = timed(engine.fit, cases.factors(15, 10), cases.holes(frame, list(frame), share, 3), missing="fiml")
        yield f"FIML on 150 items and {rows:,} rows, with {share:.0%} missing", f"{seconds:.1f} s"
    frame = cases.items(9, 10, 1000, 4).apply(np.digitize, bins=[-1.4, -0.6, 0.2, 1.1])
    tracemalloc.start()
    _, seconds = timed(lambda: engine.fit(cases.factors(9, 10), frame, ordered=True).modification_indices)
    cost = f"{seconds:.1f} s, with a peak of {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB allocated"
    yield "WLSMV on 90 items and 1,000 rows, with modification indices", cost


def _graphs(size):
    for example in size.cases(samples.examples()):
        frame = engine.simulate(example.graph, 2000, seed=FIRST_SEED)
        yield example.name, example.graph, frame
        if example.kind == "discovery":
            yield f"{example.name}, found", engine.discover(frame).graph, frame
    for table in size.cases(samples.tables()):
        frame = table.frame[list(table.columns)]
        if frame.select_dtypes("number").shape != frame.shape:
            continue  # lavaan takes no categories
        if table.model:
            yield table.name, table.model, frame
        for only in (False, True):
            yield (
                f"{table.name}, found{', indicators only' * only}",
                engine.discover(frame, indicators_only=only).graph,
                frame,
            )


def exports(size: Size) -> Figures:
    need_r("lavaan", "semTools", "jsonlite")
    fits, models = {}, {"with starting values": {}, "without them": {}}
    for name, graph, frame in _graphs(size):
        fits[name] = engine.fit(graph, frame)
        for own, starts in zip(models.values(), (fits[name].parameters, None), strict=True):
            export = write_graph(graph, "lavaan", estimates=starts)
            own[name] = frame.rename(columns=export.renamed), export.text, {}
    yield "exported", "graphs with the same χ², df and BIC", "those that differ"
    for title, own in models.items():
        differ = []
        for name, theirs in in_r("exports", own).items():
            ours = fits[name]
            same = theirs.get("df") == ours.df and abs(theirs["chisq"] - ours.chi2) < 1e-3 * max(ours.chi2, 1)
            if not (same and abs(theirs["bic"] - ours.bic) < 0.5):
                differ.append(f"`{name}`" + " (our fit does not converge)" * (not ours.converged))
        yield title, f"{len(fits) - len(differ)} of {len(fits)}", "; ".join(differ)


if __name__ == "__main__":
    store() if sys.argv[1:] == ["figures"] else sys.exit(__doc__)
