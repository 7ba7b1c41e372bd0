"""What the person who runs the server may set, each by an environment variable."""

import os
from dataclasses import dataclass
from pathlib import Path

import joblib
import platformdirs

from engine import InputError

MB = 1_000_000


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
    """What one browser may store."""
    disk: int = 20_000 * MB
    """What all browsers may store together."""
    days: int = 30
    """How long work is kept after its browser's last visit."""
    linger: float = 30 * 60
    """Seconds that a job goes on after its browser's last tab has gone."""
    scheduler: str | None = None

    @classmethod
    def from_environment(cls) -> "Config":
        folder = os.environ.get("HIDDEN_CAUSES_DATA") or platformdirs.user_data_dir("hidden-causes", appauthor=False)
        cores = joblib.cpu_count()
        return cls(
            folder=None if _number("NO_SAVE", 0, least=0) else Path(folder).expanduser().absolute(),
            cores=cores,
            slots=_number("SLOTS", max(1, cores // 4)),
            memory=_number("MEMORY_MB", cls.memory // MB) * MB,
            quota=_number("QUOTA_MB", cls.quota // MB) * MB,
            disk=_number("DISK_MB", cls.disk // MB) * MB,
            days=_number("KEEP_DAYS", cls.days),
            linger=_number("LINGER_MINUTES", round(cls.linger / 60)) * 60,
            scheduler=os.environ.get("HIDDEN_CAUSES_SCHEDULER") or None,
        )


def _number(name: str, default: int, least: int = 1) -> int:
    text = os.environ.get(f"HIDDEN_CAUSES_{name}") or str(default)
    if not text.isdecimal() or int(text) < least:
        raise InputError(f"HIDDEN_CAUSES_{name} is '{text}'. Set it to a whole number from {least} up.")
    return int(text)
