"""Lines of working as people write them: with left sides, chains of =, definitions and LaTeX's layout."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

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
_DIFFERENTIAL = re.compile(rf"{_D}(?:\\,)?\s*(?:({_NAME})(?:\(.*\))?|\(({_NAME})\))")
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
    where: str = ""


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


class _Reader:
    def __init__(self, read: Callable[[Any], Term], problem: Problem) -> None:
        self._read, self._problem = read, problem
        self._context: list[str] = []  # the declarations and definitions so far
        self._defined: dict[str, int] = {}  # the place among the claims of what each name stands for
        self._about: dict[int, str] = {}  # the name whose differential a claim's left side is
        self.claims: list[Claim] = []

    def term(self, text: str, number: int) -> Term | ShapeError:
        try:
            return self._read("\n".join([*self._context, _CONSTANT.sub("", text)]))
        except ShapeError as error:
            return error
        except MatcalcError as error:
            raise type(error)(f"line {number} of the claim: {error}") from None

    def _opening(self, left: str, statement: _Statement, is_last: bool) -> Claim:
        """What a left side makes of the formula after it."""
        number, known = statement.number, {*self._problem.symbols, *self._problem.definitions}
        term = self.term(f"{statement.sides[1]} {statement.where}", number)
        if not left:
            return Claim(number, term, "same as before")
        if _DERIVATIVE.search(left):
            return Claim(number, term, "derivative")
        if (
            left not in known
            and (found := _DIFFERENTIAL.fullmatch(left))
            and not left.startswith(("det", "diag"))
        ):
            self._about[len(self.claims)] = found[1] or found[2]
            return Claim(number, term, "differential")
        found = _NAMED.fullmatch(left) or _CALLED.fullmatch(left)
        name = found[1] if found else ""
        if name == self._problem.name and name not in known:
            return Claim(number, term, "function")
        if _NAMED.fullmatch(left) and name not in known and not name.isdigit():
            if name not in self._defined and not is_last:
                self._defined[name] = len(self.claims)
                self._context.append(f"{left} = {statement.sides[1]}")
            return Claim(number, term)
        if name and len(name.lstrip("\\")) == 1 and name not in known and not name.isdigit():
            return Claim(number, term, "function")
        other = self.term(left, number)
        if isinstance(other, ShapeError):
            return Claim(number, other)
        if is_zero(other) or other.op == "symbol":
            raise MatcalcError(
                f"line {number} of the claim is an equation to solve: "
                "each line must be the function, its differential or its derivative"
            )
        return Claim(number, term, equals=other)

    def take(self, statement: _Statement, is_last: bool) -> None:
        left, *rights = statement.sides
        if not rights and _DECLARATION.fullmatch(left):
            self._context.append(left)
        elif not rights:
            self.claims.append(
                Claim(statement.number, self.term(f"{left} {statement.where}", statement.number))
            )
        else:
            self.claims.append(self._opening(left, statement, is_last))
            for right in rights[1:]:
                term = self.term(f"{right} {statement.where}", statement.number)
                self.claims.append(Claim(statement.number, term, "same as before"))

    def settled(self) -> list[Claim]:
        """A name that a later line uses was a definition. Any other was a label, and its line is checked."""
        terms = [claim.term for claim in self.claims if isinstance(claim.term, Term)]
        parts = set(subterms(*terms))
        used = {part.arg for part in parts if part.op == "named"} | {p.name for p in parts if p.op == "named"}
        is_readable = len(terms) == len(self.claims)
        defining = {
            name: place
            for name, place in self._defined.items()
            if name in used or self.claims[place].term in used or not is_readable
        }
        claims = []
        for place, claim in enumerate(self.claims):
            name = self._about.get(place)
            if name and name in (*defining, *self._problem.definitions, *self._problem.symbols):
                subject = self.term(name, claim.number)
                claim = replace(
                    claim, label=None, equals=build.d(subject) if isinstance(subject, Term) else None
                )
            elif place in defining.values() and isinstance(claim.term, Term):
                claim = replace(claim, equals=claim.term)
            claims.append(claim)
        return claims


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
    return reader.settled()
