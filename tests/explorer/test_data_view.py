"""The Your data view, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from rlreturns.explorer import limits, logs
from rlreturns.explorer.answers import data
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import Shelf
from tests.explorer.harness import explorer

MARKUP = "<img src=x onerror=alert(1)>"


def log(episodes, header="episode,reward,terminated"):
    rows = [f"{i},{x},{t == len(one) - 1}" for i, one in enumerate(episodes) for t, x in enumerate(one)]
    return "\n".join([header, *rows])


@pytest.fixture
def data_view(visit, server):
    """The view, with whatever was dropped on it removed afterwards."""
    page = visit("data", {"gamma": "0.5"})
    expect(page.get_by_text("200 MB each")).to_be_visible()
    yield page
    for file in page.request.post(f"{server.address}api/audit", data={"gamma": "1"}).json()["files"]:
        page.request.post(f"{server.address}api/remove", data={"id": file["id"]})


def choose(page, name, text):
    page.get_by_label("Log files").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})
    expect(page.get_by_role("checkbox", name=name)).to_be_visible()


def drop(page, name, text):
    script = (
        "([name, text]) => { const held = new DataTransfer(); held.items.add(new File([text], name)); return held }"
    )
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])})


def test_named_files_are_audited_listed_and_compared(visit, tmp_path):
    (tmp_path / "now.csv").write_text(log([[1], [1, 0], [1]]))
    (tmp_path / "later.csv").write_text(log([[0, 0, 4], [0, 0, 4, 0]]))
    with explorer("now.csv", "later.csv", cwd=tmp_path) as server:
        assert server.address.endswith("#/data")
        page = visit("data", {"gamma": "0.9"}, at=server, viewport={"width": 360, "height": 740})
        expect(page.get_by_text("No findings")).to_have_count(2)
        expect(page.get_by_role("row", name="later 3.24")).to_be_visible()
        expect(page.locator(".mark")).to_have_accessible_name("At γ = 0.5, later overtakes now, which may be noise.")
        expect(page.locator(".plot .legendtext")).to_contain_text(["later", "now"])
        page.get_by_label("Gamma", exact=True).fill("0.25")
        expect(page.get_by_role("row", name="later 0.25")).to_be_visible()
        page.get_by_label("Next episode").click()
        expect(page.get_by_role("button", name="2", exact=True)).to_have_attribute("aria-pressed", "true")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("checkbox", name="later.csv").uncheck()
        expect(page.get_by_text("To compare policies")).to_be_visible()
        page.close()


def test_a_file_dropped_on_any_view_is_opened_and_its_text_stays_text(data_view):
    page = data_view
    page.get_by_role("link", name="World").click()
    expect(page.get_by_role("grid")).to_be_visible()
    rows = [f"{MARKUP},<b>,1", f"{MARKUP},2,3", "<b>b</b>,1,2", "<b>b</b>,2,5", "<b>b</b>,2,1"]
    drop(page, f"{MARKUP}.csv", "\n".join(["policy,episode,reward", *rows]))
    expect(page.get_by_role("checkbox", name=f"{MARKUP}.csv")).to_be_visible()
    expect(page.get_by_role("cell", name=MARKUP, exact=True).first).to_be_visible()
    expect(page.locator(".plot .legendtext")).to_contain_text(["<b>b</b>", MARKUP])
    assert page.locator("main img, td b").count() == 0
    assert "rlreturns-" not in page.locator("main").inner_text()


def test_the_audit_finds_a_hidden_time_limit(data_view):
    choose(data_view, "limit.csv", log([[1] * 50] * 20))
    expect(data_view.locator(".findings")).to_contain_text("looks like a time limit (limit.csv, rows 51, 101")
    expect(data_view.locator(".findings")).to_contain_text("would move a return by up to 1.")


def test_an_unreadable_file_says_why_and_leaves_the_others(data_view):
    page = data_view
    choose(page, "good.csv", log([[2, 0, 8], [4]]))
    choose(page, "odd.csv", log([[1, 2], [3]], "episode,treats,terminated"))
    expect(page.get_by_text("Left out.").locator("..")).to_contain_text("--reward")
    expect(page.get_by_role("row", name="good 4 ")).to_be_visible()
    page.get_by_label("Remove good.csv").click()
    page.get_by_text("Name the columns").click()
    page.get_by_label("--reward").fill("treats")
    expect(page.get_by_role("row", name="odd 2.5 ")).to_be_visible()


def test_too_large_a_file_is_refused_and_the_page_keeps_the_others(data_view):
    choose(data_view, "good.csv", log([[2, 0, 8], [4]]))
    data_view.evaluate("""() => {
        const dataTransfer = new DataTransfer(), megabyte = new Blob([new Uint8Array(1e6)]);
        dataTransfer.items.add(new File(Array(201).fill(megabyte), "huge.csv"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(data_view.get_by_role("alert")).to_contain_text("huge.csv: a dropped file can be up to 200 MB")
    expect(data_view.get_by_role("row", name="good 4 ")).to_be_visible()


def test_the_example_has_a_crossover(data_view):
    data_view.get_by_role("button", name="Try an example").click()
    expect(data_view.locator(".mark").last).to_have_attribute("title", re.compile("patient overtakes hasty"))


def shown(tmp_path, text, answer=data.episode, **settings):
    (tmp_path / "log.csv").write_text(text)
    return answer(Shelf([tmp_path / "log.csv"], tmp_path), Settings({"gamma": "0.5", "shown": "1"} | settings))


def test_an_episodes_returns_follow_its_durations(tmp_path):
    answer = shown(tmp_path, "episode,reward,lasted\n0,1,3\n0,8,1", duration="lasted")
    assert answer["returns"].tolist() == [2, 8]


def test_a_long_episode_is_thinned_without_losing_a_spike(tmp_path):
    rewards = np.zeros(20_001)
    rewards[[7, 12_345]] = 9, -4
    answer = shown(tmp_path, log([rewards]))
    assert len(answer["steps"]) < 6000
    assert answer["steps"][answer["rewards"] != 0].tolist() == [7, 12_345]


def test_a_log_of_totals_says_why_it_needs_gamma_1(tmp_path):
    monitor = '#{"t_start": 0}\nr,l,t\n3,10,0.1\n5,12,0.2\n'
    assert "Use gamma 1" in shown(tmp_path, monitor, data.policies)["blocks"][0]["text"]
    assert means(shelved(tmp_path, log=monitor), gamma="1") == {"log": "4"}
    assert shown(tmp_path, monitor)["table"]["rows"][1][-2:] == ["5", "-"]


def shelved(tmp_path, **texts):
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return Shelf([tmp_path / f"{name}.csv" for name in texts], tmp_path)


def means(shelf, **settings):
    blocks = data.policies(shelf, Settings({"gamma": "0.5"} | settings))["blocks"]
    table = next(block for block in blocks if "mean" in block.get("header", ()))
    return {row[0]: row[table["header"].index("mean")] for row in table["rows"]}


def test_a_log_of_totals_is_left_out_below_gamma_1_and_leaves_the_others(tmp_path):
    shelf = shelved(tmp_path, monitor='#{"t_start": 0}\nr,l,t\n3,10,0.1\n5,12,0.2\n', steps=log([[2, 0, 8], [4]]))
    settings = Settings({"gamma": "0.5", "shown": "1"})
    monitor, steps = data.audit(shelf, settings)["files"]
    assert ("Use gamma 1" in monitor["problem"], steps["problem"]) == (True, None)
    assert data.episode(shelf, settings)["returns"].tolist() == [4, 4, 8]
    assert means(shelf) == {"steps": "4"}
    assert means(shelf, gamma="1") == {"monitor": "4", "steps": "7"}


def test_the_page_has_the_options_that_the_comparisons_messages_name(tmp_path):
    rows = "episode,reward,task,speed\n0,1,{0},low\n1,3,{0},high\n2,5,{0},high\n2,0,{0},high"
    shelf = shelved(tmp_path, a=rows.format("pong"), b=rows.format("golf"))
    assert "--ignore task" in data.policies(shelf, Settings({"gamma": "0.5"}))["blocks"][-1]["text"]
    assert any(
        "a - b" in block.get("header", ())
        for block in data.policies(shelf, Settings({"gamma": "0.5", "ignore": "task"}))["blocks"]
    )
    assert means(shelf, by="speed", ignore="task") == {"high": "4", "low": "1"}
    assert list(means(shelf, by="speed", run="file", ignore="task")) == ["high", "low"]


def test_too_long_a_log_is_audited_but_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_STEPS", 3)
    monkeypatch.setattr(logs, "_read", None)
    (file,) = shown(tmp_path, log([[1, 2, 3], [4]]), data.audit)["files"]
    assert "4 steps, and the explorer holds up to 3" in file["problem"]
    assert file["notes"]


def test_a_log_that_has_grown_is_read_again_when_the_view_opens(tmp_path):
    (path := tmp_path / "log.csv").write_text(log([[1], [2, 2]]))
    shelf, settings = Shelf([path], tmp_path), Settings({"gamma": "0.5", "shown": "1"})
    assert data.episode(shelf, settings)["count"] == 2
    path.write_text(log([[1], [2, 2], [3]]))
    data.form(shelf, settings)
    assert data.episode(shelf, settings)["count"] == 3
