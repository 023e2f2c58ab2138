"""The whole of reading: text to statements, to the likeliest sketch, to a term."""

import re
from collections.abc import Mapping
from functools import cache, partial

from matcalc.errors import LimitError, NotationError, ShapeError
from matcalc.limits import MAX_CHARACTERS, MAX_NESTING, guarded
from matcalc.reading.inference.dimensions import name_sizes
from matcalc.reading.inference.search import Reading, likeliest
from matcalc.reading.meaning import indexing, operators
from matcalc.reading.meaning.calls import MATHEMATICS, call
from matcalc.reading.meaning.scope import Rule, Text
from matcalc.reading.parsing.code import code, is_code
from matcalc.reading.parsing.mathematics import mathematics
from matcalc.reading.parsing.spellings import check_variants
from matcalc.reading.parsing.statements import spans, take_declarations, without_comments
from matcalc.reading.parsing.syntax import Misread, too_deep
from matcalc.terms import build
from matcalc.terms.core import ZERO, Shape, Term
from matcalc.terms.problem import Problem
from matcalc.terms.text import declaration
from matcalc.terms.walk import free_indices, subterms

_NOTHING = Problem(ZERO, {})
_LINE_END = re.compile(r"\r\n?|[\u2028\u2029]")
_MATHEMATICS: dict[str, Rule] = {
    "number": operators.literal,
    "name": indexing.whole_name,
    "option": operators.option,
    "keyword": operators.unexpected,
    "group": operators.group,
    "relation": operators.relation,
    "add": operators.add,
    "neg": operators.negation,
    "run": operators.run,
    "product": operators.product,
    "infix": operators.infix,
    "frac": operators.fraction,
    "^": operators.power,
    ".^": operators.entrywise_power,
    "^T": operators.raised_letter,
    "'": operators.prime,
    "bars": operators.bars,
    "unbracketed": operators.unbracketed_function,
    "subscript": indexing.subscript,
    "sum": indexing.summation,
    "call": partial(call, MATHEMATICS),
}


@cache
def _array_code() -> Mapping[str, Rule]:
    from matcalc.reading.meaning import arrays, broadcasting

    operation = broadcasting.operation
    own = {"broadcast": operation, "@": operation, "subscript": broadcasting.item}
    return {**_MATHEMATICS, **own, "call": partial(call, arrays.ARRAYS)}


def _check_nesting(term: Term) -> None:
    if term.depth > MAX_NESTING:
        depths: dict[Term, int] = {}
        for part in subterms(term):
            depths[part] = (part.op != "named") + max((depths[arg] for arg in part.args), default=0)
        if depths[term] > MAX_NESTING:
            too_deep()


def _check_indices(term: Term) -> None:
    if term.has("sum") and (free := {index.name for index in free_indices(term)}):
        for part in subterms(term):
            if part.op == "sum" and (name := part.args[1].name) in free:
                raise NotationError(
                    f"the index {name} is summed in one place and used outside any sum in another: "
                    "put that term inside the sum, with brackets, or give it another index"
                )


def _check_numbered(reading: Reading, numbered: Mapping[str, tuple[str, int]]) -> None:
    """x_1 is a name of its own, unless it may as well be an entry or a member of x."""
    scope = reading.scope
    for name, (stem, at) in numbered.items():
        if name in scope.guesses and (stem in scope.symbols or stem in scope.text.symbols):
            owner = scope.symbol(stem)
            if scope.family(owner) or (scope.symbols[name].is_scalar and not owner.is_scalar):
                message = f"{name} may be a name or a part of {stem}: declare it, or index from {stem}[0]"
                raise Misread(message, at)


def _check_last_line(reading: Reading, source: str) -> None:
    """A last line that begins with a minus may be the end of the definition above it."""
    statements = reading.scope.text.statements
    if len(statements) > 1 and not statements[-1].name:
        before, last = statements[-2].body, statements[-1].body
        is_unused = reading.scope.named.get(len(statements) - 2) in reading.unused
        if is_unused and re.fullmatch(r"\s*\n\s*[-−–]", source[before.end : last.at + 1]):
            message = "this line may carry on the one above or stand alone: join them, or put ; between"
            raise Misread(message, last.at)


def _built(reading: Reading) -> tuple[Term, dict[str, Term]]:
    """The expression and the definitions."""
    scope = reading.scope
    try:
        definitions = {}
        for place in sorted(scope.named):
            if (term := scope.named[place].built()).op == "named":
                definitions[term.name] = term
        return reading.result.built(), definitions
    except ShapeError as error:
        if not scope.guesses:
            raise
        guessed = [declaration(guess.symbol()) for guess in list(scope.guesses.values())[:12]]
        raise ShapeError(f"{error} (the undeclared names were taken as {'; '.join(guessed)})") from None


def _read(problem: Problem, source: str, shape: Shape | None) -> tuple[Term, Problem]:
    symbols, free = dict(problem.symbols), free_indices(problem.term)
    check_variants(source)
    found = take_declarations(source, spans(source), symbols)
    numbered: Mapping[str, tuple[str, int]] = {}
    if in_code := any(is_code(source[start:end]) for start, end in found):
        statements, bold = code(source, found, symbols.keys() | problem.definitions.keys()), set[str]()
    else:
        statements, names = mathematics(source, found, symbols, None if problem is _NOTHING else problem)
        bold, numbered = names.bold, names.numbered
    if not statements:
        raise NotationError("there is no expression: the last statement of a problem is its formula")
    text = Text(statements, symbols, problem.definitions, free, in_code, bold)
    reading = likeliest(text, _array_code() if in_code else _MATHEMATICS, shape)
    _check_numbered(reading, numbered)
    _check_last_line(reading, source)
    sizes = name_sizes(reading)
    term, definitions = _built(reading)
    _check_nesting(term)
    _check_indices(term)
    guessed = [guess.symbol() for guess in reading.scope.guesses.values()]
    new = {symbol.name: symbol for symbol in guessed + sizes}
    symbols = {name: symbol for name, symbol in symbols.items() if name not in definitions} | new
    if problem is _NOTHING:
        return term, Problem(term, symbols, definitions, frozenset(new), statements[-1].name or problem.name)
    if term is ZERO and shape:
        term = build.zeros(*shape)
    symbols = {**problem.symbols, **symbols}
    return term, Problem(
        problem.term, symbols, problem.definitions, problem.inferred.union(new), problem.name
    )


def read_in(problem: Problem, text: str, shape: Shape | None = None) -> tuple[Term, Problem]:
    """Further text under a problem's symbols, definitions and free indices.

    The problem comes back with any new symbols. `shape` settles what it can, such as the size of I.
    """
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"the text has {len(text):,} characters, more than the limit of {MAX_CHARACTERS:,}")
    text = _LINE_END.sub("\n", text.removeprefix("\ufeff"))
    try:
        with guarded():
            return _read(problem, without_comments(text), shape)
    except Misread as error:
        raise error.located(text) from None
    except RecursionError:
        too_deep()


def read(text: str) -> Problem:
    """A whole problem, in any notation."""
    return read_in(_NOTHING, text)[1]
