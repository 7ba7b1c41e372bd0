"""Homework: each student's name seeds questions of their own, so marking needs nothing but the file handed in."""

from engine.homework.handing_in import MAX_BYTES, handed_in
from engine.homework.marking import LIMITS, Marks, mark
from engine.homework.question import Option, Question
from engine.homework.sheet import LEVELS, MOST_QUESTIONS, TOPICS, Assignment, questions, student

__all__ = [
    "LEVELS",
    "LIMITS",
    "MAX_BYTES",
    "MOST_QUESTIONS",
    "TOPICS",
    "Assignment",
    "Marks",
    "Option",
    "Question",
    "handed_in",
    "mark",
    "questions",
    "student",
]
