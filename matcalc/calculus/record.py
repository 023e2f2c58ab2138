"""Writing down the lines of a section."""

from collections.abc import Sequence

from matcalc.calculus.variables import Variable
from matcalc.simplifying.algebra import Rewrite
from matcalc.simplifying.shorten import Simplifier
from matcalc.steps import Line, LineKind, Phrase
from matcalc.terms import build
from matcalc.terms.core import Term

_REASONS = 2  # a line gives at most this many; its substeps hold the rest
_SUBSTEPS = 24
_ROUTINE = ("collect", "powers", "sum-is-linear", "entrywise-inner-product", "pseudoinverse-definition")


def _phrase(rewrite: Rewrite) -> Phrase:
    return rewrite.phrase or rewrite.rule.phrase


def _joined(phrases: Sequence[Phrase]) -> Phrase:
    return tuple(part for place, phrase in enumerate(phrases) for part in ("; ",)[:place] + phrase)


class Record:
    def __init__(self, simplifier: Simplifier, variables: Sequence[Variable] = ()) -> None:
        self.simplifier = simplifier
        self.book = simplifier.book
        self.variables = variables
        self.lines: list[Line] = []

    def shown(self, term: Term) -> Term:
        for variable in self.variables:
            term = variable.leave(term)
        return term

    def _phrase(self, phrase: Phrase) -> Phrase:
        return tuple(part if isinstance(part, str) else self.shown(part) for part in phrase)

    def write(
        self,
        kind: LineKind,
        term: Term,
        rule: str | None = None,
        rewrites: Sequence[Rewrite] = (),
        *,
        reason: Phrase = (),
        by: Variable | None = None,
        shifted: bool = False,
    ) -> None:
        """A line that follows by `rule` and by the rewrites. One that repeats the line before is left out."""
        term, subject = self.shown(term), by.shown if by else None
        if self.lines and (self.lines[-1].kind, self.lines[-1].term, self.lines[-1].by) == (
            kind,
            term,
            subject,
        ):
            return
        rewrites = list(dict.fromkeys(r for r in rewrites if r.before is not r.after))
        telling = sorted((r for r in rewrites if not r.rule.quiet), key=lambda r: r.rule.name in _ROUTINE)
        main = self.book.cite(rule) if rule else telling[0].rule if telling else self.book.cite("rearrange")
        phrases = [reason or main.phrase] if rule or reason or not telling else []
        phrases += [_phrase(r) for r in telling if r.rule.name not in _ROUTINE or not phrases]
        substeps = tuple(
            Line(
                r.rule.name,
                "equation",
                self.shown(build.equation(r.before, r.after)),
                self._phrase(_phrase(r)),
            )
            for r in rewrites[:_SUBSTEPS]
        )
        said = self._phrase(_joined(list(dict.fromkeys(phrases))[:_REASONS]))
        self.lines.append(Line(main.name, kind, term, said, substeps, subject, shifted))
