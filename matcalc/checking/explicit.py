"""Terms written out entry by entry, as arrays of SymPy scalars. No matrix identity is used here."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from matcalc.errors import LimitError, MatcalcError
from matcalc.numeric.evaluate import RING_OPERATORS, Point
from matcalc.terms.core import Term
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.text import brief
from matcalc.terms.walk import fresh

Entries = NDArray[np.object_]

MAX_ORDER = 4  # of a matrix whose determinant is written out
MAX_CELLS = 1_300
MAX_EXPONENT = 12

_WRITTEN: dict[str, Callable[[Any], Any]] = {
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
    "abs": lambda x: sympy.Abs(x) if x.is_real else x * sympy.sign(x),  # or SymPy takes x to be complex
    "relu": lambda x: x * sympy.Heaviside(x),
}


def _each(function: Callable[[Any], Any], a: Entries) -> Entries:
    return np.asarray(np.frompyfunc(function, 1, 1)(a), dtype=object)


def _exact(a: Any) -> Entries:
    """With Python's integers as SymPy's, so that no division makes a float."""
    return _each(
        lambda x: sympy.Integer(x) if isinstance(x, int) else x, np.atleast_2d(np.asarray(a, dtype=object))
    )


def _cofactor(a: Entries, i: int, j: int) -> Any:
    return (-1) ** (i + j) * _det(np.delete(np.delete(a, i, axis=0), j, axis=1))


def _det(a: Entries) -> Any:
    if len(a) > MAX_ORDER:
        raise LimitError(f"a determinant or an inverse is written out only up to {MAX_ORDER} x {MAX_ORDER}")
    return sum(a[0, j] * _cofactor(a, 0, j) for j in range(len(a))) if len(a) else 1


def _adj(a: Entries) -> Entries:
    return _exact([[_cofactor(a, j, i) for j in range(len(a))] for i in range(len(a))])


def _inv(a: Entries) -> Entries:
    return np.asarray(_adj(a) / _exact(_det(a)))


def _chol(a: Entries) -> Entries:
    factor = _exact(np.zeros(a.shape, dtype=int))
    for i, j in zip(*np.tril_indices(len(a)), strict=True):
        rest = a[i, j] - sum(factor[i, :j] * factor[j, :j])
        factor[i, j] = sympy.sqrt(rest) if i == j else rest / factor[j, j]
    return factor


def _mpow(a: Entries, exponent: Entries) -> Entries:
    count = int(exponent.item())
    if abs(count) > MAX_EXPONENT:
        raise LimitError(f"a matrix power is written out only up to {MAX_EXPONENT}")
    return reduce(
        np.matmul, [a if count > 0 else _inv(a) for _ in range(abs(count))], np.eye(len(a), dtype=object)
    )


_OPERATORS: dict[str, Callable[..., Any]] = {
    **RING_OPERATORS,
    "pi": lambda: sympy.pi,
    "mpow": _mpow,
    "polygamma": lambda k, a: _each(lambda x: sympy.polygamma(k.item(), x), a),
    "inv": _inv,
    "pinv": lambda a: _inv(a.T @ a) @ a.T,
    "adj": _adj,
    "chol": _chol,
    "det": _det,
    "logdet": lambda a: sympy.log(_det(a)),
    "norm": lambda a: sympy.sqrt(np.sum(a * a)),
    "norm1": lambda a: np.sum(_each(_WRITTEN["abs"], a)),
}


def scalars(symbol: Term, sizes: Point, taken: set[str]) -> Entries:
    """A symbol's entries, numbered from 1. A symmetric matrix has each of them twice."""
    family = [sizes.size(n) for n in symbol.data.family]
    shape = [sizes.size(n) for n in symbol.shape]
    array = _exact(np.zeros(family + shape, dtype=int))
    kind = symbol.data.kind
    for place in np.ndindex(array.shape):
        *member, i, j = place
        if kind in ("symmetric", "spd") and i > j:
            array[place] = array[(*member, j, i)]
        elif {"lower": i >= j, "upper": i <= j, "diagonal": i == j}.get(kind, True):
            own = [str(k + 1) for k, n in zip((i, j), symbol.shape, strict=True) if n.data != 1]
            parts = [symbol.name, *(str(k + 1) for k in member), ("" if max(shape) < 10 else "_").join(own)]
            name = fresh(["_".join(filter(None, parts))], taken) if member or own else symbol.name
            array[place] = sympy.Symbol(name, real=True)
    return array


def written_size(expr: Any, known: dict[Any, int]) -> int:
    """The nodes of an expression, with shared parts counted each time."""
    if expr not in known:
        known[expr] = 1 + sum(written_size(arg, known) for arg in expr.args)
    return known[expr]


class Explicit:
    """`sizes` gives the dimensions and the free indices. No entry may grow past `longest`."""

    def __init__(self, arrays: Mapping[Term, Entries], sizes: Point, longest: int) -> None:
        self.arrays, self.sizes, self.longest = arrays, sizes, longest
        self._done: dict[Term, Entries] = {}
        self._written: dict[Any, int] = {}

    def __call__(self, term: Term) -> Entries:
        if term not in self._done:
            if self.sizes.size(term.rows) * self.sizes.size(term.columns) > MAX_CELLS:
                raise LimitError(
                    f"{brief(term)} has more than the limit of {MAX_CELLS:,} entries at these sizes"
                )
            entries = self._done[term] = _exact(self._entries(term))
            if max(written_size(entry, self._written) for entry in entries.flat) > self.longest:
                raise LimitError(
                    f"written out, an entry of {brief(term)} is longer than the limit of {self.longest:,} "
                    "signs and names: use smaller sizes"
                )
        return self._done[term]

    def _entries(self, term: Term) -> Any:
        match term.op:
            case "number":
                return sympy.Rational(*term.data.as_integer_ratio())
            case "symbol" if term in self.arrays:
                return self.arrays[term]
            case "symbol" | "index" | "eye" | "ones" | "zeros" | "unit" | "commutation":
                return self.sizes.value(term).astype(int)
            case "member":
                return self.arrays[term.arg][tuple(map(self.sizes.size, term.args[1:]))]
            case "apply":
                function = _WRITTEN.get(term.data) or getattr(sympy, FUNCTIONS[term.data].sympy or "", None)
                if function is None:
                    raise MatcalcError(f"{term.data} cannot be written out, since SymPy has no such function")
                return _each(function, self(term.arg))
            case "softmax" | "logsumexp":
                weights = _each(sympy.exp, self(term.arg))
                totals = weights.sum(axis=int(term.data == "rows"), keepdims=True)
                return weights / totals if term.op == "softmax" else _each(sympy.log, totals)
            case "sum":
                body, index = term.args
                points = (self.sizes.with_values({index: i}) for i in range(self.sizes.size(index.arg)))
                return reduce(np.add, (Explicit(self.arrays, point, self.longest)(body) for point in points))
        return _OPERATORS[term.op](*map(self, term.args))
