"""From an objective to its optimum, with the lines that lead there, or to a refusal that says why not."""

from collections.abc import Sequence
from dataclasses import replace

from matcalc.book.rules import Book
from matcalc.calculus.assumptions import domain, minimal
from matcalc.calculus.derivatives import Deriver
from matcalc.calculus.record import Record
from matcalc.calculus.variables import Variable, through_inverse
from matcalc.errors import MatcalcError, NoOptimumError
from matcalc.numeric.optima import unmet
from matcalc.simplify.shorten import Simplifier
from matcalc.solve.curvature import Proof, Prover
from matcalc.solve.eliminate import Condition, Eliminator, Plan
from matcalc.solve.goal import Goal, set_goal
from matcalc.solve.isolate import Isolator, Move
from matcalc.solve.workshop import Workshop, holds_any, put
from matcalc.steps import Assumption, Line, Phrase, Section, Task, Working, plain
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.problem import Problem
from matcalc.terms.text import brief
from matcalc.terms.walk import is_zero, names, subterms

_HAND_OVER = (
    "Optimise it numerically with the compiled gradient: "
    "problem = matcalc.objective(f, wrt, bind=data); scipy.optimize.minimize(problem, x0, jac=True)"
)


def _only_inverted(function: Term, unknown: Variable) -> bool:
    """Whether a matrix stands in the function as its inverse, and otherwise only in determinants."""
    if unknown.term.is_scalar or unknown.symbol.data.kind not in ("spd", "symmetric", "general"):
        return False
    holders = {
        p.op for p in subterms(function) if p.op != "member" and any(unknown.owns(arg) for arg in p.args)
    }
    return "inv" in holders and holders <= {"inv", "det", "logdet"}


