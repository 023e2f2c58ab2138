"""A text as its statements: where each ends, which notation it is in, and what it names."""

import re
from collections.abc import Container, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from matcalc.reading.declarations import declared, enter, is_declaration, membership
from matcalc.reading.lexer import END, Token, paired, scan
from matcalc.reading.parser import parse
from matcalc.reading.roles import assign_roles
from matcalc.reading.spellings import FONTS, FUNCTION_NAMES, GREEK, LAYOUT, SIGNS
from matcalc.reading.syntax import Misread, Statement, nodes
from matcalc.reading.words import (
    INDEX_LETTERS,
    Vocabulary,
    split_words,
    subscript_letters,
    subscripts,
    whole_sum_signs,
)
from matcalc.terms.core import Term
from matcalc.terms.walk import free_indices

Span = tuple[int, int]

_COMMENT = re.compile(
    r'(?<!\\)#.*|(?:^|(?<=;))[ \t]*%.*|(?<=\s)%+ *[A-Za-z]{3}.*|"""[\s\S]*?"""|^```.*', re.MULTILINE
)
_BOUNDARY = re.compile(r"\\begin\b|\\end\b|\\[\[\]()]|\\.|\$\$?|[(\[{)\]};]|\n\s*", re.DOTALL)
_GOES_ON = re.compile(r"(?:[-+*/^=@,·⋅×−⊙⊗]|\\cdot|\\times|\.\.\.)\s*\Z")
_CARRIES_ON = re.compile(r"\s*(?:[+*/@·⋅×⊙⊗]|\.[*/]|\\cdot\b|\\times\b|where\s)")
_MINUS = re.compile(r"\s*[-−–]")
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|[,;!|{])")
_BRACED_SCRIPT = re.compile(r"[\^_]\{")
_IN_A_NAME = ("WORD", "NAME", "NUMBER", "UNDER", "OPEN", "CLOSE", "COMMA")
_JOINERS = ("where", "with", "and")


def without_comments(text: str) -> str:
    """With every character where it was."""
    return _COMMENT.sub(lambda comment: re.sub(".", " ", comment[0]), text)


def spans(text: str) -> list[Span]:
    """A statement ends at a ; or a new line, unless a bracket is open or an operator carries it on."""
    found: list[Span] = []
    start, depth, in_dollars = 0, 0, False
    for mark in [*_BOUNDARY.finditer(text), None]:
        sign, end = (mark[0].strip() or "\n", mark.start()) if mark else (";", len(text))
        if sign[0] == "$":
            in_dollars = not in_dollars
        elif sign in ("(", "[", "{", "\\[", "\\(", "\\{", "\\begin"):
            depth += 1
        elif sign in (")", "]", "}", "\\]", "\\)", "\\}", "\\end"):
            depth = max(depth - 1, 0)
        elif not mark or (sign in ";\n" and not depth and not in_dollars):
            written = text[start:end]
            if mark and sign == "\n" and _continues(written, text, end):
                continue
            if written.strip():
                found.append((start, end))
            start = mark.end() if mark else end
    return found


def _continues(written: str, text: str, end: int) -> bool:
    tail = written.rstrip()[-8:]
    if not tail or is_declaration(written[:200]):
        return False
    if _GOES_ON.search(tail) or _CARRIES_ON.match(text, end):
        return True
    return (
        bool(_MINUS.match(text, end)) and "=" not in written and "\\in" not in written and "∈" not in written
    )


def take_declarations(text: str, found: list[Span], symbols: dict[str, Term]) -> list[Span]:
    """Enter the declarations among the statements, and return the others."""
    others = []
    for start, end in found:
        if not is_declaration(statement := text[start:end]):
            others.append((start, end))
            continue
        try:
            new = declared(statement)
        except Misread as error:
            raise Misread(error.message, start + error.at) from None
        enter(symbols, new, end - len(statement.lstrip()))
    return others


def _is_latex(written: str, at: int, symbols: Mapping[str, Term]) -> bool:
    """X\\beta is a product in LaTeX and a solve in MATLAB; the rest of the text must tell which."""
    if "$" in written or _BRACED_SCRIPT.search(written):
        return True
    solves = []
    for command in _COMMAND.finditer(written):
        name, before = (
            command[0][1:],
            re.search(r"(\w+|[)'\]])\s*\Z", written[max(command.start() - 40, 0) : command.start()]),
        )
        if not before:
            return True
        if name in symbols or name in GREEK or name in FUNCTION_NAMES:
            solves.append((before[1], command))
        elif command[0] in SIGNS or command[0] in FONTS or command[0] in LAYOUT or name.startswith("var"):
            return True
    greek = [(left, command) for left, command in solves if command[0][1:] in GREEK]
    if not greek or "^" in written and "*" not in written:
        return bool(solves) and "*" not in written and "^" in written
    for left, command in greek:
        name, owner = command[0][1:], symbols.get(left)
        is_square = bool(owner and owner.is_square and not owner.is_scalar)
        if "*" in written and (
            is_square or re.search(rf"(?<![\\\w]){name}\b", written) or (name in symbols and not owner)
        ):
            return False
        if is_square or "*" in written and not owner:
            message = (
                f"this may be the product with {name} in LaTeX or the solve inv(...)*{name}: write * or inv"
            )
            raise Misread(message, at + command.start())
    return True


