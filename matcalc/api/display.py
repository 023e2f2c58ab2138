"""Derivations and expressions as text."""

from typing import Any

from matcalc.api.derivation import Derivation
from matcalc.api.inputs import Given
from matcalc.limits import guarded
from matcalc.terms import naming


def text(x: Any, declarations: bool = False) -> str:
    """An expression in the strict notation, or a derivation in Unicode."""
    with guarded():
        if isinstance(x, Derivation):
            return str(x)
        return naming.text(Given(x, exact=True).problem.term, declarations)


def latex(x: Any) -> str:
    """A derivation as an amsmath fragment."""
    return str(x._rendered("latex"))
