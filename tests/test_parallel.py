"""Jobs stop when they are no longer wanted, hold BLAS to one thread, and give it back as they found it."""

import os
import signal
import subprocess
import sys
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, Event

import numba
import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (loads its BLAS)
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from surveyimpute.arrays import kernel
from surveyimpute.codes import compact
from surveyimpute.parallel import run_all, stop_if_asked


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Set as a process starts with them, so that any thread may change them."""
    nothing = ThreadpoolController().select(user_api=[])
    with nothing.limit():
        before = threadpool_limits(2, "blas")
    yield
    with nothing.limit():
        before.restore_original_limits()


def test_overlapping_calls_from_a_users_threads_restore_blas(two_blas_threads):
    first_in, second_in, first_out = Event(), Event(), Event()

    def first(_):
        first_in.set()
        assert second_in.wait(60)

    def second(_):
        second_in.set()
        assert first_out.wait(60)
        return blas_threads()

    with ThreadPoolExecutor(2) as pool:
        earlier = pool.submit(run_all, first, [0])
        assert first_in.wait(60)
        later = pool.submit(run_all, second, [0])
        earlier.result()
        first_out.set()
        assert later.result() == [{1}]
        assert blas_threads() == {2}


@pytest.fixture
def ctrl_c():
    """A shell's background job ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_waits_for_no_job_and_jobs_end_at_their_next_kernel(ctrl_c):
    both_running, returned, ended, begun = Barrier(2), Event(), Barrier(3), []

    def job(item):
        begun.append(item)
        both_running.wait(60)
        if item == 0:
            interrupt_main()
        assert returned.wait(60)
        with pytest.raises(KeyboardInterrupt):
            compact(np.arange(3), 3)
        ended.wait(60)

    with pytest.raises(KeyboardInterrupt):
        run_all(job, range(10), n_jobs=2)
    returned.set()
    ended.wait(60)
    assert sorted(begun) == [0, 1]
    assert run_all(abs, [-1, -2], n_jobs=2) == [1, 2]


def test_a_failure_stops_the_other_jobs():
    both_running, stopped = Barrier(2), Event()

    def job(item):
        both_running.wait(60)
        if item == 0:
            raise ZeroDivisionError
        with pytest.raises(KeyboardInterrupt):
            for _ in range(6000):
                stopped.wait(0.01)
                stop_if_asked()
        stopped.set()

    with pytest.raises(ZeroDivisionError):
        run_all(job, range(2), n_jobs=2)
    assert stopped.is_set()


def test_ctrl_c_in_a_compilation_is_not_lost_and_leaves_the_kernel_usable(ctrl_c, monkeypatch, tmp_path):
    class Swallowing(numba.core.event.Listener):
        """Stands for LLVM's calls back into Python, whose exceptions go nowhere."""

        def on_start(self, event):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)

        def on_end(self, event):
            pass

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    double = kernel(lambda x: 2 * x)
    with pytest.raises(KeyboardInterrupt), numba.core.event.install_listener("numba:run_pass", Swallowing()):
        double(1)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert double(2) == 4


def test_jobs_hold_openmp_to_one_thread_too():
    """Its limit is a setting of each thread, which a new thread does not inherit."""
    program = """
import sklearn.ensemble, threadpoolctl
from surveyimpute.parallel import run_all

def threads(_):
    return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

print(run_all(threads, [0], n_jobs=2))
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "[1]\n"
