"""Matching the left side of a rule against a term, and building its right side."""

from collections.abc import Callable, Iterator, Sequence

from matcalc.book.rule import Rule
from matcalc.errors import MatcalcError
from matcalc.limits import spend
from matcalc.terms import build, properties
from matcalc.terms.core import ONE, ZERO, Term
from matcalc.terms.replace import rebuild, substitute
from matcalc.terms.walk import bare, cached, subterms

Binding = dict[Term, Term]
Canonical = Callable[[Term], Term]

_KINDS: dict[str, Callable[[Term], bool]] = {
    "general": lambda term: True,
    "positive": properties.is_positive,
    "symmetric": properties.is_symmetric,
    "spd": properties.is_definite,
    "diagonal": properties.is_diagonal,
    "lower": properties.is_lower,
    "upper": properties.is_upper,
    "orthogonal": properties.is_orthogonal,
    "dimension": lambda term: build.is_integer(term) and properties.is_positive(term),
}
_JOIN = {"add": build.add, "mul": build.mul, "hadamard": build.hadamard}


def instantiate(pattern: Term, binding: Binding) -> Term:
    if pattern in binding:
        return binding[pattern]
    if pattern.has("sum"):
        return substitute(pattern, binding)
    return rebuild(pattern, [instantiate(arg, binding) for arg in pattern.args])


@cached
def _parts_in_order(pattern: Term) -> tuple[Term, ...]:
    """Operands as written, but with bare variables last: they take what the others leave."""
    return tuple(sorted(pattern.args, key=lambda part: part.op == "symbol"))


