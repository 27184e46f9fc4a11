"""How to read a log, where its column names do not say. Python takes these as keywords, and commands as options."""

import difflib
from dataclasses import dataclass, field, fields
from typing import Any

from rlreturns.parameters import count

FILLERS = ("first", "last", "autoreset", "padding", "none")


def _option(meaning: str, metavar: str | None = "COLUMN", default: Any = None) -> Any:
    return field(default=default, metadata={"help": meaning, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """Each column option takes a name, in any letter case, or "none" to ignore a column that would be recognised."""

    reward: str | None = _option("The reward column.")
    episode: str | None = _option("The episode id column, or several joined by commas.")
    step: str | None = _option("The step counter.")
    terminated: str | None = _option("The flag of a true end.")
    truncated: str | None = _option("The flag of a cut, such as a time limit.")
    done: str | None = _option("The flag of an end of either kind.")
    first: str | None = _option("The flag of an episode's first row.")
    env: str | None = _option("The column, or columns, that tell interleaved environments or agents apart.")
    policy: str | None = _option("The column that names the policy.")
    run: str | None = _option("The column that names the training run or seed.")
    task: str | None = _option("The column that names the task.")
    value: str | None = _option("The value estimate of each step's state.")
    next_value: str | None = _option("The value estimate of the state that each step reached.")
    duration: str | None = _option("How long each step lasted. A step is discounted by gamma to this power.")
    one_episode: bool = _option("Take each file as one episode.", None, False)
    episode_length: int | None = _option("Truncate an episode after this many steps, ignoring ids and counters.", "N")
    totals: bool = _option("Take each row as a whole episode, and its reward as the total.", None, False)
    filler: str | None = _option(
        "Which rows are no steps: each episode's first (Dreamer) or last (RLDS), autoreset (the row after each end, in "
        "Gymnasium's vector environments), padding (those that repeat the end flag) or none.",
        "ROW",
    )
    interleaved: bool | None = _option(
        "Whether an id that comes back after other rows is the same episode. By default, flags and counters decide.",
        None,
    )
    join_files: bool | None = _option(
        "Whether episodes run on from one file into the next. By default, only if their step counters do.", None
    )
    encoding: str = _option("The encoding of text files.", "NAME", "utf-8")
    decimal: str | None = _option("The decimal mark, . or , where numbers such as 1,234 read either way.", "MARK")

    def __post_init__(self) -> None:
        if self.episode_length is not None:
            count("episode_length", self.episode_length)
        if self.filler not in (None, *FILLERS):
            raise ValueError(f"--filler must be one of {', '.join(FILLERS)}, but got {self.filler!r}.")
        named = self.episode is not None and str(self.episode).lower() != "none"
        if self.one_episode + named + (self.episode_length is not None) > 1 or (self.one_episode and self.totals):
            raise ValueError("Give only one of --episode, --one-episode and --episode-length: each marks the episodes.")

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> LogOptions:
        """Return the options that a public function got as its remaining keywords."""
        names = [option.name for option in fields(cls)]
        for keyword in keywords.keys() - names:
            close = difflib.get_close_matches(keyword, names, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Those for reading a log are {', '.join(names)}."
            raise TypeError(f"There is no option {keyword!r}. {hint}")
        return cls(**keywords)

    def given(self) -> dict[str, Any]:
        """Return the options as keywords for `read_episodes`."""
        return {option.name: getattr(self, option.name) for option in fields(self)}
