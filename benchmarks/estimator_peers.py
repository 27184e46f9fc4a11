"""Other libraries' estimators, each on its best layout, with its inputs prepared outside the timing.

Each maker returns a call to time, and a function that turns its result into targets with time first, to be checked
against ours. Peers handle terminations only, and no mask: an easier job than the one that we are timed on.
"""

import ast
from functools import cache, partial
from importlib.metadata import distribution
from importlib.util import find_spec

import jax
import numba
import numpy as np
import rlax
import torch
from gymnasium.spaces import Discrete
from stable_baselines3.common.buffers import RolloutBuffer
from torchrl.objectives.value import functional

from benchmarks.rollouts import GAMMA, LAM, N

jax.config.update("jax_enable_x64", True)
LONGEST_PYTHON_LOOP = 10_000


def _flat(array):
    return array.T.copy().ravel()


def _unflatten(data):
    return lambda result: np.asarray(result[1]).reshape(data.rewards.shape[::-1]).T


def _cut_at_each_end(data):
    """For peers that see one flat sequence: the next values, and where the trace stops."""
    stops = data.terminated.copy()
    stops[-1] = True
    return _flat(data.bootstrap * ~data.terminated), _flat(stops)


def sb3_gae(data):
    steps, sequences = data.rewards.shape
    if steps > LONGEST_PYTHON_LOOP:
        return None
    buffer = RolloutBuffer(steps, Discrete(2), Discrete(2), "cpu", LAM, GAMMA, sequences)
    buffer.rewards, buffer.values = data.rewards, data.values
    buffer.episode_starts[1:] = data.terminated[:-1]
    last = torch.from_numpy(data.bootstrap[-1])
    return partial(buffer.compute_returns_and_advantage, last, data.terminated[-1]), lambda _: buffer.returns


def torchrl_gae(data, *, vectorised, truncation=False):
    if not vectorised and len(data.rewards) > LONGEST_PYTHON_LOOP:
        return None
    done = data.terminated | data.truncated if truncation else data.terminated
    arrays = data.values, data.bootstrap, data.rewards, done, data.terminated
    tensors = [torch.from_numpy(array.T.copy() if vectorised else array) for array in arrays]
    tensors = [tensor[..., None] if vectorised else tensor.T[..., None] for tensor in tensors]
    gae = functional.vec_generalized_advantage_estimate if vectorised else functional.generalized_advantage_estimate
    return partial(gae, GAMMA, LAM, *tensors), lambda result: result[1][..., 0].numpy().T


@cache
def _tianshou_kernel():
    """Load its compiled function alone, because the package needs older versions of libraries that we use."""
    path = distribution("tianshou").locate_file("tianshou/algorithm/algorithm_base.py")
    found = [node for node in ast.parse(path.read_text()).body if getattr(node, "name", "") == "_gae"]
    namespace = {"np": np, "njit": numba.njit}
    exec(compile(ast.Module(found, []), str(path), "exec"), namespace)
    return namespace["_gae"]


def tianshou_gae(data):
    kernel, values, rewards = _tianshou_kernel(), _flat(data.values), _flat(data.rewards)
    following, stops = _cut_at_each_end(data)

    def call():
        advantages = kernel(values, following, rewards, stops, GAMMA, LAM)
        return advantages, advantages + values

    return call, _unflatten(data)


def rlox_gae(data):
    if not find_spec("rlox"):
        return None
    import rlox

    dtype = data.rewards.dtype
    arrays = _flat(data.rewards), _flat(data.values), _flat(data.terminated).astype(dtype), data.bootstrap[-1]
    gae = rlox.compute_gae_batched_f32 if dtype == np.float32 else rlox.compute_gae_batched
    return partial(gae, *arrays, len(data.rewards), GAMMA, LAM), _unflatten(data)


def _rlax_gae(d):
    advantages = rlax.truncated_generalized_advantage_estimation(d["rewards"], d["discounts"], LAM, d["all_values"])
    return advantages, advantages + d["all_values"][:-1]


def _rlax_vtrace(d):
    ratios = jax.numpy.exp(d["log_ratios"])
    out = rlax.vtrace_td_error_and_advantage(d["values"], d["bootstrap"], d["rewards"], d["discounts"], ratios, LAM)
    return out.pg_advantage, out.errors + d["values"]


def _rlax_retrace(d):
    traces = LAM * jax.numpy.minimum(1, jax.numpy.exp(d["log_ratios"][1:]))
    arrays = d["q_values"][1:], d["bootstrap"], d["rewards"], d["discounts"], traces
    return (rlax.general_off_policy_returns_from_q_and_v(*arrays),)


RLAX = {
    "gae": _rlax_gae,
    "discounted_returns": lambda d: (rlax.discounted_returns(d["rewards"], d["discounts"], d["bootstrap"][-1]),),
    "td_errors": lambda d: (jax.vmap(rlax.td_learning)(d["values"], d["rewards"], d["discounts"], d["bootstrap"]),),
    "lambda_returns": lambda d: (rlax.lambda_returns(d["rewards"], d["discounts"], d["bootstrap"], LAM),),
    "n_step_returns": lambda d: (rlax.n_step_bootstrapped_returns(d["rewards"], d["discounts"], d["bootstrap"], N),),
    "vtrace": _rlax_vtrace,
    "retrace": _rlax_retrace,
}


def jitted(function, arrays):
    """Return a call of `function`, compiled ahead with its arrays on the device, that waits for its results."""
    arrays = jax.device_put(arrays)
    compiled = jax.jit(lambda *values: function(dict(zip(arrays, values, strict=True))))
    values = tuple(arrays.values())

    def call():
        results = compiled(*values)
        results[-1].block_until_ready()
        return results

    return call


def rlax_call(estimator, data):
    arrays = {name: getattr(data, name) for name in ("rewards", "values", "bootstrap", "q_values", "log_ratios")}
    arrays["discounts"] = (GAMMA * ~data.terminated).astype(data.rewards.dtype)
    arrays["all_values"] = np.concatenate([data.values, data.bootstrap[-1:]])
    used = set()
    jax.eval_shape(jax.vmap(lambda d: RLAX[estimator](_Watched(d, used)), 1, 1), arrays)
    call = jitted(jax.vmap(RLAX[estimator], 1, 1), {name: arrays[name] for name in sorted(used)})
    return call, lambda result: np.asarray(result[-1])


class _Watched:
    """Notes which arrays a function reads, so that it is not charged for passing the others."""

    def __init__(self, arrays, used):
        self.arrays, self.used = arrays, used

    def __getitem__(self, name):
        self.used.add(name)
        return self.arrays[name]


GAE_PEERS = {
    "SB3": sb3_gae,
    "TorchRL loop": partial(torchrl_gae, vectorised=False),
    "TorchRL vec": partial(torchrl_gae, vectorised=True),
    "Tianshou": tianshou_gae,
    "rlax, jit": partial(rlax_call, "gae"),
    "rlox": rlox_gae,
}
