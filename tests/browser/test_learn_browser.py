from playwright.sync_api import expect


def test_dragging_omega_finds_the_direction_and_the_path_goes_on(app):
    page = app.open("learn").page
    forwards, backwards = page.locator(".st-key-omega-direction section").all()
    expect(forwards.get_by_role("status")).to_contain_text("Still depends on A")

    slider = forwards.get_by_role("slider").bounding_box()
    page.mouse.move(slider["x"] + 8, slider["y"] + slider["height"] / 2)
    page.mouse.down()
    page.mouse.move(slider["x"] + 0.4 * slider["width"], slider["y"] + slider["height"] / 2, steps=5)
    page.mouse.up()
    expect(forwards.get_by_role("status")).to_contain_text("Independent. A → B fits the data.")
    backwards.get_by_role("slider").press("End")
    expect(backwards.get_by_role("status")).to_contain_text("No ω works. B → A is ruled out.")
    app.screenshot("learn")

    page.get_by_text("Gaussian noise", exact=True).click()
    expect(backwards.get_by_role("status")).to_contain_text("Still depends on B")
    backwards.get_by_role("button", name="Try every ω").click()
    expect(backwards.get_by_role("status")).to_contain_text("Independent. B → A fits the data.")

    page.get_by_text("3 · Units").click()
    expect(page.get_by_text("2 columns cannot cancel 2 latents")).to_be_visible()
    app.settle()
    app.canvas("learn-units").click("X5")
    expect(page.get_by_text("3 columns cancel 2 latents")).to_be_visible()

    page.get_by_role("button", name="Step through a unit of two").click()
    expect(page).to_have_title("Step through · Hidden Causes")
    app.go("Learn")
    expect(page.get_by_text("It takes one more column than there are latents")).to_be_visible()


def test_only_a_claimed_edge_has_an_arrowhead(app):
    app.open("learn?learn.stop=limits&learn.trouble=gaussian")
    for key, claimed in (("learn-truth", True), ("learn-found", False)):
        edges = app.canvas(key).edges().values()
        assert {(edge["arrows"]["to"]["enabled"], not edge["leaning"]) for edge in edges} == {(claimed, claimed)}
