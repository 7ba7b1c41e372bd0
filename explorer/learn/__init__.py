"""The two lessons. Each has its words in a TOML file, and a figure for every stop."""

from functools import partial

from explorer.learn import mixes, moves, runs, sources, units
from explorer.learn.lesson import Lesson

__all__ = ["ALGORITHM", "AUXILIARIES"]

ALGORITHM = Lesson(
    "algorithm",
    {
        "table": mixes.first_rows,
        "gin": mixes.cancelling,
        "direction": mixes.direction,
        "bell": mixes.shapes,
        **{stop: partial(moves.show, stop) for stop in moves.SCENES},
        "run": runs.whole,
        "rows": runs.fewer_rows,
        "limits": runs.fewer_columns,
        "real": mixes.real,
        "done": runs.result,
        "units": units.show,
    },
    "learn.stop",
)
AUXILIARIES = Lesson(
    "auxiliaries",
    {
        "blend": sources.blend,
        "auxiliary": sources.auxiliary,
        "collider": sources.collider,
        "choose": sources.choose,
        "flow": sources.score,
    },
    "learn_auxiliaries.stop",
)
