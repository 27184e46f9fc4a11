"""The HTML report on a model: its map, and its values over gamma with the breakpoints marked."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rlreturns.display.maps import map_figure, map_key
from rlreturns.display.page import Block, Heading, page
from rlreturns.display.value_curves import value_curves
from rlreturns.mdp import names
from rlreturns.mdp.discounted import solve_discounted
from rlreturns.mdp.model import MDP
from rlreturns.mdp.solving import Solution, solve
from rlreturns.mdp.system import Floats
from rlreturns.mdp.thresholds import Breakpoints

MOST_ROWS = 500
MOST_CURVES = 6
MOST_MAPS = 8


def model_report(
    title: str,
    mdp: MDP,
    solution: Solution | None,
    found: Breakpoints | None,
    progress: Callable[[float], None] = lambda share: None,
) -> str:
    """Return a page with a solution, or else with a map for each interval, and then the values over gamma."""
    blocks: list[Block] = [_about(mdp)]
    if solution is not None:
        blocks += _solution(solution)
    blocks += _curves(mdp, found, solution.gamma if solution else None, progress)
    if found is None:
        blocks.append(
            "Breakpoints are not marked, since the search is long on a model this large. Run rlreturns breakpoints."
        )
    else:
        if table := found.behaviour_table():
            blocks += [Heading("Where the best policy leads from the start"), table]
        blocks += [Heading("Breakpoints"), found.summary()]
        blocks += [found.table(most=MOST_ROWS), *_more(len(found), "breakpoints")] if found else []
        blocks += _intervals(found) if solution is None and mdp.grid is not None else []
    return page(title, blocks)


def _about(mdp: MDP) -> str:
    size = f"{mdp.n_states:,} states and {mdp.n_actions:,} actions."
    if mdp.grid is None or not mdp.grid.options:
        return size
    options = mdp.grid.options
    brambles = f", a bramble costs {options['bramble_cost']:g}" * bool((mdp.grid.kinds == "bramble").any())
    pay = "on arrival" if options["pay"] == "arrival" else "while the agent is in it"
    return (
        f"{size} Slip is {options['slip']:g}, a move costs {options['step_cost']:g}{brambles}, and a cell pays {pay}."
    )


def _more(count: int, things: str) -> list[Block]:
    return [f"These are the first {MOST_ROWS} of {count:,} {things}. --json gives all."] * (count > MOST_ROWS)


def _solution(solution: Solution) -> list[Block]:
    blocks: list[Block] = [Heading(f"At gamma {solution.gamma:.10g}"), solution.summary()]
    if solution.mdp.grid is not None:
        return [*blocks, map_key(solution.mdp.grid.shape), map_figure(*solution.drawn())]
    return [*blocks, solution.table(MOST_ROWS), *_more(solution.mdp.n_states, "states")]


def _curves(
    mdp: MDP, found: Breakpoints | None, solved_at: float | None, progress: Callable[[float], None]
) -> list[Block]:
    points = list(found or ())
    last = max([0.99, *(1 - (1 - point.gamma) / 2 for point in points)])
    samples = 100 if mdp.n_states <= 10_000 else 15
    kinks = [point.gamma for point in points] if len(points) <= 60 else []
    near_one = 1 - np.geomspace(0.1, 1 - last, samples // 3)
    gammas = np.unique(np.concatenate([np.linspace(0, 0.98, samples), near_one, kinks]))
    weights = _subjects(mdp, found)
    values = np.empty((len(weights), len(gammas)))
    for index, gamma in enumerate(gammas):
        solved = solve_discounted(mdp.problem, gamma, 1e-6 * (np.abs(mdp.rewards).max() or 1)).values
        values[:, index] = [weight @ solved for weight in weights.values()]
        progress(index / len(gammas))
    endless = not mdp.system.ending.any() or np.abs(values[:, -1]).max() > 50 * np.abs(mdp.rewards).max()
    curves = dict(zip(weights, values * (1 - gammas) if endless else values, strict=True))
    y = "optimal value x (1 - gamma)" if endless else "optimal value"
    marks = [(point.gamma, point.summary()) for point in points]
    text = "The optimal values, with no limit on the steps. A curve bends where the best behaviour from it changes."
    if endless:
        text += " Values grow with the horizon here, so they are shown as the equivalent reward for each step."
    draw = partial(value_curves, gammas, curves, marks, y=y, chosen=solved_at)
    blocks: list[Block] = [Heading("Values over gamma"), text, draw()]
    if points and points[-1].gamma > 0.97:
        blocks += [
            "The same, with the gammas near 1 spread out.",
            draw(by_horizon=True),
        ]
    return blocks


def _subjects(mdp: MDP, found: Breakpoints | None) -> dict[str, Floats]:
    """Return what to draw a curve for, as weights over the states: the start, states that change, and a few others."""
    start = mdp.start if found is None or found.start is None else found.start
    subjects = {} if start is None or start.max() == 1 else {"start": start}
    changing = [mdp.index(change.state) for point in found or () for change in point.changes]
    choosing = np.flatnonzero(np.diff(mdp.system.first) > 1).tolist()
    states = [] if start is None or subjects else [int(start.argmax())]
    others = [] if found is not None and found.start is not None else choosing or list(range(mdp.n_states))
    for group in (changing, others):
        states += group[:: max(1, len(group) // MOST_CURVES)]
    for state in list(dict.fromkeys(states))[: MOST_CURVES - len(subjects)]:
        name = f"state {names.text(mdp.states[state])}" + " (start)" * bool(start is not None and start[state] == 1)
        subjects[name] = (np.arange(mdp.n_states) == state).astype(np.float64)
    return subjects


def _intervals(found: Breakpoints) -> list[Block]:
    mdp, edges = found.mdp, [0.0, *found.gammas, 1.0]
    assert mdp.grid is not None
    cells = np.argwhere(mdp.grid.state_at >= 0)
    most = MOST_MAPS if mdp.n_states <= 150 else MOST_MAPS // 2
    picked = np.unique(np.linspace(0, len(found), most).round().astype(int))
    some = f" These are {len(picked)} of the {len(found) + 1:,} intervals." * (len(picked) <= len(found))
    framed = " A frame marks the cells that turn at the start of an interval." * bool(found)
    blocks: list[Block] = [Heading("The map between breakpoints"), map_key(mdp.grid.shape) + framed + some]
    for index in picked:
        low, high = edges[index : index + 2]
        solution = solve(mdp, gamma=(low + high) / 2, tol=1e-6 * (np.abs(mdp.rewards).max() or 1))
        marked = [tuple(cells[mdp.index(change.state)]) for change in found[index - 1].changes] if index else []
        caption = f"Gamma from {low:.8g} to {high:.8g}, drawn at {solution.gamma:.8g}:"
        blocks += [caption, map_figure(*solution.drawn(), marked)]
    return blocks
