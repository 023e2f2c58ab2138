"""Holding a derivation, and each of its lines, to finite differences."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from matcalc.errors import MatcalcError
from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.optima import Values, at_optimum, each_index, holds, own_indices, stacked, witnesses
from matcalc.numeric.sample import direction, is_regular, project, random_point, regular_points
from matcalc.steps import Line, Section, Task, Working
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, ZERO, Term
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.properties import is_lower, is_upper
from matcalc.terms.text import brief
from matcalc.terms.walk import bare, free_indices, subterms, symbols

Change = Mapping[Term, Array]
TOLERANCE = 1e-5
_POINTS = 2
_RANK = ("invertible", "full column rank")
_WIDE = 1e-3  # the step of second differences


def _gap(got: Array, want: Array) -> float:
    if got.shape != want.shape or not np.isfinite(got).all():
        return float("inf")
    return float(np.abs(got - want).max() / (1 + np.abs(want).max()))


def _vec(a: Array) -> Array:
    return a.T.reshape(-1, 1)


def _leaf(variable: Term) -> Term:
    """The symbol or member that changes when a variable does."""
    while variable.op not in ("symbol", "member"):
        variable = variable.arg
    return variable


def _symbol(variable: Term) -> Term:
    leaf = _leaf(variable)
    return leaf.arg if leaf.op == "member" else leaf


def _moving(variable: Term, point: Point, step: Array) -> Change:
    """The change of a symbol by which the variable, and nothing else, moves by `step`."""
    leaf, symbol, inner = _leaf(variable), _symbol(variable), bare(variable)
    if inner.op == "entry":
        unit = np.zeros(point.value(leaf).shape)
        unit[tuple(map(point.size, inner.args[1:]))] = step.item()
        step = project(symbol, unit)
    elif inner is not leaf:
        step = -point.value(leaf) @ step @ point.value(leaf)
    whole = np.zeros(np.shape(point.values[symbol]))
    whole[tuple(map(point.size, leaf.args[1:]))] = step
    return {symbol: whole}


def _random_step(variable: Term, point: Point, rng: np.random.Generator) -> Array:
    step = rng.normal(size=point.value(variable).shape)
    return step if variable.is_scalar else project(_symbol(variable), step)


def _together(changes: Sequence[Change]) -> Change:
    whole: dict[Term, Array] = {}
    for symbol, step in (item for change in changes for item in change.items()):
        whole[symbol] = whole.get(symbol, 0) + step
    return whole


class _Probe:
    """Finite differences of one function at one point."""

    def __init__(
        self, function: Term, point: Point, rng: np.random.Generator, along: Term | None = None
    ) -> None:
        self.function, self.point, self.rng, self.along = function, point, rng, along

    def slope(self, change: Change, term: Term | None = None) -> Array:
        return self.point.slope(lambda p: p.value(term or self.function), change)

    def curvature(self, variable: Term, u: Array, outer: Change) -> Array:
        def inner(point: Point) -> Array:
            return point.slope(lambda p: p.value(self.function), _moving(variable, point, u), _WIDE)

        return self.point.slope(inner, outer, _WIDE)

    def derivative(self, task: Task, variable: Term, got: Array) -> float:
        """How far a value is from what the task asks for."""
        point, symbol = self.point, _symbol(variable)
        u, v = (_random_step(variable, point, self.rng) for _ in range(2))
        if task == "hessian":
            if got.shape != (u.size, u.size):
                return float("inf")
            want = self.curvature(variable, u, _moving(variable, point, v))
            return max(_gap(_vec(u).T @ got @ _vec(v), want), _gap(got.T, got))
        if task == "hvp":
            assert self.along is not None
            if self.along.op == "symbol" and self.along.data.family:
                outer: Change = {symbol: project(symbol, point.values[self.along])}
            else:
                step = point.value(self.along)
                outer = _moving(variable, point, step if variable.is_scalar else project(symbol, step))
            want = self.curvature(variable, u, outer)
        else:
            want = self.slope(_moving(variable, point, u))
        if task != "derivative" or (self.function.is_scalar and not variable.is_column):
            if got.shape != u.shape:
                return float("inf")
            kept = got if variable.is_scalar else project(symbol, got)
            return max(_gap(np.atleast_2d((got * u).sum()), want), _gap(got, kept))
        if variable.is_scalar:
            return _gap(got * u, want)
        return _gap(got @ _vec(u), _vec(want)) if got.shape == (want.size, u.size) else float("inf")

    def line(self, section: Section, line: Line) -> float:
        point = self.point
        steps = [_random_step(variable, point, self.rng) for variable in section.wrt]
        change = _together([_moving(w, point, step) for w, step in zip(section.wrt, steps, strict=True)])
        moving = Point(point.values, change)
        match line.kind:
            case "function":
                return _gap(self.slope(change, line.term), self.slope(change))
            case "differential":
                return _gap(moving.value(line.term), self.slope(change))
            case "equation":
                return _gap(*map(moving.value, line.term.args))
            case "second-differential":
                return _gap(moving.value(line.term), self._second(section.wrt, steps))
        variable = line.by or section.wrt[0]
        if line.kind == "gradient-differential":
            u = _random_step(variable, point, self.rng)
            return _gap(
                np.atleast_2d((moving.value(line.term) * u).sum()), self.curvature(variable, u, change)
            )
        return self.derivative(
            section.task if line.kind == "derivative" else "gradient", variable, point.value(line.term)
        )

    def _second(self, variables: Sequence[Term], steps: Sequence[Array]) -> Array:
        def slope(point: Point) -> Array:
            change = _together([_moving(w, point, step) for w, step in zip(variables, steps, strict=True)])
            return point.slope(lambda p: p.value(self.function), change, _WIDE)

        outer = _together([_moving(w, self.point, step) for w, step in zip(variables, steps, strict=True)])
        return self.point.slope(slope, outer, _WIDE)


def _has_kink(term: Term) -> bool:
    """Whether finite differences of it fail near a zero of its operand."""
    if term.op not in ("apply", "norm1") or not term.arg.free or term.arg.has("diag") or term.arg.has("eye"):
        return False
    rough = term.op == "norm1" or FUNCTIONS[term.data].smooth in ("nonzero", "positive")
    return rough and not (is_lower(term.arg) or is_upper(term.arg)) or (rough and term.is_scalar)


def _is_sound(point: Point, terms: Sequence[Term]) -> bool:
    """Far enough from a singularity for finite differences."""
    parts = [part for part in subterms(*terms) if part.free <= point.values.keys()]
    sensitive = [part for part in parts if part.op in ("inv", "pinv", "mpow", "pow")]
    kinks = [build.power(p.arg, MINUS_ONE) for p in parts if _has_kink(p)]
    return is_regular(point, terms) and is_regular(point, sensitive, 1e3) and is_regular(point, kinks, 50)


def _regular(terms: Sequence[Term]) -> Iterator[Point]:
    """Every dimension has its own size, so that a wrong shape shows."""
    dimensions = [symbol for symbol in symbols(*terms) if symbol.data.kind == "dimension"]
    rng = np.random.default_rng(0)
    for seed in range(60):
        sizes = dict(zip(dimensions, 2 + rng.permutation(len(dimensions)) % 6, strict=True))
        yield from islice(regular_points(terms, seed, sizes, tries=6), 1)


def points(working: Working) -> list[Point]:
    """A few points at which the problem and its results are defined, and their assumptions hold."""
    declared = [*working.problem.symbols.values(), *([working.direction] if working.direction else [])]
    terms = [
        working.problem.term,
        *working.wrt.values(),
        *(r for r in working.results.values() if not r.has("d")),
    ]
    carriers = [
        build.member(s, *[ZERO] * len(s.data.family)) if s.data.family else s for s in symbols(*declared)
    ]
    if working.is_optimum:
        rng = np.random.default_rng(0)
        pairs = ((point, best) for point, best in witnesses(working) if _is_sound(best, terms))
        sound = (
            random_point(carriers, rng, point.values).with_values(point.values)
            for point, _ in pairs
            if _is_sound(point, terms[:1])
        )
    else:
        candidates = _regular(terms + carriers)
        sound = (
            p
            for p in candidates
            if _is_sound(p, terms)
            and all(holds(need, p) for need in working.assumptions if need.claim in _RANK)
        )
    found = list(islice(sound, _POINTS))
    if not found:
        raise MatcalcError(f"no random point was found at which {brief(working.problem.term)} is defined")
    return found


def _stationarity(working: Working, point: Point, rng: np.random.Generator) -> float:
    """How far the point is from meeting the constraints, and from being stationary among the points that do."""
    unknowns = list(dict.fromkeys(map(_symbol, working.wrt.values())))

    def residual(p: Point) -> Array:
        return np.concatenate([np.zeros(1), *(p.value(c).ravel() for c in working.constraints)])

    count = 2 * len(residual(point)) + 4
    moves = [{symbol: direction(symbol, point, rng) for symbol in unknowns} for _ in range(count)]
    slopes = np.array([point.slope(lambda p: p.value(working.problem.term), m, 1e-5).item() for m in moves])
    normals = np.array([point.slope(residual, move) for move in moves])
    left = slopes - normals @ np.linalg.lstsq(normals, slopes, rcond=1e-8)[0]
    scale = 1 + abs(point.value(working.problem.term).item())
    return max(float(np.abs(left).max()) / scale, float(np.abs(residual(point)).max()))


def _error_at(working: Working, point: Point, values: Values | None, rng: np.random.Generator) -> float:
    if working.is_optimum:
        return _stationarity(working, at_optimum(working, point, values), rng)
    section = working.sections[0]
    if working.task == "differential":
        return _Probe(section.function, point, rng).line(section, section.lines[-1])
    given, errors = values(point) if values else None, []
    for key, variable in working.wrt.items():
        stack = given[key] if given else stacked(working.results[key], variable, point)
        members = list(each_index(own_indices(variable), point))
        for member, value in zip(members, np.reshape(stack, (len(members), *stack.shape[-2:])), strict=True):
            errors.append(
                _Probe(section.function, member, rng, working.direction).derivative(
                    section.task, variable, value
                )
            )
    return max(errors)


def relative_error(working: Working, values_at: Values | None = None) -> float:
    """The worst gap between the results and finite differences. For an optimum, how far it is from stationary.

    `values_at` computes the results another way, each as a 2-D array after the axes of its free indices.
    """
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        return max(_error_at(working, point, values_at, rng) for point in points(working))


def result_error(working: Working) -> float:
    return relative_error(working)


def check_lines(working: Working) -> None:
    """Raise at the first line or substep that is not what its kind says."""
    rng = np.random.default_rng(2)
    point = points(working)[0]
    best = at_optimum(working, point) if working.is_optimum else point
    point = best.with_values(point.values)
    for section in working.sections:
        for line in (part for line in section.lines for part in (*line.substeps, line)):
            where = best if line.kind in ("equation", "second-differential") else point
            open_indices = [i for i in free_indices(line.term) if i not in where.values]
            where = where.with_values(dict.fromkeys(open_indices, 0))
            with np.errstate(all="ignore"):
                error = _Probe(section.function, where, rng, working.direction).line(section, line)
            if not error <= TOLERANCE:
                raise MatcalcError(
                    f"the {line.kind} line {brief(line.term)} ({line.rule}) is off by {error:.1e}"
                )
