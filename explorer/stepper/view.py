"""The player, and under it the current step."""

import streamlit as st

from explorer.canvas import apply_drags
from explorer.components import Event, mount
from explorer.player import player
from explorer.stepper import options
from explorer.stepper.run import Run
from explorer.stepper.slides import PHASES, chapters, slide, with_question


def show(run: Run, *, truth: bool, intro: str) -> None:
    steps = run.found.steps
    index = min(options.STEP.value, len(steps) - 1)
    options.STEP.set(index)
    st.session_state[options.AT_THE_END] = index == len(steps) - 1
    if options.PREDICT.value:
        data = with_question(run, index, options.ANSWERS.value, truth=truth, intro=intro)
    else:
        data = slide(run, index, truth=truth, intro=intro)
    moved = apply_drags(data["scene"], "stepper")

    def receive(event: Event) -> None:
        if event["type"] == "move":
            moved.update(event["positions"])
        elif event["type"] == "jump":
            options.STEP.set(event["index"])
        elif event["type"] == "answer":
            options.ANSWERS.set({event["key"]: event["choice"]} | options.ANSWERS.value)

    player(steps, options.STEP, chapters=chapters(steps), phases=PHASES, locked="question" in data)
    mount("slide", key="stepper", data=data, on_event=receive)
