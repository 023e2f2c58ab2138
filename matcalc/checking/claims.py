"""Lines of working as people write them: with left sides, chains of =, definitions and LaTeX's layout."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn

from matcalc.errors import LimitError, MatcalcError, ShapeError
from matcalc.limits import MAX_CHARACTERS
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.problem import Problem
from matcalc.terms.walk import is_zero, subterms

MAX_LINES = 200
Label = Literal["function", "differential", "derivative", "same as before"]

_LAYOUT = re.compile(
    r"#.*|&&.*?(?=\\\\|$)|\\(?:begin|end)\{(?:align|aligned|equation|gather|split)\*?\}|\\\[|\\\]|[$&\ufeff]",
    re.MULTILINE,
)
_TOKEN = re.compile(r"\\\\(?:\[\w+\])?|\\[;,]|\\text\{\s*where\s*\}|\bwhere\b|[=<>!:]=|[][(){};=\n]")
_GOES_ON = re.compile(
    r"\s*(?:\\q?quad|\{\}|\s)*(?:[+*@·⊙⊗]|\.\*|\\cdot|\\odot|\\otimes|where\b|\\text\{\s*where)"
)
_UNFINISHED = re.compile(r"[-+*/@=]\s*$")
_DECLARATION = re.compile(r"[\w\s,\[\]]+:\s*\w+(\(.*\))?\s*")
_CONSTANT = re.compile(r"\+\s*(?:\\(?:text|mathrm)\{\s*const\w*\.?\s*\}|const(?:ant)?\b\.?)")
_D = r"(?:\\mathrm\{d\}|\\text\{d\}|d)\s*"
_NAME = r"(?:\\\w+\{\\?\w+\}|\\?\w+)(?:_\{[\w,]+\})?"
_DERIVATIVE = re.compile(
    rf"[∇∂]|\\nabla|\\partial|^(?:grad|deriv|jac)|/\s*{_D}|\\frac\{{{_D}|^{_NAME}['’′](?:\(.*\))?$", re.I
)
_DIFFERENTIAL = re.compile(rf"(?!det|diag|digamma){_D}(?:\\,)?\s*(?:({_NAME})(?:\(.*\))?|\(({_NAME})\))")
_NAMED = re.compile(rf"({_NAME})(?:\[[\w\s,]+\])?")
_CALLED = re.compile(rf"({_NAME})\s*\((?:\s*{_NAME}\s*[,;|]?)+\)")


@dataclass(frozen=True)
class Claim:
    """One formula among the lines."""

    number: int  # of its line, from 1
    term: Term | ShapeError
    label: Label | None = None  # what its left side says that it is
    equals: Term | None = None  # a left side that is itself a formula

    @property
    def is_definition(self) -> bool:
        return self.equals is self.term


@dataclass
class _Statement:
    number: int
    sides: list[str]  # the text between its = signs
    where: str  # definitions that follow it

    def formula(self, place: int) -> str:
        return f"{self.sides[place]} {self.where}".strip()


def _statements(text: str, number: int | None) -> Iterator[_Statement]:
    """Without a `number`, each statement has that of its line in the text."""
    text = _LAYOUT.sub("", text.replace("\r\n", "\n").replace("\r", "\n")) + "\n"
    depth = start = 0
    sides: list[str] = []
    where = first = None
    for token in _TOKEN.finditer(text):
        sign, before = token[0], text[start : token.start()]
        depth += (sign in "([{") - (sign in ")]}")
        if first is None and (before.strip() or sign == "="):
            first = text.count("\n", 0, token.start() - len(before.lstrip())) + 1
        is_end = sign in (";", "\n") or sign.startswith("\\\\")
        goes_on = sign != ";" and (_UNFINISHED.search(before) or _GOES_ON.match(text, token.end()))
        if token.end() < len(text) and (depth > 0 or (is_end and goes_on)):
            continue
        if "where" in sign and where is None:
            where = token.start() - start
        elif sign in ("=", ":=") and where is None:
            sides, start = [*sides, before], token.end()
        elif is_end:
            last, rest = (before, "") if where is None else (before[:where], before[where:])
            tidy = [" ".join(part.replace("\\\\", " ").split()) for part in (*sides, last, rest)]
            if any(tidy):
                yield _Statement(number or first or 1, tidy[:-1], tidy[-1])
            depth, start, sides, where, first = 0, token.end(), [], None, None


def _refuse_equation(number: int) -> NoReturn:
    raise MatcalcError(
        f"line {number} of the claim is an equation to solve: "
        "each line must be the function, its differential or its derivative"
    )


class _Reader:
    def __init__(self, read: Callable[[Any], Term], problem: Problem) -> None:
        self._read, self._problem = read, problem
        self._known = {*problem.symbols, *problem.definitions}
        self._context: list[str] = []  # the declarations and definitions so far
        self._defined: dict[str, int] = {}  # the place among the claims of what each name stands for
        self._about: dict[int, str] = {}  # the name whose differential a claim's left side is
        self.claims: list[Claim] = []

    def term(self, text: str, number: int) -> Term | ShapeError:
        try:
            return self._read(";\n".join([*self._context, _CONSTANT.sub("", text)]))
        except ShapeError as error:
            return error
        except MatcalcError as error:
            raise type(error)(f"line {number} of the claim: {error}") from None

    def _is_new_name(self, left: str) -> bool:
        found = _NAMED.fullmatch(left)
        return found is not None and found[1] not in self._problem.symbols and not found[1].isdigit()

    def _label(self, left: str) -> Label | None:
        if not left:
            return "same as before"
        if _DERIVATIVE.search(left):
            return "derivative"
        if left not in self._known and (found := _DIFFERENTIAL.fullmatch(left)):
            self._about[len(self.claims)] = found[1] or found[2]
            return "differential"
        called = _CALLED.fullmatch(left)
        name = called[1] if called else left
        is_own = name == self._problem.name or (called and len(name) == 1)
        return "function" if is_own and name not in self._known else None

    def _define(self, left: str, statement: _Statement, label: Label | None) -> None:
        """What a name stands for may be readable only where it is used, as when it holds a sum's index."""
        try:
            term = self.term(statement.formula(1), statement.number)
        except MatcalcError:
            if label:
                raise
        else:
            self._defined[left] = len(self.claims)
            self.claims.append(Claim(statement.number, term, label))
        self._context.append(f"{left} = {statement.sides[1]}")

    def _opening(self, left: str, statement: _Statement, is_last: bool) -> None:
        """What a left side makes of its formula. A name such as dz or grad1 may yet be a definition."""
        number, label = statement.number, self._label(left)
        is_name = self._is_new_name(left) and (left.isidentifier() or not label)
        is_free = self._about.get(len(self.claims)) not in self._problem.symbols
        if is_name and is_free and not is_last and left not in self._defined:
            self._define(left, statement, label)
            return
        term = self.term(statement.formula(1), number)
        other = None if label or is_name else self.term(left, number)
        if isinstance(other, ShapeError):
            term, other = other, None
        if other and (is_zero(other) or other.op == "symbol"):
            _refuse_equation(number)
        self.claims.append(Claim(number, term, label, other))

    def take(self, statement: _Statement, is_last: bool) -> None:
        number, (left, *rights) = statement.number, statement.sides
        if not rights and _DECLARATION.fullmatch(left):
            self._context.append(left)
        elif not rights:
            self.claims.append(Claim(number, self.term(statement.formula(0), number)))
        else:
            self._opening(left, statement, is_last)
            for place in range(2, len(statement.sides)):
                self.claims.append(
                    Claim(number, self.term(statement.formula(place), number), "same as before")
                )

    def _used(self) -> dict[str, int]:
        """A name that a later line uses was a definition. Any other was a label, and its line is checked."""
        terms = [claim.term for claim in self.claims if isinstance(claim.term, Term)]
        named = [part for part in subterms(*terms) if part.op == "named"]
        uses = {*(part.arg for part in named), *(part.name for part in named), *self._problem.definitions}
        is_cut_short = len(terms) < len(self.claims)  # a line that does not conform may hold the only use
        return {
            name: place
            for name, place in self._defined.items()
            if name in uses
            or self.claims[place].term in uses
            or (is_cut_short and not self.claims[place].label)
        }

    def settled(self) -> Iterator[Claim]:
        used = self._used()
        for place, claim in enumerate(self.claims):
            term, about = claim.term, self._about.get(place, "")
            if isinstance(term, ShapeError):
                yield claim
            elif term.op == "equation":
                _refuse_equation(claim.number)
            elif any(part.op == "d" and part.arg.has("d") for part in subterms(term)):
                raise MatcalcError(f"line {claim.number} of the claim holds a second differential")
            elif about in (*used, *self._known) and (term.has("d") or is_zero(term)):
                subject = self.term(about, claim.number)
                yield Claim(
                    claim.number, term, equals=build.d(subject) if isinstance(subject, Term) else None
                )
            elif place in used.values():
                yield Claim(claim.number, term, equals=term)
            else:  # in a backward pass, dW is the gradient by W
                yield replace(claim, label="derivative") if about in self._problem.symbols else claim