class _Written(NamedTuple):
    head: list[Token]  # before the =
    body: list[Token]


def _outermost(tokens: list[Token]) -> Iterator[tuple[int, Token]]:
    depth = 0
    for place, token in enumerate(tokens):
        depth -= token.type == "CLOSE" or (depth > 0 and token.is_a("ANGLE", ">"))
        if not depth:
            yield place, token
        depth += token.type == "OPEN" or token.is_a("ANGLE", "<")


def _is_joiner(token: Token, known: Container[str]) -> bool:
    return token.type == "WORD" and token.value in _JOINERS and token.value not in known


def _ends_clause(outer: list[Token], start: int, place: int, known: Container[str]) -> bool:
    token, following = outer[place], (outer[place + 1 : place + 2] or [END])[0]
    if token.type == "BREAK":
        return following.type not in ("TIMES", "SIGN", "RELATION")
    if token.type not in ("COMMA", "STOP"):
        return _is_joiner(token, known)
    if following is END or following.type == "BREAK" or _is_joiner(following, known):
        return True
    relation = next((later.value for later in outer[place : place + 40] if later.type == "RELATION"), None)
    lists_names = relation == "in" and all(t.type in _IN_A_NAME for t in outer[start:place])
    return token.type == "COMMA" and relation is not None and not lists_names


def _clauses(tokens: list[Token], known: Container[str]) -> list[list[Token]]:
    """The parts of `f = ..., where r = ..., s = ...` or of aligned lines, with the main one last."""
    if not any(token.type in ("BREAK", "COMMA", "STOP") or token.value in _JOINERS for token in tokens):
        return [tokens] if tokens else []
    found = list(_outermost(tokens))
    outer = [token for _, token in found]
    clauses: list[list[Token]] = []
    start, first, main = 0, 0, None
    for count, (place, token) in enumerate([*found, (len(tokens), END)]):
        if token is END or _ends_clause(outer, first, count, known):
            if clause := [t for t in tokens[start:place] if t.type != "BREAK"]:
                clauses.append(clause)
            if main is None and clauses and token.value in ("where", "with"):
                main = len(clauses) - 1
            start, first = place + 1, count + 1
    if main is not None:
        clauses.append(clauses.pop(main))
    return clauses


def _in_order_of_use(statements: list[Statement]) -> list[Statement]:
    """Papers define a name after `where` whether or not the definitions before it need it."""
    by_name = {statement.name: statement for statement in statements[:-1]}
    uses = {
        name: [n.value for n in nodes(statement.body) if n.op in ("name", "call") and n.value in by_name]
        for name, statement in by_name.items()
    }
    try:
        ordered = [by_name[name] for name in TopologicalSorter(uses).static_order()]
    except CycleError:
        return statements
    return [*ordered, statements[-1]] if len(ordered) + 1 == len(statements) else statements


def _split_head(tokens: list[Token]) -> _Written:
    for place, token in _outermost(tokens):
        if token.is_a("RELATION", "="):
            if place + 1 == len(tokens):
                raise Misread("the expression ends too soon: expected something after =", token.end)
            return _Written(tokens[:place], tokens[place + 1 :])
    return _Written([], tokens)


class _Head(NamedTuple):
    name: str | None
    indices: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()


_NAMING = re.compile(r" ([^\W\d]\w*?)(?:_([a-z])| _((?: [\w,]+)+))?(?: \[([\w ,]+)\))?(?: \((.*)\))?")
_DIFFERENTIAL = re.compile(r" d \w+| frac d ?\w+ d ?\w+| d ?\w+ / d ?\w+")


def _is_label(head: list[Token], spelled: str, names: Vocabulary) -> bool:
    """A left side such as ∂f/∂x, dL or log p(x | θ), which only says what the expression is."""
    if any(token.is_a("OTHER", "∂") for token in head[:4]) or _DIFFERENTIAL.fullmatch(spelled):
        return True
    logarithm = re.match(r" (?:log|ln) ([^\W\d]\w*) [(_]", spelled)
    return bool(logarithm and logarithm[1] not in names.known and logarithm[1] not in FUNCTION_NAMES)


