"""Finite differences of one function at one point, against a derivative or a line of a derivation."""

from collections.abc import Mapping, Sequence

import numpy as np

from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.sample import project
from matcalc.steps import Line, Section, Task
from matcalc.terms.core import Term
from matcalc.terms.walk import bare

Change = Mapping[Term, Array]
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


def symbol_of(variable: Term) -> Term:
    leaf = _leaf(variable)
    return leaf.arg if leaf.op == "member" else leaf


def moved(variable: Term, point: Point, step: Array) -> Change:
    """The change of a symbol by which the variable, and nothing else, moves by `step`."""
    leaf, symbol, inner = _leaf(variable), symbol_of(variable), bare(variable)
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
    return step if variable.is_scalar else project(symbol_of(variable), step)


def _together(changes: Sequence[Change]) -> Change:
    whole: dict[Term, Array] = {}
    for symbol, step in (item for change in changes for item in change.items()):
        whole[symbol] = whole.get(symbol, 0) + step
    return whole


class Probe:
    def __init__(
        self, function: Term, point: Point, rng: np.random.Generator, along: Term | None = None
    ) -> None:
        self.function, self.point, self.rng, self.along = function, point, rng, along

    def slope(self, change: Change, term: Term | None = None) -> Array:
        return self.point.slope(lambda p: p.value(term or self.function), change)

    def curvature(self, variable: Term, u: Array, outer: Change) -> Array:
        def inner(point: Point) -> Array:
            return point.slope(lambda p: p.value(self.function), moved(variable, point, u), _WIDE)

        return self.point.slope(inner, outer, _WIDE)

    def derivative(self, task: Task, variable: Term, got: Array) -> float:
        """How far a value is from what the task asks for."""
        point, symbol = self.point, symbol_of(variable)
        u, v = (_random_step(variable, point, self.rng) for _ in range(2))
        if task == "hessian":
            if got.shape != (u.size, u.size):
                return float("inf")
            want = self.curvature(variable, u, moved(variable, point, v))
            return max(_gap(_vec(u).T @ got @ _vec(v), want), _gap(got.T, got))
        if task == "hvp":
            assert self.along is not None
            if self.along.op == "symbol" and self.along.data.family:
                outer: Change = {symbol: project(symbol, point.values[self.along])}
            else:
                step = point.value(self.along)
                outer = moved(variable, point, step if variable.is_scalar else project(symbol, step))
            want = self.curvature(variable, u, outer)
        else:
            want = self.slope(moved(variable, point, u))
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
        change = _together([moved(w, point, step) for w, step in zip(section.wrt, steps, strict=True)])
        moving = Point(point.values, change, point.fineness)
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
            change = _together([moved(w, point, step) for w, step in zip(variables, steps, strict=True)])
            return point.slope(lambda p: p.value(self.function), change, _WIDE)

        outer = _together([moved(w, self.point, step) for w, step in zip(variables, steps, strict=True)])
        return self.point.slope(slope, outer, _WIDE)
