"""From the normal form to what a textbook prints: the user's own groupings and names, and customary order."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property

from matcalc.book.match import Matcher
from matcalc.simplify.algebra import Algebra, coefficient_and_rest, leading_name, primitive, scaled
from matcalc.simplify.chains import upside
from matcalc.terms import build
from matcalc.terms.core import HALF, ONE, TWO, Term, number
from matcalc.terms.naming import length
from matcalc.terms.properties import kind
from matcalc.terms.replace import rebuild
from matcalc.terms.walk import bare, base_and_exponent, chain, factors, is_negated, subterms

_KEPT = ("add", "named", "pinv", "inv", "det", "logdet", "apply", "softmax", "logsumexp", "sym", "norm")


def _negated(term: Term) -> Term:
    return build.add(*map(build.neg, term.args)) if term.op == "add" else build.neg(term)


def _tidy_sum(parts: list[Term]) -> Term:
    def place(part: Term) -> tuple[bool, bool, int, bool, str]:
        rest = coefficient_and_rest(part)[1]
        plain = rest.op in ("number", "ones", "eye")
        return (
            is_negated(part),
            not plain,
            -length(rest),
            upside(chain(rest)[0]) is not chain(rest)[0],
            leading_name(rest),
        )

    return build.add(*sorted(parts, key=place))


class Presenter:
    def __init__(self, algebra: Algebra, sources: Iterable[Term]) -> None:
        self.algebra = algebra
        self._sources = tuple(sources)
        self._done: dict[Term, Term] = {}
        self._sigmoids: set[Term] = set()

    @cached_property
    def spellings(self) -> dict[Term, Term]:
        """How the user wrote each primitive normal form that is worth keeping."""
        found: dict[Term, Term] = {}
        mark = len(self.algebra.log)
        for part in subterms(*self._sources):
            if part.op in _KEPT and not part.has("d"):
                spelling = build.square(part) if part.op == "norm" else part
                content, form = primitive(self.algebra(spelling))
                if not content or form.size < 2 or form.op in ("ones", "eye", "zeros", "member", "named"):
                    continue
                if part.op == "named" or (
                    form not in found and length(spelling) <= length(form) + 2 * (part.op != "apply")
                ):
                    found[form] = build.scale(1 / content, spelling)
                    if part.op in ("add", "named") and not form.is_scalar:
                        content, form = primitive(self.algebra.flip(self.algebra(spelling)))
                        if form not in found or (part.op == "named" and found[form].op == "transpose"):
                            found[form] = build.scale(1 / content, build.transpose(spelling))
        del self.algebra.log[mark:]
        return found

    @cached_property
    def _runs(self) -> list[tuple[tuple[Term, ...], Term]]:
        """The products that have a name, longest first."""
        runs = []
        for form, spelling in self.spellings.items():
            core = upside(coefficient_and_rest(spelling)[1])
            if form.op == "matmul" and not form.is_scalar and core.op in ("named", "pinv", "inv"):
                runs.append((form.args, spelling))
                if core.op == "pinv":
                    runs.append((chain(self.algebra.flip(form)), build.transpose(spelling)))
        return sorted(runs, key=lambda run: -len(run[0]))

    def __call__(self, term: Term) -> Term:
        """A whole formula."""
        if term.has("apply"):
            sigmoids = {arg for part in subterms(term) if not self._complemented(part) for arg in part.args}
            sigmoids = {s for s in sigmoids if s.op == "apply" and s.data == "sigmoid"} & self._used_plainly(
                term
            )
            if sigmoids != self._sigmoids:
                self._sigmoids, self._done = sigmoids, {}
        return self.part(term)

    @staticmethod
    def _complemented(term: Term) -> Term | None:
        """The sigmoid s, if the term is 1 - s."""
        if term.op == "add" and len(term.args) == 2 and (term.arg is ONE or term.arg.op == "ones"):
            coefficient, rest = coefficient_and_rest(term.args[1])
            if coefficient == -1 and rest.op == "apply" and rest.data == "sigmoid":
                return rest
        return None

    def _used_plainly(self, term: Term) -> set[Term]:
        """The parts that stand somewhere other than in 1 - sigmoid(...)."""
        found, stack = set(), [term]
        while stack:
            part = stack.pop()
            if part not in found:
                found.add(part)
                stack.extend((self._complemented(part) or part).args)
        return found

    def part(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = self._by_book(self._present(term))
        return self._done[term]

    def _by_book(self, term: Term) -> Term:
        for rule in self.algebra.book.candidates("present", term):
            if new := Matcher().rewrite(rule, term):
                return self._by_book(new)
        return term

    def _present(self, term: Term) -> Term:
        if (
            term.op == "named"
            or not term.args
            or term.op in ("d", "member", "index", "eye", "ones", "zeros", "unit")
        ):
            return term
        if term.op == "equation":
            return build.equation(*map(self.part, term.args))
        content, form = primitive(term)
        if form in self.spellings:
            spelled = build.scale(content, self.spellings[form])
            flipped = spelled.op == "mul" and len(spelled.args) == 2 and spelled.arg.data == -1
            return (
                _tidy_sum(list(_negated(spelled.args[1]).args))
                if flipped and spelled.args[1].op == "add"
                else spelled
            )
        match term.op:
            case "add":
                return self._sum(term)
            case "mul" | "hadamard" | "pow" if term.op != "pow" or term.args[1].is_scalar:
                return self._product(term)
            case "matmul":
                return self._chain(term)
            case "tr":
                return self._trace(term)
            case "diagonal" if kind(term.arg) == "diagonal":
                return term
            case "diag" if split := self._diagonal_factors(term.arg):
                return build.mul(*split[0], build.diag(split[1]) if split[1].op != "ones" else ONE)
            case "transpose" | "inv" | "tril" | "triu" | "diag" | "vec" | "total" | "diagonal" | "sum":
                outside, rest = coefficient_and_rest(self.factor(term.arg))
                if term.op == "sum" and outside not in (1, -1) or rest is ONE:
                    outside, rest = Fraction(1), self.part(term.arg)
                return build.scale(
                    1 / outside if term.op == "inv" else outside, rebuild(term, [rest, *term.args[1:]])
                )
        return rebuild(term, [self.part(arg) for arg in term.args])

    def factor(self, term: Term) -> Term:
        """As a factor, where a sign can be passed outwards."""
        if term.op == "add" and term in self.spellings:
            return self.spellings[term]
        shown = self.part(term)
        if shown.op == "add" and all(map(is_negated, shown.args)):
            return build.neg(_tidy_sum(list(_negated(shown).args)))
        return shown

    def _sum(self, term: Term) -> Term:
        if (s := self._complemented(term)) and s not in self._sigmoids:
            return build.apply("sigmoid", self.part(scaled(-1, s.arg)))
        parts = self._symmetric_parts(term) if term.is_square and not term.is_scalar else None
        parts = parts or [self.part(part) for part in term.args]
        sizes = {abs(factors(part)[0]) for part in parts}
        if len(parts) > 1 and len(sizes) == 1 and sizes != {1} and not any(p.op == "number" for p in parts):
            content = sizes.pop() * (-1 if all(map(is_negated, parts)) else 1)
            return build.scale(content, _tidy_sum([build.scale(1 / content, part) for part in parts]))
        return _tidy_sum(parts)

    def _symmetric_parts(self, term: Term) -> list[Term] | None:
        """The terms, with T + T' as 2*sym(T) where that is clearly shorter."""
        left, shown = list(term.args), []
        while left:
            part = left.pop(0)
            mirror = self.algebra.flip(part)
            coefficient, rest = coefficient_and_rest(part)
            if mirror in left and (length(self.part(rest)) > 2 or coefficient.denominator == 2):
                left.remove(mirror)
                options = (self.part(rest), self.part(coefficient_and_rest(mirror)[1]))
                outside, matrix = build.split(min(options, key=lambda option: option.size))
                shown.append(build.mul(number(2 * coefficient), *outside, build.sym(matrix or ONE)))
            else:
                shown.append(self.part(part))
        return shown

    def _absorb_sign(self, product: Term) -> Term:
        """Move a leading minus into a difference that is not the user's own."""
        if not is_negated(product) or product.op != "mul":
            return product
        positive = build.neg(product)
        outside, matrix = build.split(positive)
        own = {spelling for spelling in self.spellings.values()} | {
            coefficient_and_rest(s)[1] for s in self.spellings.values()
        }
        for holder in (matrix, *outside):
            parts = holder.args if holder and holder.op in ("matmul", "hadamard", "kron") else (holder,)
            for place, part in enumerate(parts):
                group = part and upside(part)
                if (
                    holder
                    and part
                    and group
                    and group.op == "add"
                    and group not in own
                    and any(map(is_negated, group.args))
                ):
                    if 2 * sum(map(is_negated, group.args)) < len(group.args) or group.arg.op in (
                        "ones",
                        "eye",
                        "number",
                    ):
                        continue
                    turned = _tidy_sum(list(_negated(group).args))
                    turned = turned if group is part else build.transpose(turned)
                    new = (
                        turned
                        if holder is part
                        else rebuild(holder, [*parts[:place], turned, *parts[place + 1 :]])
                    )
                    return build.mul(
                        *(new if factor is holder else factor for factor in (*outside, matrix or ONE))
                    )
        return product

    def _raised(self, base: Term, exponent: Term) -> Term:
        shown = self.factor(base) if build.is_integer(exponent) else self.part(base)
        content, rest = coefficient_and_rest(shown)
        if exponent.op != "number":
            return build.power(shown, self.part(exponent))
        if root := self._norm(rest, halved=exponent.data.denominator == 2):
            return build.mul(
                build.power(number(content), exponent), build.power(root, number(2 * exponent.data))
            )
        if build.is_integer(exponent):
            return build.scale(content ** int(exponent.data), build.power(rest, exponent))
        return build.power(shown, exponent)

    def _norm(self, shown: Term, halved: bool) -> Term | None:
        """The norm that this is the square of."""
        if shown.op == "pow" and shown.arg.op == "norm" and shown.args[1] is TWO:
            return shown.arg
        links = chain(shown.arg if shown.op == "tr" else shown)
        half = len(links) // 2
        if not halved or not shown.is_scalar or len(links) % 2:
            return None
        vector = build.mul(*links[half:])
        same = self.algebra(build.mul(*links[:half])) is self.algebra.flip(self.algebra(vector))
        return build.norm(vector) if same else None

    def _product(self, term: Term) -> Term:
        parts = (term,) if term.op == "pow" else term.args
        if term.op == "hadamard" and term.is_column and (split := self._diagonal_factors(term)):
            if split[1].op != "ones":
                return build.mul(*split[0], split[1])
        shown = []
        for part in parts:
            base, exponent = base_and_exponent(part)
            if part in self.spellings or exponent is ONE or not exponent.is_scalar:
                shown.append(self.factor(part))
            else:
                shown.append(self._raised(base, exponent))
        return self._absorb_sign(_join_roots(build.hadamard(*shown)))

    def _diagonal_factors(self, column: Term) -> tuple[list[Term], Term] | None:
        """The powers of diagonal symbols whose diagonals multiply a column, and the rest of it."""
        matrices, rest = [], [build.ones(column.rows)]
        for part in column.args if column.op == "hadamard" else (column,):
            base, exponent = base_and_exponent(part)
            if (
                base.op == "diagonal"
                and kind(base.arg) == "diagonal"
                and exponent.is_scalar
                and build.is_integer(exponent)
            ):
                matrices.append(build.mpow(base.arg, exponent))
            else:
                rest.append(part)
        return (matrices, self.part(self.algebra(build.hadamard(*rest)))) if matrices else None

    def _named_runs(self, links: tuple[Term, ...]) -> list[Term]:
        for run, spelling in self._runs:
            for start in range(len(links) - len(run) + 1):
                if links[start : start + len(run)] == run:
                    return [
                        *self._named_runs(links[:start]),
                        spelling,
                        *self._named_runs(links[start + len(run) :]),
                    ]
        return [self.factor(link) for link in links]

    def _chain(self, term: Term) -> Term:
        shown = build.mul(*self._named_runs(term.args))
        if term.is_scalar and shown.op == "matmul":
            first, last = upside(shown.args[0]), shown.args[-1]
            if first.op == "ones" or last.op == "ones":
                start, end = int(first.op == "ones"), len(shown.args) - (last.op == "ones")
                rest = build.mul(*shown.args[start:end])
                return build.total(rest if start else self.part(self.algebra(build.transpose(rest))))
            if length(shown) > 4 and (root := self._norm(shown, halved=True)):
                return build.square(root)
        return self._absorb_sign(shown)

    def _trace(self, term: Term) -> Term:
        links = chain(term.arg)
        turns = [links[k:] + links[:k] for k in range(len(links) if len(links) <= 12 else 1)]

        def rank(turned: tuple[Term, ...]) -> tuple[bool, bool]:
            last_d = any(link.has("d") for link in turned) and not turned[-1].has("d")
            return last_d, turned[0].op not in ("transpose", "inv")

        options = [build.mul(*self._named_runs(turned)) for turned in sorted(turns, key=rank)]
        coefficient, rest = coefficient_and_rest(min(options, key=length))
        links = chain(rest)
        if (
            len(links) == 2
            and links[0].op == "transpose"
            and {bare(links[0].arg).op, bare(links[1]).op} & {"pow"}
        ):
            return build.scale(coefficient, build.total(build.hadamard(links[0].arg, links[1])))
        if length(rest) > 3 and (root := self._norm(build.tr(rest), halved=True)):
            return build.scale(coefficient, build.square(root))
        return build.scale(coefficient, build.tr(rest))


def _join_roots(product: Term) -> Term:
    """With its square roots of constants under one sign: sqrt(2)*pi^(-1/2) as sqrt(2/pi)."""
    coefficient, scalars, matrix = factors(product)
    roots = [
        s for s in scalars if s.op == "pow" and s.args[1].op == "number" and abs(s.args[1].data) == HALF.data
    ]
    roots = [root for root in roots if not root.free]
    if not roots:
        return product
    over, under = [], []
    for root in roots:
        if root.args[1] is not HALF:
            under.append(root.arg)
        elif root.arg.op == "number" and coefficient.denominator % root.arg.data == 0:
            coefficient *= root.arg.data
            under.append(root.arg)
        else:
            over.append(root.arg)
    joined = (
        build.sqrt(build.divide(build.mul(*over), build.mul(*under)))
        if over
        else build.power(build.mul(*under), number(-HALF.data))
    )
    return build.mul(number(coefficient), joined, *(s for s in scalars if s not in roots), matrix or ONE)
