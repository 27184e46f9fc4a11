"""`check_log`: an audit of a log's episode boundaries, with how much each fault moves the returns."""

from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rlreturns.display.tables import printable
from rlreturns.episodes.cluster import connected
from rlreturns.episodes.endings import streams
from rlreturns.episodes.episodes import End
from rlreturns.episodes.findings import WORDING, Finding, counted
from rlreturns.episodes.keys import following
from rlreturns.episodes.log import Log, Progress, survey
from rlreturns.episodes.options import LogOptions
from rlreturns.episodes.patterns import hidden
from rlreturns.episodes.runs import Job
from rlreturns.episodes.sources import find_parts
from rlreturns.episodes.summary import Summary, summarise, time_limit_findings, unflagged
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
    job = Job(LogOptions.of(options), fraction("gamma", gamma), audit=True)
    parts = find_parts(source)
    with (
        connected(scheduler, parts) as cluster,
        closing(Log(parts, job, progress, cluster.survey if cluster else survey)) as log,
    ):
        summary = summarise(log)
        effects = _effects(log)
        findings = [replace(found, effect=effects.get(found.kind, found.effect)) for found in summary.findings]
        findings += time_limit_findings(log)
    return Audit(tuple(sorted(findings, key=lambda found: list(WORDING).index(found.kind))), summary)


def _effects(log: Log) -> dict[str, float]:
    """Measure the faults whose effect depends on other episodes, or on how an episode ended."""
    gamma = log.job.gamma or 0.0
    effects = {"missing_reward": log.largest_reward, "unfinished": 0.0, "end_without_flag": 0.0}
    for episodes in log.episodes():
        unseen = hidden(episodes[episodes["end"] == End.UNFINISHED], gamma)
        effects["unfinished"] = max(effects["unfinished"], float(np.abs(unseen).max(initial=0)))
    if log.evidence.of("end_without_flag").count:
        parts = [
            (streams(found, log.evidence.lanes_share_ids), found["first_row"], found["start"], unflagged(found))
            for found in log.episodes()
        ]
        stream, rows, starts, open_ = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((rows, stream))
        leaks = open_[order] & (following(stream[order], -1) == stream[order])
        effects["end_without_flag"] = gamma * float(np.abs(following(starts[order])[leaks]).max(initial=0))
    return effects
