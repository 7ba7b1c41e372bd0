"""Run the app."""

import argparse
import socket

from engine import InputError
from explorer import SITE
from explorer.runner import heavy_slots

_PORTS = range(8501, 8601)
_THIS_COMPUTER = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="the app's port (default: the first free one from 8501)")
    parser.add_argument(
        "--host", default=_THIS_COMPUTER, metavar="ADDRESS", help="0.0.0.0 serves the network (default: 127.0.0.1)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(args: argparse.Namespace) -> None:
    heavy_slots()  # a bad setting should stop the start, and not a user's first job
    port = _free_port(args.host, args.port)

    from streamlit import net_util
    from streamlit.web import cli

    # Streamlit would ask a web service for this computer's public address.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    name = (
        socket.gethostname() if args.host in ("0.0.0.0", "::") else f"[{args.host}]" if ":" in args.host else args.host
    )
    print(f"Hidden Causes is starting at http://{name}:{port}. Press Ctrl+C to stop it.", flush=True)
    options = {"server.port": port, "server.address": args.host, "logger.hideWelcomeMessage": True}
    flags = [f"--{option}={value}" for option, value in options.items()] + ["--server.headless=true"] * args.no_browser
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)


def _free_port(host: str, wanted: int | None) -> int:
    if wanted is not None and not 1 <= wanted <= 65535:
        raise InputError(f"--port is {wanted}. Choose one from 1 to 65535.")
    for port in _PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
        else:
            return port
    raise InputError(f"The app cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.")
