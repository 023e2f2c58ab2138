"""The public constructors for what SymPy lacks. Each gives a SymPy expression."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy.core.symbol import Str

from matcalc.bridge import operators, outward, symbols
from matcalc.bridge.written import Expr
from matcalc.errors import MatcalcError, ShapeError
from matcalc.terms.core import Kind


def _size(size: Any) -> Expr:
    """A name is the dimension that text of the same name gives."""
    return dimension(size) if isinstance(size, str) else sympy.sympify(size, strict=True)


def dimension(name: str) -> Expr:
    """A size, which is also a positive scalar."""
    return sympy.Symbol(name, integer=True, positive=True)


def vector(name: str, n: Any) -> Expr:
    """A column of n entries."""
    return matrix(name, n, 1)


def matrix(name: str, rows: Any, columns: Any) -> Expr:
    """A plain MatrixSymbol, whose sizes may be given by name."""
    return sympy.MatrixSymbol(name, _size(rows), _size(columns))


def positive(name: str, rows: Any = None, columns: Any = 1) -> Expr:
    """A scalar, vector or matrix whose entries are all positive."""
    if rows is None:
        return sympy.Symbol(name, positive=True)
    return symbols.PositiveSymbol(name, _size(rows), _size(columns))


def _square(kind: Kind, words: str) -> Callable[[str, Any], Expr]:
    def construct(name: str, n: Any) -> Expr:
        return symbols.SYMBOL_CLASSES[kind](name, _size(n), _size(n))

    construct.__name__ = construct.__qualname__ = kind
    construct.__doc__ = f"An n x n symbol that is {words}."
    return construct


symmetric = _square("symmetric", "symmetric")
spd = _square("spd", "symmetric and positive definite")
diagonal = _square("diagonal", "diagonal")
lower = _square("lower", "lower triangular")
upper = _square("upper", "upper triangular")
orthogonal = _square("orthogonal", "orthogonal")


def family(like: Expr, *extents: Any) -> Expr:
    """Symbols like the given one: after `x = family(vector("x", d), N)`, `x[i]` is a vector."""
    if not isinstance(like, (sympy.Symbol, sympy.MatrixSymbol)) or not extents:
        raise MatcalcError('a family takes a symbol and its extents, as in family(vector("x", d), N)')
    return symbols.Family(like, *map(_size, extents))


def summation(body: Expr, *limits: tuple[Any, Any, Any]) -> Expr:
    """Like Sum(body, (i, 0, N - 1)), but a sum of matrices is a matrix."""
    if not body.is_Matrix:
        return sympy.Sum(body, *limits)
    return operators.MatrixSum(body, *(sympy.Tuple(*limit) for limit in limits))


def scalar(product: Expr) -> Expr:
    """A 1 x 1 matrix, such as x.T*A*x, as a scalar that can be added to other scalars."""
    if not product.is_Matrix:
        return product
    if product.shape != (1, 1):
        raise ShapeError(f"scalar needs a 1 x 1 matrix: {product} is {product.rows} x {product.cols}")
    return operators.AsScalar(product)


def entrywise(function: Any, operand: Expr) -> Expr:
    """Like operand.applyfunc(function), but equal to the same call made again."""
    if not operand.is_Matrix:
        return function(operand)
    return operand.applyfunc(sympy.Lambda(outward.ENTRY, function(outward.ENTRY)))


def _of_matrix(name: str, construct: Callable[[Expr], Expr], words: str) -> Callable[[Expr], Expr]:
    def checked(operand: Expr) -> Expr:
        if not getattr(operand, "is_Matrix", False):
            raise ShapeError(f"{name} needs a SymPy matrix, not {operand}")
        return construct(sympy.sympify(operand, strict=True))

    checked.__name__ = checked.__qualname__ = name
    checked.__doc__ = words
    return checked


def _diag(a: Expr) -> Expr:
    return operators.Diag(a) if 1 in a.shape else operators.Diagonal(a)


adj = _of_matrix("adj", operators.Adjugate, "The adjugate.")
chol = _of_matrix("chol", operators.Cholesky, "The lower Cholesky factor.")
diag = _of_matrix("diag", _diag, "The diagonal matrix of a vector, or the diagonal of a matrix.")
logdet = _of_matrix("logdet", lambda a: sympy.log(sympy.Determinant(a)), "The log of the determinant.")
norm = _of_matrix("norm", operators.Norm, "The Euclidean norm; of a matrix, the Frobenius norm.")
norm1 = _of_matrix("norm1", operators.Norm1, "The sum of the absolute entries.")
pinv = _of_matrix("pinv", operators.Pinv, "The pseudo-inverse of a matrix of full column rank.")
sym = _of_matrix("sym", operators.SymmetricPart, "The symmetric part.")
total = _of_matrix("total", operators.Total, "The sum of all entries.")
tril = _of_matrix("tril", operators.LowerPart, "The lower triangle, with the diagonal.")
triu = _of_matrix("triu", operators.UpperPart, "The upper triangle, with the diagonal.")
vec = _of_matrix("vec", operators.Vec, "The columns, stacked.")


def commutation(m: Any, n: Any) -> Expr:
    """The matrix K with K*vec(A) = vec(A.T) for an m x n matrix A."""
    return operators.Commutation(_size(m), _size(n))


def _direction(along: str | None) -> list[Expr]:
    if along not in (None, "rows", "columns"):
        raise MatcalcError(f"the direction must be 'rows' or 'columns', not {along!r}")
    return [Str(along)] if along else []


def softmax(z: Expr, along: str | None = None) -> Expr:
    """Of a vector, or of each of a matrix's "rows" or "columns"."""
    return operators.Softmax(z, *_direction(along))


def logsumexp(z: Expr, along: str | None = None) -> Expr:
    """Of a vector, or of each of a matrix's "rows" or "columns"."""
    return (operators.LogSumExpAlong if along else operators.LogSumExp)(z, *_direction(along))


def sigmoid(z: Expr) -> Expr:
    """1/(1 + exp(-z)), entry by entry."""
    return entrywise(operators.sigmoid, sympy.sympify(z, strict=True))


def softplus(z: Expr) -> Expr:
    """log(1 + exp(z)), entry by entry."""
    return entrywise(operators.softplus, sympy.sympify(z, strict=True))


def relu(z: Expr) -> Expr:
    """max(z, 0), entry by entry."""
    return entrywise(operators.relu, sympy.sympify(z, strict=True))


def d(expr: Expr) -> Expr:
    """The differential, for the lines of working that `check` takes."""
    return (operators.MatrixDifferential if expr.is_Matrix else operators.ScalarDifferential)(expr)
