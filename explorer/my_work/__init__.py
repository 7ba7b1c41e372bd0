"""The "My work" page."""
