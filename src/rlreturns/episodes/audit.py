"""`check_log`: an audit of a log's episode boundaries, with how much each fault moves the returns."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rlreturns.display.tables import printable
from rlreturns.episodes.cluster import connected
from rlreturns.episodes.endings import streams
from rlreturns.episodes.episodes import End
from rlreturns.episodes.findings import WORDING, Finding, counted
from rlreturns.episodes.joining import Suspects
from rlreturns.episodes.keys import Floats, Records, following
from rlreturns.episodes.log import Log, Progress, survey
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.runs import Job
from rlreturns.episodes.sources import find_parts
from rlreturns.episodes.summary import Summary, finding, summarise, unflagged
from rlreturns.parameters import fraction


@dataclass(frozen=True)
class Audit:
    """The findings of `check_log`, the worst kind first, and the summary of the log as it was read."""

    findings: tuple[Finding, ...]
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as plain values, as `--json` prints it."""
        findings = [
            asdict(found) | {"rows": found.rows, "advice": found.advice, "consequence": found.consequence()}
            for found in self.findings
        ]
        counts = {name: getattr(self.summary, name) for name in ("gamma", "episodes", "steps", "ends", "notes")}
        return {"findings": findings, **counts}

    def __str__(self) -> str:
        summary = self.summary
        episodes, steps = sum(summary.ends.values()), summary.steps + summary.unfinished_steps
        size = f"{counted(episodes, 'episode')} and {counted(steps, 'step')}"
        if not self.findings:
            return f"No findings in {size}."
        lines = [f"{counted(len(self.findings), 'finding')} in {size}. Effects are at gamma {summary.gamma}."]
        for number, found in enumerate(self.findings, start=1):
            details = (
                f"Where: {found.where(10)}",
                found.consequence() and f"Effect: {found.consequence()}",
                found.advice,
            )
            lines += ["", f"{number}. {found.title}.", *(f"   {detail}" for detail in details if detail)]
        return "\n".join(map(printable, lines))


def check_log(
    source: Any, *, gamma: float = 0.99, scheduler: Any = None, progress: Progress = lambda done: None, **options: Any
) -> Audit:
    """Audit a log's episode boundaries. The arguments are those of `write_returns`; `gamma` sizes the effects.

    >>> audit = check_log({"reward": [1, 1, 1], "terminated": [0, 1, 0]}, gamma=0.5)
    >>> [(found.kind, found.rows) for found in audit.findings]
    [('unfinished', [3])]
    """
    job = Job(LogOptions(**options), fraction("gamma", gamma), audit=True)
    parts = find_parts(source)
    with (
        connected(scheduler, parts) as cluster,
        closing(Log(parts, job, progress, cluster.survey if cluster else survey)) as log,
    ):
        summary = summarise(log)
        effects = _effects(log)
        findings = [replace(found, effect=effects.get(found.kind, found.effect)) for found in summary.findings]
        findings += _time_limits(log)
    return Audit(tuple(sorted(findings, key=lambda found: list(WORDING).index(found.kind))), summary)


def _hidden(episodes: Records, gamma: float) -> Floats:
    """Return what each episode's last step would gain if rewards went on at the episode's average.

    At gamma 1 that has no bound, so it is taken for as many steps again.
    """
    return episodes["total"] if gamma == 1 else episodes["total"] / episodes["rows"] * gamma / (1 - gamma)


def _effects(log: Log) -> dict[str, float]:
    """Measure the faults whose effect depends on other episodes, or on how an episode ended."""
    gamma = log.job.gamma or 0.0
    effects = {"missing_reward": log.largest_reward, "unfinished": 0.0, "end_without_flag": 0.0}
    for episodes in log.episodes():
        hidden = _hidden(episodes[episodes["end"] == End.UNFINISHED], gamma)
        effects["unfinished"] = max(effects["unfinished"], float(np.abs(hidden).max(initial=0)))
    if log.evidence.of("end_without_flag").count:
        parts = [
            (
                streams(found, log.evidence.lanes_share_ids),
                found["first_row"].copy(),
                found["start"].copy(),
                unflagged(found),
            )
            for found in log.episodes()
        ]
        stream, rows, starts, open_ = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((rows, stream))
        leaks = open_[order] & (following(stream[order], -1) == stream[order])
        effects["end_without_flag"] = gamma * float(np.abs(following(starts[order])[leaks]).max(initial=0))
    return effects


def _time_limits(log: Log) -> list[Finding]:
    """Find terminations that pile up at the greatest length, in each task."""
    names: dict[Any, int] = {}
    tasks = np.array(
        [names.setdefault(roles.task and lane[roles.lanes.index(roles.task)], len(names)) for roles, lane in log.lanes]
    )
    lengths: list[Counter[int]] = [Counter() for _ in names]
    longest = np.zeros(len(names), dtype=np.int64)
    for episodes in log.episodes():
        terminated = episodes["end"] == End.TERMINATED
        # A log that truncates some episodes at a length knows its time limit, and may also terminate there by chance.
        np.maximum.at(longest, tasks[episodes["lane"]], episodes["rows"] + (episodes["end"] == End.TRUNCATED))
        keys = tasks[episodes["lane"][terminated]] << 40 | episodes["rows"][terminated]
        for key, count in zip(*map(np.ndarray.tolist, np.unique(keys, return_counts=True)), strict=True):
            lengths[key >> 40][key % (1 << 40)] += count
    limits = np.array(
        [length * _piles_up(counts, length) for counts, length in zip(lengths, longest.tolist(), strict=True)]
    )
    suspects = {limit: Suspects() for limit in limits[limits > 0].tolist()}
    for episodes in log.episodes() if suspects else ():
        at_limit = (episodes["end"] == End.TERMINATED) & (episodes["rows"] == limits[tasks[episodes["lane"]]])
        for limit, record in suspects.items():
            found = episodes[at_limit & (episodes["rows"] == limit)]
            record.add(found["last_row"], _hidden(found, log.job.gamma or 0.0))
    return [finding(log, "time_limit", record, length=limit) for limit, record in suspects.items()]


def _piles_up(counts: Counter[int], longest: int) -> bool:
    """Tell whether more episodes have the greatest length than chance would give it."""
    rivals = max(
        (count for length, count in counts.items() if length != longest and length >= 0.8 * longest - 1), default=0
    )
    enough = 2 if longest >= 50 else 3 if longest >= 10 or len(counts) == 1 else 5
    return longest > 1 and counts[longest] >= max(enough, 3 * rivals)
