"""The Graph view, which shows what is behind a table."""
