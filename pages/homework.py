"""Questions of each student's own: do them, set them, or mark them."""

import streamlit as st

from explorer.homework import lecturer, options, student
from explorer.text import shown_errors

st.segmented_control(
    "View",
    options.VIEWS,
    format_func=options.VIEWS.__getitem__,
    label_visibility="collapsed",
    required=True,
    **options.VIEW.bind(),
)
if options.VIEW.value == "set":
    lecturer.set_homework()
elif options.VIEW.value == "mark":
    lecturer.mark_class()
else:
    with shown_errors():
        student.show(options.assignment())
