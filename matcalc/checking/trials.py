"""Telling a true difference between two values from rounding.

A trial is a point and a twin a hair away from it. A true difference is the same at both; rounding, a
singular matrix and the error of a finite difference are not. No tolerance is absolute, so a formula whose
values are all tiny or huge is judged like any other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.sample import draw, project
from matcalc.simplifying.expand import MULTILINEAR
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.properties import literal_extents
from matcalc.terms.replace import transform
from matcalc.terms.walk import cached, free_indices, subterms, symbols

Outcome = Literal["same", "differs", "unclear"]

TOLERANCE = 1e-9
ROUNDING = 1e-12  # of the largest value that went into a result
STEP_ROUNDING = 1e3  # what a finite difference multiplies rounding by
_HAIR = 1e-6
_SINGULAR = 1e13
_STEADY = 1e-3
_KINKED = [name for name, function in FUNCTIONS.items() if function.smooth == "nonzero"]
_LINEAR = ("add", "named", "transpose", "tr", "total", "sym", "diag", "diagonal", "vec", "entry", "row")


def largest(a: Array) -> float:
    return float(np.abs(a).max())


class Reading(NamedTuple):
    value: Array
    twin: Array
    slack: float  # what rounding may have put into it

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.value).all() and np.isfinite(self.twin).all())

    @property
    def is_steady(self) -> bool:
        return (
            self.is_finite and largest(self.value - self.twin) <= _STEADY * largest(self.value) + self.slack
        )


def compare(claimed: Reading, truth: Reading) -> Outcome:
    if claimed.value.shape != truth.value.shape or not claimed.is_finite:
        return "differs"
    gap, twin_gap = claimed.value - truth.value, claimed.twin - truth.twin
    scale, slack = largest(truth.value), claimed.slack + truth.slack
    if largest(gap) <= TOLERANCE * scale:
        return "same"
    if largest(gap) <= slack:
        return "same" if scale <= truth.slack or slack <= 1e-5 * scale else "unclear"
    return "differs" if largest(gap - twin_gap) <= _STEADY * largest(gap) else "unclear"


def reach(term: Term, point: Point, known: dict[Term, float]) -> float:
    """How large the values were whose rounding is in this one: x - x is 0, and reaches as far as x."""
    if term not in known:
        own = largest(point.value(term))
        if term.op in ("inv", "pinv", "logdet") and np.linalg.cond(point.value(term.arg)) > _SINGULAR:
            raise np.linalg.LinAlgError("only rounding keeps the matrix from being singular")
        if term.op == "sum":
            own = max(own, reach(term.arg, point.with_values({term.args[1]: 0}), {}))
        elif term.op == "d":
            own = 0 if term.free.isdisjoint(point.along) else STEP_ROUNDING * reach(term.arg, point, known)
        elif term.args and term.op not in ("member", "eye", "ones", "zeros", "unit", "commutation", "index"):
            operands = term.args[:1] if term.op in ("entry", "row") else term.args
            reaches = [reach(arg, point, known) for arg in operands]
            sizes = [largest(point.value(arg)) or far for arg, far in zip(operands, reaches, strict=True)]
            loss = max((far / size for far, size in zip(reaches, sizes, strict=True) if size), default=1)
            if term.op in _LINEAR:
                own = max(own, *reaches)
            elif term.op in MULTILINEAR:
                own = max(own * loss, prod(sizes))
            elif term.op == "logdet" or term.data == "log":
                own = max(own, loss)
            else:
                own = max(own, min(own * loss, reaches[0])) if term.op == "apply" else own * loss
        known[term] = own
    return known[term]


@cached
def _at_half_step(term: Term) -> Term:
    """The twin moves half as far, so that its finite differences have another error."""
    return transform(term, lambda part: build.scale(2, part) if part.op == "d" else part)


class Trial:
    def __init__(self, point: Point) -> None:
        def moved(place: int, part: Term, value: Array) -> Array:
            is_fixed = part.op != "symbol" or part.data.kind in ("dimension", "orthogonal")
            return value if is_fixed else value * (1 + _HAIR * np.cos(place))

        values = {part: moved(n, part, value) for n, (part, value) in enumerate(point.values.items())}
        self.point = point
        self.twin = Point(values, {symbol: step / 2 for symbol, step in point.along.items()})
        self._reaches: dict[Term, float] = {}

    def read(self, term: Term) -> Reading | None:
        """None where the term needs the inverse or the factor of a matrix that has none."""
        try:
            value = self.point.value(term)
            twin = self.twin.value(_at_half_step(term) if term.has("d") else term)
            return Reading(value, twin, ROUNDING * reach(term, self.point, self._reaches))
        except np.linalg.LinAlgError:
            return None


Draw = Callable[[Term, Point], Array]


class Sampler:
    """Points for some terms, the same on every run."""

    def __init__(self, terms: Sequence[Term]) -> None:
        found = symbols(*terms)
        self.dimensions = [symbol for symbol in found if symbol.data.kind == "dimension"]
        self.arrays = [symbol for symbol in found if symbol.data.kind != "dimension"]
        self.indices = list(dict.fromkeys(index for term in terms for index in free_indices(term)))
        self.rng = np.random.default_rng(0)
        self._least = literal_extents(*terms)
        kinks = [part.arg for part in subterms(*terms) if part.op == "norm1" or part.data in _KINKED]
        numbers = [abs(float(part.data)) for part in subterms(*kinks) if part.op == "number"]
        # Past the kink of relu(x - 30) or of abs(x/30 - 1).
        self._far = 2 * max([1, *numbers, *(1 / n for n in numbers if n)])

    def point(self, sizes: Mapping[Term, int], values: Draw) -> Point:
        frame = Point({n: max(size, self._least.get(n, 1)) for n, size in sizes.items()})
        places = {index: self.rng.integers(frame.size(index.arg)) for index in self.indices}
        return frame.with_values({symbol: values(symbol, frame) for symbol in self.arrays} | places)

    def distinct_sizes(self) -> dict[Term, int]:
        """Each dimension has its own size, as far as small sizes go round."""
        pool = self.rng.permutation(min(max(len(self.dimensions), 4), 7)) + 2
        return {n: int(pool[place % len(pool)]) for place, n in enumerate(self.dimensions)}

    def _values(self, tameness: float, scales: Sequence[float]) -> Draw:
        def values(symbol: Term, frame: Point) -> Array:
            scale = 1 if symbol.data.kind == "orthogonal" else self.rng.choice(scales)
            return scale * draw(symbol, frame, self.rng, tame=self.rng.random() < tameness)

        return values

    def points(self, rounds: int, sizes: Mapping[Term, int] | None = None) -> Iterator[Point]:
        """Most have entries and eigenvalues of both signs. The tame ones find a narrow domain."""
        for _ in range(rounds):
            for tameness, scales in (
                (0, [1]),
                (0, [0.3, 1, 3]),
                (0.5, [1]),
                (0, [self._far]),
                (1, [0.1, 1, 3]),
                (1, [1]),
            ):
                yield self.point(
                    self.distinct_sizes() if sizes is None else sizes, self._values(tameness, scales)
                )

    def whole_numbers(self, symbol: Term, frame: Point) -> Array:
        """A value that is easy to work with by hand."""
        shape = [frame.size(n) for n in symbol.data.family + symbol.shape]
        a: Array = self.rng.choice([-2.0, -1.0, 0.0, 1.0, 1.0, 2.0, 3.0], shape)
        upper: Array = np.triu(a)
        eye = np.eye(shape[-2], shape[-1])
        match symbol.data.kind:
            case "positive":
                return self.rng.integers(1, 4, shape).astype(float)
            case "symmetric":
                return np.asarray(upper + np.triu(a, 1).swapaxes(-1, -2))
            case "spd":
                return np.asarray(np.sign(upper) @ np.sign(upper).swapaxes(-1, -2) + eye)
            case "orthogonal":
                return np.asarray(np.roll(eye, 1, axis=0) * np.where(a < 0, -1, 1) + 0.0)
        return project(symbol, a) + 0.0
