"""Handing a loop to numba, so that its compilation shows as progress and can be interrupted."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

import numba
from numba.core import event

from .parallel import interrupts_deferred, stop_if_asked
from .progress import working

_lock = Lock()
_under_way = ContextVar[tuple[ExitStack, ...]]("under_way", default=())


def compiled(function: Callable[..., Any], any_order: bool) -> Any:
    with _lock:  # Threads that arrive together get one dispatcher, and so compile once.
        return _dispatcher(function, any_order)


@cache
def _dispatcher(function: Callable[..., Any], any_order: bool) -> Any:
    fastmath = {"reassoc", "contract"} if any_order else False
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    dispatcher.is_kernel = True
    with suppress(RuntimeError):  # with no folder to write to, as in a read-only container, each process compiles
        dispatcher.enable_caching()
    return dispatcher


class _Compilations(event.Listener):
    """numba announces every compilation in the process. Only those of kernels are ours to touch."""

    def on_start(self, started: event.Event) -> None:
        if hasattr(started.data["dispatcher"], "is_kernel"):
            stack = ExitStack()
            stack.enter_context(working("Compiling, on first use only", from_job=True))
            # LLVM calls back into Python, where a KeyboardInterrupt would be printed and lost.
            stack.enter_context(interrupts_deferred())
            _under_way.set((*_under_way.get(), stack))

    def on_end(self, ended: event.Event) -> None:
        if hasattr(ended.data["dispatcher"], "is_kernel"):
            *outer, stack = _under_way.get()
            _under_way.set(tuple(outer))
            stack.close()


class _Passes(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if _under_way.get():
            stop_if_asked()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Compilations())
event.register("numba:run_pass", _Passes())
