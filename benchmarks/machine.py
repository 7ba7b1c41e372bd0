"""The computer on which the times were taken."""

import os
import platform
import re
from pathlib import Path

import psutil

from benchmarks.figures import Figures, Size


def hardware(_: Size) -> Figures:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    yield (
        f"The computer has {os.cpu_count()} cores ({names[0] if names else platform.machine()}) and "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB of memory, and runs Python {platform.python_version()} on "
        f"{platform.system()}."
    )
