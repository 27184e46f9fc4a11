"""One sequence of steps to try a function on, and the right answers for it."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from rlreturns import estimators


@dataclass(frozen=True, eq=False)
class Rollout:
    """Everything that a function might ask for. Each array has one entry a step."""

    rewards: np.ndarray
    values: np.ndarray
    finals: np.ndarray
    """The value of the state that a step reached. It counts only at a flag and at the last unmasked step."""
    terminated: np.ndarray
    truncated: np.ndarray
    mask: np.ndarray
    durations: np.ndarray
    log_ratios: np.ndarray
    gamma: float = 0.5
    lam: float = 0.25
    n: int = 3
    numbers: str | None = None
    """The type to pass numbers in: "int64" (rewards alone), "float32", "bfloat16", or None for the usual float."""

    @classmethod
    def of(cls, rewards: Any, **given: Any) -> Self:
        """Build a rollout from lists, or from single entries that hold for every step."""
        plain = {"values": 0.0, "finals": 0.0, "durations": 1.0, "log_ratios": 0.0}
        plain |= {"terminated": False, "truncated": False, "mask": True}
        arrays = {name: np.full(len(rewards), given.pop(name, entry), type(entry)) for name, entry in plain.items()}
        given |= arrays
        return cls(np.array(rewards, dtype=float), **given)

    def __len__(self) -> int:
        return len(self.rewards)

    def but(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return replace(self, **changes)

    def where(self, steps: np.ndarray, **entries: Any) -> Self:
        """Return a copy in which some arrays hold other entries at `steps`, a flag for each step."""
        return self.but(**{name: np.where(steps, entry, getattr(self, name)) for name, entry in entries.items()})

    def take(self, steps: Any) -> Self:
        """Return these steps alone."""
        every = {field.name: getattr(self, field.name) for field in fields(self)}
        return self.but(**{name: array[steps] for name, array in every.items() if isinstance(array, np.ndarray)})

    @property
    def done(self) -> np.ndarray:
        return self.terminated | self.truncated

    @property
    def cut(self) -> np.ndarray:
        """True where a time limit, and not a termination, ended the episode."""
        return self.truncated & ~self.terminated

    @property
    def padding(self) -> np.ndarray:
        """True after the last unmasked step."""
        return ~np.logical_or.accumulate(self.mask[::-1])[::-1]

    @property
    def last(self) -> np.ndarray:
        """True at the last unmasked step."""
        return self.mask & np.append(self.padding[1:], True)

    @property
    def last_value(self) -> float:
        return float(self.finals[self.last][0])

    @property
    def following_values(self) -> np.ndarray:
        """The value in the next unmasked row, whichever episode that belongs to."""
        rows = np.searchsorted(np.flatnonzero(self.mask), np.arange(len(self)), side="right")
        return np.append(self.values[self.mask], self.last_value)[rows]

    @property
    def next_values(self) -> np.ndarray:
        """The value of the state that each step really reached."""
        return np.where(self.padding, 0, np.where(self.done, self.finals, self.following_values))

    @property
    def gammas(self) -> np.ndarray:
        return self.gamma**self.durations

    def options(self) -> dict[str, Any]:
        """The estimators' arguments for this rollout."""
        flags = {"terminated": self.terminated, "truncated": self.truncated, "mask": self.mask}
        return {
            "rewards": np.where(self.mask, self.rewards, 0),
            "gamma": self.gammas,
            "bootstrap": self.finals,
            **flags,
        }


Quantity = Callable[[Rollout], np.ndarray]


def _lambda_returns(r: Rollout) -> np.ndarray:
    return estimators.gae(values=r.values, lam=r.lam, **r.options()).targets


def _n_step_returns(r: Rollout) -> np.ndarray:
    return estimators.n_step_returns(values=r.values, n=r.n, **r.options())


def _vtrace(r: Rollout) -> estimators.Advantages:
    return estimators.vtrace(values=r.values, log_ratios=r.log_ratios, lam=r.lam, **r.options())


def _vtrace_onto_targets(r: Rollout) -> np.ndarray:
    """IMPALA's advantage, which looks at the next target whatever lam is."""
    return np.minimum(np.exp(r.log_ratios), 1) * r.mask * (_td_targets(r.but(values=_vtrace(r).targets)) - r.values)


def _td_targets(r: Rollout) -> np.ndarray:
    return _lambda_returns(r.but(lam=0.0))


def _returns(r: Rollout) -> np.ndarray:
    return _lambda_returns(r.but(lam=1.0))


def _less_values(targets: Quantity) -> Quantity:
    return lambda r: np.where(r.mask, targets(r) - r.values, 0)


QUANTITIES: dict[str, Quantity] = {
    "returns": _returns,
    "returns less values": _less_values(_returns),
    "TD errors": _less_values(_td_targets),
    "TD targets": _td_targets,
    "GAE advantages": _less_values(_lambda_returns),
    "lambda returns": _lambda_returns,
    "one-step advantages over lambda returns": _less_values(lambda r: _td_targets(r.but(values=_lambda_returns(r)))),
    "n-step returns": _n_step_returns,
    "n-step advantages": _less_values(_n_step_returns),
    "n-step reward sums": lambda r: _n_step_returns(r.but(values=0 * r.values, finals=np.zeros(len(r)))),
    "V-trace advantages": lambda r: _vtrace(r).advantages,
    "V-trace one-step advantages": _vtrace_onto_targets,
    "V-trace targets": lambda r: _vtrace(r).targets,
    "V-trace targets less values": _less_values(lambda r: _vtrace(r).targets),
}
