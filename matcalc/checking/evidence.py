"""Whether a line holds at random points, and a small point at which it does not."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from matcalc.checking.target import Standard, Target
from matcalc.checking.trials import Outcome, Trial, compare, largest
from matcalc.errors import MatcalcError
from matcalc.numeric.evaluate import Array, Point
from matcalc.terms.core import Term
from matcalc.terms.text import brief

_POINTS = 18
_ROUNDS = 100
_SMALL_TRIES = 40


class Counterexample(NamedTuple):
    point: Point
    claimed: Array | None  # None where the line is not defined
    expected: Array


def outcome_at(trial: Trial, term: Term, standard: Standard) -> Outcome:
    truth = standard.read(trial)
    claimed = truth and trial.read(standard.comparable(term))
    return compare(claimed, truth) if claimed and truth else "unclear"


def _is_gross(trial: Trial, term: Term, standard: Standard) -> bool:
    claimed, truth = trial.read(standard.comparable(term)), standard.read(trial)
    assert claimed and truth
    return claimed.is_finite and largest(claimed.value - truth.value) > 0.1 * largest(truth.value)


class Evidence:
    """The points at which all the lines of one check are tried."""

    def __init__(self, target: Target, claims: Sequence[Term]) -> None:
        self.target = target
        self._sampler = target.sampler(claims)
        self.symbols = self._sampler.arrays
        self.dimensions = self._sampler.dimensions
        found = target.trials(
            self._sampler.points(_ROUNDS), lambda shape: self._sampler.rng.normal(size=shape)
        )
        self.trials = list(islice(found, _POINTS))
        if not self.trials:
            raise MatcalcError(
                f"no random point was found at which {brief(target.problem.term)} is defined: "
                "declare what must be positive or spd"
            )

    def outcome(self, term: Term, standard: Standard) -> Outcome:
        """A slight difference at one point among many may be saturation, so it needs a second."""
        if term.shape != standard.shape:
            return "differs"
        same = differing = 0
        for trial in self.trials:
            found = outcome_at(trial, term, standard)
            same, differing = same + (found == "same"), differing + (found == "differs")
            if found == "differs" and (differing > 1 or _is_gross(trial, term, standard)):
                return "differs"
        if same > 2 * differing:
            return "same"
        is_undefined = all(trial.read(term) is None for trial in self.trials)
        return "differs" if differing or is_undefined else "unclear"

    def holds(self, term: Term, standard: Standard) -> bool:
        return self.outcome(term, standard) == "same"

    def holds_where(
        self, term: Term, standard: Standard, some: Sequence[Term], change: Callable[[Array], Array]
    ) -> bool:
        """Whether the line holds once the values of some symbols, and their changes, are restricted."""
        outcomes = set()
        for point in (trial.point for trial in self.trials):
            values = {symbol: change(point.values[symbol]) for symbol in some}
            along = {symbol: change(step) if symbol in some else step for symbol, step in point.along.items()}
            outcomes.add(outcome_at(Trial(Point({**point.values, **values}, along)), term, standard))
            if "differs" in outcomes:
                return False
        return "same" in outcomes

    def _readable_trials(self) -> Iterator[Trial]:
        """Whole numbers at sizes of 2, then at small distinct sizes, and then the random points, rounded."""
        sampler = self._sampler
        twos = (dict.fromkeys(sampler.dimensions, 2) for _ in range(_SMALL_TRIES))
        mixed = (
            {n: int(sampler.rng.integers(2, 4)) for n in sampler.dimensions} for _ in range(_SMALL_TRIES)
        )
        whole = (sampler.point(sizes, sampler.whole_numbers) for sizes in chain(twos, mixed))
        exact = [part for part in sampler.arrays if part.data.kind == "orthogonal"]
        rounded = (
            Point({part: a if part in exact else np.round(a, 2) for part, a in point.values.items()})
            for point in chain(
                sampler.points(_SMALL_TRIES, dict.fromkeys(sampler.dimensions, 2)),
                (t.point for t in self.trials),
            )
        )
        return self.target.trials(
            chain(whole, rounded), lambda shape: sampler.rng.choice([-1.0, 1.0, 2.0], shape)
        )

    def counterexample(self, term: Term, standard: Standard) -> Counterexample | None:
        """Away from kinks, and by choice where the line has a value."""

        def is_undefined(trial: Trial) -> bool:
            claimed = trial.read(term)
            return not (claimed and claimed.is_finite)

        has_value = any(
            outcome_at(t, term, standard) == "differs" and not is_undefined(t) for t in self.trials
        )
        for trial in chain(self._readable_trials(), self.trials):
            truth = standard.read(trial)
            if not truth or (has_value and is_undefined(trial)) or not self.target.is_smooth_at(trial):
                continue
            if is_undefined(trial):
                return Counterexample(trial.point, None, truth.value)
            if outcome_at(trial, term, standard) == "differs":
                return Counterexample(trial.point, trial.point.value(standard.comparable(term)), truth.value)
        return None
