"""The one way a kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., object])


def compiled(kernel: Kernel) -> Kernel:
    """Compile with numba, cached on disk.

    Never with fastmath: every machine must give a repeated alert the same risk.
    """
    return cast(Kernel, numba.njit(cache=True, nogil=True)(kernel))
