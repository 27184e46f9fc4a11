"""The Return view, in Chromium."""

import re

from playwright.sync_api import expect

WATERING = {"gamma": "0.5", "a": "-1, 0, 4", "b": "0"}
# `answered` resolves in the task after the one in which the page gets its next answer, and so after any drawing of it.
NOTE_NEXT_ANSWER = """() => {
  const read = Response.prototype.json;
  window.answered = new Promise((resolve) => {
    Response.prototype.json = function () { return read.call(this).finally(() => setTimeout(resolve)); };
  });
}"""


def total(page, letter="A"):
    return page.get_by_label(f"Return of {letter}")


def amounts(page, row):
    return page.locator(f"[data-stream=a] .{row} .column:not(.empty) .amount")


def test_watering_is_taken_apart(visit):
    page = visit("return")
    page.get_by_role("button", name="Watering").click()
    expect(amounts(page, "weights")).to_have_text(["1", "0.5", "0.25"])
    expect(amounts(page, "contributions")).to_have_text(["−1", "0", "1", "0"])
    expect(page.locator(".facts dd")).to_have_text(["2 steps", "1 step", "100%"])
    expect(page.locator(".half-life").first).to_have_text("half-life 1")
    expect(page.locator(".verdict")).to_contain_text("tie here")
    expect(page.locator(".mark")).to_have_accessible_name("Crossover at γ = 0.5: B wins below, A above.")


def test_a_mark_moves_gamma_to_its_crossover(visit):
    page = visit("return", {"a": "-100, 230, -132", "b": "0"})
    expect(page.locator(".mark")).to_have_count(2)
    page.locator(".mark").first.click()
    expect(page.locator(".facts dd").last).to_have_text("20%")
    expect(page.locator(".verdict")).to_contain_text("tie here")
    expect(total(page)).to_have_text("0")


def test_the_backward_pass_goes_step_by_step_and_survives_a_reload(visit):
    page = visit("return", {"a": "-0.1 -0.1 -0.1 1", "second": ""})
    cells = page.locator("[data-stream=a] .pass b")
    expect(cells).to_have_text(["0.458", "0.62", "0.8", "1", "0"])
    page.get_by_role("button", name="Step through it").click()
    expect(cells).to_have_text(["?", "?", "?", "?", "0"])
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".working").first).to_contain_text("= −0.1 + 0.9 × 1 = 0.8")
    page.reload()
    expect(cells).to_have_text(["?", "?", "0.8", "1", "0"])


def test_the_three_endings(visit):
    page = visit("return", {"a": "1, 2", "gamma": "0.5", "second": ""})
    expect(total(page)).to_have_text("2")
    page.get_by_role("radio", name="Cut by a time limit").check()
    page.get_by_label("Bootstrap of A").fill("8")
    expect(total(page)).to_have_text("4")
    page.get_by_role("radio", name="Repeats for ever").check()
    expect(total(page)).to_have_text("2.6667")
    page.get_by_label("Gamma", exact=True).press("End")
    expect(page.get_by_role("alert")).to_contain_text("have no sum")
    expect(total(page)).to_have_css("opacity", "0.35")  # It is not the return at this gamma.
    page.get_by_label("Gamma", exact=True).press("Home")
    expect(total(page)).to_have_text("1")
    expect(total(page)).to_have_css("opacity", "1")


def test_large_and_small_amounts_keep_their_digits(visit):
    page = visit("return", {"a": "2500000, 0.00015, 1000000", "gamma": "1", "second": ""})
    expect(amounts(page, "contributions")).to_have_text(["2.5e6", "1.5e−4", "1e6", "3.5e6"])


def test_going_back_restores_what_a_preset_replaced(visit):
    page = visit("return", {"a": "7, 7", "gamma": "1"})
    expect(total(page)).to_have_text("14")
    page.get_by_role("button", name="Money").click()
    expect(total(page)).to_have_text("200")
    page.go_back()
    expect(total(page)).to_have_text("14")


def test_bad_input_stays_out_of_the_address_while_other_state_goes_in(visit):
    page = visit("return")
    expect(total(page)).to_have_text("6.61")
    page.get_by_label("Rewards of A").fill("oops")
    page.get_by_role("button", name="Step through it").first.click()
    expect(page).to_have_url(re.compile(r"return\?a_pass=0$"))


def test_rewards_are_dragged_and_moved_by_keyboard(visit):
    page = visit("return", WATERING)
    bar, typed = page.get_by_label("Reward at step 1").first, page.get_by_label("Rewards of A")
    box = bar.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"], steps=4)
    page.mouse.up()
    expect(typed).to_have_value("-1, 4, 4")
    expect(total(page)).to_have_text("2")
    bar.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    expect(typed).to_have_value("-1, 4, 3.5")
    page.get_by_label("Gamma", exact=True).press("ArrowRight")
    expect(page).to_have_url(re.compile(r"gamma=0\.51&a=-1,\+4,\+3\.5"))


def test_bad_input_gets_a_message_and_the_page_keeps_its_state(visit):
    page = visit("return", WATERING | {"gamma": "1"})
    expect(total(page)).to_have_text("3")
    address = page.url
    for text, cause in [("1, <b>two</b>", "'<b>two</b>' is not a number"), ("1 " * 201, "1 to 200"), ("", "1 to 200")]:
        page.get_by_label("Rewards of A").fill(text)
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(total(page)).to_have_text("3")
        assert page.url == address
    page.get_by_label("Rewards of A").fill("0,5; 1,5")
    expect(total(page)).to_have_text("2")
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_late_answer_never_overwrites_a_newer_one(visit):
    page, held = visit("return", WATERING), []
    expect(total(page)).to_have_text("0")
    page.route("**/api/return", lambda route: route.continue_() if held else held.append(route))
    slider = page.get_by_label("Gamma", exact=True)
    slider.fill("0")
    slider.fill("1")
    expect(total(page)).to_have_text("3")
    assert held[0].request.post_data_json["gamma"] == "0"
    page.evaluate(NOTE_NEXT_ANSWER)
    held[0].continue_()
    page.evaluate("answered")
    assert total(page).inner_text() == "3"
    assert "gamma=1&" in page.url


def test_a_visit_to_another_view_loses_nothing(visit):
    page = visit("return", WATERING)
    page.get_by_label("Gamma, typed").fill("1")
    expect(total(page)).to_have_text("3")
    page.get_by_role("link", name="World").click()
    expect(page.get_by_role("grid")).to_be_visible()
    page.get_by_role("link", name="Return").click()
    expect(total(page)).to_have_text("3")
