"""What users are told of where their work goes."""

import streamlit as st

from engine.core import counted
from explorer.service.shelf import Standing
from explorer.shell import server
from explorer.shell.tab import tab
from explorer.text import plain


def where_data_go() -> str:
    config = server.store().config
    further = "to its Dask cluster when you resample" if config.scheduler else "no further"
    goes = f"Your data go to the computer that runs this app, and {further}."
    if config.folder is None:
        return f"{goes} They stay in its memory until it stops, and nothing is saved."
    forget = "until you delete them under My work"
    if tab().standing != Standing.GUEST:
        return f"{goes} They are saved there {forget}."
    until = f"until {counted(config.days, 'day')} after your last visit, or {forget}"
    return f"{goes} They are saved there for this browser alone, {until}."


def warn_if_unsaved() -> None:
    store = server.store()
    if reason := store.trouble(tab().owner):
        state = "Your earlier work may be missing here, and new work is" if store.fault else "Your latest work is"
        st.warning(
            plain(
                f"{state} not saved, because {reason} Until then you can go on, but what you do is lost when the app "
                "stops, unless you save a file under “Save and share”."
            )
        )
