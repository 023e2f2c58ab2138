"""What the operators of mathematics mean, where that depends on the shapes of their operands."""

from functools import reduce

from matcalc.reading.meaning.scope import Scope
from matcalc.reading.meaning.sizes import find, may_equal, times
from matcalc.reading.meaning.sketch import (
    CONFLICT,
    Sketch,
    applied,
    known,
    like,
    negated,
    reciprocal,
    refused,
    transposed,
)
from matcalc.reading.parsing.syntax import Misread, Node, spanning, unbracketed
from matcalc.terms import build
from matcalc.terms.core import ONE, PI, number

_SELF_CONTAINED = ("sum", "bars")


def literal(scope: Scope, node: Node) -> Sketch:
    return known(number(node.value))


def option(scope: Scope, node: Node) -> Sketch:
    if node.value == "ones":
        return scope.filled(build.ones, scope.open())
    if node.value in ("pi", "e"):
        return known(PI if node.value == "pi" else build.apply("exp", ONE))
    raise Misread("unexpected {0}", node.at, node)


def group(scope: Scope, node: Node) -> Sketch:
    inner = node.args[0]
    is_spaced = inner.op == "run" and all(
        a.end < b.at for a, b in zip(inner.args, inner.args[1:], strict=False)
    )
    if len(node.args) > 1 or (node.value == "[" and is_spaced and all(a.op == "name" for a in inner.args)):
        raise Misread("a list or a block matrix cannot be read: give it a name", node.at)
    return scope.of(inner)


def relation(scope: Scope, node: Node) -> Sketch:
    if node is not scope.text.statements[-1].body or node.value not in ("=", "=="):
        sign = node.value or "="
        raise Misread(
            f"unexpected {sign}: an equation must be the whole of the last statement", node.args[0].end
        )
    return scope.entrywise("equation", build.equation, *map(scope.of, node.args))


def add(scope: Scope, node: Node) -> Sketch:
    return scope.add(*[scope.of(arg) for arg in node.args])


def negation(scope: Scope, node: Node) -> Sketch:
    return negated(scope.of(node.args[0]))


# Products


def _run_factors(scope: Scope, node: Node) -> list[Sketch]:
    for before, factor in zip(node.args, node.args[1:], strict=False):
        if before.is_a("number", 1) or (factor.op == "number" and before.op != "frac"):
            message = "an operator is missing between {0} and {1}: is it a product, a power or a subscript?"
            raise Misread(message, factor.at, before, factor)
        if before.op in ("'", "^T") and before.args[0].is_a("call", "tr"):
            message = "this may be the trace of the whole product or of its first factor: add the brackets"
            raise Misread(message, before.at)
    return [scope.of(factor) for factor in node.args]


def _entry_by_entry(node: Node, variable: str, operand: Node) -> Node:
    if node.is_a("name", variable):
        return operand
    args = [_entry_by_entry(arg, variable, operand) for arg in node.args]
    if node.op == "product":
        return node.made(
            "product", *args, value=tuple({"*": ".*", "/": "./"}.get(sign, sign) for sign in node.value)
        )
    return node.made(".^" if node.op == "^" else node.op, *args, value=node.value)


def run(scope: Scope, node: Node) -> Sketch:
    first = node.args[0]
    if first.is_a("call", "Lambda") and len(first.args) == len(node.args) == 2:  # SymPy's Lambda(_d, ...).(A)
        return scope.of(_entry_by_entry(first.args[1], first.args[0].value, node.args[1]))
    return reduce(scope.times, _run_factors(scope, node))


def _may_conform(a: Sketch, b: Sketch) -> bool:
    """Entry by entry."""
    return a.is_scalar or b.is_scalar or (may_equal(a.rows, b.rows) and may_equal(a.columns, b.columns))


def _slash(scope: Scope, top: Sketch, bottom: Sketch, over: Node, under: Node) -> Sketch:
    if bottom.is_scalar:
        return scope.times(top, reciprocal(bottom))
    if not (bottom.is_matrix and may_equal(bottom.rows, bottom.columns)):
        sketch = like("slash", build.divide, top, bottom)
        sketch.conflict()
        return sketch
    if not _may_conform(top, bottom):
        return scope.times(top, scope.inverse(bottom))
    message = "dividing by a matrix may mean {0}*inv({1}) or the entry-wise {0}./{1}: write one of them"
    return refused(Misread(message, under.at, over, under), bottom, top)


