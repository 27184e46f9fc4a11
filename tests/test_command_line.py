"""What every command shares, seen from outside the process."""

import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "rlreturns"]


@pytest.fixture(autouse=True)
def buffered_output(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def test_a_locale_without_arrows_still_gets_the_map():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "solve", "rover", "--gamma", "0.5"], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert b"12.5" in done.stdout


def test_a_closed_pipe_ends_it_without_a_word():
    read, write = os.pipe()
    os.close(read)
    for rewards in (["1"], ["1"] * 5000):
        done = subprocess.run([*COMMAND, "explain", *rewards, "--gamma", "1"], stdout=write, stderr=subprocess.PIPE)
        assert done.stderr == b""
    os.close(write)


def test_a_full_disk_under_standard_output_gets_one_message():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "explain", "1", "--gamma", "1"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in done.stderr
