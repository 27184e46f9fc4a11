"""What can be wrong with a log's episode boundaries, and how each fault is worded."""

from dataclasses import dataclass

MOST_ROWS = 1000


class LogWarning(UserWarning):
    """A log was read, but something in it is doubtful. `rlreturns check` gives the details."""


# For each kind: what was found, what was made of it, and the other reading, against which its effect is measured.
WORDING = {
    "missing_reward": (
        "{rows} with a reward that is missing or not finite",
        "The return of each such step is undefined, as is that of every earlier step in its episode.",
        "A reward as large as the log's largest there, against none,",
    ),
    "duplicate_step": (
        "{rows} whose step number is already taken in the episode",
        "Remove repeated rows. If they belong to other environments or runs, name that column with --env. "
        "To ignore the counter, pass --step none.",
        "Keeping one row for each step",
    ),
    "autoreset_filler": (
        "{episodes} beginning with a reward of 0, which is each one that follows an end",
        "Gymnasium's vector environments give such a row when they reset, and it is no step. Pass --filler autoreset "
        "to leave those rows out, or --filler none if they are steps.",
        "Starting each of those episodes a row later",
    ),
    "padding": (
        "{rows} with an end flag and no reward, straight after another end",
        "That looks like padding. Pass --filler padding to leave those rows out, or --filler none if each is an "
        "episode of one step.",
        "Counting them as episodes, against the other episodes' mean,",
    ),
    "returning_id": (
        "{episodes} whose id comes back after other episodes, with no flag or step counter to say why",
        "Pass --reused-ids if it is then a new episode, as in a second run, or --interleaved if it is the same one. "
        "If a column tells runs apart, name it with --run.",
        "",
    ),
    "flag_inside_episode": (
        "ids and flags disagree: {rows} flagged as an episode's boundary while the id goes on",
        "The ids were followed. To follow the flags, pass --episode none.",
        "Following the flags",
    ),
    "end_without_flag": (
        "ids and flags disagree: {episodes} ending without an end flag",
        "Each was taken as ended, for an unknown reason.",
        "Running on into the next episode, as the flags have it,",
    ),
    "start_without_flag": (
        "ids and flags disagree: {episodes} beginning without a start flag",
        "The ids were followed. To follow the flags, pass --episode none.",
        "Running on from the episode before, as the flags have it,",
    ),
    "time_limit": (
        "{episodes} terminated after exactly {length} steps, and none is longer, which looks like a time limit",
        "A time limit is a truncation: the task goes on, so the tail weight should not be 0. To read every such flag "
        "as one, pass --truncated COLUMN.",
        "If rewards went on at each episode's average, that",
    ),
    "step_gap": (
        "{rows} before which the step counter skips",
        "The rows were taken as consecutive steps. If steps differ in length, pass --duration.",
        "Discounting for the missing steps, were they to pay nothing,",
    ),
    "cut_by_file": (
        "{episodes} that may run on into another file",
        "Each file was read by itself. If the files are parts of one log, pass --join-files.",
        "Joining the files",
    ),
    "unfinished": (
        "{episodes} unfinished where the log stops",
        "Such episodes keep their rows, but stay out of averages.",
        "If rewards went on at each episode's average, that",
    ),
}


def counted(count: int, noun: str) -> str:
    """Return `1 row` or `2 rows`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Finding:
    """One kind of fault, wherever it occurs in a log.

    Attributes:
        kind: a key of `WORDING`.
        problem: what was found, in words.
        count: how often.
        places: the first thousand, each as a file and a row number.
        effect: the most that any step's return would move under the other reading, or None if that was not measured.
    """

    kind: str
    problem: str
    count: int
    places: tuple[tuple[str, int], ...]
    effect: float | None = None

    @property
    def title(self) -> str:
        """The problem, with a capital."""
        return self.problem[0].upper() + self.problem[1:]

    @property
    def advice(self) -> str:
        """What was made of it, or what to do."""
        return WORDING[self.kind][1]

    @property
    def rows(self) -> list[int]:
        """The row numbers of `places`."""
        return [row for _, row in self.places]

    def where(self, most: int = 5) -> str:
        """Name the first few places."""
        by_file: dict[str, list[str]] = {}
        for file, row in self.places[:most]:
            by_file.setdefault(file, []).append(str(row))
        named = "; ".join(f"{file}, row{'s' * (len(rows) > 1)} {', '.join(rows)}" for file, rows in by_file.items())
        shown = min(most, len(self.places))
        return named + (f" and {self.count - shown} more" if self.count > shown else "")

    def consequence(self) -> str:
        """Say how much it moves the returns."""
        return "" if self.effect is None else f"{WORDING[self.kind][2]} would move a return by up to {self.effect:.6g}."

    def __str__(self) -> str:
        return f"{self.title} ({self.where()}). {self.advice}"
