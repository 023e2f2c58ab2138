"""Random formulas that use every operator, as text. `choose` picks one of a list."""

GIVEN = """
A, B: matrix(n, n); X, Y: matrix(m, n); S, P: spd(n); C: symmetric(n); K: spd(m)
L: lower(n); U: upper(n); D: diagonal(n); Q: orthogonal(n)
x, v: vector(n); y: vector(m); w: positive(m); t: scalar; lam: positive
z[N]: vector(n); c[N]: scalar; r[N, k]: positive; mu[k]: vector(n); V[k]: spd(n); F[k]: matrix(m, n)
"""
EXTENTS = {"i": "N", "l": "N", "j": "k", "a": "n", "b": "m"}
LEAVES = {
    ("n", "n"): "A B S P C L U D Q eye(n) V[j] V[0]",
    ("m", "n"): "X Y F[j] ones(m,n)",
    ("m", "m"): "K eye(m)",
    ("n", "1"): "x v ones(n) z[i] z[l] mu[j] mu[0] A[a]' X[b]' X[0]' eye(n)[a]' eye(n)[0]'",
    ("m", "1"): "y w ones(m) eye(m)[b]'",
    (
        "1",
        "1",
    ): "t lam 2 3 (1/3) (pi/2) n N c[i] c[l] r[i,j] r[0,j] x[a] x[0] X[b,a] A[a,a] A[0,a] y[b] (j*r[0,j])",
}
FUNCTIONS = ["sin", "tanh", "sigmoid", "softplus", "erf", "arctan", "abs", "relu", "cos"]


