from playwright.sync_api import expect

# Keeps every heatmap that is drawn, and counts the frames in which there is none.
WATCH = """chart => {
  const seen = (window.seen = { maps: new Set(), blank: 0 });
  (function look() {
    if (chart.isConnected && chart.querySelector('.heatmaplayer image')) seen.maps.add(JSON.stringify(chart.data[0].z));
    else seen.blank += 1;
    window.looking = requestAnimationFrame(look);
  })();
}"""


def test_the_heatmap_changes_as_it_trains_and_the_run_can_be_paused_left_and_stopped(app):
    page = app.open("train?example=crl_fig1c&train.graph-prior.steps=50000&train.graph-prior.starts=1").page
    chart = page.locator(".st-key-plot-train-heatmap .chart")
    status = page.get_by_text("of 50,000")

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    def heatmap():
        return chart.evaluate("chart => chart.data[0].z")

    click("Start")
    expect(status).to_be_visible()
    expect(chart.locator(".textpoint")).to_have_count(4)
    chart.evaluate(WATCH)
    page.wait_for_function("seen.maps.size >= 3")
    assert page.evaluate("cancelAnimationFrame(looking), seen.blank") == 0
    assert chart.evaluate("chart => [chart.data[0].zmin, chart.data[0].zmax, chart.layout.shapes.length]") == [0, 1, 2]
    app.screenshot("train")

    click("Pause")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    app.go("Auxiliaries")
    app.go("Train")
    paused_at = status.inner_text()
    click("Resume")
    expect(status).not_to_have_text(paused_at)

    click("Stop")
    expect(status).to_contain_text("Stopped")
    app.settle()
    stopped, stopped_at = heatmap(), status.inner_text()
    page.get_by_role("slider").press("ArrowLeft")
    expect(status).not_to_contain_text("Stopped")
    app.until(lambda: heatmap() != stopped)
    app.settle()
    page.get_by_role("slider").press("End")
    expect(status).to_have_text(stopped_at)
    app.until(lambda: heatmap() == stopped)
    app.settle()
    with page.expect_download() as download:
        click("Download recovered sources")
    assert len(download.value.path().read_text(encoding="utf-8").splitlines()) == 3001


def test_a_row_of_what_to_measure_next_leads_to_the_board(app):
    page = app.open("auxiliaries?example=crl_fig1b").page
    page.get_by_role("table").filter(has_text="If also observed").get_by_role("button", name="z5", exact=True).click()
    expect(page).to_have_title("Train · Hidden Causes")
    expect(page.get_by_text("With z5 observed")).to_be_visible()
    app.settle()
    outlines = page.locator(".st-key-plot-train-compare-0 .chart").evaluate("chart => chart.layout.shapes.length")
    assert outlines == 3
