"""The problems: each in matcalc's notation, as a peer's user would write it, and as its textbook formula.

An objective gets the peer's library as `xp` (see libraries.py) and names its arguments as the text does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.linalg import inv
from scipy.special import expit, softmax

SIZES = {
    "small": {"n": 10, "m": 10, "N": 50, "d": 10, "k": 3},
    "medium": {"n": 150, "m": 150, "N": 1000, "d": 100, "k": 15},
    "large": {"n": 1000, "m": 1000, "N": 200_000, "d": 50, "k": 50},
}
FULL_HESSIAN_SIZES = {"small": {"m": 10, "n": 10, "k": 3}, "medium": {"m": 100, "n": 100, "k": 10}}


@dataclass(frozen=True)
class Workload:
    text: str
    wrt: tuple[str, ...]
    objective: Callable
    naive: Callable | None = None
    task: str = "gradient"
    sizes: dict | None = None

    def sizes_at(self, size):
        return (self.sizes or SIZES).get(size)


def normal(xp, x, mu, Sigma):
    L = xp.cholesky(Sigma)
    return -x.shape[0] * xp.log(xp.diag(L)).sum() - (xp.solve_lower(L, (x - mu).T) ** 2).sum() / 2


def naive_normal(x, mu, Sigma):
    P, R = inv(Sigma), x - mu
    return P @ R.sum(0), (P @ (R.T @ R) @ P - len(x) * P) / 2


def logdet_and_trace(xp, S, C):
    L = xp.cholesky(S)
    return 2 * xp.log(xp.diag(L)).sum() + xp.trace(xp.cho_solve(L, C))


def naive_logdet_and_trace(S, C):
    P = inv(S)
    return P - P @ C @ P


def marginal_likelihood(xp, K, y):
    L = xp.cholesky(K)
    return -(xp.solve_lower(L, y) ** 2).sum() / 2 - xp.log(xp.diag(L)).sum()


def naive_marginal_likelihood(K, y):
    P = inv(K)
    a = P @ y
    return (np.outer(a, a) - P) / 2


def divergence(xp, S0, S1, m0, m1):
    L = xp.cholesky(S1)
    spread = xp.trace(xp.cho_solve(L, S0)) + (xp.solve_lower(L, m1 - m0) ** 2).sum()
    return spread / 2 + xp.log(xp.diag(L)).sum() - xp.log(xp.diag(xp.cholesky(S0))).sum()


def naive_divergence(S0, S1, m0, m1):
    P, r = inv(S1), m1 - m0
    return P @ (S1 - S0 - np.outer(r, r)) @ P / 2


def logistic(xp, X, y, w):
    z = X @ w
    return (xp.softplus(z) - y * z).sum()


def naive_logistic_hessian(X, y, w):
    s = expit(X @ w)
    return (X.T * (s * (1 - s))) @ X


def naive_logsumexp_hessian(A, x):
    s = softmax(A @ x)
    g = A.T @ s
    return (A.T * s) @ A - np.outer(g, g)


def factorisation(xp, T, U, V):
    return ((T - U @ V.T) ** 2).sum()


def masked(xp, M, T, U, V):
    return ((M * (T - U @ V.T)) ** 2).sum()


def naive_masked_hessian(M, T, U, V):
    J = np.kron(V, np.eye(len(U)))
    return 2 * (J.T * (M * M).ravel("F")) @ J


LOGISTIC = "X: matrix(N, d); y: vector(N); w: vector(d); sum(softplus(X*w)) - y'*X*w"
FACTORS = "T: matrix(m, n); U: matrix(m, k); V: matrix(n, k); "
PLAIN, MASKED = FACTORS + "norm(T - U*V')^2", "M: matrix(m, n); " + FACTORS + "norm(M.*(T - U*V'))^2"

WORKLOADS = {
    "`x'*A*x`, A symmetric": Workload(
        "A: symmetric(n); x: vector(n); x'*A*x", ("x",), lambda xp, A, x: x @ A @ x, lambda A, x: 2 * A @ x
    ),
    "weighted least squares": Workload(
        "X: matrix(N, d); y: vector(N); w: positive(N); b: vector(d); (y - X*b)'*diag(w)*(y - X*b)",
        ("b",),
        lambda xp, X, y, w, b: (w * (y - X @ b) ** 2).sum(),
        lambda X, y, w, b: -2 * X.T @ (w * (y - X @ b)),
    ),
    "logistic regression": Workload(LOGISTIC, ("w",), logistic, lambda X, y, w: X.T @ (expit(X @ w) - y)),
    "logistic regression, Hessian": Workload(LOGISTIC, ("w",), logistic, naive_logistic_hessian, "hessian"),
    "normal log-likelihood, by mu and Sigma": Workload(
        "x[N]: vector(d); mu: vector(d); Sigma: spd(d); r = x[i] - mu\n"
        "-N/2*logdet(Sigma) - sum(r'*inv(Sigma)*r, i)/2",
        ("mu", "Sigma"),
        normal,
        naive_normal,
    ),
    "`logdet(S) + tr(inv(S)*C)`": Workload(
        "S: spd(n); C: symmetric(n); logdet(S) + tr(inv(S)*C)",
        ("S",),
        logdet_and_trace,
        naive_logdet_and_trace,
    ),
    "Gaussian-process marginal likelihood": Workload(
        "K: spd(n); y: vector(n); -y'*inv(K)*y/2 - logdet(K)/2",
        ("K",),
        marginal_likelihood,
        naive_marginal_likelihood,
    ),
    "masked `norm(M.*(T - U*V'))^2`": Workload(
        MASKED, ("U",), masked, lambda M, T, U, V: -2 * (M * M * (T - U @ V.T)) @ V
    ),
    "`norm(T - U*V')^2`, Hessian-vector product": Workload(
        PLAIN, ("U",), factorisation, lambda T, U, V, E: 2 * E @ V.T @ V, "hvp"
    ),
    "the same, full Hessian": Workload(
        PLAIN,
        ("U",),
        factorisation,
        lambda T, U, V: 2 * np.kron(V.T @ V, np.eye(len(U))),
        "hessian",
        FULL_HESSIAN_SIZES,
    ),
    "masked, Hessian-vector product": Workload(
        MASKED, ("U",), masked, lambda M, T, U, V, E: 2 * (M * M * (E @ V.T)) @ V, "hvp"
    ),
    "masked, full Hessian": Workload(
        MASKED, ("U",), masked, naive_masked_hessian, "hessian", FULL_HESSIAN_SIZES
    ),
    "KL divergence of two normals": Workload(
        "S0, S1: spd(n); m0, m1: vector(n); r = m1 - m0\n"
        "(tr(inv(S1)*S0) + r'*inv(S1)*r + logdet(S1) - logdet(S0))/2",
        ("S1",),
        divergence,
        naive_divergence,
    ),
    "`logdet(X'*A*X)`, X tall": Workload(
        "A: spd(n); X: matrix(n, k); logdet(X'*A*X)",
        ("X",),
        lambda xp, A, X: 2 * xp.log(xp.diag(xp.cholesky(X.T @ A @ X))).sum(),
        lambda A, X: 2 * A @ X @ inv(X.T @ A @ X),
    ),
    "`norm(A*X*B - C)^2`": Workload(
        "A, X, B, C: matrix(n, n); norm(A*X*B - C)^2",
        ("X",),
        lambda xp, A, X, B, C: ((A @ X @ B - C) ** 2).sum(),
        lambda A, X, B, C: 2 * A.T @ (A @ X @ B - C) @ B.T,
    ),
    "`x'*A*x`, Hessian": Workload(
        "A: matrix(n, n); x: vector(n); x'*A*x",
        ("x",),
        lambda xp, A, x: x @ A @ x,
        lambda A, x: A + A.T,
        "hessian",
    ),
    "`logsumexp(A*x)`, Hessian": Workload(
        "A: matrix(N, d); x: vector(d); logsumexp(A*x)",
        ("x",),
        lambda xp, A, x: xp.logsumexp(A @ x),
        naive_logsumexp_hessian,
        "hessian",
    ),
}
LEAST_SQUARES = Workload(
    "X: matrix(N, d); y: vector(N); b: vector(d); norm(y - X*b)^2",
    ("b",),
    lambda xp, X, y, b: ((y - X @ b) ** 2).sum(),
)