def _slash_before_run(scope: Scope, top: Sketch, over: Node, node: Node) -> Sketch:
    """In a/b c, the c is beside the fraction only where the fraction is evidently a coefficient."""
    first, *rest = _run_factors(scope, node)
    if not first.is_scalar:
        whole = reduce(scope.times, rest, first)
        if whole.is_scalar:
            return scope.times(top, reciprocal(whole))
    under, following = node.args[:2]
    beside = reduce(scope.times, rest, _slash(scope, top, first, over, under))
    while following.op == "^":
        following = following.args[0]
    is_spaced = under.end < following.at
    is_numeric = over.op == "number" and (under.op == "number" or following.op == "group")
    is_evident = (
        not rest[0].is_scalar
        or following.op in _SELF_CONTAINED
        or following.is_a("call", "norm", "tr", "sum", "logdet", "det", "dot")
        or (is_spaced and (is_numeric or following.op == "call"))
    )
    if top.is_plain and first.is_scalar and is_evident:
        return beside
    message = "this may be ({0}/{1}) {2} or {0}/({3}): add the brackets"
    return refused(
        Misread(message, following.at, over, under, spanning("run", *node.args[1:]), node), beside, weight=0
    )


def product(scope: Scope, node: Node) -> Sketch:
    left = scope.of(node.args[0])
    for sign, before, factor in zip(node.value, node.args, node.args[1:], strict=False):
        if sign == "/":
            over = before if before is node.args[0] else spanning("run", node.args[0], before)
            if factor.op == "run":
                left = _slash_before_run(scope, left, over, factor)
            else:
                left = _slash(scope, left, scope.of(factor), over, factor)
            continue
        right = scope.of(factor)
        if sign == "·" and left.is_column and right.is_column:
            left = scope.dot(left, right)
        elif sign in ("*", "·"):
            left = scope.times(left, right)
        elif sign == "\\":
            left = scope.times(scope.inverse(left), right)
        elif sign == "./" and factor.op == "run":
            raise Misread(
                "the divisor may be {0} or {1}: add the brackets", factor.at, factor.args[0], factor
            )
        else:
            left = scope.hadamard(left, reciprocal(right) if sign == "./" else right)
    return left


def fraction(scope: Scope, node: Node) -> Sketch:
    top, bottom = map(scope.of, node.args)
    if bottom.is_scalar:
        return scope.times(top, reciprocal(bottom))
    readings = (
        "inv({1})*{0}, {0}*inv({1}) or the entry-wise {0}./{1}"
        if bottom.is_matrix
        else "the entry-wise {0}./{1}"
    )
    error = Misread(f"the denominator is not a scalar: write {readings}", node.at, *node.args)
    return refused(error, bottom, top)


def kronecker(left: Sketch, right: Sketch) -> Sketch:
    return Sketch(
        "kron", build.kron, (left, right), times(left.rows, right.rows), times(left.columns, right.columns)
    )


def _side(scope: Scope, node: Node) -> list[Sketch]:
    """The factors on one side of ⊙ or ⊗."""
    if node.op == "run":
        return _run_factors(scope, node)
    if node.op == "product" and set(node.value) == {"*"}:
        return [factor for part in node.args for factor in _side(scope, part)]
    return [scope.of(node)]


def infix(scope: Scope, node: Node) -> Sketch:
    """Authors differ on whether ⊙ and ⊗ bind tighter than a product, so the shapes must settle it."""
    sides = [_side(scope, arg) for arg in node.args]
    matrices = [[factor for factor in side if not factor.is_scalar] or side[:1] for side in sides]
    wholes = [reduce(scope.times, side) for side in sides]
    result = wholes[0]
    if "⊗" in node.value and len(set(node.value)) > 1:
        raise Misread("add brackets to say whether ⊗ or the entry-wise operation comes first", node.at)
    for place, sign in enumerate(node.value):
        left, right, whole = matrices[place], matrices[place + 1], wholes[place + 1]
        if sign == "⊗":
            binds_tightly = (len(left) > 1 and whole.rows is ONE) or (
                len(right) > 1 and result.columns is ONE
            )
        else:
            binds_tightly = len(left) + len(right) > 2 and _may_conform(left[-1], right[0])
        binds_tightly = binds_tightly or (sign == "⊘" and len(sides[place + 1]) > 1)
        if sign == "⊗":
            result = kronecker(result, whole)
        else:
            result = scope.hadamard(result, reciprocal(whole) if sign == "⊘" else whole)
        if binds_tightly:
            a, b = node.args[place : place + 2]
            message = (
                f"this may be ({{0}}) {sign} ({{1}}), or have ({{2}} {sign} {{3}}) inside: add the brackets"
            )
            near = [
                side.args[end] if side.op in ("run", "product") else side for side, end in ((a, -1), (b, 0))
            ]
            result.flaw = 0
            result = refused(Misread(message, a.end, a, b, *near), result)
    return result


