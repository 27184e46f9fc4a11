"""`breakpoints`: every gamma at which the optimal policy changes, and what changes there."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from rlreturns.display.page import fragment
from rlreturns.display.tables import Table
from rlreturns.mdp import names, switches
from rlreturns.mdp.behaviours import Behaviour, behaviour, behaviour_table
from rlreturns.mdp.model import MDP
from rlreturns.mdp.solving import checked, tolerance
from rlreturns.mdp.switches import Switch
from rlreturns.mdp.system import Flags, Floats, Ints
from rlreturns.parameters import fraction

MOST_STATES = 50_000
MOST_EXACT_STATES = 1000


class Change(NamedTuple):
    """A state's best actions just below a breakpoint and just above it. They have none in common."""

    state: Hashable
    below: tuple[Hashable, ...]
    above: tuple[Hashable, ...]

    def __str__(self) -> str:
        below, above = (" or ".join(map(names.text, actions)) for actions in (self.below, self.above))
        return f"state {names.text(self.state)}: {below} -> {above}"


class Breakpoint(NamedTuple):
    """A gamma, its error bar and what changes there. Found exactly, it is a root of `polynomial`, constant first."""

    gamma: float
    error: float
    changes: tuple[Change, ...]
    polynomial: tuple[int, ...] | None = None

    def summary(self, most: int = 3) -> str:
        """Say what changes, in the first `most` states."""
        more = [f"and {len(self.changes) - most} more"] * (len(self.changes) > most)
        return "; ".join([*map(str, self.changes[:most]), *more])

    def to_dict(self) -> dict[str, Any]:
        """Return the breakpoint in the form of the command's JSON."""
        changes = [change._asdict() | {"state": names.text(change.state)} for change in self.changes]
        exactly = {} if self.polynomial is None else {"polynomial": self.polynomial}
        return {"gamma": self.gamma, "error": self.error, "changes": changes, **exactly}


@dataclass(frozen=True, eq=False, repr=False)
class Breakpoints(Sequence[Breakpoint]):
    """A model's breakpoints, in ascending order.

    Attributes:
        covered: the lowest and highest gamma searched.
        start: each state's chance of being the start, if only the breakpoints that the start can feel were kept.
    """

    mdp: MDP
    points: tuple[Breakpoint, ...]
    covered: tuple[float, float]
    start: Floats | None
    _lowest: Ints
    _switches: tuple[Floats, Ints]

    @property
    def gammas(self) -> list[float]:
        """Each breakpoint's gamma."""
        return [point.gamma for point in self]

    @property
    def errors(self) -> list[float]:
        """Each breakpoint's error bar."""
        return [point.error for point in self]

    @cached_property
    def behaviours(self) -> list[Behaviour]:
        """For each interval between breakpoints, where the best policy's episodes from the start end, and how soon."""
        if self.start is None:
            raise ValueError("Behaviours are followed from a start. Pass start=True, or a state, to breakpoints.")
        intervals = pairwise([0.0, *self.gammas, 1.0])
        return [behaviour(self.mdp, self._rows_at((low + high) / 2), self.start, low, high) for low, high in intervals]

    def behaviour_table(self) -> Table | None:
        """Return `behaviours` in brief, or None if there is no start or no episode can end."""
        return behaviour_table(self.mdp, self.behaviours) if self._followed else None

    @property
    def _followed(self) -> bool:
        return self.start is not None and self.mdp.system.can_end

    def policy_at(self, gamma: float) -> Ints:
        """Return an optimal policy at this gamma, in the form of `Solution.policy`, without solving again."""
        return self.mdp.pair_actions[self._rows_at(fraction("gamma", gamma))].astype(np.int64)

    def _rows_at(self, gamma: float) -> Ints:
        gammas, taken = self._switches
        rows = self._lowest.copy()
        passed = taken[gammas < gamma][::-1]
        states, latest = np.unique(self.mdp.pair_states[passed], return_index=True)
        rows[states] = passed[latest]
        return rows

    def table(self, most_changes: int = 3, most: int | None = None) -> Table:
        """Return one row for each of the first `most` breakpoints, or for all, with the first few of its changes."""
        rows = [(_digits(point.gamma), f"{point.error:.0e}", point.summary(most_changes)) for point in self[:most]]
        return Table(("gamma", "error", "best actions, below -> above"), rows)

    def summary(self) -> str:
        """Say how many breakpoints there are, and where the search looked."""
        count = f"{len(self):,} breakpoint{'s' * (len(self) > 1)}" if self else "No breakpoints"
        felt = " that the start can feel" * (self.start is not None)
        low, high = self.covered
        how = (
            "Exact arithmetic covered every gamma between 0 and 1"
            if high == 1
            else f"The search covered gamma from {low:.0e} to 1 - {1 - high:.0e}".replace("e-0", "e-")
        )
        return f"{count}{felt}. {how}."

    def to_dict(self) -> dict[str, Any]:
        """Return the result in the form of the command's JSON."""
        followed = {"behaviours": [one.to_dict() for one in self.behaviours]} if self._followed else {}
        return {"breakpoints": [point.to_dict() for point in self], "covered": list(self.covered), **followed}

    @overload
    def __getitem__(self, index: int) -> Breakpoint: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Breakpoint]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.points[index]

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Breakpoints: {len(self)}{' at ' * bool(self)}{names.listed(round(g, 6) for g in self.gammas)}>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, self._parts()))

    def _repr_html_(self) -> str:
        return fragment(self._parts())

    def _parts(self) -> list[Any]:
        return [part for part in (self.table() if self else None, self.summary(), self.behaviour_table()) if part]


