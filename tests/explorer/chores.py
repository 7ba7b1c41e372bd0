"""Small jobs for the tests. They speak to a test through files, so they work in any process."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from engine import InputError
from engine.core import WorkerLost
from explorer.service import Cost, costs, summarised
from explorer.service.summary import File, Words


def square(number, log):
    with open(log, "a", encoding="utf-8") as file:
        file.write(f"{number} ")
    return number**2


@costs(lambda path, value=None, seconds=0.1, memory=0: Cost(memory, seconds))
def wait_for(path, value=None, *, seconds=0.1, memory=0, progress):
    with open(f"{path}.log", "a", encoding="utf-8") as file:
        file.write(f"{value} ")
    while not Path(path).exists():
        progress(0.5, "**half**")
        time.sleep(0.01)
    return value


@summarised(lambda numbers: [Words(f"Up to {numbers[-1]}"), File("count.txt", bytes(numbers))])
@costs(lambda folder, count: Cost(0, 500))
def count_up(folder, count, progress):
    """Yield each number once a file of that name exists."""
    for number in range(count):
        wait_for(f"{folder}/{number}", progress=progress)
        yield number


@costs(lambda number: Cost(0, 500, trains=True))
def train(number, progress):
    yield os.getpid()
    while True:
        progress(0, "")
        time.sleep(0.01)


def fail(fault):
    raise KeyError(1) if fault else InputError("*x* is bad")


def lose():
    raise WorkerLost("A worker was lost.")


def die():
    os._exit(1)


def hoard(megabytes, progress):
    held = np.ones(megabytes * 1_000_000, np.uint8)
    while held.any():
        progress(0, "")
        time.sleep(0.01)


def whereabouts(number, scheduler):
    return {"process": os.getpid(), "torch": "torch" in sys.modules, "scheduler": scheduler}
