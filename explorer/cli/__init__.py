"""The `hidden-causes` command. With no subcommand it runs the app.

Each subcommand is a module here, with `HELP`, `add_arguments(parser)` and `run(args)`.
"""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from engine import InputError
from engine.core import WorkerLost
from explorer.cli import _serve


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 2 for bad input, and 1 for a lost worker."""
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows would otherwise fail on α, → and names in other scripts.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    args = _parser().parse_args(argv)
    try:
        args.run(args)
        sys.stdout.flush()
    except (InputError, WorkerLost) as error:
        print(f"hidden-causes: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would report the pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hidden-causes", description="See how hidden causes are found. With no command, this opens the app."
    )
    _serve.add_arguments(parser)
    parser.set_defaults(run=_serve.run)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in sorted(found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")):
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
