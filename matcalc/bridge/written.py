"""SymPy's sums, products and powers, kept as they were written.

SymPy sorts and rewrites scalars whenever it builds them, unpickling included, and `evaluate=False` gives
objects that differ from the user's own by order alone. These subclasses keep their order, and compare and
hash as SymPy's do. They bear SymPy's names because it hashes and sorts by class name. Anything that
rebuilds one, such as `doit` or `subs`, gives the plain class.
"""

from collections.abc import Iterator
from functools import cache, cached_property, cmp_to_key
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


def nodes(*roots: Expr) -> Iterator[Expr]:
    """Every node, a shared one once. SymPy's own walks visit it once for each use."""
    seen: dict[int, Expr] = {}
    stack = list(reversed(roots))
    while stack:
        expr = stack.pop()
        if id(expr) not in seen and isinstance(expr, sympy.Basic):
            seen[id(expr)] = expr
            yield expr
            stack.extend(reversed(expr.args))


class Shared:
    """SymPy's printers ask every node what it has, which must not take a visit for each use of a part."""

    def has(self: Expr, *patterns: Expr) -> bool:
        return bool(self._has(nodes, *patterns))


class _Written(Shared):
    func: ClassVar[Any]
    args: tuple[Expr, ...]

    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return self.args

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


class _Commuting(_Written):
    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.args, key=lambda arg: (not arg.is_Number, _CANONICAL(arg))))


class _WrittenSum(_Commuting):
    def as_ordered_terms(self, order: object = None, data: bool = False) -> Any:
        """The order in which SymPy prints them."""
        return self._plain().as_ordered_terms(order, data) if order or data else list(self.args)

    def sort_key(self, order: object = None) -> Any:
        return self._plain().sort_key(order)

    def _plain(self) -> Expr:
        return unevaluated(self.func, *self.args)


class Add(_WrittenSum, sympy.Add):
    func = sympy.Add


class Mul(_Commuting, sympy.Mul):
    func = sympy.Mul


class MatAdd(_WrittenSum, sympy.MatAdd):
    func = sympy.MatAdd

    @cached_property
    def _sorted(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.args, key=sympy.default_sort_key))


class Pow(_Written, sympy.Pow):
    func = sympy.Pow


@cache
def _stand_in(cls: Any) -> Any:
    def reduce(self: Expr, protocol: object) -> tuple[Any, ...]:
        return _as_shared, (cls, *self.args)

    return type(cls)(cls.__name__, (_Written, cls), {"func": cls, "__reduce_ex__": reduce})


def _as_shared(cls: Any, *args: Expr) -> Expr:
    return unevaluated(_stand_in(cls), *args)


def shared(expr: Expr) -> Expr:
    """An equal node that is Shared, for an expression that would be huge as a tree."""
    return expr if isinstance(expr, Shared) else _as_shared(type(expr), *expr.args)
