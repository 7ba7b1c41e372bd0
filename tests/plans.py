"""The lesson plans, as the tests read them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLANS = {path.stem: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/lessons/*.md")}
LINK = re.compile(r'\(http://localhost:8501/(\S+) "([^"]+)"\)')
ROWS = {
    plan: {minutes: LINK.findall(rest) for minutes, rest in re.findall(r"^\| (\d+-\d+) \|(.*)", text, re.MULTILINE)}
    for plan, text in sorted(PLANS.items())
    if plan != "README"
}
"""By plan and minutes: each link of that row, with the words that it promises."""
