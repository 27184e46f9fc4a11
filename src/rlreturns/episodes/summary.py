"""What a log comes to: its figures, how it was read, and the refusals that need the whole of it."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreturns.display.tables import Table
from rlreturns.episodes.arranging import marked
from rlreturns.episodes.columns import Columns
from rlreturns.episodes.episodes import End
from rlreturns.episodes.findings import WORDING, Finding, LogWarning, counted
from rlreturns.episodes.joining import Suspects
from rlreturns.episodes.keys import Bools
from rlreturns.episodes.log import Log
from rlreturns.episodes.patterns import ambiguities, looks_like_totals, time_limits
from rlreturns.episodes.runs import ENDED, HAS_ENDS, HAS_ENV, JOINED, MISSING_REWARD, SHUFFLED
from rlreturns.episodes.sources import ROW_BITS
from rlreturns.files.rows import listed


@dataclass(frozen=True)
class Summary:
    """A log's figures. `episodes`, `steps` and the returns cover finished episodes only.

    Attributes:
        ends: how many episodes are `terminated`, `truncated`, `unknown` and `unfinished`.
        notes: sentences on how the log was read. The first says which column was taken for what.
        findings: what is doubtful about the episode boundaries.
        preview: the results for the first rows, where no file was written.
    """

    gamma: float | None
    episodes: int
    steps: int
    unfinished_steps: int
    mean_return: float | None
    min_return: float | None
    max_return: float | None
    mean_total_reward: float | None
    ends: dict[str, int]
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]
    preview: Table | None = None

    def messages(self) -> tuple[str, ...]:
        """Return the notes, and then the findings as sentences."""
        return self.notes + tuple(("" if f.kind == "unfinished" else "Warning: ") + str(f) for f in self.findings)

    def warn(self) -> None:
        """Raise a `LogWarning` for each finding that may make the results wrong."""
        for finding in self.findings:
            if finding.kind != "unfinished":
                warnings.warn(str(finding), LogWarning, stacklevel=3)

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain values, as `--json` prints it."""
        figures = {name: value for name, value in vars(self).items() if name not in ("findings", "preview")}
        return figures | {"notes": list(self.messages())}

    def table(self) -> Table:
        """Return the figures as a table."""
        rows: list[tuple[str, Any]] = [("episodes", self.episodes)]
        titles = {"terminated": "terminated", "truncated": "truncated", "unknown": "ended, reason unknown"}
        rows += [(f"  {title}", self.ends[end]) for end, title in titles.items() if self.ends[end]]
        rows += [("steps", self.steps), ("mean return", self.mean_return), ("lowest return", self.min_return)]
        rows += [("highest return", self.max_return), ("mean undiscounted total", self.mean_total_reward)]
        if self.ends["unfinished"]:
            rows += [
                ("unfinished episodes, left out", self.ends["unfinished"]),
                ("  their steps", self.unfinished_steps),
            ]
        return Table([f"gamma {self.gamma}", "value"], rows)

    def __str__(self) -> str:
        return str(self.table())


def unflagged(episodes: Columns) -> Bools:
    """Return which episodes ended with no flag, in a log that has flags."""
    return (episodes["end"] == End.UNKNOWN) & marked(episodes, HAS_ENDS) & ~marked(episodes, ENDED)


def summarise(log: Log) -> Summary:
    """Return a log's summary, or refuse the log if its episodes cannot be trusted."""
    ends, steps = np.zeros(len(End), dtype=np.int64), np.zeros(len(End), dtype=np.int64)
    returns, totals, low, high = 0.0, 0.0, np.inf, -np.inf
    seen: Counter[str] = Counter()
    each_part = np.zeros(len(log.parts), dtype=np.int64)
    for episodes in log.episodes():
        ends += np.bincount(episodes["end"], minlength=len(End))
        steps += np.bincount(episodes["end"], episodes["steps"], minlength=len(End)).astype(np.int64)
        each_part += np.bincount(episodes["first_row"] >> ROW_BITS, minlength=len(log.parts))
        finished = episodes["end"] != End.UNFINISHED
        starts = episodes["start"][finished]
        returns, totals = returns + starts.sum(), totals + episodes["total"][finished].sum()
        low, high = min(low, starts.min(initial=np.inf)), max(high, starts.max(initial=-np.inf))
        log.evidence.of("unfinished").add(episodes["last_row"][~finished])
        log.evidence.of("end_without_flag").add(episodes["last_row"][unflagged(episodes)])
        seen.update(_kinds(episodes))
    if not ends.any():
        raise ValueError(f"Every row of {log.name()} was taken for filler, so it holds no steps. Check --filler.")
    if not np.isfinite([returns, totals]).all():
        raise ValueError(f"The rewards in {log.name()} add up to more than a float holds. Scale them down.")
    log.evidence.suspects |= ambiguities(log)
    _refuse(log, each_part)
    count = int(ends.sum() - ends[End.UNFINISHED])
    figures = [float(x) if count else None for x in (returns / max(count, 1), low, high, totals / max(count, 1))]
    return Summary(
        log.job.gamma,
        count,
        int(steps.sum() - steps[End.UNFINISHED]),
        int(steps[End.UNFINISHED]),
        *figures,  # type: ignore[arg-type]
        ends={end.name.lower(): int(ends[end]) for end in End},
        notes=tuple(_notes(log, seen, count)),
        findings=tuple(findings(log)),
    )  # type: ignore[misc]


