"""Overrule one of the search's decisions, or restore it.

Reversing a single test would seldom change the run, since a decision rests on several tests and the search can often
reach it another way.
"""

from typing import Any

from engine.polingam import DiscoveryStep, Evidence, Move
from explorer.stepper.run import Run
from explorer.stepper.steering import Steering, move_named, move_spelled
from explorer.widgets.components import Event

_VETOES = {"leaf": "do not place this leaf", "cluster": "do not make this cluster", "merge": "keep them apart"}
_MOVES = {"leaf": "place this leaf", "cluster": "make this cluster", "merge": "merge them"}


def offer(run: Run, step: DiscoveryStep, item: Evidence) -> dict[str, Any] | None:
    """The button beside one of a step's tests: its words, and the event that it sends."""
    own = step.statement.move if step.statement else None

    def button(words: str, how: str, move: Move) -> dict[str, Any]:
        return {"words": words, "event": {"type": how, "move": move_spelled(move, run.request.columns)}}

    if own and step.by_hand:
        return button("Restore what the search did", "take back", own)
    if own and step.action == "overruled":
        return button("Restore what the search did", "allow", own)
    if step.phase not in ("I", "II", "III"):
        return None
    if item.statement and item.claim not in [test.claim for test in step.tests]:
        instead = item.statement
    elif step.action in ("impure", "postpone") and step.tests and (waiting := step.tests[-1].statement):
        instead = waiting
    elif own and step.action in ("leaf", "cluster", "merge", "overlap"):
        return button(f"Overrule: {_VETOES[own.kind]}", "forbid", own)
    else:
        return None
    if instead.move is None or not set(step.active_before).issuperset(instead.units):
        return None
    return button(f"Overrule: {_MOVES[instead.move.kind]}", "make", instead.move)


def steered(run: Run, index: int, event: Event) -> Steering:
    """How the run is steered after one of those buttons is pressed."""
    steering, move = run.request.steering, move_named(event["move"], run.request.columns)
    changes = {"make": steering.making, "forbid": steering.forbidding, "allow": steering.allowing}
    return changes[event["type"]](index, move) if event["type"] in changes else steering.before(index)
