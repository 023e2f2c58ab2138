"""What each name does where it stands: a variable, a function being called, or the d of a differential."""

from matcalc.reading.lexer import END, ENDS_OPERAND, Token, after_argument
from matcalc.reading.spellings import FUNCTION_NAMES, GREEK, unknown_function
from matcalc.reading.syntax import Misread
from matcalc.reading.words import INDEX_LETTERS, Vocabulary

_CALLED_BY_CUSTOM = frozenset("f g h p q l F G E J L ell phi psi Phi Psi".split())
_BRACKETS = ("(", "[", "{", "\\{")


def _inside(tokens: list[Token], opening: int) -> list[Token]:
    return tokens[opening + 1 : after_argument(tokens, opening) - 1]


def _is_index_list(tokens: list[Token], opening: int, names: Vocabulary) -> bool:
    inside = _inside(tokens, opening)
    letters = {token.value for token in inside if token.type == "NAME"}
    indices = names.indices | (INDEX_LETTERS - names.known)
    return letters <= indices and not any(token.type in ("FRAC", "OPEN") for token in inside)


def _role_of_d(tokens: list[Token], place: int, names: Vocabulary) -> str:
    """A plain d(e) is always the differential. Elsewhere d may also be a factor, as in d log(2π)."""
    token, after = tokens[place], (tokens[place + 1 : place + 2] or [END])[0]
    is_symbol = "d" in names.known
    if after.is_a("OPEN", "("):
        if token.font == "upright" or not (names.latex or token.font or token.end < after.at):
            return "CALL"
        inside = {t.value for t in _inside(tokens, place + 1) if t.type == "NAME"}
        if inside <= names.dimensions | {"d"}:
            return "NAME"
        if not is_symbol:
            return "CALL"
    elif token.font == "upright" and after.type in ("NAME", "OPEN"):
        return "DIFFERENTIAL"
    elif after.type != "NAME" or after.value in FUNCTION_NAMES or after.value in ("I", "pi", "∑"):
        return "NAME"
    elif token.end < after.at or after.value in names.dimensions:
        return "NAME"
    elif not is_symbol or names.ranks.get(after.value):
        return "DIFFERENTIAL"
    message = r"this d may be a differential or the factor d: write \mathrm{d} or d \cdot in LaTeX, else d(e) or d*e"
    raise Misread(message, token.at)


def _before_bracket(tokens: list[Token], place: int, names: Vocabulary) -> Token:
    """A name that is no function of the notation, before an opening bracket."""
    token = tokens[place]
    name = token.value
    if name in names.functions or (name == "Lambda" and tokens[place + 2].value.startswith("_")):
        return token.made("CALL", name)
    inside = _inside(tokens, place + 1)
    is_colon = any(t.type == "COLON" for t in inside)
    if tokens[place + 1].value == "(" and (is_colon or names.ranks.get(name) or name in names.alone):
        if is_colon or (_is_index_list(tokens, place + 1, names) and names.ranks.get(name, 1) and inside):
            if not any(t.type == "SIGN" or t.value in names.dimensions for t in inside):
                tokens[place + 1] = tokens[place + 1].made("INDEX", "(")
                return token
    if name in names.known or name in names.alone or name in ("I", "pi") or token.font == "bold":
        return token
    if name == "sigma":
        return token.made("CALL", "sigmoid")
    if name == "Gamma" or (name == "gamma" and not names.latex):
        return token.made("CALL", "gamma")
    stem = name.partition("_")[0].rstrip("0123456789")
    is_letter = len(stem) == 1 or stem in GREEK
    if is_letter and stem not in _CALLED_BY_CUSTOM and len(inside) > 1:
        return token
    message = unknown_function(name, sorted(set(FUNCTION_NAMES.values())))
    if is_letter:
        message = f"{name} is not a known function: for a product, write {name}*(...) or declare {name}"
    raise Misread(message, token.at)


