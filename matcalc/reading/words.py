"""Words to names: which letters run together are a product, and which subscripts are part of a name."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from matcalc.reading.lexer import END, Token, after_argument
from matcalc.reading.spellings import FUNCTION_NAMES, GREEK, SHORT_GREEK
from matcalc.reading.syntax import Misread

INDEX_LETTERS = frozenset("ijklmntcs")
_CUSTOMARY = frozenset(["lr", *(name for names in SHORT_GREEK.values() for name in names)])
_RUN_TOGETHER = re.compile(rf"[A-Z]{{2,}}[a-z]?|[a-z]?[A-Z]+[a-z]|[a-z][A-Z]+|[A-Z]+(?:{'|'.join(GREEK)})")
_LONGEST_RUN = 40  # of names run together; a longer word is one name
_SIZED = {"I": "eye", "1": "ones", "0": "zeros"}


def _squeezed(name: str) -> str:
    return name[:1] + name[1:].replace("_", "")


@dataclass
class Vocabulary:
    """What the whole text tells about its names, before any expression is parsed."""

    latex: bool
    known: set[str]  # declared or defined
    ranks: dict[str, int]  # of declared names: 0 for a scalar, 1 for a vector, 2 for a matrix
    families: set[str]  # and definitions that take indices
    dimensions: set[str]
    indices: set[str] = field(default_factory=set)
    alone: set[str] = field(default_factory=set)  # letters seen by themselves, and not before a bracket
    functions: set[str] = field(default_factory=set)  # the user's own
    bold: set[str] = field(default_factory=set)
    numbered: dict[str, tuple[str, int]] = field(default_factory=dict)  # x_1 beside x: the stem and the place

    @cached_property
    def _loosely(self) -> dict[str, str]:
        found = {_squeezed(name): name for name in sorted(self.known - GREEK)}  # x_i is not xi
        short = {greek: name for greek, names in SHORT_GREEK.items() for name in names if name in self.known}
        return short | found

    def find(self, name: str) -> str | None:
        """The known name that is spelled so, give or take underscores."""
        return name if name in self.known else self._loosely.get(_squeezed(name))

    def define(self, name: str, has_indices: bool, parameters: tuple[str, ...]) -> None:
        self.known.add(name)
        self.ranks.pop(name, None)
        self.alone.update(parameters)
        if name not in GREEK:
            self._loosely[_squeezed(name)] = name
        if has_indices:
            self.families.add(name)
        if parameters:
            self.functions.add(name)

    def notice(self, tokens: list[Token]) -> None:
        """Learn the indices of a statement's sums, and the letters that stand alone in it."""
        for place, token in enumerate(tokens):
            if token.type not in ("WORD", "NAME") or token.value in self.known:
                continue
            before, after = tokens[place - 1] if place else END, (tokens[place + 1 : place + 2] or [END])[0]
            if token.value.startswith("sum_"):
                self.indices.update(token.value[4:])
            elif token.value in ("∑", "sum") and after.type in ("UNDER", "POWER"):
                self.indices.update(_summed(tokens, place))
            elif len(token.value) == 1 or token.value in GREEK:
                if before.type == "COMMA" or before.is_a("OPEN", "[") or before.is_a("WORD", "for"):
                    self.indices.update(INDEX_LETTERS & {token.value})
                if after.type not in ("OPEN", "POSTFIX") and before.type not in ("POWER", "UNDER"):
                    self.alone.add(token.value)
                elif after.type == "POSTFIX" and token.value not in ("f", "sigma", "phi"):
                    self.alone.add(token.value)


def _below(tokens: list[Token], place: int) -> list[Token]:
    """What the subscript that begins at `place` holds."""
    argument = tokens[place + 1 : after_argument(tokens, place + 1)]
    return argument[1:-1] if len(argument) > 1 and argument[0].type == "OPEN" else argument


def subscript_letters(tokens: list[Token]) -> set[str]:
    lowered = [
        t.value for at, token in enumerate(tokens) if token.type == "UNDER" for t in _below(tokens, at)
    ]
    tails = [tail for token in tokens if token.type == "WORD" for tail in token.value.split("_")[1:]]
    return set("".join(lowered + tails))


def _first_subscript(tokens: list[Token], start: int) -> str:
    for at in range(start, min(len(tokens), start + 50)):
        if tail := re.search(r"._([a-z]{1,2})$", tokens[at].value):
            return tail[1]
        if tokens[at].type == "UNDER" and tokens[at - 1].value != "‖":
            return "".join(token.value for token in _below(tokens, at) if token.type == "WORD")[:2]
    return ""