class _Solver:
    def __init__(self, task: Task, goal: Goal, book: Book) -> None:
        self.task, self.goal = task, goal
        self.variables = [*goal.unknowns, *goal.multipliers]
        taken = names(goal.lagrangian, *(v.term for v in self.variables)) | {
            *goal.problem.symbols,
            *goal.problem.definitions,
            goal.name,
        }
        self.simplifier = Simplifier(book, [goal.lagrangian])
        self.shop = Workshop(self.simplifier, taken)
        inverted = [u for u in goal.unknowns if _only_inverted(goal.lagrangian, u)]
        self.inverses = {unknown: through_inverse(unknown, taken) for unknown in inverted}
        positive = (need.term for need in domain(goal.function) if need.claim == "positive")
        self.isolator = Isolator(self.shop, frozenset(positive))
        self.records: dict[Variable, Record] = {}
        self.gradients = {variable: self._gradient(variable) for variable in self.variables}

    def _gradient(self, unknown: Variable) -> Term:
        variable = self.inverses.get(unknown, unknown)
        deriver = Deriver(Record(self.simplifier, [variable]), self.shop.taken)
        (gradient,) = deriver.gradients(deriver.differential(self.goal.lagrangian), "gradient")
        if unknown in self.goal.multipliers:
            if is_curved(self.shop, gradient, self.goal.unknowns):
                constraint = self.goal.constraints[self.goal.multipliers.index(unknown)]
                raise MatcalcError(f"the constraint {brief(constraint)} is not linear in the unknowns")
            deriver.record.lines.clear()
        self.records[unknown] = deriver.record
        return self.simplifier.normal(variable.leave(gradient, keep_name=False))

    def _unsolved(self, eliminator: Eliminator) -> NoOptimumError:
        goal, present = self.goal, self.simplifier
        kind, bound = ("minimum", "below") if goal.asked_sign > 0 else ("maximum", "above")
        for source, (term, put_in) in eliminator.stuck.items():
            if is_zero(term):
                where = "" if not put_in else f" once {', '.join(map(brief, put_in))} is at its best"
                what = (
                    "the constraints are not independent"
                    if source in goal.multipliers
                    else f"it does not depend on {source.key}{where}"
                )
                return NoOptimumError(f"{goal.described} has no single {kind}: {what}")
            if not holds_any(term, self.variables) and source in goal.unknowns:
                edge = (
                    f"is unbounded {bound}"
                    if source.symbol.data.kind in ("general", "symmetric")
                    else f"has no {kind} inside its domain"
                )
                return NoOptimumError(
                    f"{goal.described} {edge}: its gradient by {source.key} is the constant {brief(present(term))}"
                )
        shown = " and ".join(
            f"{brief(present(condition.term))} = 0" for condition in eliminator.stuck.values()
        )
        if eliminator.rootless:
            return NoOptimumError(
                f"{goal.described} has no {kind}: no value that {eliminator.rootless.key} may take solves {shown}"
            )
        return NoOptimumError(
            f"no closed form was found for the {kind} of {goal.described}. Its stationary condition is {shown}. {_HAND_OVER}"
        )

    def _values(self, plan: Plan) -> dict[Variable, Term]:
        """The value of each variable, each using only those before it. No unknown uses a multiplier."""
        ordered = [s for s in plan if s.settled] + [s for s in reversed(plan) if not s.settled]
        values: dict[Variable, Term] = {}
        for stage in ordered:
            value = stage.value
            for multiplier in self.goal.multipliers:
                if multiplier in values and multiplier.symbol in value.free:
                    value = self.simplifier(put(value, multiplier, values[multiplier]))
            values[stage.unknown] = value
        return values

    def _sections(self, plan: Plan, values: dict[Variable, Term]) -> list[Section]:
        goal, sections = self.goal, []
        for stage in plan:
            source = self.inverses.get(stage.source, stage.source)
            title: Phrase = ("Solve for ", stage.unknown.term)
            if source.inverse_of:
                title += (", through ", build.equation(source.shown, source.asked))
            lines = (*self.records[stage.source].lines, *map(self._line, stage.moves))
            sections.append(Section(title, "gradient", goal.name, goal.lagrangian, (source.shown,), lines))
        changed = [
            s.unknown
            for s in reversed(plan)
            if s.value is not values[s.unknown] and s.unknown in goal.unknowns
        ]
        if changed:
            reason = ("put in the multiplier" + "s" * (len(goal.multipliers) > 1),)
            moves = [Move(build.equation(u.term, values[u]), "substitute", reason) for u in changed]
            shown = tuple(unknown.term for unknown in changed)
            sections.append(
                Section(
                    ("Put back",),
                    "gradient",
                    goal.name,
                    goal.lagrangian,
                    shown,
                    tuple(map(self._line, moves)),
                )
            )
        if goal.lagrangian is not goal.problem.term:
            first = sections[0]
            rule = self.simplifier.book.cite("lagrange" if goal.constraints else "monotone")
            opposite = (
                (f"{goal.problem.name} falls as {goal.name} rises",) if goal.sign != goal.asked_sign else ()
            )
            opening = Line(rule.name, "function", goal.lagrangian, opposite or rule.phrase)
            sections[0] = replace(first, lines=(opening, *first.lines))
        return sections

    def _line(self, move: Move) -> Line:
        rule = self.simplifier.book.cite(move.rule)
        return Line(rule.name, "equation", move.equation, move.reason or rule.phrase)

    def _needs(self, values: dict[Variable, Term], proof: Proof, plan: Plan) -> tuple[Assumption, ...]:
        needs = domain(*values.values(), *(stage.value for stage in plan))
        for unknown in self.goal.unknowns:
            if unknown.symbol.data.kind in ("spd", "positive"):
                needs.append(
                    Assumption(
                        values[unknown],
                        "positive definite" if unknown.symbol.data.kind == "spd" else "positive",
                    )
                )
        needs += proof.assumptions + domain(self.goal.function)
        for multiplier in reversed([v for v in values if v in self.goal.multipliers]):
            needs = [
                need._replace(term=self.simplifier.tidy(put(need.term, multiplier, values[multiplier])))
                if multiplier.symbol in need.term.free
                else need
                for need in needs
            ]
        return tuple(need for need in minimal(self.simplifier, needs) if not self._met_by(need, values))

    def _met_by(self, need: Assumption, values: dict[Variable, Term]) -> bool:
        """Whether a condition on the unknowns is proved to hold at their values."""
        term = need.term
        for variable, value in reversed(values.items()):
            term = put(term, variable, value)
        return term is not need.term and not minimal(
            self.simplifier, [need._replace(term=self.simplifier.normal(term))]
        )

    def _working(self, plan: Plan) -> Working:
        goal = self.goal
        proof = Prover(self.isolator, goal, self.inverses)(plan)
        values = self._values(plan)
        unknowns = [variable for variable in values if variable in goal.unknowns]
        deriver = Deriver(Record(self.simplifier), self.shop.taken)
        results = {u.key: deriver.named([values[u]], goal.problem.definitions)[0] for u in unknowns}
        finals = {build.equation(u.term, values[u]): build.equation(u.term, results[u.key]) for u in unknowns}
        sections = [
            replace(
                section,
                lines=tuple(replace(line, term=finals.get(line.term, line.term)) for line in section.lines),
            )
            for section in self._sections(plan, values)
        ]
        working = Working(
            task=self.task,
            problem=goal.problem,
            wrt={unknown.key: unknown.asked for unknown in unknowns},
            sections=(*sections, *proof.sections),
            results=results,
            several=True,
            assumptions=self._needs(values, proof, plan),
            constraints=goal.constraints,
            multipliers={v.term: value for v, value in values.items() if v in goal.multipliers},
            proved="global" if proof.is_global else "local",
        )
        if failed := unmet(working, list(self.gradients.values())):
            found = ", ".join(f"{key} = {brief(value)}" for key, value in results.items())
            why = (
                f"needs that {plain(failed.phrase)}, which no data seem to meet"
                if isinstance(failed, Assumption)
                else "is not stationary for all data"
            )
            kind = "minimum" if goal.asked_sign > 0 else "maximum"
            raise NoOptimumError(
                f"{goal.described} has no single {kind}{goal.under}: the candidate {found} {why}"
            )
        return working

    def solve(self) -> Working:
        eliminator = Eliminator(self.isolator, frozenset(self.goal.multipliers))
        plans = eliminator.plans({v: Condition(g) for v, g in self.gradients.items()}, self.variables)
        if not plans:
            raise self._unsolved(eliminator)
        found, refusals = [], []
        for plan in plans:
            try:
                found.append(self._working(plan))
            except NoOptimumError as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0]
        if len(found) > 1:
            options = " or ".join(", ".join(f"{k} = {brief(v)}" for k, v in w.results.items()) for w in found)
            raise NoOptimumError(
                f"{self.goal.described} has more than one optimum: {options}. Declare the unknown positive to choose one"
            )
        return found[0]


