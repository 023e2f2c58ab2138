"""From a job and the sizes of its arguments to the nodes to compute: the checks, and the results."""

from collections.abc import Mapping
from typing import NamedTuple

from matcalc.compiling.backends.table import Backend
from matcalc.compiling.job import Job, Output
from matcalc.compiling.lowering.lower import Lowering
from matcalc.compiling.lowering.products import axes
from matcalc.compiling.lowering.tensors import dense, matrix_axes
from matcalc.compiling.program import VIEWS, WRITE, Axes, Node, Program, ordered
from matcalc.compiling.rewriting.squares import magnitudes, roots
from matcalc.compiling.rewriting.stable import Stabiliser
from matcalc.steps import Assumption, plain
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.properties import is_semidefinite
from matcalc.terms.walk import bare, subterms

_SMALL = 24 * 24  # entries of a matrix that is always checked in full
_SHARE = 0.1  # of the work, that checking one matrix in full may add


class Setting(NamedTuple):
    """What is known about the arguments."""

    sizes: Mapping[Term, int]
    hoisting: bool = False  # whether there is a place to compute things once
    bound: frozenset[Term] = frozenset()
    lazy: frozenset[Term] = frozenset()  # to be read, and converted to floats, a block at a time
    remote: frozenset[Term] = frozenset()  # Dask arrays
    fortran: frozenset[Term] = frozenset()


class Plan(NamedTuple):
    program: Program
    checks: list[Node]
    results: list[Node]


def array_shape(symbol: Term) -> Axes:
    return (*symbol.data.family, *matrix_axes(symbol).values())


class Planner:
    """Holds what does not depend on the sizes."""

    def __init__(self, job: Job, backend: Backend) -> None:
        self._job, self._backend = job, backend
        stable = Stabiliser(job.purpose)
        self._terms = stable([output.term for output in job.outputs])
        self._assumptions = () if backend.like else job.assumptions
        self._assumed = stable([assumption.term for assumption in self._assumptions])
        self._grams = stable.grams
        if job.purpose == "estimator":
            self._grams |= {part.arg for part in subterms(*self._terms, *self._assumed) if part.op == "inv"}

    def plan(self, setting: Setting) -> Plan:
        job, backend = self._job, self._backend
        program = Program(setting.sizes, setting.hoisting, backend.blas)
        lowering = Lowering(program, backend, setting.bound, self._grams, job.purpose == "estimator")
        variables = [symbol for symbol in job.parameters if symbol.data.kind != "dimension"]
        for symbol in variables:
            lowering.given[symbol] = _argument(program, symbol, setting)
        # An optimum's later results need the earlier ones; any others may share what the later ones need.
        for term in self._terms if job.purpose != "estimator" else ():
            lowering.prepare(term)
        results = [_result(lowering, *pair) for pair in zip(self._terms, job.outputs, strict=True)]
        checks = [_assumed(lowering, *pair) for pair in zip(self._assumed, self._assumptions, strict=True)]
        if not backend.like:
            work = [node for node in ordered(checks + results) if not node.static]
            declared = (
                _declared(program, s, lowering.given[s], work) for s in variables if s not in setting.remote
            )
            checks = [check for check in declared if check] + checks
        return Plan(program, checks, _apart(program, results))


def _argument(program: Program, symbol: Term, setting: Setting) -> Node:
    node = program.argument(symbol, array_shape(symbol), symbol in setting.bound)
    if symbol in setting.lazy:
        node = program.node("load", (node,), node.shape, work=0)
    program.commit(node)
    return node


def _result(lowering: Lowering, term: Term, output: Output) -> Node:
    program = lowering.program
    lowering.prepare(term)
    sizes = {index: index.arg for index in output.stacked} | matrix_axes(term)
    node = program.array(dense(program, lowering.require(term), sizes))
    if output.unknown:
        lowering.given[output.unknown] = node
    return node


def _apart(program: Program, results: list[Node]) -> list[Node]:
    """Callers may write into a result, so it shares no memory with any other array."""
    seen: set[Node] = set()
    copies = []
    for place, node in enumerate(results):
        base = node
        while base.op in ("transposed", "expand", "reshape", "load", "after"):
            base = base.args[0]
        if node.shape and (base.op in ("argument", "powers", *VIEWS) or base.static or base in seen):
            node = program.node("copy", (node,), node.shape, place)
            node.static = False
        seen.add(base)
        copies.append(node)
    return copies


def _check(program: Program, args: tuple[Node, ...], *call: object) -> Node:
    return program.node("check", args, (), call)


def _declared(program: Program, symbol: Term, node: Node, work: list[Node]) -> Node | None:
    node = node.args[0] if node.op == "load" else node
    match kind := symbol.data.kind:
        case "general":
            return None
        case "positive":
            return _check(program, (node,), "check_sign", symbol.name)
        case "orthogonal":
            return _check(program, (node,), "check_orthogonal", symbol.name)
    passes = 2 if kind in ("symmetric", "spd") else 6
    factored = any(other.op in ("cholesky", "lu") and other.count >= node.count for other in work)
    cheap = factored or passes * WRITE * node.count < _SHARE * sum(other.cost for other in work)
    full = cheap or node.static or node.rank > 2 or node.count <= _SMALL
    return _check(
        program, (node,), "check_structure", symbol.name, "symmetric" if kind == "spd" else kind, full
    )


def _assumed(lowering: Lowering, term: Term, assumption: Assumption) -> Node:
    program, words, claim = lowering.program, plain(assumption.phrase), assumption.claim
    if term.is_scalar or claim in ("nonzero", "positive", "between -1 and 1"):
        entries = {"invertible": "nonzero", "full column rank": "nonzero", "positive definite": "positive"}
        return _check(
            program, (lowering.require(term).node,), "check_entries", entries.get(claim, claim), words
        )
    gram = build.mul(build.transpose(term), term) if claim == "full column rank" else bare(term)
    if gram.is_scalar:
        return _check(program, (lowering.require(gram).node,), "check_entries", "nonzero", words)
    if (found := roots(gram)) and (root := lowering.factoriser.gram_root(gram)):
        lengths = magnitudes(found)
        sizes = axes(gram)
        del sizes["column"]
        return _check(program, (root, dense(program, lowering.require(lengths), sizes)), "check_rank", words)
    definite = claim == "positive definite" or is_semidefinite(gram)
    return _check(program, (lowering.factoriser.matrix(gram),), "check_regular", definite, words)
