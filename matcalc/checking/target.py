"""What a line of working must equal: the function, its differential or its derivative."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np

from matcalc.book.rules import Book
from matcalc.calculus.jacobian import projector
from matcalc.calculus.tasks import derive
from matcalc.calculus.variables import Variable, resolve
from matcalc.checking.trials import STEP_ROUNDING, Reading, Sampler, Trial, largest
from matcalc.errors import LimitError, MatcalcError
from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.probe import moved
from matcalc.numeric.sample import project
from matcalc.steps import Task, Working
from matcalc.terms import build
from matcalc.terms.core import ONE, Shape, Term
from matcalc.terms.problem import Problem
from matcalc.terms.replace import transform
from matcalc.terms.text import brief, shape_text
from matcalc.terms.walk import subterms

MAX_ENTRIES = 250_000  # of one array, with every named dimension at its smallest
MAX_SUMMED = 2_000
_MAX_DIFFERENCES = 400  # entries of a variable whose derivative the engine cannot give
_STEP = 2e-4


@dataclass(frozen=True, eq=False)
class Standard:
    """One thing that a line may be."""

    name: str
    shape: Shape
    term: Term | None  # the truth, where there is a formula for it
    measure: Callable[[Trial], Reading | None]
    comparable: Callable[[Term], Term] = lambda term: term  # what of a line is compared with the truth
    _readings: dict[Trial, Reading | None] = field(default_factory=dict)

    def read(self, trial: Trial) -> Reading | None:
        """None where the truth itself is undefined or in doubt."""
        if trial not in self._readings:
            reading = self.measure(trial)
            self._readings[trial] = reading if reading and reading.is_steady else None
        return self._readings[trial]


def equal_to(term: Term, name: str) -> Standard:
    return Standard(name, term.shape, term, lambda trial: trial.read(term))


def one_variable(problem: Problem, wrt: Sequence[Term]) -> tuple[Problem, Variable]:
    if len(wrt) != 1:
        raise MatcalcError(f"this takes one variable at a time, not {', '.join(map(brief, wrt))}")
    problem, (variable,) = resolve(problem, wrt)
    return problem, variable


def entries(term: Term, sizes: Point) -> int:
    family = term.data.family if term.op == "symbol" else ()
    return prod(sizes.size(n) for n in (*family, *term.shape))


def summed(terms: Sequence[Term], sizes: Point) -> int:
    """The most values that the indices of nested sums run through."""
    counts: dict[Term, int] = {}
    for part in subterms(*terms):
        inner = max((counts[arg] for arg in part.args), default=1)
        counts[part] = inner * sizes.size(part.args[1].arg) if part.op == "sum" else inner
    return max(counts.values())


class Target:
    """The engine's formulas are the truth; where it has none, finite differences are."""

    def __init__(self, problem: Problem, wrt: Sequence[Term], book: Book) -> None:
        self.problem, self.variable = one_variable(problem, wrt)
        self.book = book
        self.function = equal_to(self.problem.term, "the function")

    def _derived(self, task: Task, function: Term | None = None) -> Working | None:
        problem = replace(self.problem, term=function or self.problem.term)
        try:
            return derive(task, problem, [self.variable.asked], several=False, book=self.book)
        except LimitError:
            raise
        except MatcalcError:
            return None

    @cached_property
    def working(self) -> Working | None:
        return self._derived("gradient" if self.problem.term.is_scalar else "derivative")

    def formula(self) -> Term:
        """The engine's derivative, or its refusal."""
        working = self.working or derive(
            "derivative", self.problem, [self.variable.asked], several=False, book=self.book
        )
        return next(iter(working.results.values()))

    @property
    def symbol(self) -> Term:
        """The user's symbol that changes when the variable does."""
        return self.variable.inverse_of or self.variable.symbol

    @property
    def is_jacobian(self) -> bool:
        return not (self.problem.term.is_scalar or self.variable.is_scalar)

    @cached_property
    def derivative(self) -> Standard:
        f, x = self.problem.term, self.variable.asked
        shape = (
            (build.size(*f.shape), build.size(*x.shape))
            if self.is_jacobian
            else (f if x.is_scalar else x).shape
        )

        def comparable(term: Term) -> Term:
            """A Jacobian matters only on the changes that the variable's structure allows."""
            is_partial = self.is_jacobian and self.variable.projection_rule and term.shape == shape
            return build.mul(term, projector(self.variable)) if is_partial else term

        if self.working is None:
            return Standard("the derivative", shape, None, self._by_differences, comparable)
        formula = self.formula()
        return Standard("the derivative", shape, formula, lambda t: t.read(comparable(formula)), comparable)

    @cached_property
    def differential(self) -> Standard:
        return equal_to(self.differentiated(build.d(self.problem.term)), "the differential")

    def differentiated(self, term: Term) -> Term:
        """With each d(...) worked out, as far as the engine can."""

        def worked_out(part: Term) -> Term:
            working = self._derived("differential", part.arg) if part.op == "d" else None
            return next(iter(working.results.values())) if working else part

        return transform(term, worked_out) if term.has("d") else term

    @cached_property
    def function_up_to_a_constant(self) -> Standard:
        return Standard(
            "the function", self.function.shape, self.problem.term, self.differential.read, build.d
        )

    def change(self, point: Point, step: Array) -> dict[Term, Array]:
        """The change of the user's symbol by which the variable moves by `step`."""
        return dict(moved(self.variable.asked, point, project(self.symbol, step)))

    def step_shape(self, point: Point) -> list[int]:
        return [point.size(n) for n in self.variable.asked.shape]

    def _differences(self, point: Point, step: float) -> Array:
        shape = self.step_shape(point)
        if prod(shape) > _MAX_DIFFERENCES:
            raise LimitError(
                f"{brief(self.variable.asked)} has more than the limit of {_MAX_DIFFERENCES} entries for "
                "finite differences: give its sizes names"
            )
        units = (unit.reshape(shape, order="F") for unit in np.eye(prod(shape)))
        slopes = [
            point.slope(lambda p: p.value(self.problem.term), self.change(point, u), step) for u in units
        ]
        columns = np.stack([slope.ravel(order="F") for slope in slopes], axis=1)
        return columns.reshape([point.size(n) for n in self.derivative.shape], order="F")

    def _by_differences(self, trial: Trial) -> Reading | None:
        function = self.function.read(trial)
        with suppress(np.linalg.LinAlgError):
            if function:
                values = self._differences(trial.point, _STEP), self._differences(trial.twin, _STEP / 2)
                return Reading(*values, STEP_ROUNDING * function.slack)
        return None

    def is_smooth_at(self, trial: Trial) -> bool:
        """Whole numbers often land on a kink of abs, relu or a norm, where a formula is only a convention."""
        f, point = self.problem.term, trial.point

        def slope(sign: int, step: float = 1e-6) -> Array:
            moved = point.with_values({s: point.values[s] + sign * step * v for s, v in point.along.items()})
            return sign * (moved.value(f) - point.value(f)) / step

        try:
            ahead, behind = slope(1), slope(-1)
        except np.linalg.LinAlgError:
            return False
        return largest(ahead - behind) <= 1e-3 * largest(ahead) + 1e-8 * largest(point.value(f))

    def sampler(self, claims: Sequence[Term]) -> Sampler:
        terms = [self.problem.term, self.variable.asked, *claims, *filter(None, [self.derivative.term])]
        sampler = Sampler(terms)
        smallest = Point(dict.fromkeys(sampler.dimensions, 2))
        if summed(terms, Point(dict.fromkeys(sampler.dimensions, 4))) > MAX_SUMMED:
            raise LimitError(
                f"the sums run through more than the limit of {MAX_SUMMED:,} terms for a check: "
                "give their ranges names, or nest fewer"
            )
        for part in subterms(*terms):
            if entries(part, smallest) > MAX_ENTRIES:
                raise LimitError(
                    f"{brief(part)} is {shape_text(part.shape)}, past the limit of {MAX_ENTRIES:,} entries "
                    "for a check: give its sizes names"
                )
        return sampler

    def trials(self, points: Iterator[Point], steps: Callable[[list[int]], Array]) -> Iterator[Trial]:
        """At those points where the function is defined, each with a direction for d(...)."""
        for point in points:
            trial = Trial(Point(point.values, self.change(point, steps(self.step_shape(point)))))
            if self.function.read(trial):
                yield trial


def is_vector(shape: Shape) -> bool:
    return (shape[0] is ONE) != (shape[1] is ONE)
