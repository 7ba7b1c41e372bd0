"""What surrounds every page: its work is restored before it runs, and saved when it has."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from explorer.shell import identity, menu, opening, privacy
from explorer.shell.settings import Setting
from explorer.shell.tab import tab
from explorer.shell.workspace import workspace
from explorer.widgets.components import mount

PROJECTOR = Setting("view.projector", False)


def show(page: StreamlitPage) -> None:
    with st.container(key="frame"):
        opening.open_address()
        menu.show()
        st.html(f"<style>:root {{ --projector: {1.3 if PROJECTOR.value else 1}; }}</style>")
        bar = st.container()
    this, current, linked = tab(), workspace(), not opening.link_is_bad()
    this.page = page.url_path or "home"

    def save() -> str:
        address = opening.address(current, this)
        if linked:
            this.save(current, address)
        return address

    notices = st.container(key="notices")
    save()  # saves what a click has changed, before a slow page is drawn
    try:
        if not opening.lacks_something(this.page):
            page.run()
    finally:
        address = save()
    with notices:
        privacy.warn_if_unsaved()
    with bar:
        mount("address", key="bar", data=identity.with_key(address))
