"""Compiles the functions that are marked `@compiled`."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

VECTOR = "float64[::1]"
MATRIX = "float64[:, ::1]"
STACK = "float64[:, :, ::1]"
INTEGERS = "int64[::1]"

# Sums may be reordered, which lets them vectorise. Infinities and NaN keep their meaning.
_VECTORISE = {"reassoc", "contract", "nsz", "arcp"}

_SOURCES = map(Path.read_bytes, sorted(Path(__file__).parent.parent.rglob("*.py")))
_VERSION = sha256(b"".join(text for text in _SOURCES if b"@compiled" in text)).hexdigest()[:12]


def compiled(
    signature: str | None = None, *, vectorise: bool = False, inner: bool = False
) -> Callable[[Function], Function]:
    """Compiled without the GIL, and kept on disk wherever numba finds a folder to write in.

    A signature stops numba from compiling again for each constant that a caller passes. An
    `inner` function compiles sooner, and only compiled code may call it.
    """

    def compile_function(function: Function) -> Function:
        # numba names its cache files after the function, and notices a change only in that
        # function's own file. So after an upgrade it would go on calling the old inner kernels.
        function.__qualname__ += f"_{_VERSION}"
        jit: Any = partial(
            numba.njit,
            signature,
            nogil=True,
            error_model="numpy",
            fastmath=_VECTORISE if vectorise else False,
            forceinline=inner,
            no_cpython_wrapper=inner,
            no_cfunc_wrapper=True,
        )
        try:
            return cast(Function, jit(cache=True)(function))
        except RuntimeError:  # Neither the install folder nor the user's cache is writable.
            return cast(Function, jit()(function))

    return compile_function
