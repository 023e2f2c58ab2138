"""Holding a derivation, and each of its lines, to finite differences."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from matcalc.errors import LimitError, MatcalcError
from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.optima import (
    Values,
    at_optimum,
    each_index,
    holds,
    literal_sizes,
    own_indices,
    stacked,
    witnesses,
)
from matcalc.numeric.probe import Probe, symbol_of
from matcalc.numeric.sample import direction, is_regular, random_point, regular_points
from matcalc.steps import Line, Section, Working
from matcalc.terms.core import Term
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.text import brief
from matcalc.terms.walk import free_indices, is_negated, subterms, symbols

TOLERANCE = 1e-5
_LARGEST = 300
_POINTS = 2
_FINENESS = (1, 1 / 8, 1 / 64, 1 / 512, 8)  # steep functions need short steps, and large ones long steps
_GOOD = 1e-7


def _is_near_kink(term: Term, point: Point) -> bool:
    """An entry that is exactly zero is so by structure, and stays so."""
    if term.op != "norm1" and (term.op != "apply" or FUNCTIONS[term.data].smooth != "nonzero"):
        return False
    distances = np.abs(point.value(term.arg))
    return bool(((distances > 0) & (distances < 0.01)).any())


def _is_sound(point: Point, terms: Sequence[Term]) -> bool:
    """Far enough from singularities and kinks for finite differences."""
    parts = [part for part in subterms(*terms) if part.free <= point.values.keys()]
    sensitive = [
        p for p in parts if p.op in ("inv", "pinv") or (p.op in ("mpow", "pow") and is_negated(p.args[1]))
    ]
    if not (is_regular(point, terms) and is_regular(point, sensitive, 1e3)):
        return False
    return not any(_is_near_kink(part, point) for part in parts)


def _of_full_rank(working: Working, terms: Sequence[Term]) -> Iterator[Point]:
    """Every dimension has its own size, so that a wrong shape shows."""
    dimensions = [symbol for symbol in symbols(*terms) if symbol.data.kind == "dimension"]
    ranks = [need for need in working.assumptions if need.claim in ("invertible", "full column rank")]
    rng = np.random.default_rng(0)
    for seed in range(60):
        sizes = dict(zip(dimensions, 2 + rng.permutation(len(dimensions)) % 6, strict=True))
        for point in islice(regular_points(terms, seed, sizes, tries=6), 1):
            if all(holds(need, point) for need in ranks):
                yield point


def points(working: Working) -> list[Point]:
    """A few points at which the problem and its results are defined, with a value for every declared name."""
    function, rng = working.problem.term, np.random.default_rng(0)
    if max(literal_sizes(working), default=0) > _LARGEST:
        raise LimitError(
            f"a size is past the limit of {_LARGEST} for a numeric check: give it a name, such as n"
        )
    terms = [function, *working.wrt.values(), *(r for r in working.results.values() if not r.has("d"))]
    if working.direction and not (working.direction.op == "symbol" and working.direction.data.family):
        terms.append(working.direction)
    if working.is_optimum:
        sound = (p for p, best in witnesses(working) if _is_sound(best, terms) and _is_sound(p, [function]))
    else:
        sound = (point for point in _of_full_rank(working, terms) if _is_sound(point, terms))
    declared = list(working.problem.symbols.values())
    found = [random_point(declared, rng, p.values).with_values(p.values) for p in islice(sound, _POINTS)]
    if not found:
        raise MatcalcError(f"no random point was found at which {brief(function)} is defined")
    return found


def _best_of(error: Callable[[Point, np.random.Generator], float], point: Point) -> float:
    """The least error over several lengths of step, in the same random directions."""
    least = float("inf")
    for fineness in _FINENESS:
        with np.errstate(all="ignore"):
            least = float(np.fmin(least, error(Point(point.values, {}, fineness), np.random.default_rng(1))))
        if least < _GOOD:
            break
    return least


def _stationarity(working: Working, point: Point, rng: np.random.Generator) -> float:
    """How far the point is from meeting the constraints, and from being stationary along them."""
    unknowns = list(dict.fromkeys(map(symbol_of, working.wrt.values())))

    def residual(p: Point) -> Array:
        parts = [q.value(c).ravel() for c in working.constraints for q in each_index(free_indices(c), p)]
        return np.concatenate([np.zeros(1), *parts])

    count = 2 * len(residual(point)) + 4
    moves = [{symbol: direction(symbol, point, rng) for symbol in unknowns} for _ in range(count)]
    slopes = np.array([point.slope(lambda p: p.value(working.problem.term), m, 1e-5).item() for m in moves])
    normals = np.array([point.slope(residual, move) for move in moves])
    left = slopes - normals @ np.linalg.lstsq(normals, slopes, rcond=1e-8)[0]
    scale = 1 + abs(point.value(working.problem.term).item())
    return max(float(np.abs(left).max()) / scale, float(np.abs(residual(point)).max()))


def _line_error(
    working: Working, section: Section, line: Line, point: Point, rng: np.random.Generator
) -> float:
    return Probe(section.function, point, rng, working.direction).line(section, line)


def _result_error(
    working: Working, variable: Term, value: Array, point: Point, rng: np.random.Generator
) -> float:
    section = working.sections[0]
    return Probe(section.function, point, rng, working.direction).derivative(section.task, variable, value)


def _errors_at(working: Working, point: Point, values: Values | None) -> Iterator[float]:
    if working.is_optimum:
        yield _best_of(partial(_stationarity, working), at_optimum(working, point, values))
    elif working.task == "differential":
        for section in working.sections:
            yield _best_of(partial(_line_error, working, section, section.lines[-1]), point)
    else:
        given = values(point) if values else None
        for key, variable in working.wrt.items():
            stack = given[key] if given else stacked(working.results[key], variable, point)
            members = each_index(own_indices(variable), point)
            for member, value in zip(members, np.reshape(stack, (-1, *stack.shape[-2:])), strict=True):
                yield _best_of(partial(_result_error, working, variable, value), member)


def relative_error(working: Working, values_at: Values | None = None) -> float:
    """The worst gap between the results and finite differences; for an optimum, from being stationary.

    `values_at` computes the results another way, each as a 2-D array after the axes of its free indices.
    """
    return max(error for point in points(working) for error in _errors_at(working, point, values_at))


def check_lines(working: Working) -> None:
    """Raise at the first line or substep that is not what its kind says."""
    point = points(working)[0]
    best = at_optimum(working, point) if working.is_optimum else point
    point = best.with_values(point.values)
    for section in working.sections:
        for line in (part for step in section.lines for part in (*step.substeps, step)):
            where = best if line.kind in ("equation", "second-differential") else point
            unset = [index for index in free_indices(line.term) if index not in where.values]
            where = where.with_values(dict.fromkeys(unset, 0))
            error = _best_of(partial(_line_error, working, section, line), where)
            if error > TOLERANCE:
                raise MatcalcError(f"the {line.kind} line {brief(line.term)} is off by {error:.1e}")
