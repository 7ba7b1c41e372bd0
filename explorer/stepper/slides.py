"""All that is shown for one step, as assets/slide.js takes it. The page and the slide show both use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine import Graph
from engine.core import Edge, spelled
from engine.polingam import LISTINGS, METHODS, Claims, DiscoveryStep, Unit, identifiability
from explorer.stepper import quiz
from explorer.stepper.evidence import evidence
from explorer.stepper.picture import picture
from explorer.stepper.run import Run

PHASES = {
    "start": ("Start", "grey"),
    "I": ("Phase I", "blue"),
    "II": ("Phase II", "violet"),
    "III": ("Phase III", "teal"),
    "roots": ("Root check", "olive"),
    "refine": ("Refinement", "pink"),
    "done": ("Result", "green"),
}
_ALGORITHMS = {"I": 1, "II": 2, "III": 3}
_PRIMER = (
    ("Latent", "A hidden cause: a variable that is in no column of the table."),
    (
        "The test",
        "Is some mix (weighted sum) of a few columns independent of the rest? Then it cancels their shared causes.",
    ),
    ("Phase I", "Finds a leaf, which causes nothing that is still active, and places it under its parents."),
    ("Phase II", "Finds a cluster, which one hidden cause ties to the rest, and adds that latent."),
    ("Phase III", "Makes sure that no latent was added twice. Then all three run again."),
)
_ABOUT = {
    "roots": ("Appendix C.5: the root check", "What is still active when the phases stop has no parent left to find."),
    "refine": (
        "Beyond the paper: refinement",
        "Small changes to the graph are tried, and kept where it then explains the data better: the "
        "covariances, and the skew and tails where the noise is not Gaussian. Fit is counted in points, as in BIC. "
        "Every extra edge or hidden cause costs some, so a change must gain more than it costs.",
    ),
}


def chapters(steps: Sequence[DiscoveryStep]) -> list[str]:
    return [f"Iteration {step.iteration}" if step.phase in _ALGORITHMS else "" for step in steps]


def slide(run: Run, index: int, *, truth: bool = False, intro: str = "", rivals: bool = True) -> dict[str, Any]:
    """`intro` is a line about the graph or the table, for the first step."""
    step = run.found.steps[index]
    data = frame(run, step, truth) | {"index": index, "evidence": evidence(run, index, truth=truth, rivals=rivals)}
    if truth:
        data["wrong"] = _wrong(run, index)
    if step.phase == "start":
        data |= {"intro": intro, "terms": _PRIMER, "warnings": _doubts(run)}
    if step.phase in ("start", "done") and (table := run.request.table):
        data["labels"] = [(name, table.labels[name]) for name in table.columns if name in table.labels]
    if step.phase == "refine":
        data |= {"active": None, "changes": _changes(run.found.steps[index - 1].graph, step.graph)}
    if step.phase == "done":
        data |= {"result": _result(run), "warnings": [*run.found.warnings, *_doubts(run)], "active": None}
    return data


def _wrong(run: Run, index: int) -> tuple[str, str] | None:
    """How the step disagrees with the true graph, with a heading."""
    step = run.found.steps[index]
    taken = step.statement if step.action != "overruled" else None
    fault = (run.fault(taken, step.active_before) if taken else None) or ""
    if run.mistake and run.mistake.index == index:
        return "The first mistake.", f"{fault} {run.mistake.why}".strip()
    return ("Not so in the true graph.", fault) if fault else None


def with_question(run: Run, index: int, answers: Mapping[str, Any], **shown: Any) -> dict[str, Any]:
    """The slide in predict mode: until its question is answered, the state before the step; then the mark."""
    steps = run.found.steps
    asked = quiz.question(run, index)
    right, given = quiz.score(run, answers)
    tally = {"tally": f"{right} of {given} right" if given else "Press Next for a question" * (asked is None)}
    if asked is not None and asked.key not in answers:
        pending = {"index": index, "question": {"key": asked.key, "options": asked.options}}
        return (
            frame(run, before(steps[index - 1], steps[index], asked.text), shown.get("truth", False)) | pending | tally
        )
    data = slide(run, index, **shown) | tally
    if asked is not None and (chosen := answers[asked.key]) in range(len(asked.options)):
        statement = asked.statements[int(chosen)] if chosen < len(asked.statements) else None
        refuted = statement and run.fault(statement, steps[index].active_before)
        data["mark"] = {
            "right": chosen == asked.answer,
            "chosen": asked.options[int(chosen)],
            "answer": asked.options[asked.answer],
            "note": f"{refuted or ''} {asked.note}".strip(),
        }
    return data


def before(
    last: DiscoveryStep, step: DiscoveryStep, why: str = "", line: tuple[int, int] | None = None
) -> DiscoveryStep:
    """The state that `last` leaves, in the phase of `step`, with nothing marked as changed."""
    return replace(
        last,
        phase=step.phase,
        iteration=step.iteration,
        why=why,
        line=line if line and line[0] else None,
        active_before=last.active_after,
        changed_nodes=frozenset(),
        changed_edges=frozenset(),
        beyond_paper=False,
    )


def frame(run: Run, step: DiscoveryStep, truth: bool) -> dict[str, Any]:
    title, hue = PHASES[step.phase]
    data = {
        "phase": title,
        "hue": hue,
        "chapter": chapters([step])[0],
        "beyond": step.beyond_paper,
        "summary": run.request.summary,
        "why": step.why,
        "scene": picture(run, step, truth=truth),
        "active": [
            _chip(unit, "left" if unit not in step.active_after else "" if unit in step.active_before else "new")
            for unit in dict.fromkeys((*step.active_before, *step.active_after))
        ],
        "about": _ABOUT.get(step.phase),
    }
    if number := step.line[0] if step.line else _ALGORITHMS.get(step.phase):
        listing = LISTINGS[number]
        running = step.line[1] if step.line else None
        data["listing"] = {"title": f"Algorithm {number} · {listing.title}", "lines": listing.lines, "running": running}
    if truth and run.comparison is not None:
        data["score"] = {
            "metrics": _metrics(run),
            "fallible": run.found.tested is not None or bool(run.request.steering),
            "mistake": run.mistake and run.mistake.index,
        }
    return data


def _chip(unit: Unit, change: str) -> dict[str, Any]:
    surrogates = f"In tests, {', '.join(unit.a)} stands in for it in Z, and {', '.join(unit.b)} in Y."
    return {"label": unit.label, "latent": unit.latent, "change": change, "title": surrogates * unit.latent}


def _metrics(run: Run) -> list[tuple[str, str, str]]:
    found = run.comparison
    assert found is not None
    return [
        (
            "F1",
            f"{found.f1:.2f}",
            "How well the arrows match the true ones, from 0 to 1: the harmonic mean of precision and recall.",
        ),
        ("ordering", f"{found.ordering_rate:.2f}", "The share of found ancestor relations that are true. 1 is best."),
        ("latent error", f"{found.latent_error:.2f}", "The relative error in the number of hidden causes. 0 is best."),
    ]


def _arrows(edges: Iterable[Edge]) -> str:
    return ", ".join(f"{tail}\u00a0→\u00a0{head}" for tail, head in edges)


def _changes(before: Graph, after: Graph) -> list[tuple[str, str]]:
    old, new = set(before.edges), set(after.edges)
    rows = {
        "New latent": ", ".join(name for name in after.latents if name not in before.latents),
        "Added": _arrows(edge for edge in after.edges if edge not in old),
        "Dropped": _arrows(edge for edge in before.edges if edge not in new),
        "Gone": ", ".join(name for name in before.latents if name not in after.latents),
    }
    return [row for row in rows.items() if row[1]]


def _role(run: Run, latent: str) -> str:
    """What a latent causes, and what it is only known to be linked to."""
    found = run.found
    linked = [tail if head == latent else head for tail, head in found.undetermined if latent in (tail, head)]
    caused = [name for name in found.graph.children(latent) if name not in linked]
    parts = [f"{verb} {', '.join(names)}" for verb, names in (("causes", caused), ("linked to", linked)) if names]
    return "; ".join(["assumed" if latent in found.assumed else "latent", *parts])


def _result(run: Run) -> list[tuple[str, str]]:
    graph, claims = run.found.graph, Claims.of(run.found)
    rows = [(name, _role(run, name)) for name in graph.latents] or [("Latents", "none found")]
    if doubtful := claims.undetermined:
        each = "; ".join(f"{spelled(edge, doubtful)} ({claims.direction(edge)})" for edge in doubtful)
        count = "Every link" if len(doubtful) == len(graph.edges) else f"{len(doubtful)} links"
        rows.append(
            (
                "Undetermined",
                each if len(doubtful) <= 4 else f"{count}, drawn dashed and labelled with the likelier direction.",
            )
        )
    if run.comparison is not None:
        counts = {"right": run.comparison.right, "missing": run.comparison.missing, "extra": run.comparison.extra}
        rows.append(("Against the truth", ", ".join(f"{len(edges)} {word}" for word, edges in counts.items())))
    rows.append(("Method", METHODS[run.found.method] + ", with your changes" * bool(run.request.steering)))
    if run.found.frame is not None:
        rows.append(("Data", "{:,} rows of {:,} columns".format(*run.found.frame.shape)))
    return rows


def _doubts(run: Run) -> list[str]:
    """Why even exact tests might not find this graph."""
    return list(identifiability(run.request.truth).problems) if run.request.truth is not None else []
