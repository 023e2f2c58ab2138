"""The outline of one rule with its proof, and of a list of rules."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from matcalc.printing.outline import Block, Display, Heading, Paragraph, Row, sentence
from matcalc.printing.statement import shapes, without_sizes
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.naming import text
from matcalc.terms.walk import symbols


class Rule(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def subject(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def left(self) -> Term: ...
    @property
    def right(self) -> Term: ...
    @property
    def when(self) -> tuple[str, ...]: ...
    @property
    def proof(self) -> Sequence[tuple[Term | None, str]]: ...


def _proof(rule: Rule) -> list[Block]:
    """A line is an equation, or goes on from the one before; the first goes on from the rule's left side."""
    blocks: list[Block] = []
    rows: list[Row] = []
    for term, reason in rule.proof:
        if term is None:
            blocks += [Display(tuple(rows))] if rows else []
            blocks.append(Paragraph(sentence((reason,))))
            rows = []
        else:
            opens = not rows and term.op != "equation"
            rows.append(Row(rule.left if opens else None, term, (reason,) if reason else ()))
    return [*blocks, Display(tuple(rows))] if rows else blocks


def rule_outline(rule: Rule) -> list[Block]:
    sides = [rule.left, rule.right]
    blocks: list[Block] = [
        Heading((f"{rule.name} ({rule.subject})",)),
        Display((Row(None, build.equation(*sides), (rule.reason,)),)),
    ]
    if given := shapes(without_sizes(symbols(*sides)), sides):
        blocks.append(Paragraph(("For ", *given, *(f", where {condition}" for condition in rule.when), ".")))
    return [*blocks, Heading(("Proof",)), *_proof(rule)] if rule.proof else blocks


def listing_outline(rules: Iterable[Rule]) -> list[Block]:
    subjects: dict[str, list[Row]] = {}
    for rule in rules:
        note = rule.name + (f", if {' and '.join(rule.when)}" if rule.when else "")
        subjects.setdefault(rule.subject, []).append(
            Row(None, build.equation(rule.left, rule.right), (note,))
        )
    return [block for name, rows in subjects.items() for block in (Heading((name,)), Display(tuple(rows)))]


def rule_facts(rule: Rule) -> dict[str, object]:
    return {
        "name": rule.name,
        "subject": rule.subject,
        "reason": rule.reason,
        "left": text(rule.left),
        "right": text(rule.right),
        "when": list(rule.when),
    }
