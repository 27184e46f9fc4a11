"""What is particular to PyTorch: gradients, compilation, half precision and devices."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import rlreturns as rr
from rlreturns.estimators import dispatch
from tests.estimators import cases

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
REAL = ("rewards", "values", "q_values", "traces", "log_ratios", "bootstrap", "gamma", "lam")


def tensors(case):
    return {
        name: torch.tensor(value, device=DEVICE, dtype=torch.float64 if name in REAL else None)
        if name in REAL or isinstance(value, np.ndarray)
        else value
        for name, value in case.arguments.items()
    }


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("estimator", cases.TAKES)
def test_gradcheck_with_nan_in_unread_slots(estimator, masked):
    gamma, lam = ("full", "sequence") if masked else ("number", "number")
    case = cases.make(
        np.random.default_rng(9), estimator, (7, 2), masked=masked, gamma=gamma, lam=lam, end_rate=0.15, n=3
    )
    given = tensors(case)
    if masked:  # A masked reward may not be nudged away from 0.
        given["rewards"][~given["mask"]] = torch.nan
    names = [name for name in REAL if name in given]

    def function(*inputs):
        outputs = getattr(rr, estimator)(**given | dict(zip(names, inputs, strict=True)), differentiable=True)
        return outputs[:2] if isinstance(outputs, tuple) else (outputs,)

    inputs = [given[name].requires_grad_() for name in names]
    np.testing.assert_allclose(function(*inputs)[0].detach().cpu(), case.expected[0], atol=1e-13)
    assert torch.autograd.gradcheck(function, inputs)


def test_gradcheck_of_eligibility_traces():
    x, decay = (torch.rand(9, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(lambda x, d: rr.eligibility_traces(x, decay=d, differentiable=True), (x, decay))


def test_outputs_are_cut_from_the_gradient():
    values = torch.ones(3, requires_grad=True, device=DEVICE)
    outputs = rr.gae(values * 2, values, gamma=values[0] / 2, lam=1, bootstrap=values[-1])
    assert [output.requires_grad for output in outputs] == [False, False]
    assert outputs.targets.tolist() == [3.625, 3.25, 2.5]


def test_a_clipped_huge_ratio_has_a_zero_gradient():
    logs = torch.tensor([500.0, -torch.inf, 0.5], requires_grad=True)
    rr.vtrace(torch.ones(3), torch.ones(3), logs, gamma=0.5, bootstrap=0, differentiable=True).targets.sum().backward()
    assert logs.grad.tolist() == [0, 0, 0]


def test_cpu_tensors_reach_the_kernels_without_a_copy(monkeypatch):
    rewards, seen, estimate = torch.ones(6, 4).T, [], dispatch.estimate
    monkeypatch.setattr(dispatch, "estimate", lambda *call: seen.append(call[1][1]) or estimate(*call))
    assert rr.discounted_returns(rewards, gamma=1, axis=1).stride() == rewards.stride()
    assert [array.ctypes.data for array in seen] == [rewards.data_ptr()]


def test_bfloat16():
    returns = rr.discounted_returns(torch.ones(1000, dtype=torch.bfloat16, device=DEVICE), gamma=0.999)
    assert returns.dtype == torch.float32
    assert returns[0].item() == pytest.approx(632.3, abs=0.05)


def test_lists_and_arrays_may_accompany_tensors():
    flags = np.array([0, 1], bool)
    errors = rr.td_errors(
        [1, 2], torch.ones(2, device=DEVICE), gamma=np.float32(0.5), terminated=flags, bootstrap=[9, 9]
    )
    assert (errors.dtype, errors.device.type, errors.tolist()) == (torch.float32, DEVICE, [0.5, 1])


def test_another_device_is_never_asked_for_its_contents():
    x = torch.empty(100, 4, device="meta")
    outputs = rr.n_step_transitions(x, n=3, gamma=x, axis=0, terminated=x, mask=x)
    assert [(output.device.type, output.shape) for output in outputs] == [("meta", x.shape)] * 3


def test_mixed_devices_are_refused():
    with pytest.raises(ValueError, match=r"values is on cpu.*values.to\('meta'\)"):
        rr.td_errors(torch.ones(2, device="meta"), torch.ones(2), gamma=1, bootstrap=0)


def test_vmap():
    rewards = torch.rand(5, 9, device=DEVICE)
    mapped = torch.vmap(lambda row: rr.discounted_returns(row, gamma=0.9))(rewards)
    torch.testing.assert_close(mapped, rr.discounted_returns(rewards, gamma=0.9, axis=1))


def test_compiled_once_for_a_schedule_of_gammas_and_lengths():
    def advantages(rewards, values, ends, gamma):
        return rr.gae(rewards, values, gamma=gamma, lam=0.9, axis=0, truncated=ends, bootstrap=values).advantages * 2

    torch.compiler.reset()
    compiled = torch.compile(advantages, fullgraph=True, backend="aot_eager")
    for step in range(12):  # More than the compiler's limit of recompilations.
        inputs = (
            *torch.rand(2, 5 + step, 3, device=DEVICE),
            torch.rand(5 + step, 3, device=DEVICE) < 0.2,
            0.9 + step / 200,
        )
        torch.testing.assert_close(compiled(*inputs), advantages(*inputs))


def test_gradients_under_compile():
    def loss(values):
        return rr.lambda_returns(values * 2, values, gamma=0.9, lam=0.5, bootstrap=0, differentiable=True).sum()

    values = torch.rand(11, requires_grad=True, device=DEVICE)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(torch.autograd.grad(compiled(values), values), torch.autograd.grad(loss(values), values))


def test_the_first_call_of_a_process_may_be_inside_the_default_compiler():
    script = f"""