def whole_sum_signs(tokens: list[Token], known: Container[str]) -> list[Token]:
    """With ∑ for a Σ that stands for it, and below a bare ∑ the first subscript after it."""
    done: list[Token] = []
    is_free = "Sigma" not in known and not any(token.value == "∑" for token in tokens)
    for place, token in enumerate(tokens):
        is_lowered = tokens[place + 1 : place + 2] and tokens[place + 1].type == "UNDER"
        if token.is_a("NAME", "Sigma") and is_lowered:
            below = "".join(t.value for t in _below(tokens, place + 1))
            after = after_argument(tokens, place + 2)
            is_inside_form = any(t.value in ("⊤", "T", "'") for t in done[-2:])
            is_followed = after < len(tokens) and tokens[after].type in ("WORD", "NAME", "OPEN", "BAR")
            is_sum = below in ("i", "j") and is_followed and below in _first_subscript(tokens, after)
            token = (
                token.made("NAME", "∑")
                if "=" in below or (is_sum and is_free and not is_inside_form)
                else token
            )
        done.append(token)
        if token.is_a("NAME", "∑") and not is_lowered and (letters := _first_subscript(tokens, place + 1)):
            if set(letters) <= INDEX_LETTERS and tokens[place + 1].type != "POWER":
                done += [
                    token.made("UNDER", "_"),
                    *_bracketed(token, [token.made("WORD", letters)], token.end, "OPEN", "{"),
                ]
    return done


def _summed(tokens: list[Token], place: int) -> list[str]:
    """The indices below the sum sign at `place`."""
    under = place + 1 if tokens[place + 1].type == "UNDER" else after_argument(tokens, place + 2)
    if under + 1 >= len(tokens) or tokens[under].type != "UNDER":
        return []
    inside = takewhile(lambda token: token.type != "RELATION", _below(tokens, under))
    words = [token.value for token in inside if token.type in ("WORD", "NAME")]
    letters = [name for word in words for name in ([word] if word in GREEK else word)]
    return letters if tokens[under + 1].type == "OPEN" else letters[:1]


# Splitting words


def _pieces(word: str, names: Vocabulary, any_letter: bool) -> list[str] | None:
    """The fewest names that spell a word, where a function may stand before its argument."""
    best: dict[int, list[str]] = {len(word): []}
    for start in reversed(range(len(word))):
        for stop in reversed(range(start + 1, len(word) + 1)):
            piece = word[start:stop]
            is_name = piece in names.known or piece in names.alone or piece in GREEK or piece == "I"
            is_function = piece in FUNCTION_NAMES or (piece == "d" and start == 0)
            fits = is_name or is_function or (any_letter and re.fullmatch(r"\D\d*", piece))
            if fits and stop in best and (start not in best or len(best[stop]) + 1 < len(best[start])):
                best[start] = [piece, *best[stop]]
    return best.get(0)


def _laid_out(token: Token, pieces: list[str], kind: str = "NAME") -> Iterator[Token]:
    at = token.at
    for count, piece in enumerate(pieces, 1):
        end = token.end if count == len(pieces) else at + len(piece)
        yield Token(
            "UNDER" if piece == "_" else "NUMBER" if piece.isdigit() else kind, piece, at, end, token.font
        )
        at = end


def _underscored(token: Token, names: Vocabulary) -> list[Token]:
    """The parts of a word such as x_i or learning_rate, which is no known name."""
    stem, _, tail = token.value.rpartition("_")
    if names.latex and len(tail) > 1 and (stem in GREEK or stem in names.known or not stem[-3:].islower()):
        stem, _, tail = token.value.partition("_")
        first = re.match(r"\d+|[ijkl]{2}(?!_)|.|", tail)
        assert first
        return list(_laid_out(token, [p for p in (stem, "_", first[0], tail[first.end() :]) if p], "WORD"))
    is_script = len(tail) == 1 or tail.isdigit() or set(tail) <= names.indices | set("ijk")
    if stem and tail and (is_script or tail in ("rows", "columns")):
        return list(_laid_out(token, [stem, "_", tail], "WORD"))
    return [token.made("NAME", token.value)]


