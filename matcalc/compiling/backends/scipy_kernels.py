"""BLAS and LAPACK, called directly.

Each kernel notes on its code what it computed (`form`), so that the next can take it in: a scalar factor
becomes a product's alpha, a summand its beta, and a transpose a flag. The wrappers copy any matrix that does
not lie by columns, so each is passed in whichever orientation does.
"""

from dataclasses import replace
from typing import NamedTuple

from matcalc.compiling.backends import numpy_kernels
from matcalc.compiling.backends.table import Backend, Code, Kernel, Level, Site, template
from matcalc.compiling.program import Node

_PLAIN = numpy_kernels.KERNELS
_ONE = Code("1.0")
# The sizes from which a special kernel beats the general one.
_SYMV = 200 * 200  # entries
_SYRK = 400_000  # multiply-adds
_TRMM = 48 * 48  # entries
_LONG = 600  # entries, for exp by vector instructions
_IN_PLACE = 2_000  # entries
_STRIDED_SYMMETRY = 24 * 24  # entries up to which comparing bytes is the fastest full check


class Scaled(NamedTuple):
    alpha: Code
    array: Code


class Factor(NamedTuple):
    code: Code
    node: Node
    flipped: bool = False  # whether `code` is the transpose of the node

    @property
    def turned(self) -> "Factor":
        return Factor(self.code.turned, self.node, not self.flipped) if self.node.rank == 2 else self


class Product(NamedTuple):
    """alpha*left*right + beta*addend. Two vectors make an outer product."""

    left: Factor
    right: Factor
    work: int  # multiply-adds
    alpha: Code = _ONE
    addend: Scaled | None = None
    gram: bool = False

    @property
    def turned(self) -> "Product":
        addend = self.addend and Scaled(self.addend.alpha, self.addend.array.turned)
        return self._replace(left=self.right.turned, right=self.left.turned, addend=addend)

    def code(self, fortran: bool = False) -> Code:
        """Where there is a choice, the result lies by columns or not, as asked."""
        if self.left.node.rank == 2 and self.right.node.rank == 1:
            return Code(self._matrix_vector(), form=self)
        if self.addend:
            fortran = self.addend.array.fortran
        if made := self._special(fortran):
            return replace(made, form=self)
        made = (
            Code(self._by_columns(), fortran=True)
            if fortran
            else Code(self.turned._by_columns(), fortran=True).turned
        )
        return replace(made, form=self)

    def _update(self) -> tuple[str, int]:
        """The arguments beta and c, and whether c may be overwritten."""
        if not self.addend:
            return "0.0, None", 0
        return f"{self.addend.alpha}, {self.addend.array}", int(self.addend.array.owned)

    def _matrix_vector(self) -> str:
        (a, flag), (update, overwrite) = _columns(self.left.code), self._update()
        start = f"({self.alpha}, {a}, {self.right.code}"
        if self.left.node.symmetric:
            if self.left.node.count >= _SYMV:
                return f"blas.dsymv{start}, {update}, 0, 1, 0, 1, 1, {overwrite})"
            flag = 0
        rest = f", {update}, 0, 1, 0, 1, {flag}, {overwrite}" if flag or self.addend else ""
        return f"blas.dgemv{start}{rest})"

    def _by_columns(self) -> str:
        update, overwrite = self._update()
        if self.left.node.rank == 1:
            if self.addend and self.addend.alpha is _ONE:
                return f"blas.dger({self.alpha}, {self.left.code}, {self.right.code}, 1, 1, {self.addend.array}, 1, 1, {overwrite})"
            (a, first), (b, second) = (self.left.code, 0), (self.right.code, 1)
        else:
            (a, first), (b, second) = (_columns(x.code, x.node.symmetric) for x in (self.left, self.right))
        rest = f", {update}, {first}, {second}, {overwrite}" if first or second or self.addend else ""
        return f"blas.dgemm({self.alpha}, {a}, {b}{rest})"

    def _special(self, fortran: bool) -> Code | None:
        if self.addend or self.left.node.rank == 1:
            return None
        if self.gram and self.work >= _SYRK:
            a, flag = _columns(self.left.code)
            made = Code(f"mirrored(blas.dsyrk({self.alpha}, {a}, 0.0, None, {flag}, 1))", fortran=True)
            return made if fortran else made.turned
        for side, (triangle, other) in enumerate(((self.left, self.right), (self.right, self.left))):
            if triangle.node.triangle and triangle.node.count >= _TRMM:
                if not other.code.fortran:
                    made = self.turned._special(fortran) if side == 0 or not self.left.node.triangle else None
                    return made and made.turned
                a, flag = _columns(triangle.code)
                lower = int((triangle.node.triangle == "lower") ^ triangle.flipped ^ flag)
                flags = f"{side}, {lower}, {flag}, 0, {int(other.code.owned)}"
                return Code(f"blas.dtrmm({self.alpha}, {a}, {other.code}, {flags})", fortran=True)
        return None


def _columns(code: Code, symmetric: bool = False) -> tuple[Code, int]:
    """The matrix or its transpose, whichever lies by columns, and BLAS's flag to get the matrix from that."""
    return (code, 0) if code.fortran else (code.turned, int(not symmetric))


