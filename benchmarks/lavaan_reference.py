"""`engine.fit` beside lavaan. Needs R with lavaan, semTools and jsonlite.

python -m benchmarks.lavaan_reference figures     stores lavaan's figures for the tests
python -m benchmarks.lavaan_reference speed       times both on every case
python -m benchmarks.lavaan_reference bootstrap   times both bootstraps, and compares their errors
python -m benchmarks.lavaan_reference exports     gives plain sem() our exported text, for examples and found graphs
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import engine
from benchmarks import lavaan_cases as cases
from engine import samples
from engine.formats import write_graph

STORED = Path(__file__).parents[1] / "tests" / "engine" / "sem" / "files" / "lavaan.json"


def in_r(task, models, **more):
    """Run a task of the R script on models, each given by name as (frame, text, options)."""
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


def figures():
    extras = {"indices": cases.WITH_INDICES, "reliability": cases.WITH_RELIABILITY, "htmt": cases.WITH_HTMT}
    found = in_r("figures", _models(), differences=cases.DIFFERENCES, **extras)
    STORED.write_text(json.dumps(found, separators=(",", ":")).replace("]]},", "]]},\n") + "\n", encoding="utf-8")


def speed(repeats=5):
    """Each is the least CPU time of several runs, from the text and the table to the estimates and their errors.

    A fit that takes lavaan over a second is run once there.
    """
    theirs, ratios = in_r("speed", _models(), repeats=repeats), []
    runs = {name: cases.arguments(name) for name in cases.CASES}
    runs["graph"] = runs["three factors"] | {"model": samples.table("holzinger_swineford").model}
    theirs["graph"] = theirs["three factors"]
    for name, arguments in runs.items():
        times = []
        for _ in range(repeats):
            start = time.process_time()
            _ = engine.fit(**arguments).parameters
            times.append(time.process_time() - start)
        ratios.append(theirs[name] / min(times))
        print(f"{name:26} {1000 * min(times):7.1f} ms   lavaan {1000 * theirs[name]:6.0f} ms   {ratios[-1]:5.1f} times")
    print(f"least {min(ratios):.1f}, median {sorted(ratios)[len(ratios) // 2]:.1f}")


def bootstrap():
    counts = cases.BOOTSTRAPPED
    for name, theirs in in_r("bootstrap", _models(counts), counts=list(counts.values())).items():
        start = time.process_time()
        ours = engine.fit(**cases.arguments(name), bootstrap=counts[name]).parameters
        seconds, errors = time.process_time() - start, ours.set_index(["lhs", "op", "rhs", "group"])["se"].to_dict()
        ratio = statistics.median(errors[tuple(key)] / se for *key, se in theirs["parameters"] if se)
        print(
            f"{name:18} {counts[name]:5} samples {seconds:5.2f} s   lavaan {theirs['seconds']:5.1f} s   "
            f"{theirs['seconds'] / seconds:5.1f} times   median ratio of errors {ratio:.3f}"
        )


def _graphs(seed):
    for example in samples.examples():
        frame = engine.simulate(example.graph, 2000, seed=seed)
        yield example.name, example.graph, frame
        if example.kind == "discovery":
            yield f"{example.name}, found", engine.discover(frame).graph, frame
    for table in samples.tables():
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


def exports(seed=1000):
    fits, models = {}, {}
    for name, graph, frame in _graphs(seed):
        fits[name] = found = engine.fit(graph, frame)
        for kind, export in (
            ("fitted", write_graph(graph, "lavaan", estimates=found.parameters)),
            ("bare", write_graph(graph, "lavaan")),
        ):
            models[f"{kind}: {name}"] = frame.rename(columns=export.renamed), export.text, {}
    agreed = {"fitted": 0, "bare": 0}
    for case, theirs in in_r("exports", models).items():
        kind, name = case.split(": ")
        ours = fits[name]
        same = theirs.get("df") == ours.df and abs(theirs["chisq"] - ours.chi2) < 1e-3 * max(ours.chi2, 1)
        agreed[kind] += same and abs(theirs["bic"] - ours.bic) < 0.5
        if not same:
            print(f"{case}: here {ours.chi2:.3f} ({ours.df}), converged: {ours.converged}; lavaan {theirs}")
    print(f"Of {len(fits)} graphs, so many have the same χ², df and BIC, with starting values and without: {agreed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tasks = {task.__name__: task for task in (figures, speed, bootstrap, exports)}
    parser.add_argument("task", choices=tasks)
    with threadpool_limits(1):
        tasks[parser.parse_args().task]()
