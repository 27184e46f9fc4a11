"""Times the Triton kernels on a GPU, beside a copy of as many bytes. It needs only PyTorch, Triton and NumPy."""

import sys
from functools import partial

import torch
import triton
from triton.testing import do_bench, do_bench_cudagraph

from benchmarks.rollouts import TOKENS, label, our_arguments, ours, rollout
from benchmarks.timing import print_header, print_row, race

SHAPES = [(128, 4096), (2048, 4096), (24, 4096), (2048, 16), (1_000_000, 1), (777, 2500), TOKENS]
ESTIMATORS = ["gae", "discounted_returns", "td_errors", "lambda_returns", "n_step_returns", "vtrace", "retrace"]


def on_gpu(array, *, transposed=False):
    tensor = torch.from_numpy(array).cuda()
    return tensor.T.contiguous().T if transposed else tensor


def in_a_graph(call):
    """Return the microseconds of one of many calls that a CUDA graph replays."""
    return 1000 * do_bench_cudagraph(call, rep=5, return_mode="median")


def from_python(call):
    """Return the GPU's microseconds with a cold cache, and the clock's from the call until the GPU has finished."""
    waited = race({"call": lambda: (call(), torch.cuda.synchronize())})["call"]
    return 1000 * do_bench(call, return_mode="median"), 1e6 * waited


def main():
    if not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU. Run this on a machine that has one.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}. Microseconds.")
    print_header("float32", "GAE, cold cache", "GAE, call and wait", "copy", *(f"`{name}`" for name in ESTIMATORS))
    for shape in SHAPES:
        data = rollout(shape)
        read = sum(array.nbytes for name, array in our_arguments("gae", data)[0].items() if name != "bootstrap")
        source = torch.empty((read + 2 * data.rewards.nbytes) // 2, dtype=torch.uint8, device="cuda")
        for transposed in [False] if shape == TOKENS or shape[1] == 1 else [False, True]:
            calls = [ours(estimator, data, partial(on_gpu, transposed=transposed)) for estimator in ESTIMATORS]
            times = *from_python(calls[0]), *map(in_a_graph, [source.clone, *calls])
            print_row(label(shape) + ", time last" * transposed, *(f"{time:.1f}" for time in times))


if __name__ == "__main__":
    main()
