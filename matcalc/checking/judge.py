"""Judging a claim line by line, up to the first that is false."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from matcalc.checking.claims import Claim
from matcalc.checking.evidence import Counterexample, Evidence
from matcalc.checking.hints import hint
from matcalc.checking.target import Standard, Target, equal_to, is_vector
from matcalc.errors import MatcalcError, ShapeError
from matcalc.simplifying.shorten import provably_equal
from matcalc.steps import Phrase
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.replace import substitute
from matcalc.terms.text import brief
from matcalc.terms.walk import free_indices, is_zero, symbols


@dataclass
class Judged:
    claim: Claim
    standard: Standard  # what the line was taken to be
    holds: bool
    proved: bool = False


@dataclass
class Findings:
    target: Target
    is_formula: bool  # and not lines of working
    lines: list[Judged] = field(default_factory=list)  # the last is the first false one, if any is
    notes: list[Phrase] = field(default_factory=list)
    hint: Phrase = ()
    counterexample: Counterexample | None = None

    @property
    def ok(self) -> bool:
        return self.lines[-1].holds

    @property
    def proved(self) -> bool:
        return all(line.proved for line in self.lines)


def _with_own_index(term: Term, target: Target) -> Term:
    """A claim about mu[j] may call the member mu[k]."""
    own = [*free_indices(target.variable.asked), *free_indices(target.problem.term)]
    unused = [index for index in own if index not in term.free]
    foreign = [index for index in free_indices(term) if index not in own]
    if len(unused) == len(foreign) == 1 and unused[0].arg is foreign[0].arg:
        return substitute(term, {foreign[0]: unused[0]})
    return term


class _Judge:
    def __init__(self, target: Target, claims: Sequence[Claim], is_formula: bool) -> None:
        self.target, self.claims, self.is_formula = target, claims, is_formula
        self.findings = Findings(target, is_formula)
        terms = [term for claim in claims for term in (claim.term, claim.equals) if isinstance(term, Term)]
        self.evidence = Evidence(target, terms)

    def _note(self, *phrase: str | Term) -> None:
        if phrase not in self.findings.notes:
            self.findings.notes.append(phrase)

    def _readings(self, claim: Claim) -> list[Standard]:
        """What the line may be, the likeliest first."""
        target, earlier = self.target, [line.standard for line in self.findings.lines]
        if claim.equals:
            return [equal_to(claim.equals, "its left side")]
        if claim.label == "same as before" and earlier:
            return earlier[-1:]
        if claim.label in ("function", "differential", "derivative"):
            return [getattr(target, claim.label)]
        if self.is_formula or isinstance(claim.term, ShapeError):
            return [target.derivative]
        if claim.term.has("d"):
            return [target.differential]
        is_last = claim is self.claims[-1]
        has_begun = any(standard.name in ("the differential", "the derivative") for standard in earlier)
        could_be_derivative = claim.term.shape in (target.derivative.shape, target.derivative.shape[::-1])
        if is_last and (has_begun or could_be_derivative):  # a wrong answer may happen to equal the function
            return [target.derivative] + [target.differential] * is_zero(claim.term)
        readings = [target.function, target.derivative]
        if claim.term.shape != target.function.shape or (has_begun and could_be_derivative):
            readings.reverse()
        return readings + [target.differential] * is_zero(claim.term)

    def _laid_out(self, term: Term, standard: Standard) -> Term:
        """A row for a column is the same derivative in the other layout, and 0 has any shape."""
        if is_zero(term) and (term.is_scalar or standard is not self.target.derivative):
            return build.zeros(*standard.shape)
        is_flipped = is_vector(term.shape) and term.shape == standard.shape[::-1]
        return build.transpose(term) if is_flipped and standard is self.target.derivative else term

    def _holds(self, claim: Claim, term: Term, standard: Standard) -> bool:
        laid_out = self._laid_out(term, standard)
        outcome = self.evidence.outcome(laid_out, standard)
        if outcome == "same" and laid_out.shape != term.shape and not is_zero(term):
            given, usual = ("row", "column") if term.is_row else ("column", "row")
            self._note(f"this is the other layout: a {given}, where matcalc gives a {usual}")
        if outcome == "differs" and standard is self.target.function:
            outcome = self.evidence.outcome(laid_out, self.target.function_up_to_a_constant)
            if outcome == "same":
                self._note(f"line {claim.number} is the function only up to a constant")
        if outcome == "unclear" and not self._is_proved(term, standard):
            raise MatcalcError(
                f"line {claim.number} of the claim cannot be decided: at every point tried, "
                f"{brief(term)} or {standard.name} is singular or lost in rounding"
            )
        return outcome != "differs"

    def _is_proved(self, term: Term, standard: Standard) -> bool:
        target, term = self.target, self._laid_out(term, standard)
        if standard.term is None or term is standard.term:
            return term is standard.term
        try:
            sides = [target.differentiated(standard.comparable(side)) for side in (term, standard.term)]
            if provably_equal(sides[0], sides[1], target.book):
                return True
            gap = (
                target.differentiated(build.d(build.sub(term, standard.term)))
                if standard is target.function
                else None
            )
            return gap is not None and provably_equal(gap, build.zeros(*gap.shape), target.book)
        except MatcalcError:
            return False

    def _explain(self, term: Term, standard: Standard) -> None:
        target, term = self.target, self._laid_out(term, standard)
        is_function = standard is target.function
        found = hint(term, target.function_up_to_a_constant if is_function else standard, self.evidence)
        strangers = [s for s in symbols(term) if s.name not in target.problem.symbols]
        if strangers and not found:
            found = (strangers[0], " is not in the problem")
        self.findings.hint = found
        self.findings.counterexample = self.evidence.counterexample(term, standard)

    def run(self) -> Findings:
        findings = self.findings
        for claim in self.claims:
            readings, term = self._readings(claim), claim.term
            if isinstance(term, ShapeError):
                findings.lines.append(Judged(claim, readings[0], holds=False))
                cause = str(term).splitlines()[0]
                findings.hint = (
                    f"the shapes do not conform ({cause}); look for a transpose, or the order of factors",
                )
                return findings
            standard = next((reading for reading in readings if self._holds(claim, term, reading)), None)
            findings.lines.append(Judged(claim, standard or readings[0], holds=standard is not None))
            if standard is None:
                self._explain(term, readings[0])
                break
        for line in findings.lines:
            assert isinstance(line.claim.term, Term)
            line.proved = line.holds and self._is_proved(line.claim.term, line.standard)
        if findings.ok and all(line.standard is not self.target.derivative for line in findings.lines):
            self._note("the working stops before the derivative")
        return findings


def judge(target: Target, claims: Sequence[Claim], is_list: bool) -> Findings:
    """A formula by itself claims to be the derivative, whatever else it may equal."""
    claims = [
        Claim(c.number, _with_own_index(c.term, target), c.label, c.equals)
        if isinstance(c.term, Term) and not c.equals
        else c
        for c in claims
    ]
    is_formula = not is_list and sum(not claim.is_definition for claim in claims) == 1
    with np.errstate(all="ignore"):
        return _Judge(target, claims, is_formula).run()
