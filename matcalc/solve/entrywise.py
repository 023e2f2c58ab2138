"""Scalar and entry-wise equations, solved by SymPy on placeholders that it cannot look into."""

from fractions import Fraction

import sympy

from matcalc.simplify.algebra import coefficient_and_rest
from matcalc.terms import build
from matcalc.terms.core import ONE, PI, Term, number
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.properties import is_nonnegative
from matcalc.terms.walk import factors

_MOST_OPERATIONS = 80
_HIGHEST_DEGREE = 12
_FROM_SYMPY = {function.sympy: name for name, function in FUNCTIONS.items() if function.sympy}
_SOLVABLE = ("exp", "log", "sinh", "cosh", "tanh", "arctan", "arcsin", "arccos")


class _OutOfReachError(Exception):
    """The equation is not entry-wise, or its root cannot be written in the notation."""


class _Placeholders:
    def __init__(self, unknown: Term, positive: bool) -> None:
        self.unknown = unknown
        self.symbol = unknown.arg if unknown.op == "member" else unknown
        self.x = sympy.Symbol("x", positive=True) if positive else sympy.Symbol("x", real=True)
        self.known: dict[Term, sympy.Symbol] = {}

    def _constant(self, term: Term) -> sympy.Expr:
        coefficient, rest = coefficient_and_rest(term)
        if rest.op == "add" and all(factors(part)[0] < 0 for part in rest.args):
            coefficient, rest = -coefficient, build.add(*map(build.neg, rest.args))
        if rest is ONE or rest.op == "ones":
            return sympy.Rational(coefficient)
        sign = {"positive": True} if is_nonnegative(rest) else {"real": True}
        return sympy.Rational(coefficient) * self.known.setdefault(
            rest, sympy.Symbol(f"c{len(self.known)}", **sign)
        )

    def outward(self, term: Term) -> sympy.Expr:
        if term is self.unknown:
            return self.x
        if self.symbol not in term.free:
            return self._constant(term)
        if term.shape != self.unknown.shape:
            raise _OutOfReachError
        moving = [arg for arg in term.args if self.symbol in arg.free]
        fixed = [arg for arg in term.args if arg not in moving]
        match term.op:
            case "add":
                return sympy.Add(self._constant(build.add(*fixed)), *map(self.outward, moving))
            case "mul" | "hadamard":
                return sympy.Mul(self._constant(build.hadamard(ONE, *fixed)), *map(self.outward, moving))
            case "pow":
                return sympy.Pow(*map(self.outward, term.args))
            case "apply" if term.data == "sigmoid":
                return 1 / (1 + sympy.exp(-self.outward(term.arg)))
            case "apply" if term.data in _SOLVABLE:
                return getattr(sympy, str(FUNCTIONS[term.data].sympy))(self.outward(term.arg))
        raise _OutOfReachError

    def inward(self, root: sympy.Expr) -> Term:
        if root.is_Rational:
            return number(Fraction(root.p, root.q))
        if root.is_Symbol:
            return next(term for term, symbol in self.known.items() if symbol == root)
        if root in (sympy.pi, sympy.E):
            return PI if root == sympy.pi else build.apply("exp", ONE)
        args = [self.inward(arg) for arg in root.args]
        if root.is_Add or root.is_Mul:
            return build.add(*args) if root.is_Add else build.hadamard(*args)
        if root.is_Pow:
            return build.power(*args)
        if type(root).__name__ in _FROM_SYMPY:
            return build.apply(_FROM_SYMPY[type(root).__name__], *args)
        raise _OutOfReachError


def _roots(expression: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
    """Only equations that SymPy finishes quickly are given to it."""
    powers = [p.exp for p in expression.atoms(sympy.Pow) if p.base.has(x) and p.exp.is_Rational]
    if sympy.count_ops(expression) > _MOST_OPERATIONS or any(
        max(abs(k.p), k.q) > _HIGHEST_DEGREE for k in powers
    ):
        raise _OutOfReachError
    top = sympy.together(expression).as_numer_denom()[0]
    if not top.has(x):
        return []
    found = []
    for factor, _ in sympy.factor_list(top)[1] if top.is_polynomial(x) else [(top, 1)]:
        if not factor.has(x):
            continue
        kernels = [kernel for kernel in sympy.Poly(factor).gens if kernel.has(x)]
        polynomial = sympy.Poly(factor, *kernels).terms_gcd()[1]
        logs = all(isinstance(kernel, sympy.log) for kernel in kernels) and polynomial.total_degree() == 1
        if logs and any(
            not (c / polynomial.LC()).is_Rational or abs(c / polynomial.LC()) != 1
            for m, c in polynomial.terms()
            if any(m)
        ):
            raise _OutOfReachError
        if not (logs or polynomial.length() <= 2 or (len(kernels) == 1 and polynomial.total_degree() <= 2)):
            raise _OutOfReachError
        found += sympy.solve(factor, x, simplify=False)
    return [root for root in found if not root.has(sympy.I)]


def roots(equation: Term, unknown: Term, positive: bool) -> list[Term] | None:
    """The real roots of equation == 0 that the declaration may allow; None where they have no closed form."""
    placeholders = _Placeholders(unknown, positive)
    try:
        found = _roots(placeholders.outward(equation), placeholders.x)
        zero = build.zeros(*unknown.shape)
        return [
            build.add(
                zero,
                placeholders.inward(root.rewrite(sympy.log) if root.has(sympy.atanh, sympy.asinh) else root),
            )
            for root in found
        ]
    except (_OutOfReachError, NotImplementedError, sympy.PolynomialError):
        return None