# Powers


def matrix_power(scope: Scope, base: Sketch, exponent: Sketch) -> Sketch:
    sketch = scope.tied(like("mpow", build.mpow, base, exponent), base.rows, base.columns)
    if not exponent.is_scalar:
        sketch.conflict()
    elif not base.is_scalar:
        pending = [exponent]
        while pending:  # an undeclared exponent of a matrix is a whole number
            part = pending.pop()
            pending += part.args if part.role in ("add", "mul", "neg") else ()
            if part.role == "guess":
                scope.guesses[part.name].is_dimension = True
    return sketch


def power(scope: Scope, node: Node) -> Sketch:
    written, exponent = node.args[0], scope.of(node.args[1])
    if scope.is_euler(written):
        sketch = applied("exp", exponent)
        if exponent.is_matrix and may_equal(exponent.rows, exponent.columns):
            message = (
                "e to a matrix power is the matrix exponential, which matcalc lacks; exp({0}) is entry-wise"
            )
            return refused(Misread(message, node.at, unbracketed(node.args[1])), sketch)
        return sketch
    if written.op == "bars" and unbracketed(node.args[1]).is_a("number", 2):
        return matrix_power(scope, bars(scope, written, squared=True), exponent)
    return matrix_power(scope, scope.of(written), exponent)


def entrywise_power(scope: Scope, node: Node) -> Sketch:
    return scope.power(*map(scope.of, node.args))


def prime(scope: Scope, node: Node) -> Sketch:
    return transposed(scope.of(node.args[0]))


def raised_letter(scope: Scope, node: Node) -> Sketch:
    """A^T is a transpose, unless T is a scalar of the problem and the power has a meaning."""
    letter, is_inverse, is_bracketed = node.value
    exponent = node.made("name", value=letter)
    as_power = node.made("^", node.args[0], node.made("neg", exponent) if is_inverse else exponent)
    meaning = scope.name(exponent) if scope.is_known(letter) else None
    is_number = bool(meaning and meaning.is_scalar and not scope.family(meaning))
    if letter == "t" and not scope.is_known(letter):
        is_number = letter in scope.text.usage.names or scope.is_euler(node.args[0])
    if is_number and (is_bracketed or letter == "t" or scope.is_euler(node.args[0])):
        return power(scope, as_power)
    base = scope.of(node.args[0])
    if base.is_plain and letter != "⊤" and (is_number or not scope.is_known(letter)):
        sketch = matrix_power(scope, base, scope.of(as_power.args[1]))
        sketch.flaw += CONFLICT * (letter != "t" and not is_number)
        return sketch
    sketch = transposed(scope.inverse(base) if is_inverse else base)
    is_square = find(base.rows) is find(base.columns)
    if (is_number and is_square) or (letter == "t" and base.is_matrix and may_equal(base.rows, base.columns)):
        message = f"this may be the transpose {{0}}' or the power {{0}}^({letter}): write one of them"
        return refused(Misread(message, node.args[0].end, node.args[0]), sketch, weight=0)
    return sketch


def bars(scope: Scope, node: Node, squared: bool = False) -> Sketch:
    inner = scope.of(node.args[0])
    if inner.is_scalar:
        return applied("abs", inner)
    if inner.is_matrix:
        return scope.square("det", build.det, inner, to_scalar=True)
    sketch = Sketch("norm", build.norm, (inner,))
    message = "bars around a vector may be norm({0}) or the entry-wise abs({0}): write one of them"
    return sketch if squared else refused(Misread(message, node.at, node.args[0]), sketch, weight=3.5)
