"""Whose work a request reaches, and which pages may connect."""

import pytest
from starlette.requests import HTTPConnection

from explorer.service.config import Config
from explorer.service.shelf import Standing
from explorer.shell import identity
from explorer.shell.keys import Keys


@pytest.mark.parametrize(
    ("headers", "for_class", "standing"),
    [
        ({"Host": "localhost:8501"}, False, Standing.LOCAL),
        ({"Host": "[::1]:8501"}, False, Standing.LOCAL),
        ({"Host": "localhost:8501"}, True, Standing.GUEST),
        ({"Host": "stats.example"}, False, Standing.GUEST),
        ({"Host": "[broken"}, False, Standing.GUEST),
        ({"Host": "127.0.0.1:8501", "X-Forwarded-For": "192.0.2.1"}, False, Standing.GUEST),
    ],
)
def test_a_visitor_through_a_proxy_or_in_a_class_is_a_guest(restart, headers, for_class, standing):
    restart(for_class=for_class)
    assert identity.visitor({}, headers) == (None, standing)


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [("https://stats.example", True), ("http://localhost:3000", True), ("https://evil.example", False)],
)
def test_a_foreign_page_is_refused_before_streamlit_looks_up_this_computers_address(origin, allowed):
    headers = [(b"host", b"stats.example"), (b"origin", origin.encode())]
    assert identity._from_own_page(HTTPConnection({"type": "websocket", "headers": headers})) == allowed


def test_keys_outlast_a_restart_and_a_chosen_key_voids_only_the_guests_passes(tmp_path):
    first, again = (Keys(Config(folder=tmp_path, host="0.0.0.0")) for _ in range(2))
    assert (again.is_guests(first.guests), again.is_owners(first.owner)) == (True, True)
    assert (again.is_owners(first.guests), Keys(Config(folder=tmp_path)).is_guests("")) == (False, False)
    chosen = Keys(Config(folder=tmp_path, key="Psy 101"))
    assert (chosen.is_guests(" psy 101"), chosen.is_guests(first.guests)) == (True, False)
    assert [chosen.holder(first.pass_for(owner)) for owner in ("", "me")] == [None, "me"]
    assert Keys(Config(folder=None)).holder(first.pass_for("me")) is None
