"""The estimators that take one sweep, each as plain arithmetic on a step and on what follows it."""

from math import nan

from rlreturns.recurrences.boundaries import Step, flag, follow, fraction, settle
from rlreturns.recurrences.sweep import Sweep, Value, either


def _give(s: Sweep, step: Step, name: str, value: Value) -> None:
    s.write(name, s.where(step.live, value, 0.0))


def _at_most(s: Sweep, x: Value, limit: Value) -> Value:
    return s.where(x > limit, limit, x)  # In this order a NaN survives.


def discounted_returns(s: Sweep) -> None:
    """G[t] = r[t] + gamma * G[t+1]."""
    step = settle(s)
    _give(s, step, "targets", step.reward + step.gamma * follow(s, step, step.reward, step.gamma))


def _td_error(s: Sweep, step: Step) -> Value:
    return step.reward + step.gamma * follow(s, step, step.value) - step.value


def td_errors(s: Sweep) -> None:
    """r[t] + gamma * V[t+1] - V[t]."""
    step = settle(s)
    _give(s, step, "advantages", _td_error(s, step))


def _lambda_return(s: Sweep, step: Step) -> Value:
    lam = s.read("lam")
    return step.reward + step.gamma * follow(s, step, (1.0 - lam) * step.value + lam * step.reward, lam * step.gamma)


def lambda_returns(s: Sweep) -> None:
    """G[t] = r[t] + gamma * H[t+1], where H = (1 - lam) * V + lam * G."""
    step = settle(s)
    _give(s, step, "targets", _lambda_return(s, step))


def gae(s: Sweep) -> None:
    """The lambda return, and how far it lies above the value."""
    step = settle(s)
    target = _lambda_return(s, step)
    _give(s, step, "targets", target)
    _give(s, step, "advantages", target - step.value)


def vtrace(s: Sweep) -> None:
    """D[t] = rho[t] * delta[t] + gamma * c[t] * D[t+1], where D is the target less the value."""
    step = settle(s)
    ratio = s.exp(s.where(step.dropped, 0.0, s.read("log_ratios")))
    decay = step.gamma * s.read("lam")
    delta = _td_error(s, step)
    b, a = _at_most(s, ratio, s.read("clip_rho")) * delta, _at_most(s, ratio, s.read("clip_c")) * decay
    later = follow(s, step._replace(after=0.0), b, a)
    _give(s, step, "advantages", _at_most(s, ratio, s.read("clip_pg_rho")) * (delta + decay * later))
    _give(s, step, "targets", step.value + s.where(step.ended, b, b + a * later))


def _off_policy(s: Sweep, trace: Value) -> None:
    step = settle(s)
    correction = s.where(step.dropped, 0.0, trace * (step.reward - s.read("q_values")))
    future = follow(s, step, step.value + correction, s.where(step.dropped, 0.0, trace * step.gamma))
    _give(s, step, "targets", step.reward + step.gamma * future)


def off_policy_returns(s: Sweep) -> None:
    """G[t] = r[t] + gamma * H[t+1], where H = V + trace * (G - Q)."""
    _off_policy(s, s.read("traces"))


def retrace(s: Sweep) -> None:
    """The off-policy return whose trace is lam * min(1, ratio)."""
    _off_policy(s, s.read("lam") * s.exp(_at_most(s, s.read("log_ratios"), 0.0)))


def eligibility_traces(s: Sweep) -> None:
    """e[t] = x[t] + decay * e[t-1], in a forward sweep."""
    reset, bad_reset = flag(s, "reset")
    fresh = either(reset, s.position == 0)
    decay, bad_decay = fraction(s, "decay", ~fresh)
    fault = either(bad_reset, bad_decay)
    s.report(fault)
    s.write("targets", s.scan(s.where(fault, nan, s.read("x")), decay, fresh).here)


def autoreset_mask(s: Sweep) -> None:
    """False on each row that follows the end of an episode, in a forward sweep."""
    terminated, bad_terminated = flag(s, "terminated")
    truncated, bad_truncated = flag(s, "truncated")
    previous_done, bad_previous = flag(s, "previous_done")
    s.report(either(bad_terminated, bad_truncated, bad_previous))
    follows_end = s.scan(s.where(terminated | truncated, 1, 0), None, True).previous != 0
    s.write("kept", ~s.where(s.position == 0, previous_done, follows_end))
