import pytest

from rlreturns.episodes import spilling
from rlreturns.files import delimited, json_lines, rows


@pytest.fixture
def tiny_batches(monkeypatch):
    """Make a log of a few hundred rows take every path of a huge one: many batches, and runs spilled to disk."""
    monkeypatch.setattr(rows, "BATCH_ROWS", 17)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 700)
    monkeypatch.setattr(delimited, "HEADER_LINES", 5)
    monkeypatch.setattr(json_lines, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(spilling, "PAGE_RUNS", 40)
    monkeypatch.setattr("rlreturns.episodes.log.FLAGS_PER_ID", 4)
    monkeypatch.setattr(spilling, "PARTITION_RUNS", 40)
    monkeypatch.setattr("rlreturns.episodes.runs._CACHED", 7)
    monkeypatch.setattr("rlreturns.episodes.columns._BLOCK", 7)
    monkeypatch.setattr("rlreturns.episodes.keys.WORTH_COMPILING", 0)


@pytest.fixture(params=["whole", "in pieces"])
def any_size(request):
    if request.param == "in pieces":
        request.getfixturevalue("tiny_batches")


@pytest.fixture
def log(tmp_path):
    """Write a file, whose rows may be separated by spaces, and return its path."""

    def write(text, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((text if "\n" in text else text.replace(" ", "\n") + "\n").encode())
        return path

    return write
