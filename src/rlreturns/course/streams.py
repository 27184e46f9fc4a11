"""The streams of rewards that lessons compare: one may really end, be cut short, or repeat for ever."""

from dataclasses import dataclass

import numpy as np

from rlreturns.discounting import Explanation, continuing_return, crossovers, explain

ENDINGS = ("ended", "cut", "repeats")


@dataclass(frozen=True)
class Stream:
    """Rewards, and which of `ENDINGS` comes after them. `bootstrap` is read only after a cut."""

    rewards: tuple[float, ...]
    ending: str = "ended"
    bootstrap: float = 0.0

    def explain(self, gamma: float) -> Explanation:
        """Take the return apart. What follows the rewards, if anything does, is the explanation's bootstrap."""
        after = self.bootstrap if self.ending == "cut" else None
        if self.ending == "repeats":
            after = continuing_return(self.rewards, gamma=gamma)
        return explain(self.rewards, gamma=gamma, bootstrap=after)

    def worth(self, gamma: float) -> float:
        """The return from the start."""
        return self.explain(gamma).total

    def crossovers(self, other: Stream) -> list[float]:
        """Every gamma in (0, 1) at which the better of the two streams changes."""
        return crossovers(self._facing(other), other._facing(self))

    def _facing(self, other: Stream) -> np.ndarray:
        # n rewards that repeat are worth one round over 1 - gamma ** n. Multiplying both streams by that positive
        # number clears the fraction and keeps their order, and leaves two finite sequences to compare.
        finite = np.array([*self.rewards, self.bootstrap] if self.ending == "cut" else self.rewards, dtype=float)
        if other.ending != "repeats":
            return finite
        gap = np.zeros(len(other.rewards))
        return np.append(finite, gap) - np.append(gap, finite)
