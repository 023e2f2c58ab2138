"""One BLAS thread for calls of middling size.

NumPy and SciPy each bring a BLAS whose threads spin after a call. A caller's product in one and a
factorisation in the other then fight for the cores, and a call of 0.4 ms takes 8.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The estimated nanoseconds of a call. Below, BLAS starts no threads; above, they earn their keep.
LEAST, MOST = 8_000, 2_000_000

_lock = threading.Lock()
_running: list[Any] = []  # one entry for each call under way
_before: list[int] = []


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(internal_api="openblas").lib_controllers)


def on_one_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    libraries = _libraries()

    def limited(*args: Any) -> Any:
        with _lock:
            if not _running:
                _before[:] = [library.get_num_threads() for library in libraries]
                for library in libraries:
                    library.set_num_threads(1)
            _running.append(None)
        try:
            return function(*args)
        finally:
            with _lock:
                _running.pop()
                for library, count in () if _running else zip(libraries, _before, strict=True):
                    library.set_num_threads(count)

    return limited
