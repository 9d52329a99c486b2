"""Running independent jobs on threads, and stopping them."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from threading import Event, Lock, current_thread, main_thread
from typing import Any, TypeVar

from .errors import Argument, SurveyError
from .progress import in_job, working

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONGEST_WAIT_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait.
_stop = ContextVar[Event | None]("stop", default=None)


def workers(n_jobs: int) -> int:
    """The number of workers that `n_jobs` asks for: -1 is every core."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise SurveyError(Argument("n_jobs", n_jobs), " cannot be used. Give a number of cores, or -1 for all.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def run_all(
    job: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int = -1,
    label: str | None = None,
    uses_blas: bool = True,
) -> list[Result]:
    """The result for each item, in order. Threads suffice, because the work is in numpy and compiled loops.

    With a `label`, long work shows its progress. A job starts no threads of its own. Jobs that need no BLAS
    can say so, and save the time that loading it takes.
    """
    threads = 1 if in_job.get() else workers(n_jobs)
    limited = one_blas_thread if uses_blas else nullcontext
    with working(label, len(items)) if label else nullcontext() as task, limited():
        context = copy_context()  # Threads do not inherit numpy's error state.
        context.run(in_job.set, True)

        def run(item: Item) -> Result:
            result = context.copy().run(_unless_stopped, job, item)
            if task:
                task.advance()
            return result

        if threads == 1:
            return [run(item) for item in items]
        # Even one item gets a thread, since Ctrl-C does not reach a thread that is inside a compiled loop.
        stop = Event()
        context.run(_stop.set, stop)
        # OpenMP's limit is not inherited.
        return _on_threads(one_blas_thread()(run) if uses_blas else run, items, threads, stop)


def _unless_stopped(job: Callable[[Item], Result], item: Item) -> Result:
    stop_if_asked()
    return job(item)


def _on_threads(run: Callable[[Item], Result], items: Sequence[Item], threads: int, stop: Event) -> list[Result]:
    """The standard pool serves here: joblib polls for results every 10 ms, longer than many whole estimates take."""
    from concurrent.futures import ThreadPoolExecutor, wait

    pool, interrupted = ThreadPoolExecutor(threads), False
    try:
        results = []
        for future in [pool.submit(run, item) for item in items]:
            while not future.done():
                wait([future], _LONGEST_WAIT_SECONDS)
            results.append(future.result())
        return results
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        # After Ctrl-C, the jobs under way finish their present step unawaited.
        stop.set()
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def stop_if_asked() -> None:
    """End a job whose result is no longer wanted. Python itself interrupts only the main thread.

    Every call of a kernel does this. A long loop that calls none should do so between its steps.
    """
    if (stop := _stop.get()) is not None and stop.is_set():
        raise KeyboardInterrupt


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Within this, Ctrl-C takes effect only at `stop_if_asked`, or at the end."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    stop = Event()
    token = _stop.set(stop)
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _stop.reset(token)
    if stop.is_set():
        raise KeyboardInterrupt


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


class _SharedLimit:
    """For pools that the whole process shares: the first thread in limits them, and the last one out restores them.

    threadpoolctl lets only one thread change such a pool until that thread leaves a `with` block of its limits. So
    each change is made inside a short block that limits nothing, and another thread can then undo it.
    """

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                with _thread_pools(shared=False).limit(limits=None):
                    self._limit = _thread_pools(shared=True).limit(limits=1)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                with _thread_pools(shared=False).limit(limits=None):
                    self._limit.restore_original_limits()


_shared_limit = _SharedLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context for jobs. BLAS's own threads would fight ours, and could change the last digits."""
    with _shared_limit, _thread_pools(shared=False).limit(limits=1):
        yield


@cache
def _thread_pools(shared: bool) -> Any:
    """The libraries with one pool for the process, or those, such as OpenMP, with a setting for each thread."""
    import scipy.linalg  # noqa: F401  (the compiled loops call this BLAS, so it must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController()
    paths = [p["filepath"] for p in pools.info() if (p.get("threading_layer") in ("pthreads", "windows")) == shared]
    return pools.select(filepath=paths)
