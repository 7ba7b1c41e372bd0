"""Run the app."""

import argparse

from engine import InputError
from explorer import SITE
from explorer.runner import heavy_slots


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="the app's port (default: the first free one from 8501)")
    parser.add_argument("--host", metavar="ADDRESS", help="0.0.0.0 serves the network (default: this computer alone)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(args: argparse.Namespace) -> None:
    if args.port is not None and not 1 <= args.port <= 65535:
        raise InputError(f"--port is {args.port}. Choose one from 1 to 65535.")
    heavy_slots()  # a bad setting should stop the start, and not a user's first job

    from streamlit.web import cli

    options = {"server.port": args.port, "server.address": args.host, "server.headless": args.no_browser or None}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)
