import re

from playwright.sync_api import expect


def badges(canvas):
    return {name: node["look"].get("badge") for name, node in canvas.nodes().items()}


def test_using_the_collider_too_merges_the_groups_and_is_blamed(app):
    page, canvas = app.open("auxiliaries?example=crl_fig1c").page, app.canvas("auxiliaries")
    expect(page.get_by_text("z1 and z3 can be recovered singly.")).to_be_visible()
    assert badges(canvas) == {"z1": "G1", "z3": "G2", "z4": "aux", "z2": None}

    canvas.click("z2")
    expect(page.get_by_text("The collider z2 is to blame")).to_be_visible()
    expect(page.get_by_text("{z1, z3} can be recovered only as a block.")).to_be_visible()
    assert badges(canvas) == {"z1": "G1", "z3": "G1", "z4": "aux", "z2": "aux"}
    assert canvas.nodes()["z2"]["look"]["changed"]
    app.screenshot("auxiliaries")

    table = page.locator(".st-key-choices-subsets")
    table.get_by_role("button", name="Groups").click()
    expect(table.locator("tbody tr").last).to_contain_text("best")
    table.locator("tbody tr").last.click()
    expect(page.get_by_text("This is the best choice.")).to_be_visible()
    expect(table.locator("tbody tr").last).to_have_attribute("aria-current", "true")


def test_the_ball_and_the_paths_follow_clicks_and_the_choice_reaches_training(app):
    page, canvas = (
        app.open("auxiliaries?example=crl_fig1c&auxiliaries=z2&aux.view=ball").page,
        app.canvas("auxiliaries"),
    )
    canvas.click("z3")
    expect(page.get_by_text("The ball is dropped on z3")).to_be_visible()

    page.get_by_text("Paths between two nodes").click()
    expect(page.get_by_text("z1 and z3 are dependent")).to_be_visible()
    app.settle()
    canvas.click("z3")
    canvas.click("z4")
    expect(page.get_by_text("z3 and z4 are dependent")).to_be_visible()

    page.get_by_role("button", name="Train with this choice").click()
    expect(page).to_have_title("Train · Hidden Causes")
    expect(page).to_have_url(re.compile(r"example=crl_fig1c.*auxiliaries=z2(&|$)"))


def test_quick_clicks_are_not_undone_by_the_menu_of_examples(app):
    canvas = app.open("auxiliaries?example=crl_fig1a").canvas("auxiliaries")
    for point in [canvas.point(name) for name in ("z1", "z2", "z3", "z1")]:
        app.page.mouse.click(*point)
        app.page.wait_for_timeout(100)
    app.settle()
    assert badges(canvas) == {"u": "aux", "z1": "aux", "z2": None, "z3": None, "z4": "G1"}


def test_a_split_with_long_names_is_shown_whole(app):
    table = app.open("auxiliaries?example=crl_pendulum&auxiliaries=angle").page.locator(".st-key-choices-subsets")
    expect(table.locator("tbody tr").first).to_contain_text("{shadow_length} {shadow_position}")
    cut_off = """parts => parts
      .filter((part) => part.scrollWidth > part.clientWidth + 1 || part.scrollHeight > part.clientHeight + 1)
      .map((part) => part.textContent)"""
    assert table.locator(".scroll, td, td span").evaluate_all(cut_off) == []
