"""How far to trust a result: screening before a search, then resampling, confirmation and simulation studies."""
