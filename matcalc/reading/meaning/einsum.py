"""einsum of vectors and matrices, as matrix products."""

import re
from functools import reduce

from matcalc.reading.meaning import broadcasting
from matcalc.reading.meaning.calls import along
from matcalc.reading.meaning.scope import Scope
from matcalc.reading.meaning.sketch import (
    CONFLICT,
    FLAT,
    Sketch,
    as_column,
    diagonal_matrix,
    refused,
    total,
    transposed,
)
from matcalc.reading.parsing.syntax import Misread, Node
from matcalc.terms import build

_PATTERN = re.compile(r"([a-zA-Z]{1,2}(?:,[a-zA-Z]{1,2})*)(?:->([a-zA-Z]{0,2}))?")


class _Network:
    """Factors by their letters. Those with the same letters are multiplied entry by entry."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.factors: dict[str, Sketch] = {}

    def put(self, letters: str, factor: Sketch) -> None:
        if len(letters) == 2 and letters[0] == letters[1]:
            entries = Sketch("diag", build.diagonal, (factor,), factor.rows)
            letters, factor = letters[0], self.scope.tied(entries, factor.rows, factor.columns)
        if letters in self.factors or letters[::-1] in self.factors:
            factor = self.scope.hadamard(self.take(letters), factor)
        self.factors[letters] = factor

    def take(self, letters: str) -> Sketch:
        return (
            self.factors.pop(letters)
            if letters in self.factors
            else transposed(self.factors.pop(letters[::-1]))
        )

    def neighbours(self, letter: str) -> list[str]:
        return [pair.replace(letter, "") for pair in self.factors if len(pair) == 2 and letter in pair]

    def sum_over(self, letter: str) -> None:
        others, scope = self.neighbours(letter), self.scope
        vector = self.factors.pop(letter, None)
        if not others:
            assert vector
            is_dot = vector.role == "hadamard" and len(vector.args) == 2
            self.put("", scope.dot(*vector.args) if is_dot else total(vector))
        elif len(others) == 1:
            matrix = self.take(others[0] + letter)
            self.put(others[0], scope.times(matrix, vector) if vector else along(scope, matrix, "rows"))
        else:
            middle = [diagonal_matrix(vector)] if vector else []
            chain = [self.take(others[0] + letter), *middle, self.take(letter + others[1])]
            self.put("".join(others), reduce(scope.times, chain))


def einsum(scope: Scope, node: Node, pattern: Node, *args: Node) -> Sketch:
    found = _PATTERN.fullmatch(str(pattern.value).replace(" ", "")) if pattern.op == "option" else None
    inputs = found[1].split(",") if found else []
    letters = "".join(inputs)
    output = (
        found[2]
        if found and found[2] is not None
        else "".join(sorted(c for c in letters if letters.count(c) == 1))
    )
    if len(inputs) != len(args) or len(set(output) & set(letters)) != len(output) or len(output) > 2:
        raise Misread(
            "einsum can be read with one or two letters for each array and for the result", pattern.at
        )
    network = _Network(scope)
    for own, arg in zip(inputs, args, strict=True):
        operand = scope.of(arg)
        if not (operand.is_matrix if len(own) == 2 else operand.flat):
            error = Misread(f"{{0}} does not have the {len(own)} axes that einsum gives it", arg.at, arg)
            return refused(error, operand, weight=CONFLICT + len(args) - inputs.index(own))
        network.put(own, as_column(operand))
    summed = [letter for letter in dict.fromkeys(letters) if letter not in output][::-1]
    while summed:
        pairs = [own for own in network.factors if own]
        if len(summed) == 2 and len(pairs) == 1 and set(pairs[0]) == set(summed):
            network.put("", total(network.take(pairs[0])))
            break
        letter = min(summed, key=lambda letter: len(network.neighbours(letter)))
        if len(network.neighbours(letter)) > 2:
            raise Misread("this einsum is not a product of matrices", pattern.at)
        summed.remove(letter)
        network.sum_over(letter)
    parts = []
    for own in list(network.factors):
        part = network.take(output if len(own) == 2 else own).with_flat(0)
        parts.append(transposed(part) if own and own == output[1:] else part)
    product = reduce(lambda a, b: broadcasting.multiply(scope, a, b), parts)
    return product.with_flat(FLAT * (len(output) == 1))
