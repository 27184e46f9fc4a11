"""One return, taken apart step by step."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from rlreturns.discounting.inputs import factor, number, sequence
from rlreturns.display.tables import Table, cell_text

_MOST_ROWS = 60


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Where a return comes from: `total` is the sum of `contributions`, plus `tail`. Prints as a table."""

    gamma: float
    rewards: np.ndarray
    weights: np.ndarray
    """`gamma ** t`."""
    contributions: np.ndarray
    """`weights * rewards`."""
    returns: np.ndarray
    """The return from each step on."""
    total: float
    """The return from the start."""
    bootstrap: float | None
    """The value after the last step, or None if the episode really ended."""
    tail_weight: float
    """The weight of `bootstrap`, or 0 without one."""

    @property
    def tail(self) -> float:
        """What the bootstrap contributes to `total`."""
        return self.tail_weight * (self.bootstrap or 0.0)

    def table(self, *, whole: bool = True) -> Table:
        """One row for each step, then one for the bootstrap. Unless `whole`, a long table leaves out its middle."""
        count, half = len(self.rewards), _MOST_ROWS // 2
        shown = range(count) if whole or count <= _MOST_ROWS else [*range(half), None, *range(count - half, count)]
        columns = (self.rewards, self.weights, self.contributions, self.returns)
        rows: list[list[object]] = [
            ["...", None, None, None, None] if step is None else [step, *(column[step] for column in columns)]
            for step in shown
        ]
        if self.bootstrap is not None:
            rows.append(["bootstrap", self.bootstrap, self.tail_weight, self.tail, self.bootstrap])
        return Table(("step", "reward", "weight", "contribution", "return from here"), rows)

    def summary(self) -> str:
        """The total in one line, beside the undiscounted sum."""
        total, gamma, plain = cell_text(self.total), f"{self.gamma:.15g}", cell_text(sum(self.rewards.tolist()))
        return f"Total at gamma {gamma}: {total} (the plain sum of the rewards is {plain})"

    def __repr__(self) -> str:
        return f"{self.table(whole=False)}\n\n{self.summary()}"

    def _repr_html_(self) -> str:
        return f"{self.table(whole=False)._repr_html_()}<p>{self.summary()}</p>"


def explain(rewards: ArrayLike, *, gamma: float, bootstrap: float | None = None) -> Explanation:
    """Show how each reward of one episode counts towards its return, `sum(gamma ** t * rewards[t])`.

    Give `bootstrap`, the value of the state after the last step, if the episode was cut rather than ended.

    >>> explain([-1, 0, 4], gamma=0.5).contributions
    array([-1.,  0.,  1.])
    """
    gamma = factor(gamma)
    stream = sequence("rewards", rewards).astype(np.float64)
    after = 0.0 if bootstrap is None else number("bootstrap", bootstrap)
    backward = list(accumulate(stream[::-1].tolist(), lambda later, reward: reward + gamma * later, initial=after))
    weights = gamma ** np.arange(len(stream), dtype=np.float64)
    return Explanation(
        gamma=gamma,
        rewards=stream,
        weights=weights,
        contributions=weights * stream + 0.0,  # Adding 0 turns -0 into 0.
        returns=np.array(backward[:0:-1]),
        total=backward[-1],
        bootstrap=None if bootstrap is None else after,
        tail_weight=0.0 if bootstrap is None else gamma ** len(stream),
    )
