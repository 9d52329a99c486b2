"""Array types, and the decorator for compiled loops."""

import sys
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .parallel import stop_if_asked

# The names are for the reader. numpy's stubs lose the dtype in most operations, so a checker cannot follow it.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

WHOLE_FLOATS = 2**53  # below this, every whole number is a float
_CELLS_WORTH_A_START = 200_000

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop on first use: cached on disk, free of the GIL, and dividing by zero as numpy does."""
    return cast(Function, _Kernel(function))


def summing_kernel(function: Function) -> Function:
    """The same for a loop whose sums may be added up in any order, as BLAS adds them."""
    return cast(Function, _Kernel(function, any_order=True))


def simple_kernel(function: Function) -> Function:
    """A kernel that Python itself can run, where a process is too short to repay numba's start.

    Python must get the same bits. So the loop passes once over its arrays, which hold only `intp`, `float64` and
    `bool`, it calls no other kernel, and its arithmetic is +, -, * and /.
    """
    return cast(Function, _SimpleKernel(function))


def expect_little_work() -> None:
    """Let Python run the simple kernels, until they have taken about as long as numba takes to start."""
    _SimpleKernel.cells_left = _CELLS_WORTH_A_START


class _Kernel:
    def __init__(self, function: Callable[..., Any], any_order: bool = False) -> None:
        self._function, self._any_order = function, any_order
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        stop_if_asked()
        return self._compiled(*arguments, **keywords)

    @cached_property
    def _compiled(self) -> Any:
        from .compiling import compiled  # It imports numba, which is slow to start.

        return compiled(self._function, self._any_order)

    @property
    def _numba_type_(self) -> Any:
        """What numba looks for when another kernel calls this one."""
        return self._compiled._numba_type_


class _SimpleKernel(_Kernel):
    cells_left = 0  # for the whole process

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _SimpleKernel.cells_left > 0 and f"{__package__}.compiling" not in sys.modules:
            _SimpleKernel.cells_left -= max(np.size(argument) for argument in (*arguments, *keywords.values()))
            if _SimpleKernel.cells_left >= 0:
                stop_if_asked()
                with np.errstate(all="ignore"):
                    return self._function(*arguments, **keywords)
        return super().__call__(*arguments, **keywords)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view. numba compiles anew for writable input, so kernels get data in this one form."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
