"""Hidden Causes: the navigation. Start it with `hidden-causes` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from explorer import ASSETS
from explorer.shell import frame, identity, navigation, server
from explorer.widgets import components


def main() -> None:
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide")
    st.logo(ASSETS / "icon.svg", size="large")
    st.html(ASSETS / "app.css")
    page = st.navigation(navigation.menus(), position="top")
    st.set_page_config(page_title=f"{page.title} · Hidden Causes")
    frame.show(page)


# With a folder named pages/, a plain script would let a deep link bypass the navigation above.
app = st.App(main, routes=components.routes(), middleware=[Middleware(identity.Door)], lifespan=server.lifespan)
