"""Results as code: a compiled function, its stand-alone source, or an objective for an optimiser."""

from collections.abc import Callable, Mapping
from typing import Any

from matcalc.api.derivation import Derivation
from matcalc.api.inputs import as_problem
from matcalc.compiling import standalone
from matcalc.compiling.backends import backend_named
from matcalc.compiling.job import Job, combined, of_problem, of_working
from matcalc.compiling.specialise import Specialiser
from matcalc.errors import MatcalcError
from matcalc.limits import guarded


def _job(x: Any) -> Job:
    if isinstance(x, Derivation):
        return of_working(x.working)
    if isinstance(x, (list, tuple)):
        return combined([_job(item) for item in x])
    if isinstance(x, Mapping):
        keys = [key if type(key) is int else str(key) for key in x]
        return combined([_job(item) for item in x.values()], keys)
    return of_problem(as_problem(x))


def _mapping(given: Any, name: str, example: str) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise MatcalcError(f"{name} must be a dict by name, such as {example}")
    return given or {}


def lambdify(x: Any, backend: str = "scipy", bind: Mapping[Any, Any] | None = None) -> Callable[..., Any]:
    """A function that computes a derivation's result, or an expression, or a list or dict of these.

    It takes the problem's variables by position or name, and is compiled for their sizes at the first call.
    `backend` is scipy, numpy, jax or torch. `bind` fixes some variables, and whatever depends on those alone
    is computed once.
    """
    with guarded():
        return Specialiser(_job(x), backend_named(backend), _mapping(bind, "bind", '{"X": X}')).function


def source(x: Any, backend: str = "numpy", sizes: Mapping[Any, int] | None = None) -> str:
    """The code of such a function, which runs without matcalc.

    It is right at every size, and fastest near the typical `sizes` of the dimensions, such as {"N": 10**6}.
    """
    with guarded():
        return standalone.source(_job(x), backend_named(backend), _mapping(sizes, "sizes", '{"n": 100}'))
