"""The ways in which a function may want a rollout, and calling it in one of them."""

import contextlib
import io
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rlreturns.diagnosis.arrays import Form, plain, split_outputs
from rlreturns.diagnosis.callee import Callee
from rlreturns.diagnosis.rollouts import QUANTITIES, Rollout

FLAGS = {"terminated", "truncated", "done", "not_terminated", "not_truncated", "not_done", "discounts"}
_EACH_STEP: dict[str, Callable[[Rollout], np.ndarray]] = {
    "rewards": lambda r: r.rewards,
    "td_errors": QUANTITIES["TD errors"],
    "output": lambda r: np.zeros(len(r)),
    "output_and_last": lambda r: np.zeros(len(r) + 1),
    "values": lambda r: r.values,
    "values_and_last": lambda r: np.append(np.where(r.padding, r.last_value, r.values), r.last_value),
    "next_values": lambda r: r.next_values,
    "final_values": lambda r: r.next_values,
    "discounts": lambda r: r.gammas * ~r.terminated,
    "gammas": lambda r: r.gammas,
    "durations": lambda r: r.durations,
    "terminated": lambda r: r.terminated,
    "truncated": lambda r: r.truncated,
    "done": lambda r: r.done,
    "not_terminated": lambda r: ~r.terminated,
    "not_truncated": lambda r: ~r.truncated,
    "not_done": lambda r: ~r.done,
    "starts": lambda r: r.done,
    "mask": lambda r: r.mask,
    "not_padding": lambda r: r.mask,
    "padding": lambda r: ~r.mask,
    "log_ratios": lambda r: r.log_ratios,
    "ratios": lambda r: np.exp(r.log_ratios),
    "log_target": lambda r: r.log_ratios - 2,
    "log_behaviour": lambda r: np.full(len(r), -2.0),
}
EACH_SEQUENCE: dict[str, Callable[[Rollout], Any]] = {
    "last_value": lambda r: r.last_value,
    "last_terminated": lambda r: r.terminated[-1],
    "last_truncated": lambda r: r.truncated[-1],
    "last_done": lambda r: r.done[-1],
    "lengths": lambda r: r.mask.sum(),
}


@dataclass(frozen=True)
class Call:
    """What went into one call and what came out: an array of sequences x steps for each output, or an error."""

    inputs: dict[str, Any]
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    error: str | None = None
    changed: dict[str, Any] = field(default_factory=dict)
    """The inputs that the function wrote to, as it left them."""
    shapes: tuple[tuple[int, ...], ...] = ()
    """The shape of everything that came out, including what fits no sequence of this length."""


