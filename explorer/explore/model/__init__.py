"""The Model view, which shows whether the user's model holds."""
