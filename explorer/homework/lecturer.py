"""Setting homework, and marking what comes back."""

from urllib.parse import urlencode

import streamlit as st

from engine import homework
from explorer.homework import options
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.text import shown_errors
from explorer.widgets.downloads import table_download

MOST_FILES = 1000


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
            st.code(f"{st.context.url or 'homework'}?{urlencode(fields, safe=',')}", language=None, wrap_lines=True)
            st.button("Try it as a student", on_click=options.VIEW.reset)
        st.warning(f"**What this does not prevent.** {homework.LIMITS}")


def mark_class() -> None:
    label = "The files that were handed in. The right answers are worked out again from each name."
    files = st.file_uploader(label, type="json", accept_multiple_files=True, max_upload_size=1)
    if len(files) > MOST_FILES:
        st.error(f"The page marks up to {MOST_FILES:,} files. Use the command `hidden-causes mark` for more.")
    elif files:
        given = [(file.name, file.getvalue()[: homework.MAX_BYTES + 1]) for file in files]
        if marks := jobs.compute("homework.marks", Spec(homework.mark, given), title="Marking"):
            st.dataframe(marks.table, hide_index=True, placeholder="")
            table_download(marks.table, key="homework.marks", stem="marks", label="Download the marks")
            st.markdown("**The class's commonest errors**")
            st.dataframe(marks.errors, hide_index=True)
            table_download(marks.errors, key="homework.errors", stem="errors", label="Download the errors")
    st.caption(homework.LIMITS)
