"""The parts of the Auxiliaries page."""