def _digits(gamma: float) -> str:
    """Show a gamma to ten decimals, or to more where those would not tell it from 0 or 1."""
    return f"{gamma:.6e}" if gamma < 1e-4 else f"{gamma:.10f}" if gamma < 1 - 1e-6 else f"{gamma:.16f}"


def breakpoints(
    mdp: MDP,
    *,
    start: Any = None,
    exact: bool = False,
    tol: float = 1e-12,
    progress: Callable[[float], None] | None = None,
) -> Breakpoints:
    """Return every gamma at which no one policy is optimal, in all states, on both sides.

    In floating point the search covers 1e-12 to 1 - 1e-9, and finds each gamma beyond which some action gains more
    than `tol` times the size of the rewards and values involved, however narrow the interval in which it does.

    Args:
        start: keep only the breakpoints that change the best behaviour from this state, or with True from the model's
            own start.
        exact: use rational arithmetic, which covers all of (0, 1) and has no tolerance. It needs the `exact` extra.
        progress: called now and then with the share of the work done.

    >>> from rlreturns import named_model
    >>> [round(gamma, 6) for gamma in breakpoints(named_model("rover")).gammas]
    [0.4, 0.736806]
    """
    starts, report = _starts(checked(mdp), start), progress or (lambda share: None)
    if not 1e-15 <= tolerance(tol) <= 1e-6:
        raise ValueError(f"tol must be between 1e-15 and 1e-6, but got {tol}. For no tolerance, ask for exact.")
    most = MOST_EXACT_STATES if exact else MOST_STATES
    if mdp.n_states > most:
        remedy = "Search in floating point instead" if exact else "Solve it at the gammas that interest you instead"
        raise ValueError(f"The model has {mdp.n_states:,} states, and this search takes up to {most:,}. {remedy}.")
    lowest, groups = _exact_groups(mdp, report) if exact else _float_groups(mdp, tol, report)
    points, gammas, taken = [], [], []
    rows = lowest.copy()
    for group, polynomial in groups:
        below, best = rows.copy(), min(group, key=lambda switch: switch.error)
        for switch in group:
            rows[mdp.pair_states[switch.above]] = switch.above
            gammas.append(best.gamma)
            taken.append(switch.above)
        changes = _changes(mdp, group, below, rows, starts) if np.isfinite(best.error) else ()
        if changes:
            # The bar also covers the less well placed switches that were joined to this one.
            error = max(best.error, *(2 * abs(switch.gamma - best.gamma) for switch in group if switch.error < np.inf))
            points.append(Breakpoint(float(best.gamma), float(error), changes, polynomial))
    report(1.0)
    covered = (0.0, 1.0) if exact else (switches.LOWEST, switches.HIGHEST)
    return Breakpoints(mdp, tuple(points), covered, starts, lowest, (np.array(gammas), np.array(taken, np.int64)))


