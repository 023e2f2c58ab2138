"""Gradients of fifteen more models, from the conformance cases, to time beside JAX alone."""

from benchmarks.compiled.workloads import Workload


def student(xp, x, mu, Sigma, nu):
    distances = (xp.solve_lower(xp.cholesky(Sigma), (x - mu).T) ** 2).sum(0)
    return -(nu + x.shape[1]) / 2 * xp.log1p(distances / nu).sum()


def kernel_noise(xp, K, y, sigma):
    L = xp.cholesky(K + sigma**2 * xp.eye(len(K)))
    return -(xp.solve_lower(L, y) ** 2).sum() / 2 - xp.log(xp.diag(L)).sum()


def principal_components(xp, W, S, sigma):
    L = xp.cholesky(W @ W.T + sigma**2 * xp.eye(len(W)))
    return -xp.log(xp.diag(L)).sum() - xp.trace(xp.cho_solve(L, S)) / 2


def joseph(xp, P, H, R, G):
    J = xp.eye(len(P)) - G @ H
    return xp.trace(J @ P @ J.T + G @ R @ G.T)


def itakura_saito(xp, V, W, H):
    R = V / (W @ H)
    return (R - xp.log(R) - 1).sum()


def multinomial(xp, x, y, W):
    Z = x @ W.T
    return xp.logsumexp(Z, axis=1).sum() - (y * Z).sum()


def layer_norm(xp, x, g, gamma, eps):
    c = x - x.mean()
    return g @ (gamma * c / xp.sqrt(c @ c / len(x) + eps))


DATA = "X: matrix(N, d); y: vector(N); w: vector(d); "
MODELS = {
    "ridge regression": Workload(
        DATA + "lam: positive; norm(y - X*w)^2 + lam*norm(w)^2",
        ("w",),
        lambda xp, X, y, w, lam: ((y - X @ w) ** 2).sum() + lam * w @ w,
    ),
    "pseudo-Huber regression": Workload(
        DATA + "delta: positive; delta^2*sum(sqrt(1 + ((X*w - y)/delta).^2) - 1)",
        ("w",),
        lambda xp, X, y, w, delta: delta**2 * (xp.sqrt(1 + ((X @ w - y) / delta) ** 2) - 1).sum(),
    ),
    "Poisson regression": Workload(
        DATA + "mu = exp(X*w); sum(y.*log(mu) - mu)",
        ("w",),
        lambda xp, X, y, w: (y * (z := X @ w) - xp.exp(z)).sum(),
    ),
    "multinomial regression": Workload(
        "x[N]: vector(d); y[N]: vector(k); W: matrix(k, d); sum(logsumexp(W*x[i]) - y[i]'*W*x[i], i)",
        ("W",),
        multinomial,
    ),
    "Student's t, by the mean": Workload(
        "x[N]: vector(d); mu: vector(d); Sigma: spd(d); nu: positive; r = x[i] - mu\n"
        "-(nu + d)/2*sum(log(1 + r'*inv(Sigma)*r/nu), i)",
        ("mu",),
        student,
    ),
    "Gaussian process, by the noise": Workload(
        "K: spd(n); y: vector(n); sigma: positive; C = K + sigma^2*eye(n); -y'*inv(C)*y/2 - logdet(C)/2",
        ("sigma",),
        kernel_noise,
    ),
    "probabilistic PCA": Workload(
        "W: matrix(n, k); S: spd(n); sigma: positive; C = W*W' + sigma^2*eye(n)\n"
        "-(logdet(C) + tr(inv(C)*S))/2",
        ("W",),
        principal_components,
    ),
    "PCA reconstruction": Workload(
        "X: matrix(N, d); U: matrix(d, k); norm(X - X*U*U')^2",
        ("U",),
        lambda xp, X, U: ((X - X @ U @ U.T) ** 2).sum(),
    ),
    "Itakura-Saito factorisation": Workload(
        "V: positive(m, n); W: positive(m, k); H: positive(k, n); R = V./(W*H); sum(R - log(R) - 1)",
        ("W",),
        itakura_saito,
    ),
    "D-optimal design": Workload(
        "X: matrix(N, d); w: positive(N); logdet(X'*diag(w)*X)",
        ("w",),
        lambda xp, X, w: 2 * xp.log(xp.diag(xp.cholesky((X.T * w) @ X))).sum(),
    ),
    "Fisher's trace ratio": Workload(
        "Sb, Sw: spd(n); W: matrix(n, k); tr(W'*Sb*W)/tr(W'*Sw*W)",
        ("W",),
        lambda xp, Sb, Sw, W: (W * (Sb @ W)).sum() / (W * (Sw @ W)).sum(),
    ),
    "Kalman gain, Joseph's form": Workload(
        "P: spd(n); H: matrix(k, n); R: spd(k); G: matrix(n, k); J = eye(n) - G*H; tr(J*P*J' + G*R*G')",
        ("G",),
        joseph,
    ),
    "Sharpe ratio": Workload(
        "mu, w: vector(n); Sigma: spd(n); rf: scalar; (mu'*w - rf)/sqrt(w'*Sigma*w)",
        ("w",),
        lambda xp, mu, w, Sigma, rf: (mu @ w - rf) / xp.sqrt(w @ Sigma @ w),
    ),
    "two-layer network": Workload(
        "W1: matrix(m, n); W2: matrix(k, m); x: vector(n); b1: vector(m); b2, y: vector(k)\n"
        "norm(W2*tanh(W1*x + b1) + b2 - y)^2/2",
        ("W1",),
        lambda xp, W1, W2, x, b1, b2, y: ((W2 @ xp.tanh(W1 @ x + b1) + b2 - y) ** 2).sum() / 2,
    ),
    "layer normalisation": Workload(
        "x, g, gamma: vector(n); eps: positive; c = x - sum(x)/n; g'*(gamma.*c/sqrt(c'*c/n + eps))",
        ("x",),
        layer_norm,
    ),
}