class Matcher:
    """Parts of a pattern whose variables are all bound are compared through `canonical`."""

    def __init__(self, canonical: Canonical = properties.upright) -> None:
        self.canonical = canonical

    def match(self, pattern: Term, term: Term, binding: Binding) -> Iterator[Binding]:
        spend(1)
        if pattern.free <= binding.keys():
            if self._agrees(pattern, term, binding):
                yield binding
        elif pattern.op in ("symbol", "index"):
            yield from self._bind(pattern, term, binding)
        else:
            yield from self._operator(pattern, bare(term), binding)

    def _agrees(self, pattern: Term, term: Term, binding: Binding) -> bool:
        try:
            expected = instantiate(pattern, binding)
        except MatcalcError:
            return False
        if expected.shape != term.shape:
            return False
        return expected is term or self.canonical(bare(expected)) is self.canonical(bare(term))

    def _bind(self, variable: Term, term: Term, binding: Binding) -> Iterator[Binding]:
        grown = {**binding, variable: term}
        for wanted, size in zip(variable.shape, term.shape, strict=True):
            if (grown.setdefault(wanted, size) if wanted.op == "symbol" else wanted) is not size:
                return
        if variable.op == "index" or _KINDS[variable.data.kind](term):
            yield grown

    def _operator(self, pattern: Term, term: Term, binding: Binding) -> Iterator[Binding]:
        if pattern.op == term.op == "d" and pattern.arg.op != bare(term.arg).op:
            return
        if pattern.op in _JOIN and (pattern.op == term.op or self._is_scalar_product(pattern, term)):
            found = self.unordered(pattern, _parts_in_order(pattern), list(term.args), binding)
            yield from (grown for grown, rest in found if not rest)
        elif pattern.op == term.op == "matmul":
            yield from self._runs(pattern.args, term.args, binding)
        elif pattern.op == term.op and pattern.data == term.data and len(pattern.args) == len(term.args):
            yield from self.each(pattern.args, term.args, binding)
        elif pattern.op == "transpose" and pattern.arg.op == "symbol":
            yield from self.match(pattern.arg, build.transpose(term), binding)
        elif (pattern.op, term) in (("ones", ONE), ("zeros", ZERO)):
            yield from self.each(pattern.args, (ONE, ONE), binding)

    @staticmethod
    def _is_scalar_product(pattern: Term, term: Term) -> bool:
        return pattern.op == "hadamard" and term.op == "mul" and term.is_scalar

    def each(self, patterns: Sequence[Term], terms: Sequence[Term], binding: Binding) -> Iterator[Binding]:
        if not patterns:
            yield binding
            return
        for grown in self.match(patterns[0], terms[0], binding):
            yield from self.each(patterns[1:], terms[1:], grown)

    def _runs(self, patterns: Sequence[Term], links: Sequence[Term], binding: Binding) -> Iterator[Binding]:
        """Along a whole chain, where a variable may take a run of links."""
        if not patterns or not links:
            if not patterns and not links:
                yield binding
            return
        first = patterns[0].arg if patterns[0].op == "transpose" else patterns[0]
        longest = len(links) - len(patterns) + 1 if first.op == "symbol" else 1
        for count in range(longest if len(patterns) == 1 else 1, longest + 1):
            for grown in self.match(patterns[0], build.mul(*links[:count]), binding):
                yield from self._runs(patterns[1:], links[count:], grown)

    def unordered(
        self, whole: Term, patterns: Sequence[Term], terms: list[Term], binding: Binding
    ) -> Iterator[tuple[Binding, list[Term]]]:
        """Among the operands of a sum or a commuting product; also gives those left over."""
        if not patterns:
            yield binding, terms
            return
        first = patterns[0]
        if first.op == "symbol" and first not in binding and (len(patterns) == 1 or whole.op == "mul"):
            own = [t for t in terms if whole.op != "mul" or t.is_scalar == first.is_scalar]
            choices = [(_JOIN[whole.op](*own), [t for t in terms if t not in own])] if own else []
        else:
            choices = [(term, terms[:k] + terms[k + 1 :]) for k, term in enumerate(terms)]
        for term, rest in choices:
            open_power = first.op == "pow" and first.args[1].op == "symbol" and term.op != "pow"
            for grown in (
                self.each(first.args, (term, ONE), binding)
                if open_power
                else self.match(first, term, binding)
            ):
                yield from self.unordered(whole, patterns[1:], rest, grown)

    def _placements(self, pattern: Term, term: Term) -> Iterator[tuple[Binding, Callable[[Term], Term]]]:
        """Each way to cover the term or some of its operands, and how to put a new part in their place."""
        if pattern.op == term.op == "matmul":
            links, width = term.args, len(pattern.args)
            for start in range(len(links) - width + 1):
                before, after = links[:start], links[start + width :]
                for binding in self.each(pattern.args, links[start : start + width], {}):
                    yield binding, lambda new: _splice(before, new, after)  # noqa: B023
        elif pattern.op in _JOIN and (pattern.op == term.op or (pattern.op, term.op) == ("hadamard", "mul")):
            own = [t for t in term.args if pattern.op == term.op or t.is_scalar]
            others = [t for t in term.args if t not in own]
            for binding, rest in self.unordered(pattern, _parts_in_order(pattern), own, {}):
                yield binding, lambda new: _JOIN[term.op](new, *rest, *others)  # noqa: B023
        else:
            for binding in self.match(pattern, term, {}):
                yield binding, lambda new: new

    def rewrite(self, rule: Rule, term: Term, left: Term | None = None) -> Term | None:
        """The term with the rule applied once at its top, or None. `left` respells its left side."""
        for binding, put_back in self._placements(left or rule.left, term):
            if not _needs(rule.right) <= binding.keys():
                continue
            if all(holds(instantiate(subject, binding)) for subject, holds in rule.conditions):
                new = put_back(instantiate(rule.right, binding))
                if new is not term:
                    return new
        return None


@cached
def _needs(side: Term) -> frozenset[Term]:
    return frozenset(part for part in subterms(side) if part in side.free)


def _splice(before: Sequence[Term], new: Term, after: Sequence[Term]) -> Term:
    return build.mul(*before, new, *after)
