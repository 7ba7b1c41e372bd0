"""How soon the app answers a click, by the wall clock, in Chromium against a local server."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.figures import Figures, Size, Skipped, at_most
from tests.browser.driver import QUIET_FLAGS, App, find_chromium, serving

NEXT_MILLISECONDS, HEATMAP_SECONDS = 200, 2
RUNS = {
    "Case 2, exact tests": "example=case2",
    "Case 2, 5,000 rows, truth shown": "example=case2&source=samples&truth=true",
    "Appendix D, exact tests": "example=appendix_d",
    "Appendix D, 5,000 rows, truth shown": "example=appendix_d&source=samples&truth=true",
}
TIME_ONE_CLICK = """async (next, slide) => {
  const [before, start] = [slide.dataset.index, performance.now()];
  const timeOf = async (condition) => {
    do await new Promise((resolve) => requestAnimationFrame(resolve));
    while (!condition());
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
  };
  next.click();
  const drawn = await timeOf(() => slide.dataset.index !== before);
  return [drawn, await timeOf(() => slide.closest(".widget").dataset.settled === "true")];
}"""


@contextmanager
def opened() -> Iterator[tuple[Browser, str]]:
    with sync_playwright() as playwright:
        if not (chromium := find_chromium(playwright)):
            raise Skipped("Chromium")
        with serving() as url:
            yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS), url


def clicks(app: App, query: str, passes: int) -> Iterator[list[float]]:
    """The milliseconds until the first frame with the new step, and until the server has answered."""
    app.open(f"step_through?{query}")
    slide, next_button = app.page.locator(".slide").element_handle(), app.page.locator(".player .next")
    for _ in range(passes):
        app.settle()
        while next_button.is_enabled():
            yield next_button.evaluate(TIME_ONE_CLICK, slide)
            app.settle()
        app.page.get_by_label("Step", exact=True).fill("0")


def next_redraw(size: Size) -> Figures:
    with opened() as (browser, url):
        yield "search", "clicks", "median", "95th percentile", "slowest", "target", "server's answer, median"
        for title, query in size.cases(RUNS.items()):
            app = App(browser, url)
            taken, answered = zip(*clicks(app, query, size.count(3)), strict=True)
            app.close()
            high = statistics.quantiles(taken, n=20, method="inclusive")[-1]
            cells = (f"{value:.0f} ms" for value in (statistics.median(taken), high, max(taken)))
            target = at_most(max(taken), NEXT_MILLISECONDS, "{} ms")
            yield title, len(taken), *cells, target, f"{statistics.median(answered):.0f} ms"


def start_training(app: App, seed: int) -> float:
    page = app.open(f"train?example=crl_fig1a&train.seed={seed}").page
    start = time.perf_counter()
    page.get_by_role("button", name="Start").click()
    page.locator(".st-key-plot-train-heatmap .textpoint").filter(has_text=".").first.wait_for()
    seconds = time.perf_counter() - start
    expect(page.get_by_text("step 0 of")).to_have_count(0)  # the first step loads the rest of torch
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    return seconds


def first_heatmap(size: Size) -> Figures:
    with opened() as (browser, url):
        app = App(browser, url)
        cold, *times = (start_training(app, seed) for seed in range(size.count(6)))
    median = statistics.median(times)
    yield (
        f"On the Train page, the first heatmap appears {median:.1f} s after Start, as the median of {len(times)} runs "
        f"(target {at_most(median, HEATMAP_SECONDS)}). The very first run also loads torch, and takes {cold:.1f} s."
    )
