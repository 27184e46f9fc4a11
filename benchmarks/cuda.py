"""Times the Triton kernels on a GPU, beside a copy of as many bytes. It needs only PyTorch, Triton and NumPy."""

import sys
from functools import partial

import torch
from triton.testing import do_bench, do_bench_cudagraph

from benchmarks.rollouts import TOKENS, label, our_arguments, ours, rollout
from benchmarks.timing import print_header, print_row

SHAPES = [(128, 4096), (2048, 4096), (24, 4096), (2048, 16), (1_000_000, 1), TOKENS]
ESTIMATORS = ["gae", "discounted_returns", "td_errors", "lambda_returns", "n_step_returns", "vtrace", "retrace"]


def on_gpu(array, *, transposed=False):
    tensor = torch.from_numpy(array).cuda()
    return tensor.T.contiguous().T if transposed else tensor


def microseconds(call):
    """Time a call from Python with a cold cache, and replayed in a CUDA graph."""
    return " / ".join(f"{1000 * bench(call, return_mode='median'):.1f}" for bench in (do_bench, do_bench_cudagraph))


def main():
    if not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU. Run this on a machine that has one.")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Microseconds: called / in a CUDA graph.")
    print_header("float32", *ESTIMATORS, "copy of GAE's bytes")
    for shape in SHAPES:
        data = rollout(shape)
        read = sum(array.nbytes for name, array in our_arguments("gae", data)[0].items() if name != "bootstrap")
        source = torch.empty((read + 2 * data.rewards.nbytes) // 2, dtype=torch.uint8, device="cuda")
        for transposed in [False] if shape == TOKENS else [False, True]:
            calls = [ours(estimator, data, partial(on_gpu, transposed=transposed)) for estimator in ESTIMATORS]
            print_row(label(shape) + ", time last" * transposed, *map(microseconds, [*calls, source.clone]))


if __name__ == "__main__":
    main()
