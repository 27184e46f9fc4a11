"""Each estimator's forward definition, one sequence at a time in float64, sharing nothing with the library.

A sequence is first cut into episodes of unmasked steps. Each result is then a sum over the steps that follow.
"""

import math
from types import SimpleNamespace

import numpy as np


def episodes(seq, at_truncation):
    """Yield each episode's step indices, how it ends, and the index of the bootstrap that it reads (or None)."""
    steps = []
    for t in range(len(seq.rewards)):
        if seq.mask[t]:
            steps.append(t)
        if seq.terminated[t] or seq.truncated[t]:
            if steps:
                end = "terminated" if seq.terminated[t] else at_truncation
                yield steps, end, t if end == "bootstrap" else None
            steps = []
    if steps:
        yield steps, "bootstrap", steps[-1]


def _episode(seq, steps, end, slot):
    e = SimpleNamespace(**{name: [float(x) for x in array[steps]] for name, array in vars(seq).items()})
    e.after = e.values[-1] if end == "own_value" else float(seq.bootstrap[slot]) if end == "bootstrap" else 0.0
    if end == "drop":
        e.rewards[-1] = e.q_values[-1] = e.values[-1]
        e.log_ratios[-1] = e.traces[-1] = 0.0
    if end in ("drop", "terminated"):
        e.gamma[-1] = 0.0
    e.size, e.steps, e.next = len(steps), steps, [*e.values[1:], e.after]
    return e


def n_step(e, i, n):
    total, weight, stop = 0.0, 1.0, min(i + n, e.size)
    for k in range(i, stop):
        total += weight * e.rewards[k]
        weight *= e.gamma[k]
    return total, weight, stop - 1


def n_step_return(e, i, n):
    total, weight, last = n_step(e, i, n)
    return total + weight * e.next[last]


def lambda_return(e, i):
    """The lambda-weighted mean of all n-step returns."""
    lam, mean, total, weight, share = e.lam[0], 0.0, 0.0, 1.0, 1.0
    for k in range(i, e.size):
        total += weight * e.rewards[k]
        weight *= e.gamma[k]
        mean += share * (1 - lam if k < e.size - 1 else 1) * (total + weight * e.next[k])
        share *= lam
    return mean


def delta(e, i):
    return e.rewards[i] + e.gamma[i] * e.next[i] - e.values[i]


def vtrace_target(e, i):
    total, weight = e.values[i], 1.0
    for k in range(i, e.size):
        ratio = math.exp(e.log_ratios[k])
        total += weight * min(e.clip_rho[k], ratio) * delta(e, k)
        weight *= e.gamma[k] * e.lam[k] * min(e.clip_c[k], ratio)
    return total


def vtrace_advantage(e, i):
    future = e.after if i == e.size - 1 else (1 - e.lam[i]) * e.next[i] + e.lam[i] * vtrace_target(e, i + 1)
    return min(e.clip_pg_rho[i], math.exp(e.log_ratios[i])) * (e.rewards[i] + e.gamma[i] * future - e.values[i])


def off_policy(e, i, trace):
    total, weight = e.rewards[i] + e.gamma[i] * e.next[i], 1.0
    for k in range(i + 1, e.size):
        weight *= e.gamma[k - 1] * trace(k)
        total += weight * (e.rewards[k] + e.gamma[k] * e.next[k] - e.q_values[k])
    return total


def _transition(e, i, n):
    total, weight, last = n_step(e, i, n)
    return total, weight, e.steps[last]


AT_STEP = {
    "discounted_returns": lambda e, i, n: [n_step_return(e, i, e.size)],
    "td_errors": lambda e, i, n: [delta(e, i)],
    "lambda_returns": lambda e, i, n: [lambda_return(e, i)],
    "gae": lambda e, i, n: [lambda_return(e, i) - e.values[i], lambda_return(e, i)],
    "n_step_returns": lambda e, i, n: [n_step_return(e, i, n)],
    "n_step_transitions": _transition,
    "vtrace": lambda e, i, n: [vtrace_advantage(e, i), vtrace_target(e, i)],
    "retrace": lambda e, i, n: [off_policy(e, i, lambda k: e.lam[k] * min(1, math.exp(e.log_ratios[k])))],
    "off_policy_returns": lambda e, i, n: [off_policy(e, i, lambda k: e.traces[k])],
}
OUTPUTS = {"gae": 2, "vtrace": 2, "n_step_transitions": 3}


def sequences(arrays, shape):
    """Yield the index and the arrays of each sequence, time being first."""
    full = {name: np.broadcast_to(array, shape) for name, array in arrays.items()}
    for rest in np.ndindex(shape[1:]):
        index = (slice(None), *rest)
        yield index, SimpleNamespace(**{name: array[index] for name, array in full.items()})


def expected(estimator, arrays, at_truncation="bootstrap", n=None):
    shape = arrays["rewards"].shape
    outputs = np.zeros((OUTPUTS.get(estimator, 1), *shape))
    for index, seq in sequences(arrays, shape):
        for steps, end, slot in episodes(seq, at_truncation):
            e = _episode(seq, steps, end, slot)
            for i, t in enumerate(steps):
                outputs[(slice(None), t, *index[1:])] = AT_STEP[estimator](e, i, n)
    return outputs


def eligibility(x, decay, reset):
    result = np.zeros(x.shape)
    for index, seq in sequences({"x": x, "decay": decay, "reset": reset}, x.shape):
        for t in range(len(seq.x)):
            weight, k = 1.0, t
            while True:
                result[index][t] += weight * float(seq.x[k])
                if k == 0 or seq.reset[k]:
                    break
                weight, k = weight * float(seq.decay[k]), k - 1
    return result