def _times(a: Code, b: Code) -> Code:
    if a is _ONE or b is _ONE:
        return b if a is _ONE else a
    if "-1.0" in (a.text, b.text):
        other = b if a.text == "-1.0" else a
        return _ONE if other.text == "-1.0" else Code(f"-{other:-}", Level.UNARY)
    return Code(f"{a:*} * {b:-}", Level.PRODUCT)


_MINUS_ONE = Code("-1.0", Level.UNARY)


def _split(code: Code) -> Scaled:
    return code.form if isinstance(code.form, Scaled) else Scaled(_ONE, code)


def _product(site: Site) -> Code:
    node = site.node
    if node.op == "gram":
        a = Factor(site.args[0], node.args[0])
        return Product(a.turned, a, site.count(a.node) * round(node.count**0.5), gram=True).code()
    if node.rank > 2:
        return _PLAIN["dot"](site)
    (alpha, a), (beta, b) = map(_split, site.args)
    if not node.shape:
        return _scalar_times(_times(alpha, beta), Code(f"np.float64(blas.ddot({a}, {b}))"))
    return Product(Factor(a, node.args[0]), Factor(b, node.args[1]), 0, _times(alpha, beta)).code()


def _scalar_times(alpha: Code, value: Code) -> Code:
    return value if alpha is _ONE else Code(f"{alpha:*} * {value:-}", Level.PRODUCT)


def _inner(site: Site) -> Code:
    a, b = site.args
    order = '"F"' if site.node.args[0].rank == 2 and (b if site.node.args[0].symmetric else a).fortran else ""
    flat = [
        f"{code:.}.ravel({order if not node.symmetric else repr('K')})"
        for code, node in zip((a, b), site.node.args, strict=True)
    ]
    return Code(f"np.float64(blas.ddot({flat[0]}, {flat[1]}))")


def _scaled(site: Site, alpha: Code, array: Code) -> Code:
    form = array.form
    if isinstance(form, Product) and not (
        form.addend and not alpha.text.lstrip("-").replace(".", "").isalnum()
    ):
        addend = form.addend and form.addend._replace(alpha=_times(alpha, form.addend.alpha))
        return form._replace(alpha=_times(alpha, form.alpha), addend=addend).code(array.fortran)
    inner, array = _split(array)
    alpha = _times(alpha, inner)
    if site.node.rank == 1 and array.owned:
        made = Code(f"blas.dscal({alpha}, {array})")
    elif array.owned and site.count(site.node) >= _IN_PLACE:
        made = Code(f"into(0, np.multiply, {array}, {alpha})")
    elif alpha.text == "-1.0":
        made = Code(f"-{array:-}", Level.UNARY)
    else:
        made = Code(f"{alpha:*} * {array:-}", Level.PRODUCT)
    return replace(made, fortran=array.fortran, form=Scaled(alpha, array))


def _entrywise(site: Site, ufunc: str) -> Code:
    node = site.node
    args = list(site.args)
    full = [place for place, arg in enumerate(node.args) if arg.shape == node.shape]
    if node.rank == 2 and len(full) == 2 and args[0].fortran != args[1].fortran:
        for place in full:  # make the two lie alike, where that is free
            if node.args[place].symmetric or isinstance(args[place].form, Product):
                own = args[place]
                new = own.turned if node.args[place].symmetric else own.form.code(not own.fortran)
                if new.fortran != own.fortran:
                    args[place] = replace(new, owned=own.owned)
                    break
    fortran = node.rank == 2 and bool(full) and all(args[place].fortran for place in full)
    owner = next((place for place in full if args[place].owned and args[place].fortran == fortran), None)
    if owner is None or site.count(node) < _IN_PLACE:
        return replace(_PLAIN[node.op](site._replace(args=args)), fortran=fortran)
    return Code(f"into({owner}, np.{ufunc}, {', '.join(arg.text for arg in args)})", fortran=fortran)


def _multiply(site: Site) -> Code:
    a, b = site.node.args
    if b.shape and not a.shape:
        return _scaled(site, site.args[0], site.args[1])
    return _entrywise(site, "multiply")


def _divide(site: Site) -> Code:
    a, b = site.node.args
    if a.shape and not b.shape and isinstance(site.args[0].form, Product):
        return _scaled(site, Code(f"1 / {site.args[1]:-}", Level.PRODUCT), site.args[0])
    return _entrywise(site, "divide")


def _negative(site: Site) -> Code:
    return _scaled(site, _MINUS_ONE, site.args[0]) if site.node.shape else _PLAIN["negative"](site)


