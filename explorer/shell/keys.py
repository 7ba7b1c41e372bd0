"""The keys of one server: the one that lets guests in, and the one that leads its owner to the work on this computer.

Both come from a secret that is kept beside the saved work, so that links and cookies stay good after a restart.
"""

import base64
import contextlib
import hashlib
import hmac
import os
import secrets
from pathlib import Path

from explorer.service.config import Config

FILE = "secret"


class Keys:
    def __init__(self, config: Config) -> None:
        self._secret = _secret(config.folder)
        letters = base64.b32encode(bytes.fromhex(self._sign("guests"))).decode().lower()
        self.guests = config.needs_key * (config.key or f"{letters[:4]}-{letters[4:8]}-{letters[8:12]}")
        """Short enough to type from a slide. It is empty if guests need no key."""
        self.owner = self._sign("owner")[:32]
        # Cookies do not tell ports apart, so two servers on one computer must name theirs differently.
        self.cookie = f"hidden_causes_pass_{hashlib.sha256(os.fsencode(config.folder or '')).hexdigest()[:8]}"

    def is_owners(self, key: str) -> bool:
        return _same(key, self.owner)

    def is_guests(self, key: str) -> bool:
        return bool(self.guests) and _same(key.strip().casefold(), self.guests.casefold())

    def pass_for(self, owner: str = "") -> str:
        """A cookie's value that lets its browser in: as a guest, or to this owner's work."""
        return f"{owner}.{self._sign(f'work {owner}' if owner else f'guest {self.guests}')}"

    def holder(self, cookie: str) -> str | None:
        """The owner that a pass names, which is empty for a guest. None if the pass is not good."""
        owner = cookie.partition(".")[0]
        return owner if _same(cookie, self.pass_for(owner)) else None

    def _sign(self, text: str) -> str:
        return hmac.new(self._secret, text.encode(errors="replace"), "sha256").hexdigest()


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode(errors="replace"))


def _secret(folder: Path | None) -> bytes:
    """If none can be kept, the keys last until the server stops."""
    new = secrets.token_hex(32).encode()
    if folder:
        with contextlib.suppress(OSError):
            if not (path := folder / FILE).exists():
                path.touch(mode=0o600)
            if len(kept := path.read_bytes()) == len(new):
                return kept
            path.write_bytes(new)
    return new
