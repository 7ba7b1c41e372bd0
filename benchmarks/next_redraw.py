"""How long after a click on Next the stepper shows the next step, in Chromium against a local server.

The clock runs in the page, from the click to the first frame painted with the new sentence and graph. The last
column runs on until the server has answered, which is what a jump to a far step has to wait for.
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
    print(
        f"| run | clicks | median ms | 95% | slowest | within {TARGET_MILLISECONDS} ms | server's answer, median ms |"
    )
    print("|---" * 7 + "|")
    with serving() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=QUIET_FLAGS)
        for name, query in RUNS.items():
            app = App(browser, url)
            taken, answered = zip(*times(app, query), strict=True)
            app.close()
            high = statistics.quantiles(taken, n=20, method="inclusive")[-1]
            within = sum(value <= TARGET_MILLISECONDS for value in taken) / len(taken)
            cells = [f"{value:.0f}" for value in (len(taken), statistics.median(taken), high, max(taken))]
            print(f"| {name} | {' | '.join(cells)} | {within:.0%} | {statistics.median(answered):.0f} |", flush=True)


if __name__ == "__main__":
    main()