def _sum(site: Site) -> Code:
    node = site.node
    if node.rank in (1, 2) and node.args[0].shape == node.args[1].shape:
        signs = (_ONE, _MINUS_ONE if node.op == "subtract" else _ONE)
        for place in (1, 0):
            form, (beta, other) = site.args[place].form, _split(site.args[1 - place])
            if isinstance(form, Product) and not form.addend and not (form.gram and form.work >= _SYRK):
                if node.args[1 - place].symmetric and other.fortran != site.args[place].fortran:
                    other = other.turned
                addend = Scaled(_times(signs[1 - place], beta), other)
                return form._replace(alpha=_times(signs[place], form.alpha), addend=addend).code()
        for place in (0, 1) if node.rank == 1 else ():
            own, (alpha, other) = site.args[place], _split(site.args[1 - place])
            if own.owned and signs[place] is _ONE and alpha is not _ONE:
                return Code(f"blas.daxpy({other}, {own}, a={_times(signs[1 - place], alpha)})")
    return _entrywise(site, node.op)


def _transposed(site: Site) -> Code:
    (a,) = site.args
    if site.node.rank != 2:
        return _PLAIN["transposed"](site)
    if isinstance(a.form, Product):
        return a.form.turned.code()
    form = a.form and Scaled(a.form.alpha, a.form.array.turned)
    return replace(a.turned, form=form)


def _call(site: Site) -> Code:
    name, (a,) = site.node.data[0], site.args
    if name in ("sigmoid", "softplus") and site.count(site.node) >= _LONG:
        return Code(f"{name}({a})", fortran=a.fortran)
    return replace(_PLAIN["call"](site), fortran=a.fortran)


def _normalising(site: Site) -> Code:
    op = site.node.op
    return Code(f"{op}_of_vector({site.args[0]})") if site.node.args[0].rank == 1 else _PLAIN[op](site)


def _fill(site: Site) -> Code:
    value, *base = site.args
    if site.node.data[0] != "ii->i" or site.node.rank != 2:
        return numpy_kernels.filled(site)
    into = f"np.zeros({site.shape()})" if not base else base[0] if base[0].owned else f'{base[0]:.}.copy("K")'
    return Code(f"add_to_diagonal({into}, {value})", fortran=bool(base) and base[0].fortran)


def _cholesky(site: Site) -> Code:
    if site.node.rank > 2:
        return _PLAIN["cholesky"](site)
    (a,) = site.args
    a = _columns(a)[0] if site.node.args[0].symmetric else a
    return Code(f"cholesky_factor({a}, {site.node.data!r}{', True' * a.owned})", fortran=True)


def _cholesky_solve(site: Site) -> Code:
    lower, b = site.args
    return Code(f"lapack.dpotrs({lower}, {b}, 1, {int(b.owned)})[0]", fortran=True)


def _triangular_solve(site: Site) -> Code:
    (name, triangle, transposed), (a, flag) = site.node.data, _columns(site.args[0])
    flags = f"{(triangle == 'lower') ^ flag}, {transposed ^ flag}"
    return Code(f"triangular_solve({a}, {site.args[1]}, {flags}, {name!r})", fortran=True)


def _by_columns(text: str) -> Kernel:
    return lambda site: replace(template(text)(site), fortran=site.node.rank == 2)


def _check(site: Site) -> Code:
    """Exact symmetry, which is usual, is confirmed by comparing bytes: a tenth of the time."""
    made, a, words = _PLAIN["check"](site), site.args[0], site.node.data
    if words[0] != "check_structure" or words[2] != "symmetric" or site.node.args[0].rank != 2:
        return made
    if site.node.args[0].count <= _STRIDED_SYMMETRY:
        return Code(f'if {a}.tobytes() != {a}.tobytes("F"): {made}')
    return made if words[3] else Code(f"if {a}[0].tobytes() != {a}[:, 0].tobytes(): {made}")


KERNELS: dict[str, Kernel] = _PLAIN | {
    "dot": _product,
    "gram": _product,
    "outer": _product,
    "inner": _inner,
    "multiply": _multiply,
    "divide": _divide,
    "negative": _negative,
    "add": _sum,
    "subtract": _sum,
    "transposed": _transposed,
    "call": _call,
    "softmax": _normalising,
    "logsumexp": _normalising,
    "fill": _fill,
    "cholesky": _cholesky,
    "cholesky_solve": _cholesky_solve,
    "cholesky_inverse": _by_columns("cholesky_inverse({0}, {data[0]!r})"),
    "triangular_solve": _triangular_solve,
    "triangular_inverse": lambda site: Code(
        f"triangular_inverse({site.args[0]}, {site.node.data[1] == 'lower'}, {site.node.data[0]!r})",
        fortran=True,
    ),
    "lu": template("lapack.dgetrf({0})"),
    "lu_solve": _by_columns("lu_solve({0}, {1}, {data[2]}, {data[0]!r})"),
    "lu_inverse": _by_columns("lu_inverse({0}, {data[0]!r})"),
    "lu_det": template("lu_det({0})"),
    "lu_logdet": template("lu_logdet({0})"),
    "lu_logabsdet": template("lu_determinant({0})[1]"),
    "check": _check,
}
IMPORTS = numpy_kernels.IMPORTS | {name: f"from scipy.linalg import {name}" for name in ("blas", "lapack")}
BACKEND = Backend(
    "scipy", KERNELS, ("scipy", "numpy", "portable"), IMPORTS, blas=True, fills=True, factors=True
)
