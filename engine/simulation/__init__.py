"""Tables drawn from a known graph."""
