"""The two panels beside "This step": a move of the learner's own, and the paper's loop a test at a time."""

from collections.abc import Sequence
from typing import Any

from engine import InputError
from engine.polingam import MOST_TRIALS, THEOREMS, Move, Ruling, Unit, judge, trials
from explorer.stepper import options
from explorer.stepper.evidence import entry
from explorer.stepper.overruling import offer
from explorer.stepper.run import Run
from explorer.stepper.slides import before, frame
from explorer.stepper.steering import named, spelled

_PROMPTS = {
    "leaf": "Click the leaf, and then its parents: on the graph, or here.",
    "cluster": "Click two or more units that you think are the pure children of one latent unit.",
    "merge": "Click two units that you think hold the same variable.",
}


def active_units(run: Run, index: int) -> tuple[Unit, ...]:
    """The units that a move after this step can use."""
    step = run.found.steps[index]
    return () if step.phase in ("refine", "done") else step.active_after


def proposed(run: Run, index: int) -> Move:
    """The move that the settings describe, less any unit that is not active after this step."""
    try:
        names = named(options.UNITS.value, run.request.columns)
    except KeyError:
        names = ()
    active = {unit.b[0] for unit in active_units(run, index)}
    return Move(options.MOVE.value, tuple(name for name in names if name in active))  # type: ignore[arg-type]


def verdict(run: Run, active: Sequence[Unit], ruling: Ruling) -> dict[str, Any]:
    """The true graph says whether a move is right. Without one, the page says only what the tests make of it."""
    fault, tests = run.fault(ruling.statement, active), "allow" if ruling.sound else "are against"
    if fault is None:
        right, head = ruling.sound, f"The tests {tests} it"
    else:
        right = not fault
        head = f"{'True' if right else 'Not true'}, {'and' if right == ruling.sound else 'though'} the tests {tests} it"
    words = {"head": head, "claim": ruling.statement.text, "why": f"{fault or ''} {ruling.why}".strip()}
    return words | {"known": fault is not None, "right": right, "sound": ruling.sound}


def move_panel(run: Run, index: int, *, truth: bool) -> dict[str, Any]:
    """What to lay over the step's slide."""
    step, move, active = run.found.steps[index], proposed(run, index), active_units(run, index)
    picked = move.among(active)
    roles = {unit: ("parent" if at else "leaf") if move.kind == "leaf" else "picked" for at, unit in enumerate(picked)}
    panel: dict[str, Any] = {
        "kind": move.kind,
        "prompt": _PROMPTS[move.kind] if active else "No unit is active here. Go back a few steps to make a move.",
        "units": [
            {"label": unit.label, "members": unit.members, "latent": unit.latent, "role": roles.get(unit, "")}
            | {"id": spelled(unit.b[:1], run.request.columns)}
            for unit in active
        ],
    }
    tests = []
    if len(picked) > (move.kind != "leaf"):
        try:
            with run.lock:
                ruling = judge(run.test, active, move)
        except InputError as error:
            panel["prompt"] = str(error)
        else:
            panel["ruling"] = verdict(run, active, ruling)
            tests = [entry(run, step.graph, active, item, truth=truth) for item in ruling.tests[:4]]
    looks = {name: {"changed": True} for unit in picked for name in unit.members}
    scene = frame(run, before(step, step), truth)["scene"]
    scene["nodes"] = [node | {"look": node["look"] | looks.get(node["id"], {})} for node in scene["nodes"]]
    return {"move": panel, "evidence": tests, "scene": scene}


def paper_panel(run: Run, index: int, *, truth: bool) -> dict[str, Any]:
    steps, step = run.found.steps, run.found.steps[index]
    with run.lock:
        asked = () if step.phase in ("start", "refine", "done") else trials(run.test, steps, index)
    at = min(options.TRIAL.value, len(asked) - 1)
    units = dict.fromkeys(unit for unit in (*step.active_before, *step.units) if unit.latent)
    panel: dict[str, Any] = {
        "at": at,
        "count": len(asked),
        "cut_short": len(asked) >= MOST_TRIALS,
        "last_step": index == len(steps) - 1,
        "theorem": THEOREMS.get(step.line[0]) if step.line else None,
        "surrogates": [[unit.label, ", ".join(unit.a), ", ".join(unit.b)] for unit in units],
    }
    if not asked:
        return {"paper": panel, "evidence": []}
    trial, shown = asked[at], step
    if at < len(asked) - 1:
        outcome = "passes" if trial.evidence.test.holds else "fails"
        shown = before(steps[index - 1], step, f"The test “{trial.evidence.claim}” {outcome}.", trial.line)
        panel["surrogates"] = [row for row, unit in zip(panel["surrogates"], units, strict=True) if unit in shown.units]
    panel["values"] = [("𝔸", ", ".join(unit.label for unit in step.active_before)), *trial.values]
    test = entry(run, shown.graph, step.active_before, trial.evidence, truth=truth)
    test["overrule"] = offer(run, step, trial.evidence)
    return frame(run, shown, truth) | {"paper": panel, "evidence": [test]}
