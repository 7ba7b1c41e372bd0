"""The losses, and the one descent that minimises them."""
