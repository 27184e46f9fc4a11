"""Compiles each estimator's Triton kernels for sm_90, which needs no GPU, and prints how many there were.

It is a script, because a process that has Triton's interpreter switched on cannot compile.
"""

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

import rlreturns as rr
from rlreturns.backends.cuda.plan import Plan
from rlreturns.estimators import on_torch
from tests.estimators import cases

compiled = []


def compile_instead_of_launching(plan, kernel, arguments):
    signature, constants = {}, {}
    for parameter, value in zip(kernel.function.params, arguments, strict=True):
        if parameter.is_constexpr or (type(value) is int and value == 1):  # As a launch specialises them.
            signature[parameter.name], constants[parameter.name] = "constexpr", value
        else:
            signature[parameter.name] = parameter.annotation_type or mangle_type(value)
    source = ASTSource(kernel.function, signature, constants)
    binary = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": plan.tiling.warps})
    assert binary.asm["cubin"]
    compiled.append(binary)


Plan.launch = compile_instead_of_launching
on_torch.KERNELS["meta"] = on_torch.KERNELS["cuda"]
rng = np.random.default_rng(14)
for index, estimator in enumerate([*cases.TAKES, "gae", "n_step_returns"]):
    shape, axis = [((128, 4096), 0), ((256, 8192), 1), ((1, 1_000_000), 1), ((64, 300, 5), 1), ((1, 7), 0)][index % 5]
    small = cases.make(
        rng, estimator, (2,) * len(shape), **cases.random_options(rng, estimator) | {"masked": index % 2}
    )
    given = cases.move_time(small, axis).arguments
    for name, value in given.items():
        if isinstance(value, np.ndarray):
            sizes = shape if value.ndim == len(shape) else np.delete(shape, axis)
            dtype = torch.bfloat16 if name == "rewards" and index % 3 == 0 else torch.from_numpy(value).dtype
            given[name] = torch.empty(tuple(np.where(np.array(value.shape) > 1, sizes, 1)), dtype=dtype, device="meta")
    getattr(rr, estimator)(**given)
flags = torch.empty(128, 64, dtype=torch.bool, device="meta")
rr.eligibility_traces(flags.half(), decay=0.9, reset=flags, axis=0)
rr.autoreset_mask(flags, flags, previous_done=False, axis=0)
print(len(compiled))
