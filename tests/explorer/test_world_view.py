"""The World view and the Observed and expected view, in Chromium."""

import re

from playwright.sync_api import expect

ROVER = {"map": "100 . . S . 40", "pay": "in_cell", "gamma": "0.5"}


def cell(page, number, on=0):
    return page.get_by_role("grid").nth(on).get_by_role("gridcell").nth(number)


def expect_row(page, on, values, moves):
    for number, (value, move) in enumerate(zip(values, moves, strict=True), 1):
        expect(cell(page, number, on)).to_have_accessible_name(re.compile(rf"value {value}, go {move}$"))


def test_the_rover_beside_its_fixed_policies(visit):
    page = visit("world")
    page.get_by_role("button", name="Rover").click()
    page.get_by_role("radio", name="Fixed policies").check()
    expect_row(page, 0, [50, 25, 12.5, 20], ["left", "left", "left", "right"])
    expect_row(page, 1, [50, 25, 12.5, 6.25], ["left"] * 4)
    expect_row(page, 2, [2.5, 5, 10, 20], ["right"] * 4)


def test_the_slider_carries_the_breakpoints(visit):
    page = visit("world", ROVER)
    expect(page.locator(".gamma").first.locator(".mark")).to_have_text(["0.4", "0.737"])
    expect(page.locator(".neighbours")).to_contain_text("Next, at 0.736806: cell 5 turns from right to left")
    page.locator(".changes button").last.click()
    expect(cell(page, 4)).to_have_accessible_name(re.compile("go left or right"))
    expect(cell(page, 4)).to_have_attribute("data-lit", "")
    page.get_by_label("Only those that matter from the start").check()
    expect(page.locator(".changes b")).to_have_text(["0.4"])


def test_two_gammas_mark_the_cells_that_disagree(visit):
    page = visit("world", ROVER | {"gamma": "0.3", "beside": "gamma", "other": "0.9"})
    expect(page.get_by_text("2 cells disagree")).to_be_visible()
    page.get_by_label("Second gamma", exact=True).fill("0.5")
    expect(page.get_by_role("gridcell", selected=True)).to_have_count(2)
    expect(cell(page, 3, 1)).to_have_attribute("aria-selected", "true")


def test_gains_are_drawn_blue_and_losses_orange(visit):
    page = visit("world", {"map": ". 10 # S -10", "gamma": "0.5", "step_cost": "4"})
    expect(cell(page, 3)).to_have_accessible_name(re.compile("value −8, go left"))
    corner = (
        "(canvas, cell) => [...canvas.getContext('2d').getImageData(canvas.width * (cell + 0.1) / 5, 5, 1, 1).data]"
    )
    colours = [page.locator("canvas").first.evaluate(corner, number) for number in (0, 3)]
    assert [(blue > red, alpha > 50) for red, _, blue, alpha in colours] == [(True, True), (False, True)]


def test_painting_by_pointer_and_by_keyboard(visit):
    page = visit("world", {"map": "S . . .\n. . . .", "gamma": "0.5"})
    text = page.locator("textarea")
    cell(page, 5).hover()
    page.mouse.down()
    cell(page, 7).hover()
    page.mouse.up()
    expect(text).to_have_value("S . . .\n. # # #")
    page.get_by_role("radio", name="Any prize").check()
    page.get_by_role("textbox", name="Prize").fill("20")
    page.get_by_label("Add a column").click()
    expect(page.get_by_role("gridcell")).to_have_count(10)
    cell(page, 3).press("ArrowRight")
    page.keyboard.press("Space")
    expect(page.get_by_text("the start is worth 2.5")).to_be_visible()
    page.get_by_role("radio", name="Bramble").check()
    cell(page, 3).click()
    expect(page.get_by_text("the start is worth 2.25")).to_be_visible()
    page.get_by_label("Slip").fill("0.5")
    expect(page).to_have_url(re.compile("slip=0.5"))
    page.reload()
    expect(text).to_have_value("S . . x 20\n. # # # .")
    expect(page.get_by_label("Slip")).to_have_value("0.5")


def test_undo_goes_back_through_strokes_presets_and_bad_text(visit):
    page = visit("world", {"map": "S . 10", "gamma": "0.5"})
    text, undo = page.locator("textarea"), page.get_by_role("button", name="Undo")
    cell(page, 1).click()
    expect(page.get_by_text("the start is worth 0")).to_be_visible()
    page.get_by_role("button", name="Rover").click()
    expect(page.get_by_text("the start is worth 12.5")).to_be_visible()
    page.get_by_text("The map as text").click()
    text.fill("?")
    for earlier, worth in [("100 . . S . 40", 12.5), ("S # 10", 0), ("S . 10", 5)]:
        undo.click()
        expect(text).to_have_value(earlier)
        expect(page.get_by_text(f"the start is worth {worth}")).to_be_visible()
    expect(undo).to_be_disabled()


