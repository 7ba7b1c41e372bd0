"""The Learn path: its words are in stops.toml, and each stop has a live figure."""
