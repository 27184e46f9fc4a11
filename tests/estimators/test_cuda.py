"""The Triton kernels: compiled for an H100 everywhere, and run on real sizes where there is a GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import rlreturns as rr
from tests.estimators import cases

on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs GPU hardware")


def test_every_estimator_compiles_for_sm_90(request):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.estimators.compile_for_hopper"]
    done = subprocess.run(command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= len(cases.TAKES) + 2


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
