"""SymPy's sums, products and powers, kept as they were written.

SymPy sorts and rewrites scalars whenever it builds them, unpickling included, and `evaluate=False` gives
objects that differ from the user's own by order alone. These subclasses keep their order, and compare and
hash as SymPy's do. They bear SymPy's names because it hashes and sorts by class name. Anything that
rebuilds one, such as `doit` or `subs`, gives the plain class.
"""

from functools import cached_property, cmp_to_key
from typing import Any, ClassVar

import sympy

Expr = Any
_CANONICAL = cmp_to_key(sympy.Basic.compare)


def unevaluated(cls: Any, *args: Expr) -> Expr:
    """A node with exactly these arguments. SymPy's constructors walk shared parts once for each use."""
    expr = sympy.Basic.__new__(cls, *args)
    if issubclass(cls, sympy.Function):
        expr.nargs = cls.nargs
    elif issubclass(cls, (sympy.Add, sympy.Mul, sympy.Pow, sympy.Sum)) and not cls.is_Matrix:
        expr.is_commutative = True
    return expr


class _Written:
    func: ClassVar[Any]
    args: tuple[Expr, ...]

    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.args, key=lambda arg: (not arg.is_Number, _CANONICAL(arg))))

    def _hashable_content(self) -> tuple[Expr, ...]:
        return self._sorted

    def __eq__(self, other: Expr) -> bool:
        return self is other or (
            getattr(other, "func", None) is self.func and self._sorted == other._hashable_content()
        )

    def __hash__(self) -> int:
        return int(sympy.Basic.__hash__(self))

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return unevaluated, (type(self), *self.args)


class Add(_Written, sympy.Add):
    func = sympy.Add


class Mul(_Written, sympy.Mul):
    func = sympy.Mul


class MatAdd(_Written, sympy.MatAdd):
    func = sympy.MatAdd

    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.args, key=sympy.default_sort_key))


class Pow(_Written, sympy.Pow):
    func = sympy.Pow

    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return self.args
