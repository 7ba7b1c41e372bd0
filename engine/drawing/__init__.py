"""Where the nodes of a graph go, on a canvas or a page."""
