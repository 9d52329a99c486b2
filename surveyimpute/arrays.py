"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

# The names are for the reader. numpy's stubs lose the dtype in most operations, so a checker cannot follow it.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

WHOLE_FLOATS = 2**53  # below this, every whole number is a float

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop: cached on disk, free of the GIL, and dividing by zero as numpy does."""
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """The same for a loop whose sums may be added up in any order, as BLAS adds them."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, **options: Any) -> Function:
    import numba  # Only here, since reading a file needs the names above and no compiler.

    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # with no folder to write to, as in a read-only container, each process compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous read-only view. numba compiles anew for writable input, so kernels get data in this one form."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
