"""Compiles every kernel to disk, starting with the one that is named."""

import sys
from importlib import import_module

from filelock import FileLock

from jitai_dash.learner.kernels.compiler import KERNELS, cache_folder, native

import_module("jitai_dash.learner.kinds")
if folder := cache_folder(next(iter(KERNELS))):
    with FileLock(folder / "compiling.lock"):  # Commands in a row would each start a compiler.
        for kernel in sorted(KERNELS, key=lambda own: own.__name__ not in sys.argv[1:]):
            native(kernel)
