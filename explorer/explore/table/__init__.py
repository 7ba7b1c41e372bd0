"""The Table view, which shows what is in a table."""