def test_a_cell_says_what_each_move_is_worth_at_its_maps_gamma(visit):
    page = visit("world", ROVER | {"beside": "gamma", "other": "0.9"})
    cell(page, 3, 1).focus()
    expect(page.locator(".readout")).to_have_text("In cell 4 at γ = 0.9, left is worth 72.9 and right is worth 59.05.")
    cell(page, 3).hover()
    expect(page.locator(".readout")).to_have_text("In cell 4 at γ = 0.5, left is worth 12.5 and right is worth 10.")
    page.get_by_label("Gamma", exact=True).fill("0.1")
    expect(page.locator(".readout")).to_contain_text("left is worth 0.1 and right is worth 0.4")


def test_a_bad_map_gets_a_message_and_the_last_good_one_stays(visit):
    page = visit("world", ROVER)
    page.get_by_text("The map as text").click()
    for text, cause in [("S <i> 1", "<i>"), ("S .\n.", "equally long"), (". " * 41, "up to 40")]:
        page.get_by_role("textbox", name="The map as text").fill(text)
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect_row(page, 0, [50, 25, 12.5, 20], ["left", "left", "left", "right"])


def test_each_critter_wins_its_own_prize(visit):
    page = visit("world", reduced_motion="no-preference")
    page.get_by_role("button", name="Berry, cake, feast").click()
    page.get_by_role("button", name="Start the race").click()
    results = ["The berry in 1 move: return 2", "The cake in 3 moves: return 4.9", "The feast in 9 moves: return 19.9"]
    expect(page.locator(".lane output")).to_have_text(results)
    expect(page.locator(".critter")).to_have_count(3)


def tiles(page):
    return [text.replace("−", "-").replace(",", "") for text in page.locator(".tiles dd").all_inner_texts()]


def test_the_interval_closes_on_the_exact_value(visit):
    # Each move gets on with chance 1/2, so the value solves v = (10 + v / 2) / 2.
    page = visit("world", {"map": "S 10", "slip": "0.5", "gamma": "0.5"})
    expect(page.get_by_text("the start is worth 6.667")).to_be_visible()
    page.get_by_role("link", name="Watch episodes").click()
    widths = []
    for frame, episodes in [("19", "20"), ("68", "2,000")]:
        page.get_by_role("slider", name="Episodes").wait_for()
        expect(page.locator(".tiles dd").last).to_have_text("6.667")
        page.get_by_role("slider", name="Episodes").fill(frame)
        expect(page.locator(".tiles dd").first).to_have_text(episodes)
        low, high = map(float, tiles(page)[3].split(" to "))
        assert low < 20 / 3 < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 5


def test_episodes_drop_in_until_paused(visit):
    page = visit("return", reduced_motion="no-preference")
    page.clock.install(time=0)
    page.clock.pause_at(10**6)
    page.get_by_role("link", name="Observed and expected").click()
    expect(page.locator(".tiles dd").first).to_have_text("1")
    assert "frame=" not in page.url  # A reload in mid-play starts again, and does not stand still.
    page.evaluate("Element.prototype.animate = () => ({})")  # Balls then stay, to be counted.
    page.clock.run_for(1200)
    expect(page.locator(".ball").first).to_be_attached()
    page.get_by_role("button", name="Pause").click()
    expect(page).to_have_url(re.compile("frame=2"))
    paused = tiles(page)
    assert paused[0] == "3"
    page.reload()
    expect(page.locator(".tiles dd").first).to_be_visible()
    assert tiles(page) == paused


def test_both_learners_approach_the_same_values(visit):
    page = visit("observed")
    remarks = page.get_by_text(re.compile(r"^error \S+ after"))
    expect(remarks).to_contain_text(["1,000 episodes"] * 2)
    final = remarks.all_inner_texts()
    page.get_by_role("group", name="Learning").get_by_role("button", name="Step").click()
    expect(remarks).to_contain_text(["1 episode"] * 2)
    for late, early in zip(final, remarks.all_inner_texts(), strict=True):
        assert float(late.split()[1]) < float(early.split()[1]) / 4
