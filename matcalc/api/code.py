"""Results as code: a compiled function, its stand-alone source, or an objective for an optimiser."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from matcalc.api.derivation import Derivation
from matcalc.api.derive import Rules, rule_book
from matcalc.api.inputs import Given, as_problem
from matcalc.compiling import standalone
from matcalc.compiling.backends import backend_named
from matcalc.compiling.job import Job, combined, of_problem, of_working
from matcalc.compiling.objective import Objective
from matcalc.compiling.specialise import Specialiser
from matcalc.errors import MatcalcError
from matcalc.limits import guarded
from matcalc.steps import Task, Working
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.text import brief
from matcalc.terms.walk import free_indices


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


def objective(
    problem: Any,
    wrt: Any,
    bind: Mapping[Any, Any] | None = None,
    *,
    hessian: bool = False,
    maximize: bool = False,
    rules: Rules = None,
) -> Objective:
    """A function of the variables `wrt` as one flat vector, for `scipy.optimize.minimize(f, x0, jac=True)`.

    `f(x)` gives the value and the gradient, and `f.hessian(x)` the Hessian. With `hessian=True` all three
    come from one pass, for methods that want them at each point. `maximize=True` negates the function.
    `f.pack(...)` makes the vector from the variables' values, and `f.unpack(x)` gives them back.
    """
    from matcalc.calculus.tasks import derive

    def derived(task: Task, term: Term, by: list[Term]) -> Working:
        with guarded():
            return derive(task, replace(stated, term=term), by, several=True, book=book)

    def second_order() -> Job:
        for variable in variables:
            if variable.data.family:
                raise MatcalcError(
                    f"there is no Hessian by the family {variable.name}: declare it as a matrix"
                )
        rows = []
        for place, (variable, slope) in enumerate(zip(variables, gradient.results.values(), strict=True)):
            mixed = [derived("derivative", build.vec(slope), [other]) for other in variables[:place]]
            blocks = [*mixed, derived("hessian", stated.term, [variable])]
            rows.append(combined([_block(working) for working in blocks]))
        return combined([*first_order, combined(rows)])

    def compile_job(make: Callable[[], Job]) -> Specialiser:
        job = make()
        with guarded():
            return Specialiser(job, backend_named("scipy"), _mapping(bind, "bind", '{"X": X}'))

    with guarded():
        given, book = Given(problem), rule_book(rules)
        variables, _ = given.variables(wrt)
        stated = replace(given.problem, term=build.scale(-1 if maximize else 1, given.problem.term))
        for variable in variables:
            if variable.op != "symbol":
                raise MatcalcError(
                    f"an objective's unknowns are whole variables, and {brief(variable)} is not"
                )
        if loose := free_indices(stated.term):
            raise MatcalcError(
                f"an objective is one number, but the index {loose[0].name} is not summed over"
            )
    gradient = derived("gradient", stated.term, variables)
    first_order = [of_problem(stated), replace(of_working(gradient), layout=list(range(len(variables))))]
    first, second = (partial(compile_job, make) for make in (lambda: combined(first_order), second_order))
    return Objective(variables, first, second, hessian)


def _block(working: Working) -> Job:
    """A block of the Hessian. That of a scalar by a matrix comes in the matrix's shape, and needs its vec."""
    ((key, block),) = working.results.items()
    flat = build.vec(block) if working.task == "derivative" and working.problem.term.is_scalar else block
    return of_working(replace(working, results={key: flat}, several=False))
