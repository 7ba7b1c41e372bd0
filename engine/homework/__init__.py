"""Homework: each student's name seeds questions of their own, so marking needs nothing but the file handed in."""

from engine.homework.marking import LIMITS, MAX_BYTES, Marks, handed_in, mark
from engine.homework.question import Option, Question
from engine.homework.sheet import LEVELS, MOST_QUESTIONS, TOPICS, Assignment, questions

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
]
