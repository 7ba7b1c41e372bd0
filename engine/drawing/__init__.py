"""Where the nodes of a graph go, on a canvas or a page."""

from engine.drawing import framing, layout

__all__ = ["framing", "layout"]