class Formulas:
    def __init__(self, choose):
        self.choose = choose

    def any(self, depth):
        shapes = [("1", "1"), ("n", "1"), ("m", "1"), ("n", "n"), ("n", "n"), ("m", "n"), ("1", "n")]
        if self.choose(range(6)) == 0:
            return self.kronecker(depth)
        return self.of(*self.choose(shapes), depth, self.choose(["", "", "", "j", "ij", "a"]))

    def leaf(self, rows, columns, free):
        if (rows, columns) not in LEAVES:
            return f"({self.leaf(columns, rows, free)})'"
        options = LEAVES[rows, columns].split()
        return self.choose([o for o in options if all(i in free for i in EXTENTS if _uses(o, i))])

    def invertible(self, n, depth, free):
        """Well conditioned, and of each kind that has its own factorisation."""
        some = self.of("m" if n == "n" else "n", n, depth - 1, free)
        options = [f"({some}'*{some} + eye({n}))", "K" if n == "m" else "S"]
        if n == "n":
            options += [
                "A",
                "A'",
                "L",
                "U",
                "L'",
                "D",
                "Q",
                "C",
                "(S + lam*P)",
                "chol(S)",
                "(L*L')",
                "diag(exp(x))",
            ]
            options += ["(X'*diag(w)*X + lam*P)", "(sum(z[i]*z[i]', i) + eye(n))"] * ("i" not in free)
            options += ["V[j]", "(V[j] + S)", "(A + j*r[0,j]*A)", "chol(V[j])"] * ("j" in free)
        return self.choose(options)

    def of(self, rows, columns, depth, free):
        if depth <= 0:
            return self.leaf(rows, columns, free)

        def part(r=rows, c=columns, more=""):
            return self.of(r, c, depth - self.choose([1, 1, 2]), free + more)

        def inverse(n):
            return self.invertible(n, depth, free)

        def summed():
            index = self.choose([i for i in EXTENTS if i not in free] or [None])
            return f"sum({part(more=index)}, {index}, {EXTENTS[index]})" if index else part()

        def weights():
            return f"softmax({part(size, '1')})"

        def twice(form):
            return form.format(part())

        inner, size = self.choose(["n", "m", "n", "1"]), self.choose(["n", "m"])
        scalar = lambda: part("1", "1")  # noqa: E731
        options = [
            lambda: f"{part()} + {part()}",
            lambda: f"{part()} - {part()} + {scalar()}",
            lambda: f"{part(c=inner)}*{part(r=inner)}",
            lambda: f"{part(c=inner)}*{part(inner, size)}*{part(r=size)}",
            lambda: "{0}*{1} - {0}*{2}".format(part(c=inner), part(r=inner), part(r=inner)),
            lambda: "{1}*{0} + 2*{2}*{0}".format(part(r=inner), part(c=inner), part(c=inner)),
            lambda: f"{part()}.*{part()}",
            lambda: f"-{scalar()}*{part()}/3",
            lambda: f"{part()}./(2 + sin({part()}))",
            lambda: f"{part(columns, rows)}'",
            lambda: f"{self.choose(FUNCTIONS)}({part()})",
            lambda: f"{part()}.^{self.choose(['2', '2', '3'])}",
            lambda: twice(self.choose(_STABLE)).replace("#", f"tanh({part()})"),
            summed,
            summed,
        ]
        if rows != "1":
            options += [
                lambda: f"inv({inverse(rows)})*{part()}",
                lambda: f"diag({part(c='1')})*{part()}",
                lambda: f"(eye({rows}) - ones({rows}, {rows})/{rows})*{part()}",
                lambda: f"softmax({part()}{', columns' if columns != '1' else ''})",
            ]
        if columns != "1":
            options += [
                lambda: f"{part()}*inv({inverse(columns)})",
                lambda: f"tril({part()}) - 2*triu({part()})",
            ]
        if rows == columns != "1":
            options += [
                lambda: f"{self.choose(['inv', 'adj', 'sym', 'pinv'])}({inverse(rows)})",
                lambda: f"{inverse(rows)}^{self.choose(['2', '-2', '5', 'k', *['(j - 1)'] * ('j' in free)])}",
                lambda: "det({0})*inv({0})'*{1}".format(inverse(rows), part()),
                lambda: "{0}'*diag(sigmoid({1}))*{0}".format(part(size), part(size, "1")),
                lambda: "{0}'*{0}".format(part(size)),
                lambda: "{0}'*(diag({1}) - {1}*{1}')*{2}".format(part(size), weights(), part(size)),
                lambda: "{0}'*diag({1})*({2} - ones({3})*{1}'*{2})".format(
                    part(size), weights(), part(size), size
                ),
                lambda: f"{part(c=size)}*(eye({size}) - ones({size}, {size})/{size})*{part(r=size)}",
                lambda: f"{part()} - {scalar()}*eye({rows}) + diag({part(c='1')})",
                lambda: f"inv(diag(exp({(z := f'tanh({part()})')})*ones({rows})))*exp({z})",
            ]
        elif columns == "1" and rows != "1":
            options += [
                lambda: f"diag({part(c=rows)})",
                lambda: f"logsumexp({part(c=size)}, rows)",
                lambda: "inv({0}'*diag({1})*{0} + lam*eye({2}))*{0}'*diag({1})*{3}".format(
                    part("m", rows), "w", rows, part("m")
                ),
            ]
        elif rows == columns:
            options += [
                lambda: f"tr({part(size, size)})",
                lambda: f"{self.choose(['sum', 'norm', 'norm1'])}({part(size, inner)})",
                lambda: f"norm({part(size, inner)})^2",
                lambda: self.choose(_DETERMINANTS).format(inverse(size)),
                lambda: f"log(sum(exp(tanh({part(size, inner)}))))",
                lambda: f"{part(size, 'n')}[0, {'a' if 'a' in free else 0}]",
                lambda: f"polygamma(2, 2 + sin({scalar()}))",
                lambda: f"log(sum(r[0, j]*exp(sin({part(more='j')})), j))" if "j" not in free else part(),
            ]
        return f"({self.choose(options)()})"

    def kronecker(self, depth):
        def part(rows, columns):
            return self.of(rows, columns, depth - 2, "")

        def square():
            return self.choose(
                [
                    lambda: f"kron({part('n', 'n')}, {part('m', 'm')})",
                    lambda: f"kron({part('m', 'n')}, {part('n', 'm')})",
                    lambda: f"kron(eye(m), {part('n', 'n')})",
                    lambda: f"kron({part('n', 'n')}, eye(m))",
                    lambda: f"diag(vec({part('m', 'n')}))",
                    lambda: f"vec({part('m', 'n')})*vec({part('n', 'm')})'",
                    lambda: f"kron(kron({part('n', '1')}, eye(m)), {part('1', 'n')})",
                    lambda: "sum(kron(z[i]*z[i]', diag(y*c[i]) - sin(c[i]*y)*y'), i)",
                    lambda: "sum(vec(sin(y*z[i]'))*vec(cos(z[i]*y'))', i)",
                    lambda: "commutation(m, n)",
                    lambda: "commutation(n, m)",
                    lambda: "lam*eye(m*n)",
                    lambda: "ones(m*n, m*n)",
                    lambda: "inv(kron(S, K))",
                ]
            )()

        forms = [
            "{}*{} + {}",
            "({} - {})*{}",
            "tr({}*{}*{})",
            "({}*{} + {})*vec(X)",
            "diag({} + {}).*diag({})",
        ]
        return self.choose([*forms, "sin({} + {}).*({})'"]).format(square(), square(), square())


_STABLE = [
    "log(1 + exp(#))",
    "exp(#)./(1 + exp(#))",
    "exp(#)./(1 + exp(#)).^2.*{}",
    "1./(1 + exp(-#))",
    "log(sigmoid(#).*(1 - sigmoid(#)))",
    "(sigmoid(#) - 1).*{}",
    "exp(#)/sum(exp(#))",
    "log(2*exp(#) + lam + cosh(#))",
    "log(lam*exp(#).^3)",
    "log(1 + {}.^2)",
    "(2 + #).^t",
    "sqrt(lam + exp(#))./exp(#).^(1/2)",
]
_DETERMINANTS = [
    "det({0})",
    "log(abs(det({0})))",
    "logdet({0}*{0})",
    "log(det({0})^2)",
    "det({0})*tr(inv({0}))",
]


def _uses(leaf, index):
    return leaf == index or any(f"{before}{index}{after}" in leaf for before in "[," for after in "],")