def _kinds(episodes: Columns) -> dict[str, int]:
    shuffled = marked(episodes, SHUFFLED)
    kinds = {
        "shuffled": shuffled,
        "interleaved": (episodes["pause"] > 1) & ~shuffled & ~marked(episodes, HAS_ENV | JOINED),
        "joined": marked(episodes, JOINED),
    }
    return {kind: int(np.count_nonzero(which)) for kind, which in kinds.items()}


def finding(log: Log, kind: str, suspects: Suspects, **details: Any) -> Finding:
    """Word one kind of fault."""
    counts = {"rows": counted(suspects.count, "row"), "episodes": counted(suspects.count, "episode")}
    problem = WORDING[kind][0].format(**counts, **details)
    return Finding(kind, problem, suspects.count, log.places(suspects.places), suspects.effect)


def findings(log: Log) -> list[Finding]:
    """Word the faults that reading a log has shown."""
    return [finding(log, kind, log.evidence.of(kind)) for kind in WORDING if log.evidence.of(kind).count]


def time_limit_findings(log: Log) -> list[Finding]:
    """Word the terminations that look like time limits."""
    return [finding(log, "time_limit", suspects, length=limit) for limit, suspects in time_limits(log).items()]


def _refuse(log: Log, each_part: Any) -> None:
    evidence, options = log.evidence, log.job.options

    def first(kind: str) -> str:
        return "{}, row {}".format(*log.places(evidence.of(kind).places[:1])[0])

    _refuse_changing_labels(log)
    if evidence.of("repeated_total").count:
        raise ValueError(
            f"{first('repeated_total')} repeats an episode's id, so the rows are not one total for each episode. "
            "Name the column that holds each step's reward with --reward, or the one that tells runs apart with --run."
        )
    for argument in dict.fromkeys(part.argument for part in log.parts if part.found):
        if len({part.roles.totals for part in log.read_parts() if part.roles and part.argument == argument}) > 1:
            raise ValueError(f"{argument} holds both steps and episodes' totals. Pick one kind with a glob.")
    counters = [part for part in log.read_parts() if part.roles and part.roles.step]
    restarts = sum(each_part[part.index] for part in counters) > 1
    for part in [] if options.one_episode or options.episode_length else log.read_parts():
        roles = part.roles
        assert roles is not None
        marks = roles.episode or roles.terminated or roles.truncated or roles.done or roles.first or roles.totals
        if not marks and not (roles.step and restarts):
            raise ValueError(
                f"Nothing in {part.name} marks its episodes: it has no id, no end flag and no step counter that "
                f"restarts, among {listed(part.names)}. Pass --one-episode, --episode-length N, --episode COLUMN or "
                "--done COLUMN, or --totals if each row is a whole episode."
            )
    if log.job.audit:
        return
    if evidence.of("missing_reward").count:
        raise ValueError(f"{first('missing_reward')}: the reward is missing or not finite. {MISSING_REWARD}")
    for kind in ("duplicate_step", "autoreset_filler", "padding", "returning_id"):
        if evidence.of(kind).count:
            raise ValueError(str(finding(log, kind, evidence.of(kind))))
    if log.job.gamma not in (None, 1) and looks_like_totals(log):
        raise ValueError(
            f"{log.name()} has one row for each episode, which looks like its total. Discounting by {log.job.gamma} "
            "needs the reward of each step: use gamma 1, or, if each episode is one step long, --episode-length 1."
        )


def _refuse_changing_labels(log: Log) -> None:
    lanes = list(log.lanes) if log.evidence.lane_changes else []
    for (old, new), place in log.evidence.lane_changes.items():
        (roles, before), (other, after) = lanes[old], lanes[new]
        changed = [name for name, a, b in zip(roles.lanes, before, after, strict=False) if a != b]
        guessed = dict(roles.guessed)
        if roles == other and all(name in guessed for name in changed):
            (file, row), name = log.places(np.array([place]))[0], changed[0]
            was, now = (repr(lane[roles.lanes.index(name)])[:60] for lane in (before, after))
            raise ValueError(
                f"{file}, row {row}: column {name!r} changes from {was} to {now} while the episode seems to go on. "
                f"Correct the cell, or pass --{guessed[name]} none if it may change within an episode, or "
                f"--{guessed[name]} {name} if a new episode begins there."
            )


def _notes(log: Log, seen: Counter[str], finished: int) -> list[str]:
    names: dict[str, list[str]] = {}
    for part in log.read_parts():
        assert part.roles is not None
        names.setdefault(part.roles.describe(), []).append(part.name)
    notes = [
        f"Read {files[0]}{f' and {len(files) - 1} more' if len(files) > 1 else ''} with {roles}."
        for roles, files in names.items()
    ]
    passed = [note for part in log.parts for note in part.notes]
    notes += passed[:10] + ([f"{len(passed) - 10} more notes like these are not shown."] if len(passed) > 10 else [])
    paying = log.evidence.of("paying_filler").count
    remarks = {
        f"Left out {counted(log.filler_rows(), 'filler row')}: such a row is no step.": log.filler_rows(),
        f"{counted(paying, 'filler row')} held a reward other than 0. Check that --filler names the right row.": paying,
        "Rows were out of order, and were taken in the order of their step counter.": seen["shuffled"],
        "Episodes are interleaved: rows with the same id were taken as one episode.": seen["interleaved"],
        "Episodes run on from file to file. To read each file by itself, pass --separate-files.": seen["joined"],
        "Some ids are used again after their episode is over: each use is an episode.": log.evidence.ids_come_back,
        "No episode is finished. If time limits are not flagged, pass --episode-length N.": not finished,
    }
    return notes + [remark for remark, applies in remarks.items() if applies]
