"""Data whose true sources are known: generated tables and pictures."""
