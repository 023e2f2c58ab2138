"""Exact comparison of rational functions, by polynomial arithmetic over the rationals.

A denominator is kept as its factors, so a sum needs no greatest common divisor, whose cost is hard to bound.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

import sympy

_MOST_WORK = 1_500_000  # products of two monomials

Quotient = tuple[Any, Counter[Any]]


class NotRational(Exception):
    """The function is not rational, or is too large to multiply out."""


class Rationals:
    def __init__(self, symbols: Sequence[Any]) -> None:
        self._ring, *generators = sympy.ring([*symbols, sympy.pi], sympy.QQ)
        self._done: dict[Any, Quotient] = {
            symbol: (generator, Counter())
            for symbol, generator in zip([*symbols, sympy.pi], generators, strict=True)
        }
        self._work = _MOST_WORK

    def _times(self, *factors: Any) -> Any:
        def times(a: Any, b: Any) -> Any:
            self._work -= len(a) * len(b)
            if self._work < 0:
                raise NotRational
            return a * b

        return reduce(times, factors, self._ring.one)

    def _quotient(self, expr: Any) -> Quotient:
        if expr.is_Rational:
            return self._ring(expr), Counter()
        if expr.is_Pow and expr.exp.is_Integer and abs(expr.exp) <= 1000:
            top, bottom = self(expr.base)
            count = abs(int(expr.exp))
            if expr.exp < 0:
                if not top:
                    raise NotRational
                top, bottom = self._times(*bottom.elements()) / top.LC, Counter({top.monic(): 1})
            return self._times(*[top] * count), Counter({factor: count * n for factor, n in bottom.items()})
        if not (expr.is_Add or expr.is_Mul):
            raise NotRational
        parts = list(map(self, expr.args))
        if expr.is_Mul:
            return self._times(*(top for top, _ in parts)), sum((bottom for _, bottom in parts), Counter())
        common = reduce(Counter.__or__, (bottom for _, bottom in parts))
        return sum(self._times(top, *(common - bottom).elements()) for top, bottom in parts), common

    def __call__(self, expr: Any) -> Quotient:
        if expr not in self._done:
            self._done[expr] = self._quotient(expr)
        return self._done[expr]

    def equal(self, a: Any, b: Any) -> bool:
        return not self(a - b)[0]
