"""The controls that walk through any algorithm's steps."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine.core import Step
from explorer.shell.settings import Setting
from explorer.widgets.components import Event, mount


def player(
    steps: Sequence[Step],
    position: Setting[int],
    *,
    chapters: Sequence[str] | None = None,
    phases: Mapping[str, tuple[str, str]] | None = None,
) -> int:
    """Draw Back, Next, Play and a slider over the steps, and return the index that `position` now holds."""
    index = min(max(position.value, 0), len(steps) - 1)

    def move(event: Event) -> None:
        position.set(int(event["index"]))

    data = timeline(steps, chapters, phases) | {"index": index}
    mount("player", key=position.name, data=data, on_event=move)
    return index


def timeline(
    steps: Sequence[Step], chapters: Sequence[str] | None, phases: Mapping[str, tuple[str, str]] | None
) -> dict[str, Any]:
    """What assets/player.js draws. `chapters` has a label for each step; `phases` a title and a hue for each phase."""
    names = dict.fromkeys(step.phase for step in steps)
    return {
        "steps": [step.phase for step in steps],
        "chapters": list(chapters or []),
        "phases": {name: (phases or {}).get(name, (name, number)) for number, name in enumerate(names)},
    }
