"""Time from pressing Start to the first scored heatmap, in Chromium, once torch is loaded.

python -m benchmarks.crl_first_heatmap
"""

import statistics
import sys
import time

from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import QUIET_FLAGS, App, find_chromium, serving

RUNS, TARGET_SECONDS = 5, 2.0


def first_heatmap(app: App, seed: int) -> float:
    page = app.open(f"train?example=crl_fig1a&train.seed={seed}").page
    start = time.perf_counter()
    page.get_by_role("button", name="Start").click()
    page.locator(".st-key-plot-train-heatmap .textpoint").filter(has_text=".").first.wait_for()
    seconds = time.perf_counter() - start
    expect(page.get_by_text("step 0 of")).to_have_count(0)  # the first step loads the rest of torch
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    return seconds


def main() -> int:
    with sync_playwright() as playwright, serving() as url:
        app = App(playwright.chromium.launch(executable_path=find_chromium(playwright), args=QUIET_FLAGS), url)
        cold, *times = (first_heatmap(app, seed) for seed in range(RUNS + 1))
    print(f"First heatmap: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s of {RUNS}.")
    print(f"With torch still to load: {cold:.2f} s.")
    return int(statistics.median(times) > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
