"""Episode boundaries, masks and bootstraps, settled once for every estimator."""

from math import inf, nan
from typing import NamedTuple

from rlreturns.recurrences.sweep import Sweep, Value, both, either, negate

_GOES_ON, _TERMINATED, _TRUNCATED, _UNFINISHED = range(4)


class Step(NamedTuple):
    """A step with its options applied. A dropped step has become a terminal one that pays its own value."""

    reward: Value
    value: Value
    gamma: Value
    live: Value
    terminated: Value
    dropped: Value
    ended: Value  # True at each boundary, and at the array's last step.
    after: Value  # The value beyond the boundary, and 0 where there is none.


def flag(s: Sweep, name: str, absent: bool = False) -> tuple[Value, Value]:
    """Return a flag as a condition, and where it is neither 0 nor 1."""
    if name not in s.form.given:
        return absent, False
    raw = s.read(name, "raw")
    if name not in s.form.unchecked:
        return raw, False
    return raw != 0, (raw != 0) & (raw != 1)


def fraction(s: Sweep, name: str, used: Value) -> tuple[Value, Value]:
    """Return gamma, lam or a decay, and where it is used but outside [0, 1]."""
    value = s.read(name)
    if name not in s.form.unchecked:
        return value, False
    return s.where(used, value, 0.0), both(used, ~((value >= 0.0) & (value <= 1.0)))


def settle(s: Sweep, *, onto_live: bool = False) -> Step:
    """Read each step in a backward sweep. With `onto_live`, ends on masked steps move to the step before them."""
    form = s.form
    live, bad_mask = flag(s, "mask", absent=True)
    terminated, truncated, bad_flag = _ends(s)
    reward = s.read("rewards")
    value = s.read("values") if "values" in form.given else 0.0
    gamma, bad_gamma = fraction(s, "gamma", both(live, negate(terminated)))
    fault = either(bad_mask, bad_flag, bad_gamma, fraction(s, "lam", live)[1] if "lam" in form.given else False)
    if live is not True:
        fault = either(fault, ~live & (reward != 0.0) & (abs(reward) < inf))
    s.report(fault)
    live = either(live, fault)

    last = s.position == s.length - 1
    ended = either(terminated, truncated, last)
    unfinished = both(last, negate(either(terminated, truncated)))
    cut = truncated
    if live is not True and (onto_live or form.full_bootstrap or form.at_truncation != "bootstrap"):
        ending = s.where(terminated, _TERMINATED, s.where(truncated, _TRUNCATED, s.where(last, _UNFINISHED, _GOES_ON)))
        ending = s.where(ended, ending, s.scan(s.where(live, _GOES_ON, ending), None, live | ended).previous)
        unfinished = live & (ending == _UNFINISHED)
        cut = live & (ending == _TRUNCATED)
        terminated = either(terminated, live & (ending == _TERMINATED))
        flagged, ended = ended, ended | (ending != _GOES_ON)
    else:
        flagged = None

    after: Value = 0.0
    if "bootstrap" in form.given:
        given_cut = truncated if form.at_truncation == "bootstrap" else False
        wanted = either(unfinished, given_cut)
        after = s.where(wanted, s.read("bootstrap", when=wanted), 0.0)
        if flagged is not None and given_cut is not False:  # A masked step's flag brings that step's bootstrap.
            after = s.where(cut & ~flagged, s.scan(after, None, flagged).previous, after)
    dropped = cut if form.at_truncation == "drop" else False
    if form.at_truncation == "own_value":
        after = s.where(cut, value, after)
    reward = s.where(fault, nan, s.where(dropped, value, reward))
    return Step(reward, s.where(fault, nan, value), gamma, live, either(terminated, dropped), dropped, ended, after)


def _ends(s: Sweep) -> tuple[Value, Value, Value]:
    """Return where the episode terminated, where it was only truncated, and where a flag is invalid."""
    terminated, bad_terminated = flag(s, "terminated")
    truncated, bad_truncated = flag(s, "truncated")
    done, bad_done = flag(s, "done")
    if "terminated" in s.form.given:
        truncated = both(either(truncated, done), ~terminated)
    else:
        terminated = both(done, negate(truncated))
    return terminated, truncated, either(bad_terminated, bad_truncated, bad_done)


def follow(s: Sweep, step: Step, b: Value, a: Value = None) -> Value:
    """Return what follows each step: `step.after` at a boundary, else y of the next unmasked step.

    That y is `b + a * (what follows it)`, or just `b` if there is no `a`.
    """
    if a is None:
        later = s.scan(s.where(step.live, b, step.after), None, either(step.live, step.ended))
        return s.where(step.ended, step.after, later.previous)
    return s.entering(s.where(step.live, b, 0.0), s.where(step.live, a, 1.0), step.ended, step.after)
