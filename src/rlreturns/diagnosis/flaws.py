"""Mistakes that people make, each as a function that gives the mistaken answer.

A flaw takes a rollout and the function for the right answer. Most alter the rollout so that the right arithmetic gives
what the wrong arithmetic would, which lets one flaw serve returns, n-step returns, GAE and V-trace alike.
"""

from collections.abc import Callable

import numpy as np

from rlreturns.diagnosis.rollouts import QUANTITIES, Quantity, Rollout

Flaw = Callable[[Rollout, Quantity], np.ndarray]


def altered(change: Callable[[Rollout], Rollout]) -> Flaw:
    """The right arithmetic on another rollout."""
    return lambda r, right: right(change(r))


def built_in(**settings: float) -> Flaw:
    """The right arithmetic with another gamma or lam."""
    return altered(lambda r: r.but(**settings))


def targets_from_normalised(ddof: int) -> Flaw:
    """The values are added to advantages that have been scaled to standard deviation 1."""

    def flaw(r: Rollout, right: Quantity) -> np.ndarray:
        advantages = right(r) - r.values
        centred = advantages - advantages.mean()
        return r.values + centred / np.sqrt((centred**2).sum() / (len(r) - ddof))

    return flaw


def dropped(r: Rollout, steps: np.ndarray) -> Rollout:
    """Give these steps advantage 0, and their own value as target."""
    return r.where(steps, rewards=r.values, terminated=True)


def leaks(steps: Callable[[Rollout], np.ndarray], future: Callable[[Rollout], np.ndarray | float]) -> list[Flaw]:
    """The running sum crosses these episode ends, while the one-step term there looks at `future`.

    One flaw is for loops that sum TD errors, the other for loops that mix returns.
    """

    def leak(r: Rollout, share: float) -> Rollout:
        rewards = r.rewards + share * r.gammas * (future(r) - r.following_values)
        return r.where(steps(r) & ~r.last, rewards=rewards, terminated=False, truncated=False)

    return [altered(lambda r: leak(r, 1)), altered(lambda r: leak(r, 1 - r.lam))]


def shifted_flags(by: int, keep_last: bool = False) -> Flaw:
    """Each step reads the flags of the step `by` later."""

    def shift(r: Rollout) -> Rollout:
        rows = np.arange(len(r)) + by
        source = r.take(rows.clip(0, len(r) - 1))
        inside = (rows >= 0) & ((rows < len(r)) | keep_last)
        return r.but(terminated=source.terminated & inside, truncated=source.truncated & inside)

    return altered(shift)


def zeroed(steps: Callable[[Rollout], np.ndarray]) -> list[Flaw]:
    """The output at these steps is 0, with and without the earlier steps building on that."""
    return [
        lambda r, right: np.where(steps(r), 0, right(r.where(steps(r), rewards=0.0, terminated=True))),
        lambda r, right: np.where(steps(r), 0, right(dropped(r, steps(r)))),
        altered(lambda r: dropped(r, steps(r))),
        lambda r, right: np.where(steps(r), 0, right(r)),
    ]


def short_window(power: Callable[[Rollout, np.ndarray], np.ndarray | int]) -> Flaw:
    """An n-step window of k steps weighs its bootstrap by `gamma ** power(rollout, k)`, not `gamma ** k`."""

    def flaw(r: Rollout, right: Quantity) -> np.ndarray:
        sums = QUANTITIES["n-step reward sums"]
        steps = sums(r.but(rewards=1.0 * r.mask, gamma=1.0))
        future = QUANTITIES["n-step returns"](r) - sums(r)
        return right(r) + future * (r.gamma ** (power(r, steps) - steps) - 1)

    return flaw


def forward_in_time(r: Rollout, right: Quantity) -> np.ndarray:
    """The running sum goes from the first step to the last."""
    errors = QUANTITIES["TD errors"](r)
    blank = r.but(rewards=errors, values=np.zeros(len(r)), finals=np.zeros(len(r)))
    return right(r) - right(blank) + right(blank.but(rewards=errors[::-1].copy()))[::-1]


def advantage_from_next_episode(r: Rollout, right: Quantity) -> np.ndarray:
    """V-trace's advantage at a time limit looks at the target in the next row."""
    following = r.but(values=QUANTITIES["V-trace targets"](r)).following_values
    return np.where(r.cut, right(r.where(r.cut, finals=following)), right(r))


def gaps_as_ends(r: Rollout) -> Rollout:
    """Each masked step, and the step before it, ends an episode."""
    return r.but(terminated=r.terminated | np.append(~r.mask[1:], False))


def unmasked(r: Rollout) -> Rollout:
    """Masked steps count as ordinary ones."""
    return r.but(mask=np.ones(len(r), dtype=bool))