def read_claims(claim: Any, read: Callable[[Any], Term], problem: Problem) -> list[Claim]:
    """A definition comes back as a claim that equals itself, so that a line after it can go on from it."""
    is_list = isinstance(claim, list | tuple)
    items: Sequence[Any] = claim if is_list else [claim]
    if sum(len(item) for item in items if isinstance(item, str)) > MAX_CHARACTERS:
        raise LimitError(f"the claim is longer than the limit of {MAX_CHARACTERS:,} characters")
    pending: list[tuple[int, Any]] = []
    for number, item in enumerate(items, 1):
        found = _statements(item, number if is_list else None) if isinstance(item, str) else [item]
        pending += [(number, statement) for statement in found]
    if (
        sum(len(part.sides) - 1 or 1 if isinstance(part, _Statement) else 1 for _, part in pending)
        > MAX_LINES
    ):
        raise LimitError(f"the claim has more than the limit of {MAX_LINES} lines")
    reader = _Reader(read, problem)
    for place, (number, part) in enumerate(pending, 1):
        if isinstance(part, _Statement):
            reader.take(part, is_last=place == len(pending))
        else:
            try:
                reader.claims.append(Claim(number, read(part)))
            except ShapeError as error:
                reader.claims.append(Claim(number, error))
    if not reader.claims:
        raise MatcalcError("the claim is empty: give a formula for the derivative, or lines of working")
    return list(reader.settled())
