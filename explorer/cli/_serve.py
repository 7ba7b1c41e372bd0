"""Run the app, or open the one that is running."""

import argparse
import socket
import threading
import webbrowser
from dataclasses import replace

from engine import InputError
from explorer import SITE

_PORTS = range(8501, 8601)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="the app's port (default: the first free one from 8501)")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="0.0.0.0 serves the network, to whoever has the key that is printed (default: 127.0.0.1)",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--no-save", action="store_true", help="keep users' work in memory only")
    parser.add_argument(
        "--scheduler",
        dest="app_scheduler",
        metavar="ADDRESS",
        help="send the app's resampling and experiments to this Dask scheduler",
    )


def run(args: argparse.Namespace) -> None:
    from streamlit.web import cli

    from engine.evaluation import check_cluster
    from explorer.service import database
    from explorer.service.config import Config
    from explorer.shell import server
    from explorer.shell.addresses import Addresses

    # A bad setting should stop the start, and not a user's first job.
    config = Config.from_environment(args.host)
    config = replace(config, folder=None if args.no_save else config.folder)
    config = replace(config, scheduler=config.scheduler if args.app_scheduler is None else args.app_scheduler)
    if config.scheduler is not None:
        check_cluster(config.scheduler)
    if args.port is not None and not 1 <= args.port <= 65535:
        raise InputError(f"--port is {args.port}. Choose one from 1 to 65535.")

    if (fault := server.pool(config).store.fault) == database.IN_USE and config.folder:
        if (addresses := Addresses.in_use(config.folder)) is None:
            raise InputError(f"The work in {config.folder} cannot be opened, because {fault}")
        print(f"Hidden Causes is running already. To start it with other options, stop it first.\n{addresses}")
        if not args.no_browser:
            webbrowser.open(addresses.own)
        return
    port = _free_port(args.host, args.port)
    own = server.announce(port).own
    if not args.no_browser:
        threading.Thread(target=lambda: server.ready.wait() and webbrowser.open(own), daemon=True).start()
    options = {"server.port": port, "server.address": args.host, "server.headless": True}
    flags = [f"--{option}={value}" for option, value in (options | {"logger.hideWelcomeMessage": True}).items()]
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)


def _free_port(host: str, wanted: int | None) -> int:
    for port in _PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
        else:
            return port
    raise InputError(f"The app cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.")
