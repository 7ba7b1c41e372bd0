"""Run the app."""

import argparse
import os
import socket

from engine import InputError
from explorer import SITE

_PORTS = range(8501, 8601)
_THIS_COMPUTER = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="the app's port (default: the first free one from 8501)")
    parser.add_argument(
        "--host", default=_THIS_COMPUTER, metavar="ADDRESS", help="0.0.0.0 serves the network (default: 127.0.0.1)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--no-save", action="store_true", help="keep users' work in memory, and nothing on the disk")
    parser.add_argument(
        "--scheduler",
        dest="app_scheduler",
        metavar="ADDRESS",
        help="send the app's resampling and experiments to this Dask scheduler",
    )


def run(args: argparse.Namespace) -> None:
    from starlette.formparsers import MultiPartParser
    from streamlit import get_option, net_util
    from streamlit.web import cli

    from engine.evaluation import check_cluster
    from explorer.service.config import Config

    if args.no_save:
        os.environ["HIDDEN_CAUSES_NO_SAVE"] = "1"
    if args.app_scheduler is not None:
        os.environ["HIDDEN_CAUSES_SCHEDULER"] = args.app_scheduler
    # A bad setting should stop the start, and not a user's first job.
    config, port = Config.from_environment(), _free_port(args.host, args.port)
    if (scheduler := config.scheduler or args.app_scheduler) is not None:
        check_cluster(scheduler)

    # An upload would otherwise pass through a temporary file.
    MultiPartParser.spool_max_size = 1 << 40
    # Streamlit would ask a web service for this computer's public address.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    name = (
        socket.gethostname() if args.host in ("0.0.0.0", "::") else f"[{args.host}]" if ":" in args.host else args.host
    )
    base = (os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH") or get_option("server.baseUrlPath")).strip("/")
    address = f"http://{name}:{port}" + f"/{base}" * bool(base)
    print(f"Hidden Causes is starting at {address}. Press Ctrl+C to stop it.", flush=True)
    print(f"Work is saved in {config.folder}" if config.folder else "Nothing is saved on the disk.", flush=True)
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
