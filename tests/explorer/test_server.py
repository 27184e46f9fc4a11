"""The command, its guards and its limits."""

import asyncio
import os
import queue
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import httpx
import pytest

from rlreturns.explorer import limits
from rlreturns.explorer.shelf import Shelf
from tests.explorer.harness import explorer

WORLD = {"map": "S . 10", "slip": "0", "step_cost": "0", "bramble_cost": "1", "pay": "arrival", "gamma": "0.5"}
SAMPLING = WORLD | {"policy": "best", "seed": "1", "lam": "0.5"}


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.address, timeout=300, trust_env=False) as connected:
        yield connected


@pytest.mark.parametrize("path", ["", "api/audit"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, path, headers):
    assert client.request("POST" if path else "GET", path, headers=headers).status_code == 403


def test_its_own_page_is_answered_also_through_a_tunnel(client):
    answer = client.post("api/world", json=WORLD, headers={"Host": "localhost:9", "Origin": "http://localhost:9"})
    assert answer.json()["policies"][0]["values"] == [5, 10, 0]
    assert "default-src 'self'" in answer.headers["content-security-policy"]


def test_only_the_pages_own_files_are_served(client):
    assert client.get("js/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize("body", [b"", b"[1]", b'{"gamma": 0.5}', b"\xff", b"[" * 100_000, b" " * 300_000])
def test_a_malformed_question_gets_a_message(client, body):
    assert list(client.post("api/world", content=body).json()) == ["error"]


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("world", {"gamma": "1.5"}, "Gamma: 1.5 is out of range"),
        ("world", {"slip": "nan"}, "Slip: 'nan' is not a number"),
        ("world", {"map": "# #"}, "no cell to move from"),
        ("world", {"map": "S 1e50"}, "at most 1e+12"),
        ("world", {"map": ". .\n" * 41}, "41 \N{MULTIPLICATION SIGN} 2 cells"),
        ("world", {"gamma": "1", "step_cost": "-1"}, "At gamma 1"),
        ("race", {"map": ". . 10"}, "there is no start"),
        ("episodes", {"seed": "1.5"}, "not a whole number"),
        ("learners", {"policy": "clever"}, "not one of best"),
        ("cell", {"cell": "3"}, "Cell: 3 is out of range"),
        ("step", {"step": "nowhere"}, "no step 'nowhere'"),
    ],
)
def test_bad_settings_are_named(client, path, change, message):
    assert message in client.post(f"api/{path}", json=SAMPLING | change).json()["error"]


def test_a_fixed_policy_without_a_value_leaves_the_others(client):
    answer = client.post("api/world", json=WORLD | {"gamma": "1", "step_cost": "1", "beside": "fixed"}).json()
    best, left, right = answer["policies"]
    assert best["values"] == right["values"] == [8, 9, 0]
    assert "values" not in left and "gamma 1" in left["remark"]


def test_cut_episodes_are_set_against_the_value_of_as_many_steps(client):
    answer = client.post("api/episodes", json=SAMPLING | {"policy": "left", "step_cost": "1", "gamma": "1"}).json()
    assert answer["exact"] == answer["frames"][-1]["mean"] == -500
    assert sum(answer["frames"][-1]["counts"]) == 2000


def test_a_world_without_chance_says_why_nothing_scatters(client):
    assert "Raise the slip" in client.post("api/episodes", json=SAMPLING).json()["remark"]


def test_until_the_kernels_are_ready_a_small_world_does_without_them():
    code = """if True:
        import sys
        from rlreturns.explorer import app
        settings = app.Settings(app.worlds.presets(None)["presets"][0]["state"] | {"step": "rover"})
        for name in ("world", "step"):
            app._answer(name, app._ANSWERS[name], settings)
        assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def receive(shelf, name, *chunks):
    async def stream():
        for chunk in chunks:
            yield chunk

    return asyncio.run(shelf.receive(name, stream()))


@pytest.mark.parametrize("name", ["../../out.csv", "/out.csv", "..", "", "a\\b*.csv", "x" * 500 + ".csv", "nul\0.csv"])
def test_a_dropped_file_stays_in_its_own_folder(tmp_path, name):
    shelf = Shelf([], tmp_path)
    receive(shelf, name, b"text")
    assert [path.parent for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / "1"]


def test_uploads_are_limited_and_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    monkeypatch.setattr(limits, "FILES", 2)
    shelf = Shelf([], tmp_path)
    with pytest.raises(ValueError, match="command line"):
        receive(shelf, "big.csv", b"123456", b"123456")
    assert list(tmp_path.iterdir()) == shelf.logs == []
    receive(shelf, "log.csv.gz", b"1234567890")
    with pytest.raises(ValueError, match="count its episodes twice"):
        receive(shelf, "log.csv.gz", b"1234567890")
    receive(shelf, "log.csv.gz", b"0987654321")
    assert len(list(tmp_path.iterdir())) == 2
    assert [log.name for log in shelf.logs] == ["log.csv.gz", "log (2).csv.gz"]
    with pytest.raises(ValueError, match="Up to 2 logs"):
        receive(shelf, "third.csv", b"")


def test_a_named_file_is_never_removed(tmp_path):
    (named := tmp_path / "log.csv").write_text("reward\n1\n")
    Shelf([named], tmp_path).remove("1")
    assert named.exists()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 143), (signal.SIGHUP, 143)])
def test_stopping_deletes_the_dropped_files(tmp_path, stop, status):
    heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with explorer(env=os.environ | {"TMPDIR": str(tmp_path)}, preexec_fn=heed_hangups) as server:
        httpx.post(f"{server.address}api/upload?name=log.csv", content=b"reward\n1\n", timeout=300, trust_env=False)
        assert list(tmp_path.rglob("log.csv"))
        server.send_signal(stop)
        assert server.wait(300) == status
    assert not list(tmp_path.glob("rlreturns-*"))


@pytest.mark.parametrize("delay", [0.1, 0.4, 2])
def test_stopping_while_it_warms_up_is_quiet(tmp_path, delay):
    with explorer(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, stderr=subprocess.PIPE) as server:
        assert "running" in server.stderr.readline()
        time.sleep(delay)
        server.terminate()
        assert (server.wait(300), server.stderr.read()) == (143, "")


def test_a_missing_file_and_a_taken_port_are_refused(cli, tmp_path):
    result = cli("explore", tmp_path / "absent.csv", "--no-browser")
    assert (result.code, "absent.csv" in result.err) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("explore", "--no-browser", "--port", taken.getsockname()[1])
    assert (result.code, "--port 0" in result.err) == (2, True)


def test_it_listens_on_loopback_and_opens_a_browser_there(cli, monkeypatch):
    opened, bound = queue.Queue(), []
    monkeypatch.setattr("os._exit", sys.exit)
    monkeypatch.setattr("webbrowser.open", opened.put)
    monkeypatch.setattr("rlreturns.explorer.server.warm_up", lambda shelf: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda self, sockets: bound.append(sockets[0].getsockname()))
    result = cli("explore", "--port", 0)
    assert opened.get(timeout=60) == result.out.strip() == "http://{}:{}/".format(*bound[0])
    assert bound[0][0] == "127.0.0.1"
