"""The compiled kernels among threads, forks, caches and other processors."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rlreturns as rr
from rlreturns.backends.threads import in_parallel

FIRST_RETURN = "import rlreturns as rr; print(rr.discounted_returns([1, 2], gamma=0.5)[0])"


def start(script, **environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=os.environ | environment, **options)


def printed(process):
    out, err = process.communicate(timeout=600)
    assert (process.returncode, err) == (0, "")
    return out.strip()


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(Path(rr.__file__).parent, tmp_path / "rlreturns", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "rlreturns"


def test_importing_loads_nothing_heavy():
    script = "import sys, rlreturns; rlreturns.gae; print({'numba', 'polars', 'torch', 'jax'} & sys.modules.keys())"
    assert printed(start(script)) == "set()"


def test_calls_from_several_threads():
    def first_returns(reward):
        return {rr.discounted_returns(np.full((600, 1000), reward), gamma=1, axis=1)[:, 0].sum() for _ in range(10)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(first_returns, np.arange(8.0))) == [{600_000 * reward} for reward in range(8)]


def test_a_forked_worker_computes_with_threads_of_its_own():
    script = """
import multiprocessing, threading, numpy as np, rlreturns as rr
def work(reward):
    total = rr.discounted_returns(np.full((600, 1000), reward), gamma=1, axis=1)[:, 0].sum()
    return float(total), threading.active_count()
work(0.0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, [1.0, 2.0]))
"""
    assert printed(start(script, NUMBA_NUM_THREADS="2", PYTHONWARNINGS="ignore")) == "[(600000.0, 2), (1200000.0, 2)]"


def test_an_error_in_one_part_reaches_the_caller():
    assert in_parallel(lambda part: part * 2, 5) == [0, 2, 4, 6, 8]
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda part: 1 / (part - 3), 5)


def test_the_cache_is_used_and_notices_an_edited_recurrence(copy):
    environment = {"PYTHONPATH": str(copy.parent), "NUMBA_DEBUG_CACHE": "1"}
    assert "data saved" in printed(start(FIRST_RETURN, **environment))
    again = printed(start(FIRST_RETURN, **environment))
    assert "data saved" not in again
    assert again.endswith("\n2.0")
    steps = copy / "recurrences" / "steps.py"
    steps.write_text(steps.read_text().replace("step.reward + step.gamma * follow", "step.reward - 4 * follow"))
    assert printed(start(FIRST_RETURN, **environment)).endswith("\n-7.0")


def test_an_install_where_nothing_can_be_cached(copy):
    for folder in [copy, *(path for path in copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # Unlike permissions, a file in the folder's place stops root too.
    nowhere = str(copy / "py.typed" / "cache")
    assert printed(start(FIRST_RETURN, PYTHONPATH=str(copy.parent), HOME=nowhere, XDG_CACHE_HOME=nowhere)) == "2.0"


def test_processes_that_start_together_on_a_cold_cache(tmp_path):
    script = """
import numpy as np, rlreturns as rr
print([float(rr.discounted_returns(np.ones((9, width)), gamma=1, axis=0).sum()) for width in {}])
"""
    racing = [start(script.format([width]), NUMBA_CACHE_DIR=str(tmp_path)) for width in (1, 2, 3, 4)]
    assert list(map(printed, racing)) == ["[45.0]", "[90.0]", "[135.0]", "[180.0]"]
    assert printed(start(script.format([1, 2, 3, 4]), NUMBA_CACHE_DIR=str(tmp_path))) == "[45.0, 90.0, 135.0, 180.0]"


def test_a_processor_without_wide_vectors(request):
    script = f"""
import sys; sys.path.insert(0, {str(request.config.rootpath)!r})
import numpy as np, rlreturns as rr
from tests.estimators import cases
rng = np.random.default_rng(16)
for estimator, width in zip(["vtrace", "n_step_transitions", "gae", "retrace"], [1, 3, 11, 2]):
    case = cases.make(rng, estimator, (21, width), **cases.random_options(rng, estimator))
    cases.assert_matches(getattr(rr, estimator)(**case.arguments), case)
print("agreed")
"""
    assert printed(start(script, NUMBA_CPU_NAME="generic")) == "agreed"


@pytest.mark.parametrize("axis", [0, 1])
def test_extra_memory_is_the_outputs(axis):
    x, ends = np.ones((1000, 500), "float32"), np.zeros((1000, 500), bool)
    options = {"gamma": 0.9, "axis": axis, "truncated": ends, "bootstrap": x}
    for call, outputs in [
        (lambda: rr.gae(x, x, lam=0.9, mask=~ends, **options), 2.25),
        (lambda: rr.n_step_returns(x, x, n=50, **options), 1),
    ]:
        call()
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert outputs * x.nbytes <= peak < (outputs + 0.02) * x.nbytes
