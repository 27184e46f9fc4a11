"""The Triton kernels: compiled for an H100 everywhere, and run on real sizes where there is a GPU."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import rlreturns as rr
from rlreturns.backends.cuda.tiling import tiling
from tests.estimators import cases

on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs GPU hardware")


def test_every_estimator_compiles_for_sm_90(request):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.estimators.compile_for_hopper"]
    done = subprocess.run(command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= len(cases.TAKES) + 2


@pytest.mark.parametrize("time_last", [False, True])
def test_every_size_gets_a_tiling_that_a_gpu_can_launch(time_last):
    sizes = [0, 1, 2, 3, 7, 16, 33, 100, 128, 513, 1001, 4096, 50_001, 2**20, 2 * 10**9]
    for length, sequences in itertools.product(sizes, sizes):
        rows, columns, depth, warps, relay = tiling(length, sequences, time_last=time_last)
        assert [size.bit_count() for size in (rows, columns, depth, warps)] == [1] * 4
        assert rows * columns >= 32 * warps <= 1024
        assert rows >= 2 or not relay
    assert tiling(2**20, 1, time_last=time_last).relay


@on_a_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(1, 1_000_000), (3, 70_001), (512, 256)])
def test_views_at_any_offset_agree_with_the_cpu_and_repeat_exactly(shape, dtype):
    memory = torch.randn(np.prod(shape) + 4, dtype=dtype, generator=torch.Generator().manual_seed(17))

    def returns(memory, offset):
        rewards = memory[offset : offset - 4].view(shape)
        return rr.discounted_returns(rewards, gamma=0.999, terminated=rewards > 4, bootstrap=2.0, axis=1)

    for offset in range(4):
        first, *again = (returns(memory.cuda(), offset) for _ in range(20))
        assert all(torch.equal(first, other) for other in again)
        rounding = 2000 * torch.finfo(dtype).eps * first.abs().max().item()  # Twice the horizon's worth.
        torch.testing.assert_close(first.cpu(), returns(memory, offset), atol=rounding, rtol=0)


@on_a_gpu
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(128, 4096), (8193, 257), (300_001, 1), (2049, 3)])
@pytest.mark.parametrize("estimator", cases.TAKES)
def test_large_batches_in_a_cuda_graph_agree_with_the_cpu(estimator, shape, axis):
    small = cases.make(np.random.default_rng(15), estimator, (53, 7), masked=bool(axis), dtype="float32", n=5)
    given = dict(small.arguments)
    for name, value in given.items():
        if np.ndim(value):
            repeated = value[np.arange(shape[0]) % 53][:, np.arange(shape[1]) % 7]
            given[name] = torch.from_numpy(np.nan_to_num(np.moveaxis(repeated, 0, axis), neginf=0)).contiguous()
    given["axis"] = axis
    on_gpu = {name: value.cuda() if torch.is_tensor(value) else value for name, value in given.items()}
    getattr(rr, estimator)(**on_gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # Capturing fails if the call waits for the GPU.
        outputs = getattr(rr, estimator)(**on_gpu)
    graph.replay()
    torch.testing.assert_close(outputs, getattr(rr, estimator)(**given), check_device=False, atol=1e-4, rtol=1e-5)
