"""Whose BLAS a function calls, and on how many threads.

NumPy and SciPy each bring a BLAS whose threads spin after a call. A product in one and a factorisation in the
other then fight for the cores, and a call of 0.4 ms takes 8. So only one of them ever runs threads: NumPy's,
which the caller is likely to use too, unless large factorisations are the main work. Blocks of data are
shared among threads of our own, which also spreads the work outside BLAS.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from matcalc.compiling.backends import numpy_helpers
from matcalc.compiling.backends.portable_helpers import Array
from matcalc.compiling.backends.table import Library
from matcalc.compiling.program import Node

# Estimated nanoseconds
_WAKES = 5_000  # of one product, from which BLAS starts threads; LAPACK does so sooner
_GAINS = 25_000  # of one product, from which they make it faster
_LONG = 2_000_000  # of a call's factorisations, from which they make those faster
_WAKING_VECTOR = 200_000  # entries of a matrix, from which its product with a vector starts threads
_MOST_WORKERS = 8  # more would queue for the interpreter's lock
_LAPACK = ("cholesky", "lu", "triangular")
_PRODUCTS = ("dot", "gram", "outer", "einsum")


class Policy(NamedTuple):
    large: Library  # for the products that gain from threads
    small: Library
    limit: Literal["scipy", "both"] | None = None  # whose threads are held to one

    def library(self, node: Node) -> Library:
        return self.large if _gains(node) else self.small


def _needs_scipy(node: Node) -> bool:
    halved = node.op == "dot" and any(a.triangle or (a.symmetric and node.rank == 1) for a in node.args)
    return halved or node.op.startswith(_LAPACK)


def _gains(node: Node) -> bool:
    return node.cost > _GAINS and node.op in _PRODUCTS and not _needs_scipy(node)


def _wakes(node: Node) -> bool:
    if node.op == "dot" and node.rank == 1:
        return node.args[0].count >= _WAKING_VECTOR
    if node.op == "lu_solve" and node.rank == 2:  # at any size
        return True
    if node.op.startswith((*_LAPACK, "qr", "inverse")):
        return 3 * node.cost > _WAKES
    return node.cost > _WAKES and node.op in (*_PRODUCTS, "inner")


def policy(nodes: Sequence[Node], can_limit: bool) -> Policy:
    """For the nodes of one call. Stand-alone source cannot limit the threads."""
    in_scipy = sum(node.cost for node in nodes if _needs_scipy(node))
    gains = any(map(_gains, nodes))
    if in_scipy >= _LONG or not can_limit:
        return Policy("scipy", "scipy") if in_scipy or not gains else Policy("numpy", "numpy")
    if not any(map(_wakes, nodes)):
        return Policy("either", "either")
    return Policy("numpy", "either", "scipy") if gains else Policy("either", "either", "both")


class _OneThread:
    """Holds one OpenBLAS to a thread. That is process-wide: the first call sets it and the last lifts it."""

    def __init__(self, found: Any) -> None:
        # threadpoolctl's own methods take ten times as long, and heed only the first thread that calls them.
        names = (
            f"{start}openblas_get_num_threads{end}" for start in ("", "scipy_") for end in ("", "64_", "_64")
        )
        name = next(name for name in names if hasattr(found.dynlib, name))
        self._get, self._set = (
            getattr(found.dynlib, name),
            getattr(found.dynlib, name.replace("_get_", "_set_")),
        )
        self.is_scipys = any(folder.startswith("scipy") for folder in Path(found.filepath).parts[-3:-1])
        self._lock = threading.Lock()
        self._calls = 0
        self.allowed = 1  # before

    def hold(self) -> None:
        with self._lock:
            if not self._calls:
                self.allowed = self._get()
                self._set(1)
            self._calls += 1

    def release(self) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._set(self.allowed)


_finding = threading.Lock()


@cache
def _libraries() -> list[_OneThread]:
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be found

    return [
        _OneThread(found) for found in ThreadpoolController().select(internal_api="openblas").lib_controllers
    ]


def limited(function: Callable[..., Any], whose: Literal["scipy", "both"]) -> Callable[..., Any]:
    with _finding:
        libraries = [library for library in _libraries() if library.is_scipys or whose == "both"]

    def on_one_thread(*args: Any) -> Any:
        for library in libraries:
            library.hold()
        try:
            return function(*args)
        finally:
            for library in libraries:
                library.release()

    return on_one_thread


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_WORKERS, "matcalc")


def crosswise(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    """As the helper of this name. The strided reads, not the memory, set its pace, so threads share them."""
    out = np.empty(a.shape)
    over_blocks(lambda x, y, z: [ufunc(x, y, z)[:0]], -(-len(a) // _MOST_WORKERS), a, b, out, joins=[0])
    return out


def over_blocks(part: Callable[..., Any], rows: int, *data: Array, joins: Sequence[Any] = ()) -> list[Array]:
    """As the helper of this name, with the rows shared among as many threads as BLAS is allowed."""

    def share(start: int, stop: int) -> list[Array]:
        return numpy_helpers.over_blocks(part, rows, *[array[start:stop] for array in data], joins=joins)

    def shared() -> list[Array]:
        length, allowed = len(data[0]), max((library.allowed for library in _libraries()), default=1)
        step = -(-length // min(allowed, _MOST_WORKERS, max(1, length // rows)))
        starts = range(step, length, step)
        others = [
            _pool(os.getpid()).submit(copy_context().run, share, start, start + step) for start in starts
        ]
        return numpy_helpers.joined([share(0, step), *(other.result() for other in others)], joins)

    return list(limited(shared, "both")())
