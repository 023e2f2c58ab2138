"""How a text uses its names, which is the evidence for what an undeclared one is."""

from collections.abc import Sequence

from matcalc.reading.parsing.syntax import Node, Statement, nodes, unbracketed

_TAKE_SIZES = ("eye", "ones", "zeros", "commutation", "identity")


def size_arguments(node: Node) -> Sequence[Node]:
    if node.op == "sum":
        return node.args[1:]
    if node.is_a("call", "sum"):
        return node.args[2:]
    return node.args if node.is_a("call", *_TAKE_SIZES) else ()


def _names_in_size(node: Node) -> list[str]:
    if node.op == "name":
        return [node.value]
    is_arithmetic = node.op in ("group", "product", "run", "broadcast", "^")
    return [name for arg in node.args for name in _names_in_size(arg)] if is_arithmetic else []


class Usage:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.bare: set[str] = set()  # used whole
        self.places: dict[str, set[int]] = {}  # the numbers of subscripts that each name is given
        self.indices: set[str] = set()
        self.sizes: set[str] = set()
        self.transposed: set[str] = set()
        self.valued: set[str] = set()  # used other than as the base of a power, unlike Euler's e
        self.names = {name for s in statements for name in (s.name or "", *s.indices, *s.parameters)}
        owners: set[Node] = set()
        bases: set[Node] = set()
        for node in nodes(*(statement.body for statement in statements)):
            first = unbracketed(node.args[0], "{") if node.args else node
            if node.op == "name":
                self.names.add(node.value)
                if node not in owners:
                    self.bare.add(node.value)
                if node not in bases:
                    self.valued.add(node.value)
            elif node.op == "subscript":
                self.indices.update(place.value for place in node.args[1:] if place.op == "name")
                if first.op == "name" and not any(place.op == "option" for place in node.args[1:]):
                    self.places.setdefault(first.value, set()).add(len(node.args) - 1)
                    owners.add(first)
            elif node.op == "^" or (node.op == "^T" and node.value[0] == "t"):
                bases.add(first)
            elif node.op in ("'", "^T") and first.op == "name":
                self.transposed.add(first.value)
            elif node.op == "sum":
                self.names.add(node.value[0] or "")
            self.sizes.update(name for size in size_arguments(node) for name in _names_in_size(size))

    def subscripts(self, name: str) -> int:
        """How many subscripts a name always has."""
        counts = self.places.get(name, ())
        return next(iter(counts)) if len(counts) == 1 and name not in self.bare else 0