@dataclass(frozen=True)
class Convention:
    """One reading of a function's parameters."""

    callee: Callee
    roles: Mapping[str, str]
    form: Form
    fixed: Mapping[str, Any]
    """Arguments that are passed as they are."""
    built_in: Mapping[str, Any]
    """Whichever of gamma, lam and n cannot be varied."""
    rows: str = "ends"
    """Where things are stored. "ends": a flag is on its own step. "starts": on the next step. "starts+1": the same,
    in one more row. "spare last" and "spare first": every array has one more row, for the state after the last step."""
    at_truncation: str = "bootstrap"
    """The future of a truncated step: "bootstrap", "own_value", "drop", "zero" or "last_value"."""
    at_end: str = "bootstrap"
    """The future of the last step: "bootstrap", "own_value" or "zero"."""
    done_is_terminated: bool = False
    autoreset: bool = False
    """Whether a filler row, which holds the final state, follows each episode."""

    @cached_property
    def _roles(self) -> set[str]:
        return set(self.roles.values())

    def has(self, *roles: str) -> bool:
        """Whether a parameter has one of these roles."""
        return not self._roles.isdisjoint(roles)

    def takes(self, feature: str) -> bool:
        """Whether there is a way to tell the function about terminations, time limits, gaps and so on."""
        ends, limits = self.has("done", "not_done", "starts"), self.has("truncated", "not_truncated")
        terminations = self.has("terminated", "not_terminated", "discounts")
        return {
            "": True,
            "terminations": ends or terminations,
            "time limits": limits or (ends and terminations),
            "both flags": limits and (terminations or self.done_is_terminated) and self.at_truncation != "drop",
            "gaps": self.has("mask"),
            "padding": self.has("mask", "not_padding", "padding", "lengths"),
            "durations": self.has("durations", "discounts", "gammas"),
        }[feature]

    def settle(self, r: Rollout) -> Rollout:
        """Return the rollout as this function sees it, without what it has no parameter for."""
        r = r.but(**self.built_in)
        none = np.zeros(len(r), dtype=bool)
        unsaid = r.last & (self.rows == "starts" and not self.has("last_done", "last_terminated"))
        r = r.where(unsaid | (not self.takes("terminations")), terminated=False)
        unsaid |= r.last & (self.at_truncation != "bootstrap" or self.rows == "starts")
        r = r.where(unsaid | (not self.takes("time limits")), truncated=False)
        r = r.where(none if self.takes("both flags") else r.terminated, truncated=False)
        r = r.where(none | (not self.takes("durations")), durations=1.0)
        r = r.where(none | (not self.has("log_ratios", "ratios", "log_target")), log_ratios=0.0)
        if not self.has("values", "values_and_last", "next_values", "final_values"):
            r = r.but(values=np.zeros(len(r)))
        futures = {"bootstrap": r.finals, "drop": r.finals, "own_value": r.values, "zero": 0.0}
        r = r.where(r.last & ~r.done, finals=futures[self.at_end])
        r = r.where(r.cut, finals=futures.get(self.at_truncation, r.last_value))
        return _with_filler(r) if self.autoreset else r

    def call(self, rollouts: Sequence[Rollout]) -> Call:
        """Call the function on settled rollouts of one length. More than one needs a form with a batch axis."""
        arguments = self._arguments(rollouts)
        inputs = {name: plain(value) for name, value in arguments.items() if name not in self._outputs}
        steps = len(rollouts[0])
        try:
            with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                with self.form.calling(steps):
                    results = self._results(arguments, steps)
        except (Exception, SystemExit) as error:
            return Call(inputs, error=_describe(error, self.callee.inner))
        spare = self.has("values_and_last", "output_and_last") and not self.rows.startswith("spare")
        read = {name: self.form.read(result, len(rollouts), steps, spare) for name, result in results.items()}
        after = {name: plain(arguments[name]) for name in inputs}
        return Call(
            inputs,
            outputs={name: output for name, output in read.items() if output is not None},
            changed={name: value for name, value in after.items() if repr(value) != repr(inputs[name])},
            shapes=tuple(result.shape for result in results.values()),
        )

    def _results(self, arguments: dict[str, Any], steps: int) -> dict[str, np.ndarray]:
        if self.form.layout == "step":
            each = [name for name, role in self.roles.items() if role in _EACH_STEP]
            calls = [arguments | {name: arguments[name][step] for name in each} for step in range(steps)]
        elif self.has("step"):
            (index,) = (name for name, role in self.roles.items() if role == "step")
            calls = [arguments | {index: step} for step in range(steps)]
        else:
            return self._invoke(arguments)
        results = [self._invoke(call) for call in calls]
        return {name: np.stack([result[name] for result in results]) for name in results[0]}

    @cached_property
    def _outputs(self) -> list[str]:
        return [name for name, role in self.roles.items() if role.startswith("output")]

    def _invoke(self, arguments: dict[str, Any]) -> dict[str, np.ndarray]:
        return split_outputs(self.callee({**arguments, **self.fixed}, self._outputs))

    def _arguments(self, rollouts: Sequence[Rollout]) -> dict[str, Any]:
        first, form = rollouts[0], self.form
        settings = {"gamma": first.gamma, "lam": first.lam, "n": first.n, "steps": len(first), "axis": form.time_axis}
        settings |= {"batch_first": form.time_axis == 1, "sequences": len(rollouts) * form.copies}
        arguments: dict[str, Any] = {}
        for name, role in self.roles.items():
            if role in _EACH_STEP:
                whole = first.numbers == "int64" and role == "rewards"
                rows = np.array([self._rows(role, r) for r in rollouts], dtype=np.int64 if whole else None)
                arguments[name] = form.steps(rows, first.numbers)
            elif role in EACH_SEQUENCE:
                arguments[name] = form.sequences(np.array([EACH_SEQUENCE[role](r) for r in rollouts]), first.numbers)
            elif role in settings:
                arguments[name] = settings[role]
        return arguments

    def _rows(self, role: str, r: Rollout) -> np.ndarray:
        if self.done_is_terminated and role in ("done", "not_done"):
            role = role.replace("done", "terminated")
        rows = _EACH_STEP[role](r)
        if role.endswith("_and_last") or (self.rows == "ends" and role != "starts"):
            return rows
        blank = _EACH_STEP[role](Rollout.of([0], gamma=r.gamma))
        if self.rows.startswith("spare"):
            return np.append(rows, blank) if self.rows == "spare last" else np.append(blank, rows)
        if role not in FLAGS and role != "starts":
            return rows
        return np.append(blank, rows)[: len(r) + (self.rows == "starts+1")]


def _with_filler(r: Rollout) -> Rollout:
    """Follow each episode with the row in which Gymnasium's next-step autoreset shows its final state."""
    steps = np.repeat(np.arange(len(r)), 1 + (r.done & ~r.last))
    r, filler = r.take(steps), np.diff(steps, prepend=-1) == 0
    return r.where(filler, rewards=0.0, values=r.finals, terminated=False, truncated=False, mask=False)


def _describe(error: BaseException, function: Callable) -> str:
    code = getattr(function, "__code__", None)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if code and frame.filename == code.co_filename
    ]
    where = f" (line {frames[-1].lineno}: {frames[-1].line})" if frames and frames[-1].line else ""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}{where}"