import torch, rlreturns as rr
@torch.compile(fullgraph=True)
def step(x):
    advantages, targets = rr.gae(x.T + 1, x.T, gamma=0.5, lam=1.0, axis=0, bootstrap=0)
    return advantages + targets
print(step(torch.zeros(1, 3, device="{DEVICE}")).flatten().tolist())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[3.5, 3.0, 2.0]", done.stderr


def test_a_list_with_a_tensor_for_each_step():
    critic = torch.tensor([2.0, 4.0], requires_grad=True, device=DEVICE)
    errors = rr.td_errors([1, 2], list(critic), gamma=0.5, bootstrap=0, differentiable=True)
    assert errors.tolist() == [1, -2]
    assert torch.autograd.grad(errors[0], critic)[0].tolist() == [-1, 0.5]
    with pytest.raises(ValueError, match="rows of different lengths"):
        rr.discounted_returns([critic, critic[1:]], gamma=0.5, axis=1)
    with pytest.raises(ValueError, match=r"torch\.stack"):
        rr.discounted_returns([list(critic)], gamma=0.5, axis=1)


def halved(rewards):
    return rr.discounted_returns(rewards, gamma=0.5)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.trace.*")
@pytest.mark.parametrize("trace", [lambda x: make_fx(halved)(x), lambda x: torch.jit.trace(halved, x)])
def test_a_trace_computes_and_does_not_remember(trace):
    first, second = torch.tensor([[0.0, 1], [2, 3]], device=DEVICE)
    assert trace(first)(second).tolist() == [3.5, 3]


@pytest.mark.parametrize(
    "function",
    [
        torch.vmap(halved),
        lambda x: rr.discounted_returns(x, gamma=np.float64(0.5), axis=1),
        lambda x: rr.discounted_returns(list(x), gamma=0.5, axis=1, terminated=[[0, 1]], bootstrap=[[9.0], [9.0]]),
    ],
)
def test_compiled_with_vmap_lists_and_numpy_numbers(function):
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor([[0.0, 1], [2, 3]], device=DEVICE)).tolist() == [[0.5, 1], [3.5, 3]]