def is_curved(shop: Workshop, term: Term, unknowns: Sequence[Variable]) -> bool:
    """Whether the term is not affine in the unknowns."""
    change = shop.normal(shop.differential(term, unknowns))
    return any(
        holds_any(part, unknowns) and not part.has("d")
        for p in subterms(change)
        if p.op != "d" and p.has("d")
        for part in p.args
    )


def _as_inverses(working: Working, wrt: Sequence[Term], book: Book) -> Working:
    """With the optimum of inv(X) in place of that of X, wherever the inverse was asked for."""
    results, asked = dict(working.results), dict(working.wrt)
    for inverse in wrt:
        key = next(
            (k for k, term in working.wrt.items() if inverse.op == "inv" and term.name == inverse.arg.name),
            None,
        )
        if key:
            results[brief(build.inv(asked[key]))] = Simplifier(book, [working.problem.term]).tidy(
                build.inv(results[key])
            )
            asked[brief(build.inv(asked[key]))] = build.inv(asked[key])
    return replace(working, results=results, wrt=asked)


def optimize(
    task: Task, problem: Problem, wrt: Sequence[Term], constraints: Sequence[Term], *, book: Book
) -> Working:
    plain_wrt = [term.arg if term.op == "inv" else term for term in wrt]
    working = _Solver(task, set_goal(task, problem, plain_wrt, constraints), book).solve()
    return _as_inverses(working, wrt, book)
