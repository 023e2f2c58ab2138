"""The numeric check of a derivation: its compiled result against finite differences."""

from typing import NamedTuple

from matcalc.api.derivation import Derivation
from matcalc.limits import guarded
from matcalc.numeric.verify import TOLERANCE, relative_error


class Verification(NamedTuple):
    error: float  # relative
    of_optimum: bool

    @property
    def ok(self) -> bool:
        return self.error <= TOLERANCE

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.of_optimum:
            finding = f"the gradient {'vanishes' if self.ok else 'does not vanish'} at the compiled optimum"
        else:
            finding = f"the compiled result {'agrees with' if self.ok else 'differs from'} finite differences"
        return f"Numeric check: {finding} on random data (relative error {self.error:.1e})."


def verify(derivation: Derivation) -> Verification:
    with guarded():
        return Verification(relative_error(derivation.working), derivation.working.is_optimum)
