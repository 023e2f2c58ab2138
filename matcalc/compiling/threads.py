"""Whose BLAS a function calls, and on how many threads.

NumPy and SciPy each bring a BLAS whose threads spin after a call. A product in one and a factorisation in the
other then fight for the cores, and a call of 0.4 ms takes 8. So a function keeps to one library or to one
thread. Blocks of data are shared among threads of our own, which also spreads the work outside BLAS.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from matcalc.compiling.backends import numpy_helpers
from matcalc.compiling.backends.portable_helpers import Array
from matcalc.compiling.backends.table import Library
from matcalc.compiling.program import Node

# Estimated nanoseconds
_WAKES = 5_000  # of one operation on matrices, from which BLAS starts threads
_SHORT = 100_000  # of a call, below which those gain nothing
_LONG = 2_000_000  # of a call, from which they are worth the risk of a fight
_WAKING_VECTOR = 200_000  # entries of a matrix, from which its product with a vector starts threads
_MOST_WORKERS = 8  # more would queue for the interpreter's lock
_LAPACK = ("cholesky", "lu", "triangular")


class Policy(NamedTuple):
    library: Library
    one_thread: bool


def _is_matrix_vector(node: Node) -> bool:
    return node.op == "dot" and node.rank == 1


def _needs_scipy(node: Node) -> bool:
    halved = node.op == "dot" and any(a.triangle or (a.symmetric and node.rank == 1) for a in node.args)
    return halved or node.op.startswith(_LAPACK)


def _wakes(node: Node) -> bool:
    if _is_matrix_vector(node):
        return node.args[0].count >= _WAKING_VECTOR
    if node.op == "lu_solve" and node.rank == 2:  # at any size
        return True
    return node.cost > _WAKES and node.op.startswith((*_LAPACK, "dot", "gram", "einsum", "qr", "inverse"))


def policy(nodes: Sequence[Node], can_limit: bool) -> Policy:
    """For the nodes of one call. Stand-alone source cannot limit the threads."""
    cost, scipy = sum(node.cost for node in nodes), any(map(_needs_scipy, nodes))
    if can_limit and not any(map(_wakes, nodes)):
        return Policy("either", False)
    if can_limit and cost < (_LONG if scipy else _SHORT):
        return Policy("either", True)
    return Policy("scipy" if scipy or cost < _SHORT else "numpy", False)


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be found

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread:
    """The limit is the whole process's, so the first call to start sets it and the last to end lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self.allowed: list[int] = []  # to each library, before

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self.allowed = [library.get_num_threads() for library in _libraries()]
                for library in _libraries():
                    library.set_num_threads(1)
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                for library, count in zip(_libraries(), self.allowed, strict=True):
                    library.set_num_threads(count)


_one_thread = _OneThread()


def on_one_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    def limited(*args: Any) -> Any:
        with _one_thread:
            return function(*args)

    return limited


def over_blocks(
    part: Callable[..., Sequence[Array]], rows: int, *data: Array, joins: Any = ()
) -> Sequence[Array]:
    """As the helper of this name, with the rows shared among as many threads as BLAS is allowed."""

    def share(start: int) -> Sequence[Array]:
        return numpy_helpers.over_blocks(part, rows, *[a[start : start + step] for a in data], joins=joins)

    length = len(data[0])
    with _one_thread:
        workers = min(max(_one_thread.allowed, default=1), _MOST_WORKERS, max(1, length // (2 * rows)))
        step = -(-length // workers)
        # A pool that outlived the call would not survive a fork.
        with ThreadPoolExecutor(workers) as pool:
            others = [pool.submit(copy_context().run, share, start) for start in range(step, length, step)]
            return numpy_helpers.joined([share(0), *(other.result() for other in others)], joins)
