"""The player, and under it the current step."""

import streamlit as st

from explorer.canvas import apply_drags
from explorer.components import Event, mount
from explorer.player import timeline
from explorer.stepper import options
from explorer.stepper.run import Run
from explorer.stepper.slides import PHASES, chapters, slide, with_question


def show(run: Run, *, truth: bool, intro: str) -> None:
    steps = run.found.steps
    index = min(options.STEP.value, len(steps) - 1)
    options.STEP.set(index)
    st.session_state[options.AT_THE_END] = index == len(steps) - 1
    # The neighbours go along, so that Back and Next need not wait for the server.
    near = range(max(index - 1, 0), min(index + 2, len(steps)))
    if options.PREDICT.value:
        slides = {step: with_question(run, step, options.ANSWERS.value, truth=truth, intro=intro) for step in near}
    else:
        slides = {step: slide(run, step, truth=truth, intro=intro) for step in near}
    for shown in slides.values():
        moved = apply_drags(shown["scene"], "stepper")

    def receive(event: Event) -> None:
        if event["type"] == "move":
            moved.update(event["positions"])
        elif event["type"] == "go":
            options.STEP.set(event["index"])
        elif event["type"] == "answer":
            options.ANSWERS.set({event["key"]: event["choice"]} | options.ANSWERS.value)

    data = {"timeline": timeline(steps, chapters(steps), PHASES), "slides": slides, "index": index}
    mount("stepper", key="steps", data=data, on_event=receive)
