"""Setting homework, and marking what comes back."""

from urllib.parse import urlencode

import streamlit as st

from engine import homework
from engine.core import counted
from explorer.homework import options
from explorer.service import Spec
from explorer.shell import identity, jobs
from explorer.shell.binding import bound
from explorer.text import plain, shown_errors
from explorer.widgets.downloads import table_download

MOST_FILES = 1000
_MOST_WARNINGS = 4


def set_homework() -> None:
    form, result = st.columns(2, gap="large")
    with form:
        typed = bound("homework.title", options.TITLE.value, options.TITLE.set, typed=True)
        st.text_input("Title", max_chars=80, help="Another title gives everyone other questions.", **typed)
        topics = list(homework.TOPICS)
        st.pills(
            "Topics",
            topics,
            selection_mode="multi",
            format_func=lambda topic: homework.TOPICS[topic].title,
            **options.TOPICS.bind(among=topics),
        )
        st.segmented_control(
            "Difficulty", homework.LEVELS, format_func=str.capitalize, required=True, **options.LEVEL.bind()
        )
        st.slider("Questions", 1, homework.MOST_QUESTIONS, **options.COUNT.bind())
        st.toggle("To hand in: hide the answers, and save a file to mark", **options.HAND_IN.bind())
    with result:
        with shown_errors():
            chosen = options.assignment()
            fields = {
                options.TITLE.name: chosen.title,
                options.TOPICS.name: ",".join(chosen.topics),
                options.LEVEL.name: chosen.level,
                options.COUNT.name: chosen.count,
                options.HAND_IN.name: str(chosen.hand_in).lower(),
            }
            st.markdown(
                "**One link for the whole class.** Each student's name picks graphs and questions of their own."
            )
            st.code(identity.link(urlencode(fields, safe=",")), language=None, wrap_lines=True)
            st.button("Try it as a student", on_click=options.VIEW.reset)
        st.warning(f"**What this does not prevent.** {homework.LIMITS}")


def mark_class() -> None:
    result, side = st.columns([3, 1], gap="medium")
    with side:
        files = st.file_uploader("The files that were handed in", "json", accept_multiple_files=True, max_upload_size=1)
        with st.expander("What this does not prevent"):
            st.caption(homework.LIMITS)
    with result:
        if not files:
            st.info("Add the files that were handed in. The right answers are worked out again from each name.")
        elif len(files) > MOST_FILES:
            st.error(f"The page marks up to {MOST_FILES:,} files. Use the command `hidden-causes mark` for more.")
        else:
            given = [(file.name, file.getvalue()[: homework.MAX_BYTES + 1]) for file in files]
            if marks := jobs.compute("homework.marks", Spec(homework.mark, given), title="Marking"):
                _show(marks)


def _show(marks: homework.Marks) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{marks.summary}**", width="stretch")
        table_download(marks.table, key="homework.marks", stem="marks", label="Download the marks")
    if warnings := marks.warnings:
        # Past a few they scroll, so that the marks stay on the first screen.
        with st.container(height=220, border=False) if len(warnings) > _MOST_WARNINGS else st.container():
            count = f"**{counted(len(warnings), 'warning')}**\n"
            st.warning(count + "".join(f"\n- **{plain(about.strip())}**: {plain(note)}" for about, note in warnings))
    if len(marks.students):
        # Long text stays out of the table, where it would be cut off: it is in the warnings and the download.
        shown = marks.students.drop(columns=["errors", "homework", "file", "note", "saved"])
        if marks.students["homework"].nunique() > 1:
            shown.insert(1, "homework", marks.students["homework"])
        st.dataframe(shown, hide_index=True, placeholder="–")
    if len(marks.errors):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**The class's commonest errors**", width="stretch")
            table_download(marks.errors, key="homework.errors", stem="errors", label="Download the errors")
        st.dataframe(marks.errors, hide_index=True)
