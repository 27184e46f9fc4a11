"""Rewards with each state's own level taken out, so that a step cost cannot hide a prize `gamma ** distance` away.

Let `c(s)` be the best reward in state s. Then `(1 - gamma) * V(s) - c(s)` is the value of s in the model that pays
`r - c(s) + gamma * (E[c(s')] - r)`, whose advantages are the true ones times `1 - gamma`. Wherever the rewards are
level, that model pays exactly nothing.
"""

from typing import NamedTuple

import numpy as np

from rlreturns.mdp.system import EPS, Floats, System, owners


class Rewards(NamedTuple):
    """Each row pays `fixed + gamma * slope`. The sizes are what those would come to if no terms cancelled."""

    fixed: Floats
    slope: Floats
    fixed_size: Floats
    slope_size: Floats

    def at(self, gamma: float) -> tuple[Floats, Floats]:
        """Return the rewards at this gamma, and their sizes."""
        return self.fixed + gamma * self.slope, self.fixed_size + gamma * self.slope_size


def as_given(rewards: Floats) -> Rewards:
    """Return the rewards themselves."""
    return Rewards(rewards, np.zeros(len(rewards)), np.abs(rewards), np.zeros(len(rewards)))


def levelled(system: System, rewards: Floats, tol: float) -> Rewards:
    """Return the rewards of the levelled model. `tol` times a size covers the rounding of the level too."""

    def difference(numbers: Floats, level: Floats) -> tuple[Floats, Floats]:
        gap, noise = numbers - level, 8 * EPS * np.abs(level)
        real = np.abs(gap) > noise
        return gap * real, (np.abs(gap) + noise / tol) * real

    levels = np.maximum.reduceat(rewards, system.first[:-1])
    own, rows = levels[system.owners], owners(system.matrix.indptr)
    fixed, fixed_size = difference(rewards, own)
    steps = difference(levels[system.matrix.indices], own[rows])
    rise, rise_size = (np.bincount(rows, system.matrix.data * part, len(rewards)) for part in steps)
    lost = system.ending * own
    return Rewards(fixed, rise - lost - fixed, fixed_size, rise_size + np.abs(lost) + fixed_size)
