"""`rlreturns demo`: returns and advantages for a small rollout that has each kind of episode end."""

from typing import Any

import rlreturns as rr
from rlreturns.cli.output import AsJson, Gamma, print_json
from rlreturns.display.tables import Table, cell_text

LAM = 0.5
CUT = 5
ROLLOUT: dict[str, Any] = {
    "rewards": [-1, -1, 8, -1, -1, -1, -1, -1],
    "values": [1, 2, 6, 1, 2, 3, 1, 2],
    "terminated": [0, 0, 1, 0, 0, 0, 0, 0],
    "truncated": [0, 0, 0, 0, 0, 1, 0, 0],
    "bootstrap": [0, 0, 0, 0, 0, 10, 0, 6],
}
_ENDS = {2: "terminated", CUT: "time limit, bootstrap 10", 7: "rollout ends, bootstrap 6"}

_STORY = """\
A robot pays 1 for each move and earns 8 for a delivery. It delivers at step 2, is stopped by a time limit
just short of the door at step 5, and is still on its way when the rollout ends.

  ends = dict(terminated=terminated, truncated=truncated, bootstrap=bootstrap)
  returns = rr.discounted_returns(rewards, gamma={gamma}, **ends)
  advantages, targets = rr.gae(rewards, values, gamma={gamma}, lam={lam}, **ends)

{table}

Nothing follows a termination, so the return at step 2 is its reward alone.
A time limit stops the episode but not the task, so the return at step 5 is -1 + {gamma} * 10 = {cut}.
A loop that takes the time limit for a termination gives that step an advantage of {wrong} instead of {right}.

Next:
  rlreturns verify FILE.py:FUNCTION        test your own loop for faults like that one
  rlreturns returns LOG.csv --gamma 0.99   the return at every step of your log
  rlreturns explore                        see what gamma changes"""


def demo(gamma: Gamma = 0.5, as_json: AsJson = False) -> None:
    """Compute each step's return and advantage on a built-in rollout, with a termination and a time limit."""
    returns = rr.discounted_returns(**{name: ROLLOUT[name] for name in ROLLOUT if name != "values"}, gamma=gamma)
    advantages, targets = rr.gae(**ROLLOUT, gamma=gamma, lam=LAM)
    if as_json:
        results = {"returns": returns, "advantages": advantages, "targets": targets}
        print_json({"gamma": gamma, "lam": LAM, **ROLLOUT, **results})
        return
    either = [max(flags) for flags in zip(ROLLOUT["terminated"], ROLLOUT["truncated"], strict=True)]
    mistaken = rr.gae(**{**ROLLOUT, "terminated": either}, gamma=gamma, lam=LAM).advantages
    columns = zip(ROLLOUT["rewards"], ROLLOUT["values"], returns, advantages, targets, strict=True)
    table = Table(
        ("step", "reward", "value", "return", "advantage", "target", "end"),
        [(step, *cells, _ENDS.get(step, "")) for step, cells in enumerate(columns)],
    )
    numbers = {"gamma": gamma, "lam": LAM, "cut": returns[CUT], "right": advantages[CUT], "wrong": mistaken[CUT]}
    print(_STORY.format(table=table, **{name: cell_text(number) for name, number in numbers.items()}))