def _head(written: _Written, names: Vocabulary) -> _Head | None:
    """What stands before an =, if it names the expression after it."""
    shown = [token for token in written.head if token.value != "{"]
    spelled = "".join(")" if token.type == "CLOSE" else f" {token.value}" for token in shown)
    if not written.head or _is_label(written.head, spelled, names):
        return _Head(None)
    found = _NAMING.fullmatch(spelled)
    if not found or (found[5] is not None and (found[1] in FUNCTION_NAMES or found[1] in names.ranks)):
        return None
    label, indices = "", re.findall(r"\w+", found[4] or "")
    for part in re.findall(r"\w+", found[2] or found[3] or ""):
        if names.indices and set(part) <= subscript_letters(written.body) & (names.indices | INDEX_LETTERS):
            indices += part
        else:
            label += part
    names.indices.update(indices)
    name = f"{found[1]}_{label}" if label else found[1]
    return _Head(names.find(name) or name, tuple(indices), tuple(re.findall(r"\w+", found[5] or "")))


def _is_equation(head: _Head, tokens: list[Token], names: Vocabulary) -> bool:
    """Whether the name before the = of a constraint is rather its left side, as in x = y or Ax = b."""
    name = head.name or ""
    if name in names.ranks:
        return True
    return len(tokens) == 1 and name[:1] != "d" and len(name) > 1 and all(c in names.known for c in name)


def _declare_members(tokens: list[Token], symbols: dict[str, Term], names: Vocabulary) -> bool:
    place = next((place for place, token in _outermost(tokens) if token.is_a("RELATION", "in")), None)
    if place is None:
        return False
    members = [
        t
        for t in subscripts(
            [t.made("NAME", t.value) if t.type == "WORD" else t for t in tokens[:place]], names
        )
        if t.type != "COMMA"
    ]
    if not members or place + 1 == len(tokens) or any(t.type != "NAME" for t in members):
        raise Misread("expected names before ∈ and a space such as ℝ^n after it", tokens[place].at)
    enter(symbols, membership([t.value for t in members], tokens[place + 1 :]), tokens[0].at)
    return True


def _vocabulary(latex: bool, symbols: Mapping[str, Term], definitions: Mapping[str, Term]) -> Vocabulary:
    shapes = {name: term for name, term in definitions.items()} | dict(symbols)
    families = {name for name, term in symbols.items() if term.data.family}
    families |= {name for name, term in definitions.items() if free_indices(term)}
    ranks = {name: 0 if t.is_scalar else 1 if t.is_column or t.is_row else 2 for name, t in shapes.items()}
    dimensions = {name for name, term in symbols.items() if term.data.kind == "dimension"}
    return Vocabulary(latex, set(shapes), ranks, families, dimensions)


def mathematics(
    text: str,
    found: list[Span],
    symbols: dict[str, Term],
    definitions: Mapping[str, Term],
    free: list[str],
    is_further: bool,
) -> tuple[list[Statement], Vocabulary]:
    """The statements of any notation but array code. `symbols` gains those declared with ∈."""
    written = [text[start:end] for start, end in found]
    suspect = [("\\" in w or "$" in w or "{" in w) for w in written]
    latex = any(
        may and _is_latex(w, span[0], symbols) for may, w, span in zip(suspect, written, found, strict=True)
    )
    names = _vocabulary(latex, symbols, definitions)
    clauses = [clause for span in found for clause in _clauses(scan(text, *span, latex), names.known)]
    count = len(symbols)
    clauses = [clause for clause in clauses if not _declare_members(clause, symbols, names)]
    names = names if count == len(symbols) else _vocabulary(latex, symbols, definitions)
    names.indices.update(free)
    if latex or not text.isascii():
        clauses = [whole_sum_signs(clause, names.known) for clause in clauses]
    parts = [_split_head(clause) for clause in clauses]
    for part in parts:
        names.notice(part.body)
    heads = []
    for place, (head, body) in enumerate(parts):
        is_last = place + 1 == len(parts)
        named = _head(parts[place], names)
        if is_last and (named is None or (is_further and _is_equation(named, head, names))):
            named, parts[place] = _Head(None), _Written([], clauses[place])
            names.notice(head)
        elif not is_last:
            if named is None or named.name is None:
                message = "only the last statement is the expression: write the others as name = ..., or join the lines"
                raise Misread(message, (head or body)[0].at)
            names.define(named.name, bool(named.indices), named.parameters)
        heads.append(named)
    statements = []
    for named, (_, body) in zip(heads, parts, strict=True):
        tokens = split_words(paired(body), names)
        if any(token.type == "UNDER" for token in tokens) or latex or not text.isascii():
            tokens = subscripts(tokens, names)
        statements.append(Statement(parse(assign_roles(tokens, names)), *named))
    return _in_order_of_use(statements) if len(clauses) > len(found) else statements, names
