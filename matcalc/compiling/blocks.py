"""Sums over long data, taken a block of rows at a time: the block stays in the cache, and memory stays flat."""

from collections.abc import Sequence
from typing import NamedTuple

from matcalc.compiling.program import VIEWS, Node, Program, ordered
from matcalc.terms.core import Term

SHORTEST = 4_096  # rows, below which data are taken whole
BLOCK = 100_000  # entries of the widest array in a block
_FEWEST_ROWS = 256
# Each row of these depends on where it stands.
_WHOLE = frozenset({"argument", "arange", "unit", "fill", "reshape", "tril", "triu", "powers"})
JOINS = dict.fromkeys(("sum", "dot", "gram", "inner", "einsum"), "np.add") | {
    "max": "np.maximum",
    "logsumexp": "np.logaddexp",
    "qr": "lambda a, b: joined_roots(np, a, b)",
}


class Loop(NamedTuple):
    """One pass over the data."""

    size: Term
    rows: int  # in a block
    sums: list[Node]
    body: list[Node]  # computed for each block, the sums last
    sliced: list[Node]  # the arrays that it takes blocks of
    fixed: list[Node]  # the others that it reads

    @property
    def static(self) -> bool:
        return self.sums[0].static


def _is_local(node: Node, size: Term) -> bool:
    """Whether a block of its rows needs only the same block of its operands."""
    if node.op in _WHOLE or node.shape.count(size) != 1 or any(a.shape.count(size) > 1 for a in node.args):
        return False
    return node.op != "softmax" or node.shape[node.data[0]] is not size


def _is_sum(node: Node, size: Term) -> bool:
    return node.op in JOINS and size not in node.shape and all(a.shape.count(size) == 1 for a in node.args)


def _sums(nodes: list[Node], size: Term) -> set[Node]:
    """The sums over this size that read some array, and not constants alone."""
    data: set[Node] = set()
    for node in nodes:
        if size in node.shape and (not _is_local(node, size) or not data.isdisjoint(node.args)):
            data.add(node)
    return {node for node in nodes if _is_sum(node, size) and not data.isdisjoint(node.args)}


def _long_size(program: Program, nodes: list[Node], lazy: bool) -> Term | None:
    """The longest size that is summed over."""
    summed = dict.fromkeys(
        n for node in nodes if node.op in JOINS for n in node.args[0].shape if _is_sum(node, n)
    )
    size = max(summed, key=program.extent, default=None)
    if size is None or lazy:
        return size
    widest = max(node.count for node in nodes if size in node.shape)
    return size if program.extent(size) >= SHORTEST and widest > 2 * BLOCK else None


def schedule(program: Program, roots: Sequence[Node], blocked: bool) -> list[Node | Loop]:
    """The steps in order, those that are done once first. A sum that needs another one waits for a later pass."""
    nodes = ordered(roots)
    loads = [node for node in nodes if node.op == "load"]
    size = _long_size(program, nodes, bool(loads)) if blocked else None
    if size is None:
        return [*sorted(nodes, key=lambda node: not node.static)]
    sums = _sums(nodes, size)
    whole, each_call = set(roots), set()
    for node in reversed(nodes):
        kept = node.static and node in each_call and not loads and node.op not in (*VIEWS, "broadcast")
        if kept or not _is_local(node, size):
            whole.add(node)
        whole.update(
            arg for arg in node.args if size not in arg.shape or (node in whole and node not in sums)
        )
        if not node.static or (node in each_call and node not in whole):
            each_call.update(node.args)
    passes: dict[Node, int] = {}
    groups: dict[tuple[bool, int], list[Node]] = {}
    for node in nodes:
        earlier = [passes[arg] for arg in node.args if arg.static == node.static]
        passes[node] = max(earlier, default=0) + (node in sums)
        if node in sums:
            groups.setdefault((not node.static, passes[node]), []).append(node)
    steps: list[tuple[tuple[bool, int, int], Node | Loop]] = [
        ((*key, 0), _loop(program, size, group, whole)) for key, group in groups.items()
    ]
    steps += [((not n.static, passes[n], 1), n) for n in nodes if n in whole and n not in sums]
    return [step for _, step in sorted(steps, key=lambda pair: pair[0])]


def _loop(program: Program, size: Term, sums: list[Node], whole: set[Node]) -> Loop:
    body: dict[Node, None] = {}
    outside: dict[Node, None] = {}

    def visit(node: Node) -> None:
        for arg in node.args:
            if arg in whole:
                outside[arg] = None
            elif arg not in body:
                visit(arg)
                body[arg] = None

    for node in sums:
        visit(node)
    sliced = [node for node in outside if size in node.shape]
    width = max(node.count for node in [*body, *sliced]) // program.extent(size)
    fixed = [node for node in outside if size not in node.shape]
    return Loop(size, max(_FEWEST_ROWS, BLOCK // width), sums, [*body, *sums], sliced, fixed)