def _name(tokens: list[Token], place: int, names: Vocabulary) -> Token:
    token = tokens[place]
    name, before = token.value, tokens[place - 1] if place else END
    after, later = [*tokens[place + 1 : place + 3], END, END][:2]
    if name == "∑":
        return token.made("PREFIX", name)
    if before.type == "POWER" and (names.latex or name in ("T", "H")) and name not in FUNCTION_NAMES:
        return token
    if name == "d" and after.type in ("OPEN", "NAME"):
        return token.made(_role_of_d(tokens, place, names), name)
    if name in FUNCTION_NAMES and name not in names.functions:
        if after.is_a("OPEN", "(") or (after.is_a("OPEN", *_BRACKETS) and name not in names.known):
            return token.made("CALL", FUNCTION_NAMES[name])
        is_applied = after.type in ("NAME", "NUMBER", "OPEN", "FRAC", "ROOT", "UNDER", "CALL")
        if (
            name not in names.known
            and name != "eye"
            and (is_applied or (after.type == "POWER" and names.latex))
        ):
            return token.made("PREFIX", FUNCTION_NAMES[name])
    elif after.is_a("OPEN", "(") or (after.is_a("OPEN", "[") and not _is_subscript(tokens, place + 1, names)):
        return _before_bracket(tokens, place, names)
    elif after.type == "POSTFIX" and later.is_a("OPEN", "(") and name not in names.known:
        if name in ("f", "sigma", "phi") and (name != "f" or name not in names.alone):
            raise Misread(
                f"{name}' may be a derivative or a transpose: write it out, or declare {name}", token.at
            )
    if token.font == "bold":
        names.bold.add(name)
    return token if name in names.known or name not in GREEK else token.made("NAME", names.find(name) or name)


def _is_subscript(tokens: list[Token], opening: int, names: Vocabulary) -> bool:
    """Whether a square bracket after an operand indexes it, as in x[i], rather than groups a factor."""
    if not opening or tokens[opening - 1].type not in ENDS_OPERAND:
        return False
    if opening > 1 and tokens[opening - 2].type == "POWER" and tokens[opening - 1].value in ("T", "⊤"):
        return _is_index_list(tokens, opening, names)
    is_tight = tokens[opening - 1].end == tokens[opening].at and not names.latex
    return is_tight or _is_index_list(tokens, opening, names)


def _fraction_digits(tokens: list[Token]) -> list[Token]:
    r"""With \frac12 as the two digits that TeX takes it for."""
    done: list[Token] = []
    for token in tokens:
        if done and done[-1].type == "FRAC" and token.type == "NUMBER" and token.value[:2].isdigit():
            digits = [token.value[0], token.value[1:2], token.value[2:]]
            done += [token.made("NUMBER", part) for part in digits if part]
        else:
            done.append(token)
    return done


def assign_roles(tokens: list[Token], names: Vocabulary) -> list[Token]:
    """The tokens with the kinds that the grammar knows."""
    tokens = _fraction_digits(tokens) if names.latex else tokens
    for place, token in enumerate(tokens):
        if token.type == "NAME":
            tokens[place] = _name(tokens, place, names)
        elif token.type == "OPEN" and token.value == "[":
            if _is_subscript(tokens, place, names) or (place and tokens[place - 1].type == "ROOT"):
                tokens[place] = token.made("INDEX", "[")
        elif token.type == "NUMBER" and token.value == "1":
            after = tokens[place + 1 : place + 4]
            if token.font in ("bold", "double") or (
                _is_transposed(after)
                and not (
                    place and tokens[place - 1].type in ("POWER", "SIGN") and _is_exponent(tokens, place)
                )
            ):
                tokens[place] = token.made("OPTION", "ones")
        if tokens[place].type == "INDEX" and place and tokens[place - 1].type == "NAME":
            if not (
                place > 1 and tokens[place - 2].type == "POWER" and tokens[place - 1].value in ("T", "⊤")
            ):
                tokens[place - 1] = tokens[place - 1].made("INDEXED", tokens[place - 1].value)
    return tokens


def _is_exponent(tokens: list[Token], place: int) -> bool:
    return any(token.type == "POWER" for token in tokens[max(place - 2, 0) : place])


def _is_transposed(after: list[Token]) -> bool:
    if after and after[0].is_a("POSTFIX", "'"):
        return True
    return bool(after) and after[0].type == "POWER" and any(t.is_a("NAME", "T", "⊤") for t in after[1:])
