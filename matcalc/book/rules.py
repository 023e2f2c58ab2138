"""The book: the files in rules/, and the identities that users add."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from matcalc.book.match import Matcher
from matcalc.book.rule import Rule, Use
from matcalc.errors import MatcalcError
from matcalc.terms.core import BIT, Term
from matcalc.terms.walk import bare, cached

Head = tuple[str, Any]

# Operators that a pattern can match without finding them: see Matcher.
_LOOSE = ("symbol", "index", "number", "mul", "hadamard", "pow", "transpose", "ones", "zeros")
_FIRM = ~sum(BIT[op] for op in _LOOSE)
_USER_KEYS = {"name": str, "given": str, "left": str, "right": str, "reason": str, "when": list}


def _head(term: Term) -> Head:
    return (term.op, term.data if term.op == "apply" else None)


@cached
def _anchor(pattern: Term) -> Head | None:
    """An operator that must stand among the operands of a matching term."""
    return next((_head(arg) for arg in pattern.args if arg.op not in _LOOSE), None)


class Book(Mapping[str, Rule]):
    """Rules by name. Where several match, the earlier one is used."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = {rule.name: rule for rule in rules}
        self._index: dict[Use, dict[Head, list[Rule]]] = {}

    def __getitem__(self, name: str) -> Rule:
        return self._rules[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def cite(self, name: str) -> Rule:
        """The rule that a procedure is about to use."""
        if name not in self._rules:
            raise MatcalcError(f"this step needs the rule {name}, which is not in the book")
        return self._rules[name]

    def _by_head(self, use: Use) -> dict[Head, list[Rule]]:
        if use not in self._index:
            index: dict[Head, list[Rule]] = {}
            for rule in self._rules.values():
                if rule.use == use:
                    index.setdefault(_head(rule.left), []).append(rule)
                    if rule.left.op == "hadamard":
                        index.setdefault(("mul", None), []).append(rule)
            self._index[use] = index
        return self._index[use]

    def rewrite(self, use: Use, term: Term, matcher: Matcher | None = None) -> tuple[Rule, Term] | None:
        """The first rule that fits the top of the term, and the term after it."""
        for rule in self._candidates(use, term):
            if new := (matcher or Matcher()).rewrite(rule, term):
                return rule, new
        return None

    def _candidates(self, use: Use, term: Term) -> list[Rule]:
        """The rules that may match at the top of this term."""
        rules = self._by_head(use).get(_head(term))
        if not rules:
            return []
        heads = {None, *(_head(bare(arg)) for arg in term.args)}
        return [r for r in rules if not r.left.ops & _FIRM & ~term.ops and _anchor(r.left) in heads]


def _rule(entry: dict[str, Any], subject: str, given: str) -> Rule:
    return Rule(
        name=entry["name"],
        subject=subject,
        reason=entry.get("reason") or entry["name"].replace("-", " "),
        given=entry.get("given", given),
        left_text=entry["left"],
        right_text=entry["right"],
        use=entry.get("use", "cited"),
        when=tuple(entry.get("when", ())),
        quiet=entry.get("quiet", False),
        show=entry.get("show", False),
        proof_text=tuple((text, why) for text, why in entry.get("proof", ())),
    )


@cache
def standard() -> Book:
    sources = sorted((f for f in files("matcalc.rules").iterdir() if f.name.endswith(".toml")), key=str)
    chapters = [tomllib.loads(source.read_text(encoding="utf-8")) for source in sources]
    return Book(_rule(entry, c["subject"], c["given"]) for c in chapters for entry in c["rule"])


def _user_rule(entry: Any, given: str) -> Rule:
    if not isinstance(entry, dict) or not {"name", "left", "right"} <= entry.keys():
        raise MatcalcError("each [[rule]] needs a name, a left and a right")
    for key, value in entry.items():
        if key not in _USER_KEYS:
            raise MatcalcError(f"rule {entry['name']}: {key} is not one of {', '.join(_USER_KEYS)}")
        if not isinstance(value, _USER_KEYS[key]) or not all(isinstance(part, str) for part in value):
            form = "a list of strings" if key == "when" else "a string"
            raise MatcalcError(f"rule {entry['name']}: {key} must be {form}")
    try:
        differential = _rule(entry, "", given).left.op == "d"
    except MatcalcError as error:
        raise MatcalcError(f"rule {entry['name']}: {error}") from None
    return _rule({**entry, "use": "differentiate" if differential else "custom"}, "Your rules", given)


def _load(path: Path) -> list[Rule]:
    from matcalc.book.soundness import require_sound  # loads NumPy

    try:
        chapter = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(chapter.get("rule"), list) or not chapter["rule"]:
            raise MatcalcError("it has no [[rule]] tables")
        rules = [_user_rule(entry, str(chapter.get("given", ""))) for entry in chapter["rule"]]
        for rule in rules:
            require_sound(rule)
    except (OSError, ValueError) as error:
        raise MatcalcError(f"{path}: {error}") from None
    return rules


def extended(paths: Iterable[str | PathLike[str]]) -> Book:
    """The standard book, after the rules of these files."""
    own = [rule for path in paths for rule in _load(Path(path))]
    taken = set(standard())
    for rule in own:
        if rule.name in taken:
            raise MatcalcError(f"the book already has a rule named {rule.name}")
        taken.add(rule.name)
    return Book([*own, *standard().values()]) if own else standard()
