"""Tables as people and programs save them."""

import bz2
import gzip
import lzma

import h5py
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from rlreturns.files import delimited
from rlreturns.files.reading import read_table

CLEAN = "episode,reward,done\n1,0.5,false\n1,-1234.25,true\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, ["episode", "reward", "done", "seed"], anchors=["reward"], **options)

    return read


def meaning(rows):
    episode, reward, done = rows.names[:3]
    return rows.labels(episode).tolist(), rows.finite(reward).tolist(), rows.flags(done).tolist()


SAVED = {
    "byte-order mark, CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": "Episode;REWARD;Done\n1;0,5;FALSCH\n1,0;-1.234,25;WAHR\n",
    "tabs and grouped digits": "episode\treward\tdone\n1\t0,5\t0\n1\t\u22121\u202f234,25\t1,0\n",
    "quoted commas": '"episode","reward","done"\n"1","0.5","no"\n"1","-1,234.25","yes"\n',
    "pipes and spaces": "episode | reward | done\n 1 | 0.5 | 0.0\n1.0 | -1234.25 | 1.0 \n",
    "titles that name columns": 'Reward,,\nseed,42,\n"Run 5"" disk\n\n' + CLEAN,
    "figures above the header": "episode,20,reward,12.5\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n,\n"),
    "a separator after each row": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_a_spreadsheet_saves_it(read, saved):
    assert meaning(read(SAVED[saved])) == ([1, 1], [0.5, -1234.25], [False, True])


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_whole_and_cut_short(read, tmp_path, suffix):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "plain.parquet")
    for name, data in (("T.CSV", CLEAN.encode()), ("t.parquet", (tmp_path / "plain.parquet").read_bytes())):
        packed = COMPRESSORS[suffix](data)
        assert meaning(read(packed, f"{name}.{suffix}")) == meaning(read(CLEAN))
        with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
            read(packed[:-9], f"{name}.{suffix}")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_must_be_named(read, encoding):
    data = ("Résumé\n" + CLEAN).encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(data)
    assert meaning(read(data, encoding=encoding)) == meaning(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ('reward,x\n"1,234",1\n', 1234, 1.234),
        ("reward;x\n1.234;0,5\n", 1.234, 1234),
        ("reward\tx\n1,234\t1\n", 1234, 1.234),
    ],
)
def test_a_number_that_reads_two_ways_is_not_guessed(read, text, with_point, with_comma):
    with pytest.raises(ValueError, match=r"row 2.*--decimal"):
        read(text).finite("reward")
    assert [read(text, decimal=mark).finite("reward")[0] for mark in ".,"] == [with_point, with_comma]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Title\n" + CLEAN + "\n2,1\n", "row 6 has 2 cells, but the header has 3"),
        (CLEAN + "2,0,5,true\n", "row 4 has 4 cells"),
        (CLEAN + '2,1,"true\n3,1,true\n', "row 4 opens a quote"),
        ("reward;x\n0,5;1\n1,5;1\n2.5;1\n", "row 4: column 'reward' holds '2.5'"),
        ("1,2\n3,4\n", "no header"),
        ("0,1,true\n" + CLEAN, "row 1 looks like data"),
        ("\n\n", "is empty"),
    ],
)
def test_broken_text_is_refused_by_row(read, text, said):
    with pytest.raises(ValueError, match=said):
        read(text).finite("reward")


def test_blocks_end_between_rows_and_keep_their_numbers(read, monkeypatch):
    monkeypatch.setattr(delimited, "HEADER_LINES", 2)
    for size in range(1, 40, 3):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        rows = read("reward,note\n" + "".join(f'{number},"a\n""b"",\nc"\n \n' for number in range(9)))
        assert rows.finite("reward").tolist() == list(range(9))
        assert rows.row_numbers().tolist() == list(range(2, 20, 2))
        assert set(rows.column("note").to_pylist()) == {'a\n"b",\nc'}


@pytest.mark.parametrize(
    "text",
    [
        '{"episode":1,"reward":0.5,"done":false}\n{"episode":1,"reward":-1234.25,"done":true}',
        '\ufeff{"episode":"1","reward":"0.5","done":0,"x":NaN}\r\n\r\n{"episode":1,"reward":-1234.25,"done":true}\n',
        '[\n {"episode":1,"reward":0.5,"done":false},\n {"episode":1,"reward":-1234.25,"done":true}\n]',
        '{\n "episode":1,\n "reward":[0.5,-1234.25],\n "done":[false,true]\n}',
    ],
)
def test_json_in_its_usual_shapes(read, text):
    assert meaning(read(text, "table.json")) == meaning(read(CLEAN))


def test_json_keeps_dates_and_long_ids_as_they_are(read):
    rows = read('{"reward":1,"day":"2020-01-02"}\n', "a.jsonl")
    assert rows.column("day").to_pylist() == ["2020-01-02"]
    rows = read("".join(f'{{"reward":1,"episode":{2**64 + n}}}\n' for n in (0, 1)), "b.jsonl")
    assert rows.labels("episode").tolist() == [str(2**64), str(2**64 + 1)]
    with pytest.raises(ValueError, match="row 3 is not JSON"):
        read('{"reward":1}\n\n{"reward":', "c.jsonl")


def test_nothing_is_unpickled(read, tmp_path):
    np.savez(tmp_path / "a.npz", reward=[1.0], infos=np.array([{}]))
    assert "'infos'" in read(None, "a.npz").notes[0]
    np.savez(tmp_path / "b.npz", reward=np.array([1.0], dtype=object))
    with pytest.raises(ValueError, match="pickled"):
        read(None, "b.npz")


def test_hdf5_reaches_into_no_other_file(read, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["secret"] = [7.0]
    (tmp_path / "raw").write_bytes(bytes(8))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["reward"], file["link"] = [1.0], h5py.ExternalLink(tmp_path / "other.h5", "secret")
    assert read(None, "a.h5").names == ["reward"]
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("reward", (1,), "f8", external=[(tmp_path / "raw", 0, 8)])
    with pytest.raises(ValueError, match="stored in other files"):
        read(None, "b.h5")


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.h5", "t.npz", "t.csv.gz", "t.xlsx"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(ValueError, match=name):
        read(CLEAN, name)
