"""The strict notation, with declared names."""

import re
from fractions import Fraction
from typing import Any

from matcalc.errors import NotationError
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, ONE, PI, Shape, Term, number
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.problem import Problem
from matcalc.terms.walk import free_indices

_TOKEN = re.compile(r"\s*(\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|[^\W\d]\w*|\.[*/^]|==|\S)")
_BINDING = {"==": 1, "+": 2, "-": 2, "*": 3, "/": 3, "\\": 3, ".*": 3, "./": 3}
_OPERATORS: dict[str, Any] = {
    "==": build.equation, "+": build.add, "-": build.sub, "*": build.mul, "/": build.divide,
    "\\": lambda a, b: build.mul(build.inv(a), b), ".*": build.hadamard,
    "./": lambda a, b: build.divide(a, b) if b.is_scalar else build.hadamard(a, build.power(b, MINUS_ONE)),
    "^": build.mpow, ".^": build.power, "'": build.transpose, "neg": build.neg,
}  # fmt: skip
_CALLS = "tr det logdet inv adj chol pinv sym tril triu diag norm norm1 kron vec commutation eye ones zeros"
_CALLS += " sqrt polygamma softmax logsumexp d"


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN.findall(text)[::-1]

    def peek(self) -> Any:
        return self.tokens[-1] if self.tokens else None

    def take(self, expected: str | None = None) -> Any:
        if not self.tokens or expected not in (None, self.peek()):
            raise NotationError(f"expected {expected or 'more'}, found {self.peek()}")
        return self.tokens.pop()

    def items(self, closer: str | None) -> list[Any]:
        found = [self.expression()]
        while self.peek() == ",":
            self.take()
            found.append(self.expression())
        if closer or self.tokens:
            self.take(closer or "the end")
        return found

    def expression(self, floor: int = 0) -> Any:
        left = self.signed(self.postfix)
        while _BINDING.get(self.peek(), 0) > floor:
            operator = self.take()
            left = (operator, left, self.expression(_BINDING[operator]))
        return left

    def signed(self, operand: Any) -> Any:
        return ("neg", self.take() and self.signed(operand)) if self.peek() == "-" else operand()

    def postfix(self) -> Any:
        node = self.primary()
        while self.peek() in ("'", "^", ".^", "["):
            operator = self.take()
            if operator == "[":
                node = ("entry", node, *self.items("]"))
            else:
                node = ("'", node) if operator == "'" else (operator, node, self.signed(self.primary))
        return node

    def primary(self) -> Any:
        token = self.take()
        if token == "(":
            return self.items(")")[0]
        if token[0].isdigit():
            return ("number", Fraction(token))
        if not token.isidentifier():
            raise NotationError(f"unexpected {token}")
        return ("call", token, *self.items(self.take() and ")")) if self.peek() == "(" else ("name", token)


class _Reader:
    def __init__(self, problem: Problem | None = None) -> None:
        self.symbols = dict(problem.symbols) if problem else {}
        self.definitions = dict(problem.definitions) if problem else {}
        self.trees: dict[str, Any] = {}
        self.memo: dict[Any, Term] = {}
        self.free: dict[str, Any] = {i.name: [i.arg] for i in free_indices(problem.term)} if problem else {}
        self.scope: dict[str, Any] = {}

    def size(self, tree: Any) -> Term:
        for name in re.findall(r"'name', '(\w+)'", str(tree)):
            self.symbols.setdefault(name, build.dimension(name))
        return build.size(self.term(tree))

    def declare(self, names: str, kind_text: str) -> None:
        tree = _Parser(kind_text).expression()
        kind, sizes = tree[1], [self.size(size) for size in tree[2:]]
        shape = [*sizes, ONE, ONE] if kind in ("scalar", "vector", "positive", "dimension") else sizes * 2
        for item in _Parser(names).items(None):
            name, family = (item[1][1], item[2:]) if item[0] == "entry" else (item[1], ())
            general: Any = "general" if kind in ("scalar", "vector", "matrix") else kind
            self.symbols[name] = build.symbol(
                name, (shape[0], shape[1]), general, tuple(map(self.size, family))
            )

    def subscript(self, tree: Any, extent: Term) -> Term:
        if tree[0] != "name":
            return self.term(tree)
        cell = self.scope.get(tree[1]) or self.free.setdefault(tree[1], [None])
        cell[0] = cell[0] or extent
        return build.index(tree[1], cell[0])

    def name(self, name: str) -> Term:
        if cell := self.scope.get(name) or self.free.get(name):
            return build.index(name, cell[0] or ONE)
        if name in self.trees:
            key = (name, tuple((n, cell[0]) for n, cell in self.scope.items()))
            if key not in self.memo or any(extent is None for _, extent in key[1]):
                self.memo[key] = self.definitions[name] = build.named(name, self.term(self.trees[name]))
            return self.memo[key]
        if found := self.definitions.get(name) or self.symbols.get(name) or (name == "pi" and PI):
            return found
        raise NotationError(f"{name} is not declared")

    def call(self, name: str, *args: Any) -> Term:
        if name == "sum" and len(args) > 1:
            outer, cell = self.scope, [self.size(args[2]) if len(args) > 2 else None]
            self.scope = {**outer, args[1][1]: cell}
            if cell[0] is None:
                self.term(args[0])
            body, self.scope = self.term(args[0]), outer
            if cell[0] is None:
                raise NotationError(f"the range of {args[1][1]} is not known")
            return build.summation(body, build.index(args[1][1], cell[0]))
        result: Term
        if name in ("softmax", "logsumexp") and len(args) == 2:
            result = getattr(build, name)(self.term(args[0]), args[1][1])
        elif name in ("eye", "ones", "zeros", "commutation"):
            result = getattr(build, name)(*map(self.size, args))
        elif name in FUNCTIONS:
            result = build.apply(name, self.term(*args))
        elif name == "sum" or name in _CALLS.split():
            result = getattr(build, "total" if name == "sum" else name)(*map(self.term, args))
        else:
            raise NotationError(f"{name} is not a function")
        return result

    def term(self, tree: Any) -> Term:
        head, first, *rest = tree
        if head == "number":
            return number(first)
        if head in ("name", "call"):
            return self.name(first) if head == "name" else self.call(first, *rest)
        if head == "entry":
            owner = self.term(first)
            if owner.op == "symbol" and owner.data.family:
                return build.member(owner, *map(self.subscript, rest, owner.data.family))
            extents = owner.shape[::-1] if owner.is_row and len(rest) == 1 else owner.shape
            return build.entry(owner, *map(self.subscript, rest, extents))
        result: Term = _OPERATORS[head](*map(self.term, (first, *rest)))
        return result

    def statements(self, text: str) -> Term:
        tree = None
        for statement in re.split(r"[;\n]", re.sub(r"#.*", "", text)):
            if ":" in statement:
                self.declare(*statement.split(":", 1))
            elif found := re.fullmatch(r"\s*(?:(\w+)\s*=(?!=))?(.*\S)\s*", statement):
                tree = self.trees[found[1]] = _Parser(found[2]).items(None)[0]
        if tree is None:
            raise NotationError("there is no expression")
        return self.term(tree)


def read(text: str) -> Problem:
    reader = _Reader()
    return Problem(reader.statements(text), reader.symbols, reader.definitions)


def read_in(problem: Problem, text: str, shape: Shape | None = None) -> tuple[Term, Problem]:
    reader = _Reader(problem)
    term = reader.statements(text)
    return term, Problem(problem.term, reader.symbols, problem.definitions, problem.inferred, problem.name)
