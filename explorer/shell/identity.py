"""Who may come in, and whose work they see.

A browser finds its work by a random token in a cookie. Scripts cannot read it, and the store holds only its hash.
An address with one of the server's keys gives the browser a second cookie, its pass. A guest's pass only lets it in.
The pass of the person who started the app also names the work to open, so it does not matter which token they have.
"""

import contextlib
import hashlib
import html
import re
import secrets
from collections.abc import Mapping
from string import Template
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from explorer import ASSETS
from explorer.service.config import is_this_computer
from explorer.service.shelf import Standing
from explorer.service.store import DAY
from explorer.shell import server
from explorer.shell.addresses import name_for_guests
from explorer.shell.library import TRACES

COOKIE = "hidden_causes_work"
FIELDS = ("key", "work")
"""The fields of an address that are meant for this module."""
_LONGEST_DAYS = 400
"""Browsers keep no cookie for longer. Each visit renews it."""


class Visitor(NamedTuple):
    owner: str | None
    """None if the browser sent no cookie."""
    standing: Standing


def visitor(cookies: Mapping[str, str], headers: Mapping[str, str]) -> Visitor:
    keys = server.keys()
    if owner := keys.holder(str(cookies.get(keys.cookie, ""))):
        return Visitor(owner, Standing.KEYHOLDER)
    proxied = any(headers.get(name) for name in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto"))
    local = is_this_computer(_host_name(f"//{headers.get('Host', 'localhost')}")) and not proxied
    standing = Standing.LOCAL if local and not server.store().config.for_class else Standing.GUEST
    token = _token(cookies)
    return Visitor(token and _hashed(token), standing)


def with_key(query: str) -> str:
    """The query of a link that lets its reader in."""
    return "&".join(filter(None, [query, (key := server.keys().guests) and urlencode({"key": key})]))


def link(query: str) -> str:
    """A link to this page for others. On a network it names this computer as they know it, and not as 127.0.0.1."""
    page, config = urlsplit(st.context.url or ""), server.store().config
    if is_this_computer(page.hostname or "") and not is_this_computer(config.host):
        page = page._replace(netloc=f"{name_for_guests(config)}:{page.port or 80}")
    return f"{page.geturl()}?{with_key(query)}"


def link_to_work(owner: str) -> str:
    """Show this only to a keyholder. It has their browser open another owner's work from then on."""
    return f"my_work?{urlencode({'key': server.keys().owner, 'work': owner})}"


class Door:
    """Middleware that turns away whoever lacks a key that is needed, and sets or renews the cookies with each page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == f"{server.base_path()}/_stcore/health":
            return await self._app(scope, receive, send)
        request, keys = HTTPConnection(scope), server.keys()
        token = _token(request.cookies) or secrets.token_urlsafe(32)
        held = _pass(request, _hashed(token))
        admitted = bool(held or not keys.guests)
        if scope["type"] == "websocket":
            return await (self._app if admitted and _from_own_page(request) else WebSocketClose(1008))(
                scope, receive, send
            )
        if not admitted:
            return await _ask_for_key(request)(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "text/html" in headers.get("content-type", "") + request.headers.get("accept", ""):
                    days = max(_LONGEST_DAYS, server.store().config.days)
                    secure = request.url.is_secure or request.headers.get("x-forwarded-proto", "").startswith("https")
                    terms = f"Max-Age={days * DAY}; Path={server.base_path() or '/'}; HttpOnly; SameSite=Lax"
                    for name, value in {COOKIE: token, keys.cookie: held}.items():
                        if value:
                            headers.append("set-cookie", f"{name}={value}; {terms}" + "; Secure" * secure)
            await send(message)

        await self._app(scope, receive, sending)


def _pass(request: HTTPConnection, browser: str) -> str:
    """The pass that this request holds, or has earned by the key in its address."""
    keys, key = server.keys(), request.query_params.get("key", "")
    holder = keys.holder(request.cookies.get(keys.cookie, ""))
    if keys.is_owners(key):
        found = server.store().local_owners(TRACES)

        def rank(owner: str) -> tuple[object, ...]:
            """The work that the key has led to before comes first, then this browser's, and then the latest."""
            visit = found[owner]
            return visit.has_work, owner == holder, visit.standing, owner == browser, visit.seen

        asked = request.query_params.get("work", "")
        return keys.pass_for(asked if asked in found else max(found, key=rank, default=holder or browser))
    return keys.pass_for(holder or "") if holder is not None or keys.is_guests(key) else ""


def _from_own_page(request: HTTPConnection) -> bool:
    """Streamlit would refuse a foreign page too, but only after asking a web service for this computer's address."""
    origin, host = request.headers.get("origin"), request.headers.get("host")
    if origin is None or origin.partition("://")[2] == host or not st.get_option("server.enableCORS"):
        return True
    allowed = (other if "//" in other else f"//{other}" for other in st.get_option("server.corsAllowedOrigins"))
    return _host_name(origin) in {"localhost", "127.0.0.1", *map(_host_name, allowed)}


def _ask_for_key(request: HTTPConnection) -> HTMLResponse:
    """The form keeps the rest of the address, so that a link without the key still arrives where it points."""
    fields = "".join(
        f'<input type="hidden" name="{html.escape(name)}" value="{html.escape(value)}">'
        for name, value in request.query_params.multi_items()
        if name != "key"
    )
    problem = "That key is not right." * ("key" in request.query_params)
    page = Template((ASSETS / "key.html").read_text(encoding="utf-8")).substitute(fields=fields, problem=problem)
    return HTMLResponse(page, 403, {"cache-control": "no-store"})


def _host_name(address: str) -> str:
    with contextlib.suppress(ValueError):
        return urlsplit(address).hostname or ""
    return ""


def _token(cookies: Mapping[str, str]) -> str | None:
    token = cookies.get(COOKIE)
    return token if isinstance(token, str) and re.fullmatch(r"[\w-]{43}", token, re.ASCII) else None


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
