"""How long after a click on Next the stepper shows the next step, in Chromium against a local server.

The clock runs in the page, from the click to the first frame painted with the new sentence and graph.
Run from the repository's root: python -m benchmarks.next_redraw
"""

import statistics

from playwright.sync_api import sync_playwright

from tests.browser.driver import QUIET_FLAGS, App, find_chromium, serving

TARGET_MILLISECONDS = 200
PASSES = 3
RUNS = {
    "case2, exact tests": "example=case2",
    "case2, 5,000 rows, truth shown": "example=case2&source=samples&truth=true",
    "appendix_d, exact tests": "example=appendix_d",
    "appendix_d, 5,000 rows, truth shown": "example=appendix_d&source=samples&truth=true",
}
TIME_ONE_CLICK = """(next, slide) => new Promise((resolve) => {
  const [before, start] = [slide.dataset.index, performance.now()];
  const painted = () => setTimeout(() => resolve(performance.now() - start));
  const poll = () => (slide.dataset.index === before ? requestAnimationFrame(poll) : painted());
  next.click();
  requestAnimationFrame(poll);
})"""


def times(app, query):
    app.open(f"step_through?{query}")
    slide, next_button = app.page.locator(".slide").element_handle(), app.page.locator(".player .next")
    for _ in range(PASSES):
        app.settle()
        while next_button.is_enabled():
            yield next_button.evaluate(TIME_ONE_CLICK, slide)
            app.settle()
        app.page.get_by_label("Step", exact=True).fill("0")


def main():
    print(f"| run | clicks | median ms | 95th percentile | slowest | within {TARGET_MILLISECONDS} ms |")
    print("|---|---|---|---|---|---|")
    with serving() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=QUIET_FLAGS)
        for name, query in RUNS.items():
            app = App(browser, url)
            taken = list(times(app, query))
            app.close()
            high = statistics.quantiles(taken, n=20, method="inclusive")[-1]
            within = sum(value <= TARGET_MILLISECONDS for value in taken) / len(taken)
            cells = [f"{value:.0f}" for value in (len(taken), statistics.median(taken), high, max(taken))]
            print(f"| {name} | {' | '.join(cells)} | {within:.0%} |", flush=True)


if __name__ == "__main__":
    main()
