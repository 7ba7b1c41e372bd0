"""The player, under it the current step, and what the learner does to it."""

from dataclasses import replace
from typing import Any

import streamlit as st

from engine.polingam import parting
from explorer.stepper import options, overruling, panels, steering
from explorer.stepper.request import run_settings
from explorer.stepper.run import Run
from explorer.stepper.slides import PHASES, chapters, frame, slide, with_question
from explorer.widgets import latent_names
from explorer.widgets.canvas import apply_drags
from explorer.widgets.components import Event, mount
from explorer.widgets.player import timeline
from explorer.widgets.saving import saved_scene

_PANELS = {"move": panels.move_panel, "paper": panels.paper_panel}


def show(run: Run, pinned: Run | None, *, truth: bool, intro: str) -> None:
    asked = options.SHOW.value
    looks: dict[str, Any] = {"truth": truth, "intro": intro, "rivals": "rivals" in asked}
    steps = run.found.steps
    index = min(options.STEP.value, len(steps) - 1)
    options.STEP.set(index)
    st.session_state[options.AT_THE_END] = index == len(steps) - 1
    # The neighbouring steps are sent too, so that Back and Next need not wait for the server.
    near = range(max(index - 1, 0), min(index + 2, len(steps)))
    if options.PREDICT.value:
        slides = {step: with_question(run, step, options.ANSWERS.value, **looks) for step in near}
    else:
        slides = {step: slide(run, step, **looks) for step in near}
    panel = options.PANEL.value
    if panel in _PANELS and "question" not in slides[index]:
        slides[index] |= _PANELS[panel](run, index, truth=truth)
    apart = parting(pinned.found.steps, steps) if pinned else None
    changed = [at for at, step in enumerate(steps) if step.by_hand or step.action == "overruled"]
    tools = {"panel": panel, "steered": bool(run.request.steering), "changed": changed}
    tools["sampled"] = run.request.table is None
    for at, shown in slides.items():
        moved = apply_drags(shown["scene"], "stepper")
        shown["tools"] = tools
        if pinned is not None:
            # The runs may differ in length, and the two results belong side by side.
            own = pinned.found.steps
            there = len(own) - 1 if at == len(steps) - 1 else min(at, len(own) - 1)
            shown["beside"] = frame(pinned, own[there], truth) | {"index": there, "parting": apart}

    # The tab keeps its callbacks for as long as it is open, so they must not hold the sample.
    light = replace(run, found=replace(run.found, frame=None, tested=None))

    def receive(event: Event) -> None:
        if event["type"] == "move":
            moved.update(event["positions"])
        else:
            _act(light, min(options.STEP.value, len(steps) - 1), event)

    def save(event: Event) -> tuple[str, bytes]:
        return saved_scene(event["scene"], event, f"step-{index}")

    data = {"timeline": timeline(steps, chapters(steps), PHASES), "slides": slides, "index": index, "show": asked}
    mount("stepper", key="steps", data=data, on_event=receive, on_save=save)


def _act(run: Run, index: int, event: Event) -> None:
    match event["type"]:
        case "go":
            options.STEP.set(event["index"])
            options.TRIAL.set(event.get("trial", 0))
            options.UNITS.reset()
        case "answer":
            options.ANSWERS.set({event["key"]: event["choice"]} | options.ANSWERS.value)
        case "panel":
            options.PANEL.set(event["panel"])
        case "trial":
            options.TRIAL.set(event["at"])
        case "kind":
            options.MOVE.set(event["kind"])
        case "pick" | "click" if "moves" in options.SHOW.value:
            _pick(run, index, event)
        case "apply":
            _steer(run, run.request.steering.making(index + 1, panels.proposed(run, index)))
            options.STEP.set(index + 1)
        case "make" | "forbid" | "allow" | "take back":
            _steer(run, overruling.steered(run, index, event))
        case "undo":
            steering.forget()
        case "pin":
            options.PINNED.set({} if options.PINNED.value else {options.SOURCE.name: "exact"} | run_settings())
        case "exact":
            options.PINNED.set(run_settings() | {options.SOURCE.name: "exact"})
            options.SOURCE.set("samples")
        case "rename":
            graphs = [step.graph for step in run.found.steps]
            latent_names.rename(graphs, event["node"], event["name"], run.request.table is not None)


def _pick(run: Run, index: int, event: Event) -> None:
    """Add a unit to the move, or take it out. A node that lies in several units means the smallest."""
    columns, active = run.request.columns, panels.active_units(run, index)
    if event["type"] == "pick":
        units = [unit for unit in active if steering.spelled(unit.b[:1], columns) == event["id"]]
    else:
        units = sorted((unit for unit in active if event["node"] in unit.members), key=lambda unit: unit.size)
    if units:
        name, picked = units[0].b[0], panels.proposed(run, index).units
        chosen = [other for other in picked if other != name] if name in picked else [*picked, name]
        options.UNITS.set(steering.spelled(chosen, columns))
        options.PANEL.set("move")


def _steer(run: Run, new: steering.Steering) -> None:
    steering.write(new, run.request.table, run.request.columns)
    options.UNITS.reset()
    options.TRIAL.reset()
