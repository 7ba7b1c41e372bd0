"""The addresses of a running app. They are noted in its folder, so that a second command can open the same app."""

import contextlib
import socket
from pathlib import Path
from urllib.parse import urlencode

import msgspec
import psutil

from explorer.service.config import THIS_COMPUTER, Config
from explorer.shell.keys import Keys

FILE = "running.json"
_EVERYWHERE = {"0.0.0.0": THIS_COMPUTER, "::": "[::1]"}


def name_for_guests(config: Config) -> str:
    return (
        socket.gethostname()
        if config.host in _EVERYWHERE
        else f"[{config.host}]"
        if ":" in config.host
        else config.host
    )


class Addresses(msgspec.Struct):
    own: str
    """It leads to the work of the person who started the app."""
    guests: str
    """Empty if guests need no key."""
    process: int

    @classmethod
    def of(cls, config: Config, keys: Keys, port: int, base: str) -> "Addresses":
        def address(name: str, key: str) -> str:
            return key and f"http://{name}:{port}{base}/?{urlencode({'key': key})}"

        own = address(_EVERYWHERE.get(config.host) or name_for_guests(config), keys.owner)
        guests = address(name_for_guests(config), keys.guests)
        return cls(own, guests, psutil.Process().pid)

    @classmethod
    def in_use(cls, folder: Path) -> "Addresses | None":
        """Those of the app that has this folder open, if it is still running."""
        with contextlib.suppress(OSError, msgspec.DecodeError):
            found = msgspec.json.decode((folder / FILE).read_bytes(), type=cls)
            return found if psutil.pid_exists(found.process) else None
        return None

    def note(self, folder: Path) -> None:
        with contextlib.suppress(OSError):
            (path := folder / FILE).unlink(missing_ok=True)
            path.touch(mode=0o600)
            path.write_bytes(msgspec.json.encode(self))

    def __str__(self) -> str:
        own = f"This address opens your own work, so keep it to yourself:\n\n    {self.own}\n"
        return (
            f"Give your students this address, which holds the key:\n\n    {self.guests}\n\n" * bool(self.guests) + own
        )
