"""Small named models, each of which makes one point about gamma."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rlreturns.mdp import names, sources
from rlreturns.mdp.grid import gridworld
from rlreturns.mdp.model import MDP


class Lesson(NamedTuple):
    """A named model: the point that it makes, and a function that builds it. A grid's takes `gridworld`'s options."""

    about: str
    build: Callable[..., MDP]


def _choice(streams: dict[str, list[float]], repeating: bool = False) -> MDP:
    """One decision between streams of rewards, each of which then runs its course, once or over and over."""
    table: dict[str, dict[str, list[tuple[float, str, float, bool]]]] = {"start": {}}
    for action, rewards in streams.items():
        path = ["start", *(f"{action} {step}" for step in range(1, len(rewards) + repeating))]
        path.append(path[1] if repeating else "end")
        for step, reward in enumerate(rewards + rewards[:repeating]):
            table.setdefault(path[step], {})["next" if step else action] = [(1.0, path[step + 1], reward, False)]
    return MDP(sources.from_nested(table), start="start")


_BERRY_CAKE_FEAST = """\
 #  #  2  #  #  #  #  #  #  #  #  #
 .  .  S  .  .  .  .  .  .  .  . 30
10  #  #  #  #  #  #  #  #  #  #  #"""

_BRAMBLES = """\
 .  .  .  .  .
 .  #  #  #  .
 S  x  x  x 10"""

MODELS = {
    "watering": Lesson(
        "Watering costs 1 now and brings 4 two steps later. It pays above gamma 0.5.",
        partial(_choice, {"water": [-1, 0, 4], "skip": [0]}),
    ),
    "corridor": Lesson(
        "Three steps cost 0.1 each, and the fourth brings 1.", partial(gridworld, "S . . . 1.1", step_cost=0.1)
    ),
    "cake": Lesson("A prize of 20 on the fourth move is discounted three times.", partial(gridworld, "S . . . 20")),
    "berry-cake": Lesson(
        "A berry worth 2 is one move away, and a cake worth 10 is six.", partial(gridworld, "2 S . . . . . 10")
    ),
    "berry-cake-feast": Lesson(
        "A berry (2) is one move away, a cake (10) three and a feast (30) nine. Each is best for some gamma.",
        partial(gridworld, _BERRY_CAKE_FEAST),
    ),
    "brambles": Lesson(
        "The short way to the prize crosses brambles that cost 1 each. The long way has none.",
        partial(gridworld, _BRAMBLES),
    ),
    "rover": Lesson(
        "Six states in a line, whose ends pay 100 and 40 to a rover that is in them.",
        partial(gridworld, "100 . . S . 40", pay="in_cell", state_names=range(1, 7)),
    ),
    "money": Lesson(
        "A project pays -100, 230 and -132. It is worth doing only at interest rates between 10% and 20%.",
        partial(_choice, {"invest": [-100, 230, -132], "decline": [0]}),
    ),
    "postpone": Lesson(
        "A bill of 10 can be paid now or three steps later. Any discount favours putting it off.",
        partial(_choice, {"now": [-10], "later": [0, 0, 0, -10]}),
    ),
    "forever": Lesson(
        "A task with no end: 1 at every step, or 1 at every other step. Only a gamma below 1 gives it a value.",
        partial(_choice, {"steady": [1], "alternate": [1, 0]}, repeating=True),
    ),
}


def named_model(name: str) -> MDP:
    """Return one of the models in `rlreturns.mdp.MODELS`, such as "rover"."""
    known = list(MODELS)
    return MODELS[known[names.Finder("named model", known)(str(name).lower())]].build()
