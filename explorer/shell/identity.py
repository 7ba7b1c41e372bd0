"""A browser finds its work by a random token in a cookie. Scripts cannot read it, and the store holds only its hash."""

import hashlib
import re
import secrets
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from explorer.service.store import DAY
from explorer.shell import server

COOKIE = "hidden_causes_work"


def owner_of(cookies: Mapping[str, str]) -> str | None:
    token = _token(cookies)
    return token and hashlib.sha256(token.encode()).hexdigest()


def _token(cookies: Mapping[str, str]) -> str | None:
    token = cookies.get(COOKIE)
    return token if isinstance(token, str) and re.fullmatch(r"[\w-]{43}", token, re.ASCII) else None


class GiveToken:
    """Middleware that sets or renews the cookie with each page that it serves."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                request, headers = HTTPConnection(scope), MutableHeaders(scope=message)
                if "text/html" in headers.get("content-type", "") + request.headers.get("accept", ""):
                    token = _token(request.cookies) or secrets.token_urlsafe(32)
                    terms = f"Max-Age={server.store().config.days * DAY}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{COOKIE}={token}; {terms}" + "; Secure" * request.url.is_secure)
            await send(message)

        await self._app(scope, receive, sending)
