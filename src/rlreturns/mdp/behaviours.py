"""What the best policy does between two breakpoints: where its episodes end, and how soon."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from rlreturns.display.tables import Table
from rlreturns.mdp import names
from rlreturns.mdp.model import MDP
from rlreturns.mdp.system import Floats, Ints, factorise, spans

MOST_APART = 12
"""A table of more intervals than this joins the neighbours that have the same likeliest end."""
_SURVIVAL = 1 - 1e-12  # Keeps the visits to an endless loop finite, at no cost to the six digits that are reported.


class Behaviour(NamedTuple):
    """What a policy that is best from gamma `low` to `high` does from the start, to six digits.

    `endings` has the chance of ending in each state, likeliest first. What it lacks of 1 is that of never ending.
    `steps` is the mean length of the episodes that end, or None if none does.
    """

    low: float
    high: float
    endings: dict[Hashable, float]
    steps: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the behaviour in the form of the command's JSON."""
        return self._asdict() | {"endings": {names.text(state): chance for state, chance in self.endings.items()}}


def behaviour(mdp: MDP, rows: Ints, starts: Floats, low: float, high: float) -> Behaviour:
    """Follow the policy `rows` from `starts`."""
    first, next_states, chances, _, terminated = mdp.outcomes
    solve = factorise(mdp.system, rows, _SURVIVAL).solve
    visits = solve(starts)
    outcomes = spans(first, rows)
    flows = np.repeat(visits, np.diff(first)[rows]) * (chances * terminated)[outcomes]
    ends = np.bincount(next_states[outcomes], flows, mdp.n_states)
    likely = np.flatnonzero(ends.round(6) > 0)
    endings = {mdp.states[state]: round(float(ends[state]), 6) for state in likely[np.argsort(-ends[likely])]}
    if not endings:
        return Behaviour(low, high, endings, None)
    steps = solve(visits) @ (mdp.system.ending[rows] * ~mdp.terminal) / ends.sum()
    return Behaviour(low, high, endings, float(f"{steps:.6g}"))


def behaviour_table(mdp: MDP, behaviours: Sequence[Behaviour]) -> Table:
    """Return each interval's likeliest end, the chance of it, and the mean number of steps."""
    joining = len(behaviours) > MOST_APART
    rows = []
    for _, group in groupby(behaviours, lambda one: _likeliest(mdp, one)[0] if joining else one.low):
        run = list(group)
        ends, chances = zip(*(_likeliest(mdp, one) for one in run), strict=True)
        steps = [one.steps for one in run if one.steps is not None]
        edges = f"{run[0].low:.10g}", f"{run[-1].high:.10g}"
        rows.append((*edges, ends[0], _range(chances, "{:.1%}"), _range(steps, "{:,.1f}")))
    return Table(("gamma from", "to", "likeliest end", "chance", "mean steps"), rows)


def _likeliest(mdp: MDP, one: Behaviour) -> tuple[str, float]:
    never = 1 - sum(one.endings.values())
    state, chance = next(iter(one.endings.items()), (None, 0.0))
    if never > chance:
        return "never ends", never
    prize = "" if mdp.grid is None else f" [{mdp.grid.prizes[mdp.grid.state_at >= 0][mdp.index(state)]:g}]"
    return f"state {names.text(state)}{prize}", chance


def _range(numbers: Sequence[float], form: str) -> str | None:
    ends = (form.format(pick(numbers)).replace(".0", "") for pick in (min, max))
    return " to ".join(dict.fromkeys(ends)) if numbers else None
