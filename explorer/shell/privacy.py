"""What users are told of where their work goes."""

import streamlit as st

from engine.core import counted
from explorer.shell import server
from explorer.shell.tab import tab
from explorer.text import plain


def where_data_go() -> str:
    config = server.store().config
    further = "to its Dask cluster when you resample" if config.scheduler else "no further"
    goes = f"Your data go to the computer that runs this app, and {further}."
    if config.folder is None:
        return f"{goes} They stay in its memory until it stops, and nothing is saved."
    return (
        f"{goes} They are saved there for this browser alone, "
        f"until {counted(config.days, 'day')} after your last visit, or until you press “Forget my work” under My work."
    )


def warn_if_unsaved() -> None:
    if reason := server.store().trouble(tab().owner):
        st.warning(
            plain(
                f"Your latest work is not saved, because {reason}. You can go on, but it will be lost when the app "
                "stops. Save a file under “Save and share”, or make room under My work."
            )
        )
