"""What the paths of logs say: the policies' names, and which files belong to one training run."""

import re
from pathlib import Path

_SUFFIXES = re.compile(r"(\.monitor)?\.[A-Za-z][A-Za-z0-9]*(\.(gz|bz2|zst|lz4|xz))?$")
_RUN = re.compile(r"[ _.-]*(?<![a-z])((?:seed|run|trial|rep)[ _=-]?\d+)", re.IGNORECASE)
# How writers number the pieces of one log: by hand, then Hugging Face, Stable-Baselines3's Monitor and RLlib.
_PIECE = re.compile(
    r"(?<![a-z])(part|shard|chunk|batch|file|episode|ep|worker|rank|env)[ _=-]?\d+"
    r"|\d+-of-\d+|^\d+\.monitor|^output-.*worker.*",
    re.IGNORECASE,
)


def short_names(paths: list[str]) -> list[str]:
    """Name each path by what sets it apart: `runs/ppo/log.csv` beside `runs/dqn/log.csv` is `ppo`."""
    rows = _trimmed(_trimmed([_stem(path) for path in paths], 0), -1)
    names = [Path(*row).as_posix() for row in rows]
    return names if len(set(names)) == len(names) else paths


def without_runs(name: str) -> str:
    """Return a short name less what numbers its run: `pong/seed3` and `pong_run1` are `pong`."""
    return "/".join(filter(None, (part.strip(" _.-") for part in _RUN.sub("", name).split("/"))))


def policy_names(paths: list[str]) -> list[str]:
    """Return the policy of each path given. `ppo_seed1.csv` and `ppo_seed2.csv` are one, beside `dqn_seed1.csv`."""
    names = short_names(paths)
    bare = list(map(without_runs, names))
    return bare if all(bare) and 1 < len(set(bare)) < len(names) else names


def named_runs(files: list[str]) -> list[str] | None:
    """Return the run of each of a policy's files, if all of them name one, as `seed3.csv` or `run_3/log.csv` do."""
    rows = _trimmed([Path(file).absolute().parts for file in files], 0)
    runs = [" ".join(_RUN.findall("/".join(row))) for row in rows]
    return runs if all(runs) else None


def supposed_runs(files: list[str]) -> list[str]:
    """Return the run of each of a policy's files: the first folder or file that sets it apart, pieces aside.

    Taking pieces of one run for runs only lengthens the interval. Pooling runs would make it far too short.
    """
    rows = [[_PIECE.sub("", part) for part in Path(file).absolute().parts] for file in files]
    return [row[0] for row in _trimmed(rows, 0)]


def _stem(path: str) -> tuple[str, ...]:
    return Path(path if Path(path).is_dir() else _SUFFIXES.sub("", path)).absolute().parts


def _trimmed(rows: list[tuple[str, ...]] | list[list[str]], end: int) -> list[list[str]]:
    """Drop from one end the parts that all rows share, leaving each at least one."""
    kept = list(map(list, rows))
    while min(map(len, kept)) > 1 and len({row[end] for row in kept}) == 1:
        for row in kept:
            row.pop(end)
    return kept