Groups = Iterator[tuple[list[Switch], tuple[int, ...] | None]]


def _starts(mdp: MDP, start: Any) -> Floats | None:
    if start is True and mdp.start is None:
        raise ValueError(
            f"This model has no start state of its own. Name one, such as {names.shown(mdp.states[0])}, "
            "with --start or, in Python, start=."
        )
    return None if start is None or start is False else mdp.start if start is True else mdp.distribution(start)


def _exact_groups(mdp: MDP, progress: Callable[[float], None]) -> tuple[Ints, Groups]:
    from rlreturns.mdp.exact import find_switches

    lowest, found, roots = find_switches(mdp, progress)
    by_root = groupby(zip(found, roots, strict=True), key=lambda pair: pair[1])
    return lowest, (([pair[0] for pair in pairs], tuple(map(int, root.polynomial.coeffs()))) for root, pairs in by_root)


def _float_groups(mdp: MDP, tol: float, progress: Callable[[float], None]) -> tuple[Ints, Groups]:
    """States that turn at one gamma switch one after another, so join the switches well within an error bar."""
    lowest, found = switches.find_switches(mdp.system, mdp.rewards, tol, progress)
    groups: list[list[int]] = []
    sharpest: Switch | None = None  # Of the last group, so that a vague switch cannot join two clear ones together.
    for index in sorted(range(len(found)), key=lambda index: found[index].gamma):
        if sharpest and _coincide(sharpest, found[index]):
            groups[-1].append(index)
            sharpest = min(sharpest, found[index], key=lambda switch: switch.error)
        else:
            groups.append([index])
            sharpest = found[index]
    return lowest, (([found[index] for index in sorted(group)], None) for group in groups)


def _coincide(lower: Switch, upper: Switch) -> bool:
    error = max((switch.error for switch in (lower, upper) if switch.error < np.inf), default=0.0)
    return upper.gamma - lower.gamma <= 0.05 * error + 1e-15 * upper.gamma


def _changes(mdp: MDP, group: list[Switch], below: Ints, above: Ints, starts: Floats | None) -> tuple[Change, ...]:
    """Return what changes between the policies `below` and `above`, or nothing if the start cannot feel it."""
    tied_below, tied_above = np.unpackbits(group[0].tied_below), np.unpackbits(group[-1].tied_above)
    states = np.flatnonzero(below != above)
    if starts is not None:
        # The start feels it exactly if the lower policy, followed from there, takes an action that is no longer best.
        reached = _reached(mdp, below, starts)
        if not reached[states[tied_above[below[states]] == 0]].any():
            return ()
        states = states[(reached | _reached(mdp, above, starts))[states]]
    changes, partial = [], []
    for state in states.tolist():
        rows = np.arange(*mdp.system.first[state : state + 2])
        was, now = (tied_below[rows] > 0) | (rows == below[state]), (tied_above[rows] > 0) | (rows == above[state])
        if not (was & now).any():
            changes.append(_change(mdp, state, rows[was], rows[now]))
        elif (was & ~now).any() and (now & ~was).any():
            partial.append(_change(mdp, state, rows[was & ~now], rows[now & ~was]))
    return tuple(changes or partial)


def _change(mdp: MDP, state: int, below: Ints, above: Ints) -> Change:
    was, now = (tuple(mdp.actions[action] for action in mdp.pair_actions[rows]) for rows in (below, above))
    return Change(mdp.states[state], was, now)


def _reached(mdp: MDP, rows: Ints, starts: Floats) -> Flags:
    from rlreturns.mdp.loops import distances

    return np.isfinite(distances(mdp.system.matrix[rows], starts > 0))
