"""The second-order argument: which kind of stationary point a plan has reached.

Either the function is convex or concave in all its unknowns together, or it is so in one unknown after
another, each time with the unknowns before it at their best. Failing that, the Hessian at the point decides,
and the optimum is only local.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from matcalc.calculus.assumptions import domain, minimal
from matcalc.calculus.differential import replace_differentials
from matcalc.calculus.record import Record
from matcalc.calculus.variables import Variable
from matcalc.errors import NoOptimumError
from matcalc.solve.eliminate import Plan, Stage
from matcalc.solve.goal import Goal
from matcalc.solve.isolate import Isolator
from matcalc.solve.linear import LinearMap, derivative_map
from matcalc.solve.signs import form_sign, map_sign, weights_needed
from matcalc.solve.workshop import Workshop, holds_any, put
from matcalc.steps import Assumption, Phrase, Section
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, Term, number
from matcalc.terms.properties import is_positive
from matcalc.terms.replace import substitute, transform
from matcalc.terms.text import brief
from matcalc.terms.walk import is_zero

_POWERS = (-1, -2, 0, 2, Fraction(1, 2))  # of a positive unknown, with 0 for its log
_SHAPE = {1: "convex", -1: "concave"}
_KIND = {1: "minimum", -1: "maximum"}


@dataclass
class Proof:
    sections: list[Section] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    is_global: bool = True


class _Steps:
    """Symbols that stand for the differentials of some variables, so that they are constant under d."""

    def __init__(self, shop: Workshop, variables: Sequence[Variable]) -> None:
        self.shop, self.variables = shop, variables
        kinds = {"spd": "symmetric", "positive": "general"}
        self.symbols = {
            v.symbol: shop.stand_in(
                v.symbol.shape, kinds.get(v.symbol.data.kind, v.symbol.data.kind), v.symbol.data.family
            )  # type: ignore[arg-type]
            for v in variables
        }

    def of(self, leaf: Term) -> Term:
        return build.member(self.symbols[leaf.arg], *leaf.args[1:]) if leaf.args else self.symbols[leaf]

    def change(self, term: Term) -> Term:
        return replace_differentials(self.shop.differential(term, self.variables), self.of)

    def shown(self, form: Term) -> Term:
        """A form in these symbols, as one in differentials."""
        back = {step: symbol for symbol, step in self.symbols.items()}

        def differential(part: Term) -> Term:
            if part.op == "member" and part.arg in back:
                return build.d(build.member(back[part.arg], *part.args[1:]))
            return build.d(back[part]) if part in back and not part.data.family else part

        return transform(self.shop.simplifier.present(form), differential)


class Prover:
    def __init__(self, isolator: Isolator, goal: Goal, inverses: dict[Variable, Variable]) -> None:
        self.isolator, self.shop, self.goal = isolator, isolator.shop, goal
        self.inverses = inverses  # the unknowns that are worked with through their inverse
        self.wanted = goal.sign

    def _section(
        self, function: Term, steps: _Steps, form: Term, reason: Phrase, conclusion: Phrase
    ) -> Section:
        record = Record(self.shop.simplifier, steps.variables)
        record.write("second-differential", steps.shown(form), "second-differential", reason=reason)
        shown = tuple(variable.shown for variable in steps.variables)
        name = self.goal.function_name if function is self.goal.function else self.goal.name
        whole = len(shown) == len(self.goal.unknowns)
        title: Phrase = (f"Why it is a {_KIND[self.goal.asked_sign]}",) + (() if whole else (" in ", *shown))
        return Section(title, "gradient", name, function, shown, tuple(record.lines), conclusion)

    def _has_convex_domain(self, terms: Sequence[Term], variables: Sequence[Variable]) -> bool:
        """The function is smooth wherever some affine expressions are positive, and defined nowhere else."""
        for need in minimal(self.shop.simplifier, domain(*terms)):
            if holds_any(need.term, variables):
                affine = not holds_any(_Steps(self.shop, variables).change(need.term), variables)
                if need.claim not in ("positive", "positive definite", "between -1 and 1") or not affine:
                    return False
        return True

    def _squares(self, found: int) -> Phrase:
        return ("a sum of squares" if found > 0 else "minus a sum of squares",)

    def _wrong_kind(self, where: str = "") -> NoOptimumError:
        kind, other = _KIND[self.goal.asked_sign], _KIND[-self.goal.asked_sign]
        return NoOptimumError(
            f"{self.goal.described} has no {kind}{self.goal.under}: {where or f'its stationary point is a {other}'}"
        )

    def _joint(self) -> Proof | None:
        goal, shop = self.goal, self.shop
        variables = [self.inverses.get(unknown, unknown) for unknown in goal.unknowns]
        function = goal.prepared(shop, variables)
        steps = _Steps(shop, variables)
        first = steps.change(function)
        whole = shop.normal(steps.change(first))
        found, form = form_sign(shop, whole)
        along = ""
        if found != self.wanted and goal.constraints and not self.inverses:
            tangent = self._along_constraints(whole, steps)
            if tangent is not None and (restricted := form_sign(shop, tangent))[0]:
                (found, _), along = restricted, " along the constraints"
        if not found or is_zero(form) or not self._has_convex_domain([function, first], variables):
            return None
        if found != self.wanted:
            raise self._wrong_kind()
        linear = " on the linear constraints" if goal.constraints and not along else ""
        conclusion = (
            f"So {goal.function_name} is {_SHAPE[found]}{along}{linear}, and the stationary point is a global {_KIND[found]}.",
        )
        reason = (*self._squares(found), along) if along else self._squares(found)
        return Proof([self._section(goal.function, steps, form, reason, conclusion)])

    def _along_constraints(self, form: Term, steps: _Steps) -> Term | None:
        """The form on the steps that keep the constraints, where each constraint fixes one step."""
        tangents = [self.shop.normal(steps.change(build.sub(*c.args))) for c in self.goal.constraints]
        plain = [Variable(s.name, s, s) for s in steps.symbols.values() if not s.data.family]
        while tangents:
            tangent = tangents.pop()
            solved = ((v, roots[0].value) for v in plain if (roots := self.isolator(tangent, v)))
            variable, value = next(
                ((v, x) for v, x in solved if not minimal(self.shop.simplifier, domain(x))), (None, None)
            )
            if variable is None or value is None:
                return None
            form, *tangents = (self.shop.normal(put(term, variable, value)) for term in (form, *tangents))
        return form

    def _reparametrised(
        self, stage: Stage, gradient: Term, steps: _Steps, form: Term
    ) -> tuple[Term, Term] | None:
        """For a positive unknown x, a power t of it in which the sign is right, and the second differential in t."""
        (variable,) = steps.variables
        x, step = variable.term, steps.of(variable.term)
        if variable.symbol.data.kind == "diagonal":
            x, step, gradient = map(build.diagonal, (x, step, gradient))
        if not (is_positive(x) or x in self.isolator.positive):
            return None
        bend = build.inner(gradient, build.hadamard(build.square(step), build.power(x, MINUS_ONE)))
        for power in _POWERS:
            wide = self.shop.opened(build.add(form, build.scale(1 - power, bend)), variable.symbol)
            found, spelling = form_sign(self.shop, wide)
            if found == self.wanted and not is_zero(spelling):
                return build.power(x, number(power)) if power else build.apply("log", x), spelling
        return None

    def _stage(self, stage: Stage, function: Term, proof: Proof, profiled: Phrase) -> int:
        """The sign of the curvature in one unknown. If it is the wanted one, the proof gains the argument."""
        shop, wanted = self.shop, self.wanted
        variable = self.inverses.get(stage.unknown, stage.unknown)
        gradient, steps = shop.normal(variable.enter(stage.condition)), _Steps(shop, [variable])
        found, form = form_sign(
            shop, shop.normal(build.inner(steps.of(variable.term), steps.change(gradient)))
        )
        convex = self._has_convex_domain([variable.enter(function), gradient], [variable])
        reason, within, needs = self._squares(wanted), variable.shown, []
        if is_zero(form):
            return 0
        if not found and convex and (other := self._reparametrised(stage, gradient, steps, form)):
            found, (within, form) = wanted, other
            reason = ("along straight lines in ", within, ": ", *reason)
        quadratic = variable.symbol not in form.free
        if not found and convex and not quadratic:
            moving = frozenset((variable.symbol, steps.symbols[variable.symbol]))
            wide = shop.opened(form, variable.symbol)
            if (weights := weights_needed(shop, wide, moving, wanted)) is not None:
                found, form, needs = wanted, wide, weights
        is_global = convex and (bool(found) or quadratic)
        if not (found and convex):
            operator = derivative_map(shop, gradient, variable)
            left, right = (
                put(variable.leave(side, keep_name=False), stage.unknown, stage.value)
                for side in operator[1:]
            )
            at_point = operator._replace(
                left=shop.simplifier.shortest(shop.normal(left)), right=shop.normal(right)
            )
            if variable.symbol.data.kind == "diagonal":
                at_point = self._on_diagonal(stage, gradient)
            found, needs = map_sign(shop, at_point, wanted)
            reason = (
                ("never negative" if wanted > 0 else "never positive",)
                if is_global
                else ("at the stationary point it is " + ("positive" if wanted > 0 else "negative"),)
            )
        if found == wanted:
            given = tuple(
                part for need in minimal(shop.simplifier, needs)[:2] for part in (", as ", *need.phrase)
            )
            claim: Phrase = (
                (f"{self.goal.name} is {_SHAPE[wanted]} in ", within, ".")
                if is_global
                else (f"this is a local {_KIND[wanted]} in ", within, ".")
            )
            proof.sections.append(
                self._section(function, steps, form, reason + given, (*(profiled or ("So ",)), *claim))
            )
            proof.assumptions += needs
            proof.is_global &= is_global
        return found

    def _on_diagonal(self, stage: Stage, gradient: Term) -> LinearMap:
        """The Hessian at the stationary point by the diagonal of a diagonal unknown."""
        shop, entries = self.shop, build.diagonal(stage.unknown.term)
        column = shop.stand_in(entries.shape)
        inner = substitute(shop.normal(build.diagonal(gradient)), {entries: column})
        operator = derivative_map(shop, inner, Variable(column.name, column, column))
        left = substitute(operator.left, {column: build.diagonal(stage.value)})
        return operator._replace(left=shop.simplifier.shortest(shop.normal(left)))

    def _staged(self, plan: Plan) -> Proof:
        goal = self.goal
        stages = plan[: len(goal.unknowns)]
        unproved = NoOptimumError(
            f"{goal.described} has a stationary point{goal.under}, with "
            f"{', '.join(f'{s.unknown.key} = {brief(s.value)}' for s in plan)}, "
            f"but it could not be proved to be a {_KIND[goal.asked_sign]}"
        )
        if any(stage.unknown not in goal.unknowns or stage.source is not stage.unknown for stage in stages):
            raise unproved
        proof, function, signs = Proof(), goal.lagrangian, []
        for place, stage in enumerate(stages):
            before = [part for s in stages[:place] for part in (", ", s.unknown.term)][1:]
            signs.append(
                self._stage(stage, function, proof, ("With ", *before, " at the optimum, ") if before else ())
            )
            function = function if stage.settled else put(function, stage.unknown, stage.value)
        if set(signs) == {self.wanted}:
            return proof
        if goal.constraints or -self.wanted not in signs:
            raise unproved
        if self.wanted not in signs:
            raise self._wrong_kind(
                ""
                if 0 not in signs
                else f"it curves the other way in {stages[signs.index(-self.wanted)].unknown.key}"
            )
        up, down = (stages[signs.index(s)].unknown.key for s in (self.wanted, -self.wanted))
        kind, other = _KIND[goal.asked_sign], _KIND[-goal.asked_sign]
        raise self._wrong_kind(
            f"its stationary point is a saddle: a {kind} in {up}, but then a {other} in {down}"
        )

    def __call__(self, plan: Plan) -> Proof:
        return self._joint() or self._staged(plan)
