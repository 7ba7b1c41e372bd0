"""Say whether this computer and this Python can install the project, before anything is downloaded.

The limits are those of the wheels of the torch that requirements.txt pins. This file runs from Python 3.8 on.
"""

from __future__ import annotations

import platform
import sys
import sysconfig

TORCH = "2.13.0"
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
_DARWIN_OF_MACOS_14 = 23
_OLDEST_GLIBC = (2, 28)


def obstacle(python: tuple[int, ...], system: str, machine: str, release: str) -> str:
    """What stands in the way, or nothing. `release` is the version of Darwin on a Mac, and of glibc on Linux."""
    version = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    lacking = f"It needs torch {TORCH}, which is not made for"
    if system == "Darwin" and machine != "arm64":
        return f"{lacking} Intel Macs. If this Mac has an Apple chip, use a Python that was built for that chip."
    if system == "Darwin" and version < (_DARWIN_OF_MACOS_14,):
        return f"{lacking} macOS before 14 (Sonoma). Update macOS, or use the app on another computer."
    if system == "Windows" and machine != "win-amd64":
        return f"{lacking} a 32-bit or ARM Python on Windows. Install the 64-bit Python for Intel and AMD."
    if system == "Linux" and (machine not in ("x86_64", "aarch64") or version < _OLDEST_GLIBC):
        return f"{lacking} this Linux. Use one for x86-64 or ARM64 with glibc 2.28 or newer, such as Debian 10."
    if system not in ("Darwin", "Windows", "Linux"):
        return f"{lacking} {system}. Use Linux, Windows or macOS."
    if not OLDEST_PYTHON <= python <= NEWEST_PYTHON:
        this, oldest, newest = (".".join(map(str, own)) for own in (python, OLDEST_PYTHON, NEWEST_PYTHON))
        cure = f"write py -{newest} for py" if system == "Windows" else f"run: make run PYTHON=python{newest}"
        return f"It needs Python {oldest} to {newest}, and this is Python {this}. Install Python {newest}, and {cure}"
    return ""


def main() -> None:
    system = platform.system()
    # On Windows the Python's build decides, since one for Intel also runs on an ARM computer.
    machine = sysconfig.get_platform() if system == "Windows" else platform.machine()
    release = platform.libc_ver()[1] if system == "Linux" else platform.release()
    if why := obstacle(sys.version_info[:2], system, machine, release):
        sys.exit(f"Hidden Causes cannot be installed here. {why}")
    print("This computer and this Python can install Hidden Causes.")


if __name__ == "__main__":
    main()
