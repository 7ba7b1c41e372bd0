"""The report of a study, and the Python that repeats it."""
