"""What the person who runs the server may set, each by an environment variable."""

import contextlib
import ipaddress
import os
from dataclasses import dataclass
from pathlib import Path

import joblib
import platformdirs

from engine import InputError

MB = 1_000_000
THIS_COMPUTER = "127.0.0.1"


@dataclass(frozen=True, kw_only=True)
class Config:
    folder: Path | None
    """Where work is kept. None keeps it in memory alone."""
    cores: int = 2
    slots: int = 1
    """How many long jobs run at once."""
    memory: int = 1500 * MB
    """What one job may take, and what the running jobs may be expected to take together."""
    quota: int = 500 * MB
    """What a guest's browser may store."""
    own_quota: int = 20_000 * MB
    """What a browser on this computer may store."""
    disk: int = 20_000 * MB
    """What all browsers may store together."""
    days: int = 30
    """How long a guest's work is kept after their last visit."""
    for_class: bool = False
    """Whether every visitor is a guest, but for whoever comes by the address that the command gives its owner."""
    host: str = THIS_COMPUTER
    key: str = ""
    """The key that guests must give, if the person who runs the server has chosen it."""
    linger: float = 30 * 60
    """Seconds that a job goes on after its browser's last tab has gone."""
    scheduler: str | None = None

    @property
    def needs_key(self) -> bool:
        return bool(self.key) or not is_this_computer(self.host)

    @classmethod
    def from_environment(cls, host: str = THIS_COMPUTER) -> "Config":
        folder = _text("DATA") or platformdirs.user_data_dir("hidden-causes", appauthor=False)
        cores, disk = joblib.cpu_count(), _number("DISK_MB", cls.disk // MB)
        return cls(
            folder=None if _number("NO_SAVE", 0, least=0) else Path(folder).expanduser().absolute(),
            cores=cores,
            slots=_number("SLOTS", max(1, cores // 4)),
            memory=_number("MEMORY_MB", cls.memory // MB) * MB,
            quota=_number("QUOTA_MB", cls.quota // MB) * MB,
            own_quota=_number("QUOTA_MB", disk) * MB,
            disk=disk * MB,
            days=_number("KEEP_DAYS", cls.days),
            for_class=bool(_text("KEEP_DAYS") or _text("KEY")) or not is_this_computer(host),
            host=host,
            key=_text("KEY"),
            linger=_number("LINGER_MINUTES", round(cls.linger / 60)) * 60,
            scheduler=_text("SCHEDULER") or None,
        )


def is_this_computer(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _text(name: str) -> str:
    return os.environ.get(f"HIDDEN_CAUSES_{name}", "").strip()


def _number(name: str, default: int, least: int = 1) -> int:
    text = _text(name) or str(default)
    if not text.isdecimal() or int(text) < least:
        raise InputError(f"HIDDEN_CAUSES_{name} is '{text}'. Set it to a whole number from {least} up.")
    return int(text)
