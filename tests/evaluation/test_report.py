import json
import shutil

import numpy as np
import plotly.graph_objects as go
import pytest
from playwright.sync_api import sync_playwright

import rlreturns as rr
from rlreturns.evaluation.results import FIGURES
from tests.evaluation.logs import log

AWKWARD = '<b>a</b> & "b" $x$ %{y} </script><img src=x>'


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    now, later = rng.normal([1, 0, 0], 0.1, (20, 3)), rng.normal([0, 0, 4], 0.1, (20, 3))
    return rr.compare({AWKWARD: log(now), "later": log(later)}, gamma=0.9)


def test_the_report_draws_offline_in_light_and_dark_and_shows_names_as_text(result, tmp_path):
    result.save_report(tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        fetched, errors = [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        names = page.locator(".plot .legendtext, .plot .annotation-text")
        names.nth(9).wait_for()
        assert names.all_text_contents() == [AWKWARD, "later"] * 2 + [AWKWARD, "later", "the order flips"] * 2
        assert page.locator("td").first.text_content() == AWKWARD
        ink = page.locator(".legendtext").first
        assert ink.evaluate("text => text.style.fill") == "rgb(28, 33, 38)"
        page.emulate_media(color_scheme="dark")
        page.locator('.legendtext[style*="rgb(228, 232, 236)"]').first.wait_for()
    assert (len(fetched), errors) == (1, [])


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize("rewards", [[[1]], [[0], [0]], [[5, 1e9]] * 3, [[0] * 900 + [1], [1, 2]]])
def test_figures_are_valid_for_odd_logs(name, rewards):
    figure = json.loads(json.dumps(rr.evaluate(log(rewards), gamma=0.5).figure(name), allow_nan=False))
    assert None not in go.Figure(figure).data[-1].y


def test_the_histogram_holds_every_episode_and_the_mark_lies_on_the_curves(result):
    bars = result.figure("distributions")["data"][::3]
    assert [sum(share for *_, share in trace["customdata"]) for trace in bars] == pytest.approx([1, 1])
    *_, curve, marks = result.figure("gamma_curves")["data"]
    assert marks["y"][0] == pytest.approx(np.interp(marks["x"][0], curve["x"], curve["y"]), rel=1e-3)


def test_the_order_shows_at_low_gammas_however_large_the_values_grow():
    result = rr.compare({"early": log([[2] + [1] * 300] * 200), "late": log([[1] + [1.1] * 300] * 200)}, gamma=0.99)
    early = result.figure("order")["data"][1]["y"]
    assert early[0] > 0.5 and early[-1] < -0.5


def test_figures_hold_the_best_twelve_and_none_differs_by_colour_alone():
    result = rr.evaluate({f"p{n}": log([[n, 1], [n + 0.5, 2]]) for n in range(30)}, gamma=0.9)
    lines = result.figure("gamma_curves")["data"][1::2]
    assert [trace["name"] for trace in lines] == [f"p{n}" for n in range(18, 30)]
    assert len({(trace["line"]["dash"], trace.get("marker", {}).get("symbol")) for trace in lines}) == 12
    assert "the 12 highest means" in result.html()


def test_a_frame_has_the_same_columns_and_types_whatever_it_holds(result):
    bare = rr.compare({"a": log([[1]]), "b": log([[2]])}, gamma=1)
    for table in ("policies", "pairs", "flips", "curves"):
        assert bare.to_frame(table).schema == result.to_frame(table).schema


def test_a_notebook_gets_tables_and_data_frames(result):
    assert "<table>" in result._repr_html_() and "<img" not in result._repr_html_()
    assert result.to_frame()["mean"].to_list() == [row.mean for row in result.policies]
    assert result.to_pandas("pairs")["verdict"].tolist() == ["worse"]
    assert result.to_frame("curves").columns == ["name", "gamma", "mean", "low", "high"]
    assert result.to_frame("flips")["above"].to_list() == ["later"]
