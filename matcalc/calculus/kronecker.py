"""Undoing vec and Kronecker products in an inner product, without multiplying them out."""

from matcalc.simplifying.algebra import Algebra
from matcalc.simplifying.expand import expand
from matcalc.terms import build
from matcalc.terms.core import ONE, Shape, Term
from matcalc.terms.replace import INDEX_NAMES, rebuild
from matcalc.terms.walk import bare, chain, fresh, summands


def _structured(column: Term, shape: Shape) -> Term | None:
    rows, columns = shape
    column = bare(column)
    match column.op:
        case "vec" if column.arg.shape == shape:
            return column.arg
        case "ones":
            return build.ones(*shape)
        case "kron" if column.args[1].rows is rows:
            return build.mul(column.args[1], build.transpose(column.arg))
        case "add" | "mul" | "hadamard" | "pow" | "apply" | "polygamma" | "sum":
            return rebuild(column, [arg if arg.is_scalar else unvec(arg, shape) for arg in column.args])
        case "matmul" if column.arg.op == "kron" and column.arg.args[1].rows is rows:
            right, left = column.arg.args
            inside = unvec(build.mul(*column.args[1:]), (left.columns, right.columns))
            return build.mul(left, inside, build.transpose(right))
        case "matmul" if column.arg.op == "commutation" and column.arg.args == (columns, rows):
            return build.transpose(unvec(build.mul(*column.args[1:]), (columns, rows)))
    return None


def unvec(column: Term, shape: Shape) -> Term:
    """The matrix of that shape whose vec is the column, given in normal form."""
    rows, columns = shape
    if ONE in shape:
        return column if columns is ONE else build.transpose(column)
    picks = build.kron(build.transpose(build.vec(build.eye(columns))), build.eye(rows))
    return _structured(column, shape) or build.mul(picks, build.kron(build.eye(columns), column))


def _one_term(algebra: Algebra, weight: Term, product: Term, place: int, taken: set[str]) -> Term:
    own, other = product.args[place], product.args[1 - place]
    scalars, matrix = build.split(weight)
    assert matrix is not None
    if matrix.op == "kron" and matrix.args[place].shape == own.shape:
        return build.mul(*scalars, build.inner(matrix.args[1 - place], other), matrix.args[place])
    if matrix.op == "eye" and own.is_square and other.is_square:
        return build.mul(*scalars, build.tr(other), build.eye(own.rows))
    if matrix.op == "ones":
        return build.mul(*scalars, build.total(other), build.ones(*own.shape))
    links = chain(matrix)
    cut = next((k + 1 for k, link in enumerate(links) if link.is_column), 0)
    if cut or matrix.is_row:  # u'*kron(A, B)*v = tr(U'*B*V*A')
        first, second = product.args
        u = unvec(algebra(build.mul(ONE, *links[:cut])), (second.rows, first.rows))
        v = unvec(algebra.flip(algebra(build.mul(ONE, *links[cut:]))), (second.columns, first.columns))
        if place == 0:
            return build.mul(*scalars, build.transpose(u), second, v)
        return build.mul(*scalars, u, first, build.transpose(v))
    index = build.index(fresh(INDEX_NAMES, taken), other.rows) if other.rows is not ONE else None
    pick = build.transpose(build.unit(index, other.rows)) if index else ONE
    left, right = (
        (build.eye(own.rows), pick),
        (build.eye(own.columns), build.transpose(build.mul(pick, other))),
    )
    step = -1 if place else 1
    block = build.mul(build.kron(*left[::step]), weight, build.kron(*right[::step]))
    return build.summation(block, index) if index else block


def across_kronecker(algebra: Algebra, weight: Term, product: Term, place: int, taken: set[str]) -> Term:
    """The G with <weight, product> = <G, that operand of the Kronecker product>."""
    parts = summands(expand(algebra, algebra(weight)))
    zero = build.zeros(*product.args[place].shape)
    return build.add(
        zero, *(_one_term(algebra, part, product, place, taken) for part in parts if part.op != "zeros")
    )