def _product(token: Token, names: Vocabulary, before: Token, after: Token) -> list[Token]:
    word = token.value
    typeset = names.latex or bool(token.font)
    if token.font in ("upright", "word") and not (word[0] == "d" and word[1:] in names.known):
        return [token.made("NAME", word)]
    if before.type == "POWER" and word[0] == "T":
        first, rest = _laid_out(token, ["T", word[1:]], "WORD")
        return [first, rest]
    is_word = word in _CUSTOMARY or (len(word) > 2 and word[1:].islower() and after.is_a("OPEN", "("))
    pieces = _pieces(word, names, any_letter=False)
    if pieces and not (is_word and any(len(piece) == 1 for piece in pieces[:1]) and word.islower()):
        return list(_laid_out(token, pieces))
    if typeset and not is_word and not re.search("[a-z]{4}", word.replace("det", "D").replace("log", "L")):
        return list(_laid_out(token, _pieces(word, names, any_letter=True) or [word]))
    is_pair = len(word) == 2 and any(c in names.known or c in names.alone for c in word) and word.isalpha()
    if not is_word and (is_pair or _RUN_TOGETHER.fullmatch(word)):
        product = "*".join(_pieces(word, names, any_letter=True) or word)
        message = (
            f"is {word} one name, or the product {product}? Write {product}, or declare {word} or its letters"
        )
        raise Misread(message, token.at)
    return [token.made("NAME", word)]


def split_words(tokens: list[Token], names: Vocabulary) -> list[Token]:
    """With each WORD as one or more NAME tokens. A word in a subscript is left to `subscripts`."""
    done: list[Token] = []
    waiting = tokens[::-1]
    below = 0  # how deep inside the braces of a subscript
    while waiting:
        token, before = waiting.pop(), done[-1] if done else END
        word, after = token.value, waiting[-1] if waiting else END
        if token.type != "WORD":
            if below or (token.type == "OPEN" and before.type == "UNDER"):
                below += (token.type == "OPEN") - (token.type == "CLOSE")
            done.append(token)
        elif word in ("for", "in") and word not in names.known and before is not END:
            done.append(token.made("RELATION", word))
        elif before.type == "UNDER" and token.font not in ("upright", "word") and _runs_on(token, names):
            waiting.extend(list(_laid_out(token, [word[0], word[1:]], "WORD"))[::-1])
        elif below or before.type == "UNDER" or word in names.known or not 1 < len(word) <= _LONGEST_RUN:
            done.append(token.made("NAME", word))
        elif (
            word in FUNCTION_NAMES
            or word in GREEK
            or (after.is_a("RELATION", "=") and before.type == "COMMA")
        ):
            done.append(token.made("NAME", word))
        elif word[-2] != "_" and (found := names.find(word)):
            done.append(token.made("NAME", found))
        else:
            parts = _underscored(token, names) if "_" in word else _product(token, names, before, after)
            waiting.extend(parts[::-1])
    return done


def _runs_on(token: Token, names: Vocabulary) -> bool:
    """Whether only the first letter of a word is the subscript, as in \\sum_ix_i."""
    return names.latex and 1 < len(token.value) <= _LONGEST_RUN and not re.fullmatch("[ijkl]{2}", token.value)


# Subscripts


def _places(inside: list[Token], names: Vocabulary) -> list[Token]:
    """The tokens of a subscript as a list of indices: ij becomes i, j."""
    places: list[Token] = []
    for token in inside:
        whole = token.type != "NAME" or token.value in names.indices or token.value in GREEK
        for part in [token] if whole else _laid_out(token, list(token.value)):
            if places and {places[-1].type, part.type} <= {"NAME", "COLON"}:
                places.append(part.made("COMMA", ","))
            places.append(part)
    return places


def _bracketed(under: Token, inside: list[Token], end: int, kind: str, sign: str) -> list[Token]:
    return [under.made(kind, sign), *inside, Token("CLOSE", sign, end, end)]


def _letters(inside: list[Token], names: Vocabulary) -> set[str]:
    return {token.value for token in _places(inside, names) if token.type == "NAME"}


def _is_index(stem: str, inside: list[Token], names: Vocabulary) -> bool:
    letters = _letters(inside, names)
    if any(token.type in ("COLON", "SIGN") for token in inside):
        return True
    if stem in names.families:
        return all(len(token.value) <= 2 for token in inside) or letters <= names.indices
    if letters and letters <= names.indices:
        return stem not in names.ranks or names.ranks[stem] > 0
    count = len(_places(inside, names)) // 2 + 1
    return bool(letters) and letters <= INDEX_LETTERS and names.ranks.get(stem) == count


