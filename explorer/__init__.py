"""What the pages share: the workspace, background jobs, the canvas, figures and the command line.

Nothing here is a public interface: scripts use `engine`.
"""

from pathlib import Path

# A wheel holds app.py, pages/ and assets/ inside the package; a clone has them beside it.
_PACKAGED = Path(__file__).parent / "site"
SITE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1]
ASSETS = SITE / "assets"
