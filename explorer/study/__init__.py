"""A study: one table with all that belongs to it, as one value. Nothing here knows of Streamlit or of the store."""

from explorer.study.study import Kept, Study
from explorer.study.table import CODING, StudyTable
from explorer.study.work import Check, Known, Method, Model, Question, Search, Work

__all__ = ["CODING", "Check", "Kept", "Known", "Method", "Model", "Question", "Search", "Study", "StudyTable", "Work"]
