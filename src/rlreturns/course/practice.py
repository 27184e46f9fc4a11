"""Three coding challenges: their starter files, and checking a learner's answers."""

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

from rlreturns.diagnosis import Counterexample, verify
from rlreturns.diagnosis.loading import function_in, loaded
from rlreturns.diagnosis.signatures import signature
from rlreturns.files.atomic import replacing

_MOST_LINES = 500_000  # Run by one call. A forward sum for each of 200 steps takes about 100,000.


class _Endless(BaseException):
    """Not an `Exception`, so that verify gives up instead of trying further inputs."""


@dataclass(frozen=True)
class Challenge:
    """One function for the learner to write."""

    file: str
    function: str
    title: str
    roles: tuple[str, ...]
    """What each parameter stands for, in order."""
    computes: str
    starter: str


@dataclass(frozen=True)
class Attempt:
    """How far a learner has come with one challenge."""

    challenge: Challenge
    path: Path
    status: str
    """"solved", "wrong" or "not started"."""
    faults: tuple[Counterexample, ...] = ()
    error: str | None = None
    """Why the file or the function could not be run."""


_FIRST = '''"""Challenge 1: the return from the start.

An episode paid these rewards, one for each step. The first counts in full, and each later one counts gamma times as
much as the one before it. Return their weighted sum, as one number.

    return_from_start([2, 0, 8], gamma=0.5) == 2 + 0.5 * 0 + 0.25 * 8 == 4

Check your answer with: rlreturns practice
"""


def return_from_start(rewards, gamma):
    raise NotImplementedError  # Replace this line with your code.
'''

_SECOND = '''"""Challenge 2: the return at every step.

Return a list with one number for each step: the return from that step to the end of the episode.

    returns_at_every_step([-1, -1, 8], gamma=0.5) == [0.5, 3, 8]

One pass is enough. If you know the return at the next step, how do you get the return at this one?

Check your answer with: rlreturns practice
"""


def returns_at_every_step(rewards, gamma):
    raise NotImplementedError  # Replace this line with your code.
'''

_THIRD = '''"""Challenge 3: episodes, with terminations and time limits.

Now the lists hold several episodes, one after another. Return a list with the return at every step.

    terminated[t]  Step t ended the task, so nothing follows it. This wins if both flags are set.
    truncated[t]   A time limit stopped the episode after step t. The task would have gone on.
    bootstrap[t]   An estimate of the return from the state that step t reached. You need it at a time limit, and at
                   the last step if that episode is unfinished.

No reward may count towards an earlier episode.

    returns_across_episodes(
        rewards=[1, 2, 3, 4],
        terminated=[False, False, False, True],
        truncated=[False, True, False, False],
        bootstrap=[0, 10, 0, 0],
        gamma=0.5,
    ) == [4.5, 7, 5, 4]

Check your answer with: rlreturns practice
"""


def returns_across_episodes(rewards, terminated, truncated, bootstrap, gamma):
    raise NotImplementedError  # Replace this line with your code.
'''

_PLAIN, _EPISODES = ("rewards", "gamma"), ("rewards", "terminated", "truncated", "next_values", "gamma")
CHALLENGES = (
    Challenge("challenge_1.py", "return_from_start", "The return from the start", _PLAIN, "total", _FIRST),
    Challenge("challenge_2.py", "returns_at_every_step", "The return at every step", _PLAIN, "returns", _SECOND),
    Challenge(
        "challenge_3.py", "returns_across_episodes", "Terminations and time limits", _EPISODES, "returns", _THIRD
    ),
)


def write_starters(folder: Path) -> list[Path]:
    """Write the starter files that `folder` lacks, and return them. A file that is there is never touched."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = {folder / one.file: one.starter for one in CHALLENGES if not (folder / one.file).exists()}
    for path, starter in missing.items():
        with replacing(path) as draft:
            draft.write_text(starter, encoding="utf-8")
    return list(missing)


def challenges_in(path: Path) -> list[Challenge]:
    """Return the challenges that a file answers, going by the functions that it defines or else by its name."""
    source = path.read_bytes()
    found = [one for one in CHALLENGES if f"def {one.function}".encode() in source]
    if found := found or [one for one in CHALLENGES if one.file == path.name]:
        return found
    names = ", ".join(one.function for one in CHALLENGES)
    raise ValueError(f"{path} defines none of {names}. To test another function, run: rlreturns verify {path}:FUNCTION")


def check(challenge: Challenge, path: Path) -> Attempt:
    """Run the learner's file and diagnose their function."""
    try:
        with loaded(path) as module:
            if _untouched(challenge, path):
                return Attempt(challenge, path, "not started")
            function = function_in(module, challenge.function)
            names = list(signature(function).parameters)
            if len(names) < len(challenge.roles):
                raise ValueError(f"Keep the starter's first line: {challenge.starter.splitlines()[-2]}")
            roles = dict(zip(names, challenge.roles, strict=False))
            verdict = verify(_limited(function, path), roles, computes=challenge.computes)
    except (ValueError, _Endless) as error:
        return Attempt(challenge, path, "wrong", error=str(error).partition("\n")[0])
    return Attempt(challenge, path, "solved" if verdict else "wrong", tuple(verdict.faults))


def _limited(function: Callable, path: Path) -> Callable:
    """Make a loop that never ends raise an error, by counting the lines of the learner's file that are run."""

    @wraps(function)
    def limited(*arguments: Any, **named: Any) -> Any:
        lines = 0

        def count(frame: FrameType, event: str, detail: Any) -> Any:
            nonlocal lines
            lines += event == "line"
            if lines > _MOST_LINES:
                raise _Endless(f"It is still running at line {frame.f_lineno}, so a loop there may never end.")
            return count if frame.f_code.co_filename == str(path) else None

        before = sys.gettrace()
        sys.settrace(count)
        try:
            return function(*arguments, **named)
        finally:
            sys.settrace(before)

    return limited


def _untouched(challenge: Challenge, path: Path) -> bool:
    starter = ast.dump(ast.parse(challenge.starter).body[-1])
    return starter in map(ast.dump, ast.parse(path.read_bytes()).body)