def _constant(owner: Token, names: Vocabulary) -> str | None:
    """The function that makes a constant matrix written with its size below: I_n, or a bold 1_n."""
    if owner.font == "upright" and owner.value in ("e", "K") and owner.value not in names.known:
        return "unit" if owner.value == "e" else "commutation"
    return None if owner.value in names.known else _SIZED.get(owner.value)


def _subscripted(owner: Token, under: Token, inside: list[Token], end: int, names: Vocabulary) -> list[Token]:
    label = "".join(token.value for token in inside if token.type != "COMMA")
    joined = Token("NAME", f"{owner.value}_{label}", owner.at, end, owner.font)
    is_member = owner.value in names.families and _letters(inside, names) & names.indices
    if not is_member and (found := names.find(joined.value)):
        return [joined.made("NAME", found)]
    if (
        inside[1:2]
        and inside[1].type == "COMMA"
        and (found := names.find(f"{owner.value}_{inside[0].value}"))
    ):
        return [owner.made("NAME", found), *_bracketed(under, _places(inside[2:], names), end, "INDEX", "_")]
    if constant := _constant(owner, names):
        sizes = [token.made("COMMA", ",") if token.is_a("TIMES", "*") else token for token in inside]
        sizes = split_words([t.made("WORD", t.value) if t.type == "NAME" else t for t in sizes], names)
        return [owner.made("CALL", constant), *_bracketed(under, sizes, end, "OPEN", "(")]
    if _is_index(owner.value, inside, names):
        return [owner, *_bracketed(under, _places(inside, names), end, "INDEX", "_")]
    if owner.type != "NAME" or not re.fullmatch(r"\w+", label):
        raise Misread("this subscript is neither an index nor part of a name", under.at)
    if label.isdigit():
        names.numbered.setdefault(joined.value, (owner.value, under.at))
    return [joined]


def _lowered_first(tokens: list[Token]) -> list[Token]:
    """With x^2_i as x_i^2, and the upper index of x^{(i)} as a subscript."""
    tokens = list(tokens)
    for place in range(1, len(tokens)):
        if tokens[place].type not in ("POWER", "POSTFIX"):
            continue
        middle = after_argument(tokens, place + 1) if tokens[place].type == "POWER" else place + 1
        above = [token.value for token in tokens[place + 1 : middle]]
        if len(above) == 5 and above[:2] == ["{", "("] and above[2] not in ("T", "H"):
            if tokens[place - 1].type == "NAME" and tokens[place].value == "^":
                tokens[place] = tokens[place].made("UNDER", "_")
                tokens[place + 2], tokens[middle - 2] = END, END
        elif middle < len(tokens) and tokens[middle].type == "UNDER":
            end = after_argument(tokens, middle + 1)
            is_entry = re.fullmatch("[ijkl],?[ijkl]", "".join(t.value for t in _below(tokens, middle)))
            if is_entry and tokens[place - 1].value != "∑" and not "".join(above).strip("{").isdigit():
                message = "this may be an entry of the power or a power of the entry: write (A^k)[i, j] or A[i, j]^k"
                raise Misread(message, tokens[place].at)
            tokens[place:end] = tokens[middle:end] + tokens[place:middle]
    return [token for token in tokens if token is not END]


def subscripts(tokens: list[Token], names: Vocabulary) -> list[Token]:
    """With each subscript joined to its name or bracketed as an index. Those of sums and norms stay."""
    tokens, done, place = _lowered_first(tokens), [], 0
    while place < len(tokens):
        token, owner = tokens[place], done[-1] if done else END
        place += 1
        if token.type != "UNDER":
            done.append(token)
            continue
        inside, place = _below(tokens, place - 1), after_argument(tokens, place)
        if not inside or owner.type not in ("NAME", "NUMBER", "CLOSE"):
            raise Misread("unexpected _", token.at)
        end = tokens[place - 1].end
        if owner.is_a("NAME", "sum"):
            owner.value = "∑"
        is_function = owner.value == "∑" or (owner.value in FUNCTION_NAMES and owner.value not in names.known)
        if is_function or owner.is_a("CLOSE", "‖", "|", "⟨"):
            done += [token, *_bracketed(token, inside, end, "OPEN", "{")]
        elif owner.type == "CLOSE":
            done += _bracketed(token, _places(inside, names), end, "INDEX", "_")
        else:
            done[-1:] = _subscripted(owner, token, inside, end, names)
    return done
