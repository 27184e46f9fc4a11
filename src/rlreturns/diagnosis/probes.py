"""The inputs that a function is tried on. Each is built so that the faults it looks for give different answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlreturns.diagnosis import faults
from rlreturns.diagnosis.faults import Fault
from rlreturns.diagnosis.rollouts import Rollout


@dataclass(frozen=True)
class Probe:
    """An input, and what a wrong answer to it may mean."""

    topic: str
    rollout: Rollout
    otherwise: str
    """The fault to name if no suspect gives the same wrong answer."""
    suspects: Sequence[Fault] = ()
    needs: str = ""
    """What the function must have parameters for."""
    may_raise: bool = False
    tolerance: float = 1e-4


_BASE = Rollout.of([1, 2, 7, 4, 9], values=[3, 5, 20, 6, 11], log_ratios=[0, -0.5, 0.5, -1, 0])
_STEP = np.arange(len(_BASE))
_CUT = _BASE.where(_STEP == 2, truncated=True, finals=14.0)
_ENDED = _BASE.where(_STEP == 2, terminated=True, finals=14.0)
_UNFINISHED = _BASE.where(_STEP == 4, finals=16.0)

PLAIN = Probe("the sum itself", _BASE, "wrong-numbers", faults.ARITHMETIC)
END = Probe("the end of the sequence", _UNFINISHED, "wrong-numbers", faults.ARITHMETIC)
TERMINATION = Probe("terminations", _ENDED, "termination", faults.TERMINATIONS, "terminations")
TIME_LIMIT = Probe("time limits", _CUT, "time-limit", [*faults.TIME_LIMITS, *faults.ARITHMETIC], "time limits")
GAP = Probe("masked gaps", _BASE.where(_STEP == 2, mask=False, rewards=0.0), "mask", faults.GAPS, "gaps")
PADDING = Probe(
    "padding", _BASE.where(_STEP > 2, mask=False, rewards=0.0).where(_STEP == 2, finals=8.0), "padding", (), "padding"
)
BOUNDARIES = (TERMINATION, TIME_LIMIT, GAP, PADDING)

INVERTED = Probe("terminations", _ENDED, "termination", [faults.INVERTED_FLAGS], "terminations")
LAST_TERMINATION = Probe(
    "terminations", _UNFINISHED.where(_STEP == 4, terminated=True), "termination", faults.TERMINATIONS, "terminations"
)
BOTH_FLAGS = Probe("both flags at once", _CUT.where(_STEP == 2, terminated=True), "both-flags", (), "both flags")
DURATIONS = Probe("unequal steps", _BASE.but(durations=np.array([3.0, 1, 2, 1, 1])), "unequal-steps", (), "durations")
FILLER = Probe(
    "autoreset filler rows",
    _ENDED.where(_STEP == 3, mask=False, rewards=0.0),
    "masked-outputs",
    [faults.FILLER],
    "gaps",
)
DECIMALS = Probe("decimals", _BASE.but(rewards=_BASE.rewards / 7 - 0.6, gamma=0.9, lam=0.8), "wrong-numbers")
INTEGERS = Probe("integer rewards", _BASE.but(numbers="int64", gamma=0.9), "integer-rewards", may_raise=True)
LONG = [
    Probe("long sequences", Rollout.of([1] * 200, gamma=gamma, lam=1.0, numbers=numbers), "long-sequence")
    for gamma, numbers in ((0.5, "float32"), (0.01, None), (0.999, None))
]
BFLOAT16 = Probe(
    "bfloat16",
    Rollout.of([1] * 300, gamma=0.999, lam=1.0, numbers="bfloat16"),
    "half-precision",
    may_raise=True,
    tolerance=0.01,
)
NAN = Probe(
    "NaN in unread slots",
    _BASE.where(_STEP == 4, terminated=True, finals=np.nan),
    "nan-in-unread-slot",
    needs="terminations",
    may_raise=True,
)
OUTCOME = Rollout.of([0, 0, 1], mask=[True, True, False])
BATCH = [_ENDED.take([1, 2, 3]), _UNFINISHED.take([0, 3, 4])]
SQUARE = [Rollout.of([0, 1]), Rollout.of([2, 5])]


def random_probes() -> list[Probe]:
    """Rollouts with ends anywhere, and settings from the usual to the extreme. The same ones every time."""
    rng = np.random.default_rng(0)
    settings = [(0.99, 0.95, 5), (1.0, 1.0, 2), (0.9, 0.0, 1), (0.75, 0.5, 12), (0.9, 1.0, 3), (0.5, 0.5, 4)]
    rollouts = []
    for (gamma, lam, n), steps in zip(settings, (24, 9, 9, 9, 9, 1), strict=True):
        rewards, values, finals = rng.integers(-30, 30, (3, steps))
        terminated, truncated = rng.random((2, steps)) < 0.25
        flags = {"terminated": terminated, "truncated": truncated, "log_ratios": rng.integers(-2, 2, steps) / 2}
        rollouts.append(Rollout.of(rewards, values=values, finals=finals, **flags, gamma=gamma, lam=lam, n=n))
    rollouts.append(_UNFINISHED.where(_STEP == 4, truncated=True))
    suspects = [*faults.TERMINATIONS, *faults.TIME_LIMITS, *faults.ARITHMETIC]
    return [
        Probe("random rollouts", r, "wrong-numbers", suspects, may_raise=len(r) < r.n or not r.lam) for r in rollouts
    ]
