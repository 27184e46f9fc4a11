"""The whole course, in Chromium."""

import pytest
from playwright.sync_api import expect

from rlreturns.course.outline import OUTLINE

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True}


def press(page, name):
    page.get_by_role("button", name=name).click()


def blank(page, answer):
    page.get_by_label("Your answer").fill(answer)
    page.keyboard.press("Enter")


def slide(page, gamma):
    page.get_by_label("Gamma", exact=True).fill(gamma)
    press(page, "Check")


def steer(page, moves):
    press(page, "Back to the start")
    page.get_by_role("gridcell", name="start").focus()
    for move in moves.split():
        page.keyboard.press(f"Arrow{move}")


def tap(page, name):
    page.get_by_role("grid").last.get_by_role("gridcell", name=name).click()
    press(page, "Check")


def match(page, terms):
    for index, term in enumerate(terms.split()):
        page.get_by_role("combobox").nth(index).select_option(label=term)
    press(page, "Check")


# How each step is answered, a wrong answer, the reason that it must get, and the right answer.
ANSWERS = {
    "return": (blank, "10", "plain sum", "4"),
    "watering": (slide, "0.2", "raise γ", "0.5"),
    "half-life": (press, "The bar at step 6", "0.531", "The bar at step 7"),
    "backward": (blank, "0.7", "left gamma out", "0.62"),
    "time-limit": (blank, "2", "as a real end", "4"),
    "arrival": (blank, "1.25", "four times", "2.5"),
    "berry-or-cake": (slide, "0.9", "lower γ", "0.725"),
    "race": (press, "The mouse", "goes for the berry", "The fox"),
    "brambles": (steer, "Right Right Right Right", "brambles", "Up Up Right Right Right Right Down Down"),
    "rover": (tap, "cell 4", "a cell is missing", "cell 5"),
    "expected": (press, "The spread", "gamble", "The interval"),
    "money": (blank, "160", "NPV", "200"),
    "postponing": (press, "Pay 8", "counts as 8", "Pay 10"),
    "for-ever": (blank, "6.51", "only the ten steps", "10"),
    "padding": (press, "Put zeros before", "delay every reward", "Put zeros after"),
    "terms": (
        match,
        "Value Bootstrap Return Horizon Crossover Half-life",
        "4 of 6",
        "Return Bootstrap Value Horizon Crossover Half-life",
    ),
}


def at_step(page, name):
    expect(page.locator("article")).to_have_attribute("data-step", name)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
def test_the_whole_course(visit, options):
    page = visit("course", **options)
    feedback = page.locator(".feedback")
    for name in OUTLINE:
        answer, wrong, reason, right = ANSWERS[name]
        at_step(page, name)
        answer(page, wrong)
        expect(feedback).to_contain_text(reason)
        expect(feedback).to_contain_text("Not yet")
        expect(page.locator(".stage")).to_contain_class("veiled")
        answer(page, right)
        expect(feedback).to_contain_text("Right")
        assert fits(page), name
        page.keyboard.press("Enter")  # A right answer puts the focus on Next.
    expect(page.get_by_role("heading", name="You have finished the course")).to_be_visible()
    page.reload()
    expect(page.locator(".stop.done")).to_have_count(len(OUTLINE))
    for name in reversed(OUTLINE):
        page.keyboard.press("ArrowLeft")
        at_step(page, name)
        expect(feedback).to_contain_text("Right")
    page.goto(page.url.replace("step=return", "step=end"))
    press(page, "Start again")
    at_step(page, "return")
    expect(page.locator(".stop.done")).to_have_count(0)


def test_a_step_asks_before_it_tells_and_is_remembered(visit):
    page = visit("course")
    expect(page.locator(".stage output")).to_have_text("?")
    expect(page.locator(".contributions")).to_be_hidden()
    blank(page, "four")
    expect(page.locator(".feedback")).to_contain_text("not a number")
    blank(page, "4")
    expect(page.locator(".contributions")).to_be_visible()
    expect(page.locator(".contributions .amount")).to_have_text(["2", "0", "2", "4"])
    page.goto(page.url.split("?")[0])
    at_step(page, "watering")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_label("Your answer")).to_have_value("4")
    page.get_by_role("link", name="Play with this one").click()
    expect(page.get_by_label("Return of A")).to_have_text("4")


def test_a_gamma_that_is_right_to_two_decimals_goes_to_the_exact_tie(visit):
    page = visit("course", {"step": "berry-or-cake"})
    slide(page, "0.72")
    expect(page.locator(".stage output")).to_have_text(["2", "2"])
    expect(page.get_by_label("Gamma, typed")).to_have_value("0.72478")


def test_arrow_keys_move_through_the_course_but_not_from_a_slider(visit):
    page = visit("course")
    at_step(page, "return")
    page.keyboard.press("ArrowRight")
    page.get_by_label("Gamma", exact=True).press("ArrowRight")
    expect(page.get_by_label("Gamma, typed")).to_have_value("0.91")
    at_step(page, "watering")
    page.get_by_role("button", name="Check").press("ArrowRight")
    page.get_by_label("The bar at step 0").focus()
    for key in ["ArrowRight"] * 7 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".feedback")).to_contain_text("Right")
    page.reload()
    at_step(page, "half-life")


@pytest.mark.parametrize("view", ["return", "world", "observed"])
def test_each_view_fits_a_phone(visit, view):
    page = visit(view, {"beside": "gamma"}, **PHONE)
    expect(page.locator(".facts dd").first).to_be_visible()
    assert fits(page)


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    page = visit("return", color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 27)")
    press(page, "Switch to the light theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 241)")
