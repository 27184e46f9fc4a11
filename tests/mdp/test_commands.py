import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from rlreturns.mdp import MODELS


def test_solve_as_json(cli):
    found = json.loads(cli("solve", "rover", "--gamma", 0.5, "--json").out)
    assert found["values"] == {"1": 100, "2": 50, "3": 25, "4": 12.5, "5": 20, "6": 40}
    assert [found["policy"][state] for state in "2345"] == [["left"]] * 3 + [["right"]]
    assert 0 < found["error_bound"] < 1e-8


def test_a_grid_prints_as_a_map(cli):
    lines = cli("solve", "S x 8 / . . #", "--gamma", 0.5).out.splitlines()
    assert [line.split() for line in lines[:4]] == [
        ["3", "8", "[8]"],
        ["S", "→", "x", "→"],
        ["1.5", "3", "###"],
        ["↑→", "↑", "###"],
    ]


def test_a_large_grid_prints_one_move_for_each_cell(cli):
    assert cli("solve", f"S{'.' * 30}G/{'#' * 32}", "--gamma", 0.9).out.split()[:2] == [f"S{'→' * 30}*", "#" * 32]


def test_breakpoints_from_the_start_say_where_the_policy_leads(cli):
    rows = [" ".join(line.split()) for line in cli("breakpoints", "S x x 10", "--from-start").out.splitlines()]
    assert rows[-2:] == ["0 0.3701562119 never ends 100% -", "0.3701562119 1 state 0,3 [10] 100% 3"]
    found = json.loads(cli("breakpoints", "berry-cake-feast", "--from-start", "--json").out)["behaviours"]
    assert [(one["endings"], one["steps"]) for one in found] == [({"0,2": 1}, 1), ({"2,0": 1}, 3), ({"1,11": 1}, 9)]


def test_gymnasium_grids_print_as_maps(cli):
    lake = cli("solve", "FrozenLake-v1", "--gamma", 0.5, "--env-option", "is_slippery=false").out.splitlines()
    assert [line.split() for line in lake[6:8]] == [["[0]", "0.5", "1", "[1]"], ["→", "→"]]
    assert cli("solve", "CliffWalking-v1", "--gamma", 1).out.splitlines()[7].split()[:2] == ["S", "↑"]


def test_breakpoints_as_json_and_as_a_table(cli):
    first, second = json.loads(cli("breakpoints", "rover", "--json").out)["breakpoints"]
    assert abs(first["gamma"] - 0.4) <= first["error"] < 1e-10
    assert second["changes"] == [{"state": "5", "below": ["right"], "above": ["left"]}]
    assert "state 4: right -> left" in cli("breakpoints", "rover").out
    assert "1 breakpoint that the start" in cli("breakpoints", "rover", "--from-start").out
    assert "No breakpoints that the start" in cli("breakpoints", "rover", "--start", 2).out
    exact = json.loads(cli("breakpoints", "berry-cake", "--start", "0,1", "--exact", "--json").out)
    assert [point["polynomial"] for point in exact["breakpoints"]] == [[-1, 0, 0, 0, 0, 5]]


@pytest.mark.parametrize("name", MODELS)
def test_every_named_model_runs_and_is_in_the_help(cli, name):
    assert "The start is worth" in cli("solve", name, "--gamma", 0.9).out
    assert name in "".join(cli("solve", "--help").out.split())


def test_each_kind_of_model_takes_its_options(cli, tmp_path):
    def start_value(*arguments):
        return json.loads(cli("solve", *arguments, "--gamma", 0.5, "--json").out)["start_value"]

    (tmp_path / "world.txt").write_text("\ufeffS . B\r\n", encoding="utf-8")
    assert start_value(tmp_path / "world.txt", "--prize", "B=8", "--step-cost", 1) == 2.5
    assert start_value("-5 S . cake", "--prize", "cake=8") == 4
    assert start_value("cake", "--pay", "in-cell") == 1.25
    assert start_value("cake", "--horizon", 3) == 0
    assert start_value("FrozenLake-v1", "--env-option", "is_slippery=False") == 0.5**5
    (tmp_path / "table.txt").write_text("origin\taction\tto\treward\nhome\tstay\thome\t1\n")
    assert "home       2  stay" in cli("solve", tmp_path / "table.txt", "--gamma", 0.5, "--column", "state=origin").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve rovr --gamma 0.5", "The named models are"),
        ("solve missing.csv --gamma 0.5", "is not a file"),
        ("solve rover --gamma 2", "gamma must be"),
        ("solve forever --gamma 1", "the loop (state"),
        ("solve money --gamma 0.5 --slip 0.1", "--slip is for a map"),
        ("solve CartPole-v1 --gamma 0.5", "has no table"),
        ("solve FrozenLake-v1 --gamma 0.5 --env-option slippery", "joined by ="),
        ("solve FrozenLake-v1 --gamma 0.5 --env-option colour=red", "Gymnasium cannot make"),
        ("solve FrozenLake-v1 --gamma 0.5 --env-option desc=abc", "with desc='abc'"),
        ("solve rover --gamma 0.5 --slipp 0.1", "--slipp"),
        ("breakpoints rover --start 9", "no state"),
        ("breakpoints rover --report no/such/folder.html", "does not exist"),
    ],
)
def test_bad_input(cli, arguments, message):
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_an_unreachable_tolerance_is_told(cli):
    assert "Warning: Floating point cannot certify" in cli("solve", "rover", "--gamma", 0.3, "--tol", 1e-30).err


def test_a_report_never_replaces_the_model(cli, tmp_path):
    (tmp_path / "world.txt").write_text("S . 1")
    assert cli("solve", tmp_path / "world.txt", "--gamma", 0.5, "--report", tmp_path / "world.txt").code == 2
    assert (tmp_path / "world.txt").read_text() == "S . 1"


def test_reports_draw_in_a_browser_and_show_names_as_text(cli, tmp_path):
    name = "<b>x</b></script>\x1b[2J"
    (tmp_path / "model.csv").write_text(
        f"state,action,next_state,reward\n{name},now,end,1\n{name},later,b,0\nb,go,end,2\n"
    )
    assert "\x1b" not in cli("breakpoints", tmp_path / "model.csv", "--report", tmp_path / "table.html").out
    assert cli("solve", "rover", "--gamma", 0.5, "--report", tmp_path / "rover.html").code == 0
    assert cli("breakpoints", "rover", "--report", tmp_path / "maps.html").code == 0
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(300_000)
        for file, plots, marks, text in (
            ("table", 1, 1, "state <b>x</b>"),
            ("rover", 2, 2, "12.5"),
            ("maps", 4, 2, "[100]"),
        ):
            page.goto((tmp_path / f"{file}.html").as_uri())
            page.wait_for_selector(".legend")
            assert page.locator(".js-plotly-plot").count() == plots
            assert page.locator(".scatterlayer .point").count() == marks
            assert any(text in shown for shown in page.locator("svg text").all_text_contents())
        assert not errors


def test_a_small_model_needs_no_compiler():
    script = """
import sys
from rlreturns.cli.main import main
for line in "solve rover --gamma 1", "solve brambles --gamma 0.9", "breakpoints rover":
    try:
        main(line.split())
    except SystemExit as stop:
        assert not stop.code
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
