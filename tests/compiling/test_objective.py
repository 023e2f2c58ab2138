"""Objectives for scipy.optimize."""

import numpy as np
import pytest
from scipy.optimize import minimize

import matcalc as mc

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 3)), RNG.integers(2, size=60)
LOGISTIC = (
    "X: matrix(N, d); y: vector(N); w: vector(d); b: scalar; z = X*w + b; sum(softplus(z)) - y'*z + w'*w/2"
)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("method", ["L-BFGS-B", "Newton-CG", "trust-exact", "trust-constr"])
def test_minimize_takes_it_directly(method, together):
    f = mc.objective(LOGISTIC, ["w", "b"], bind={"X": X, "y": Y}, hessian=together)
    second = {} if method == "L-BFGS-B" else {"hess": f.hessian}
    fit = f.unpack(minimize(f, np.zeros(f.size), jac=True, method=method, **second).x)
    known = pytest.importorskip("sklearn.linear_model").LogisticRegression(tol=1e-10).fit(X, Y)
    np.testing.assert_allclose([*fit["w"], fit["b"]], [*known.coef_[0], *known.intercept_], atol=1e-4)


def slopes(function, x):
    return np.array([(function(x + step) - function(x - step)) / 2e-5 for step in 1e-5 * np.eye(len(x))])


@pytest.mark.parametrize("order", ["t,W,v,S,L,U,D", "D,U,L,S,v,W,t"])
def test_the_gradient_and_the_hessian_are_those_of_the_flat_vector(order):
    f = mc.objective(
        "X: matrix(N, d); t: scalar; W: matrix(d, k); v: vector(k); S: symmetric(d); L: lower(d)\n"
        "U: upper(k); D: diagonal(d); sum(tanh(X*W*v - t))/N + t*tr(S*S*L*D) + tr(W*U*U*W'*S) + v'*U*v",
        order,
        bind={"X": X, "k": 2},
    )
    x = np.random.default_rng(1).normal(size=f.size) / 2
    assert f.size == 1 + 6 + 2 + 6 + 6 + 3 + 3
    np.testing.assert_array_equal(f.pack(**f.unpack(x)), x)
    _, gradient, hessian = f.with_hessian(x)
    np.testing.assert_allclose(gradient, slopes(lambda x: f(x)[0], x), atol=1e-7)
    np.testing.assert_allclose(hessian, slopes(lambda x: f(x)[1], x), atol=1e-7)


def test_maximising_over_a_mean_and_a_cholesky_factor():
    text = (
        "x[N]: vector(d); mu: vector(d); L: lower(d); N*log(abs(det(L))) - sum(norm(L'*(x[i] - mu))^2, i)/2"
    )
    f = mc.objective(text, "mu, L", bind={"x": X}, maximize=True)
    fit = f.unpack(minimize(f, f.pack(np.zeros(3), L=np.eye(3)), jac=True).x)
    np.testing.assert_allclose(np.linalg.inv(fit["L"] @ fit["L"].T), np.cov(X.T, bias=True), atol=1e-5)


def test_a_family_and_sizes_from_the_start():
    text = "x[N]: vector(d); mu[K]: vector(d); -sum(log(sum(exp(-norm(x[i] - mu[c])^2), c)), i)"
    f, x = mc.objective(text, "mu", bind={"x": X}), X[:2].ravel()
    np.testing.assert_allclose(f(x)[1], slopes(lambda x: f(x)[0], x), atol=1e-6)
    with pytest.raises(mc.MatcalcError, match="no Hessian by the family mu"):
        f.hessian(x)


def test_data_may_follow_as_args():
    f = mc.objective("X: matrix(N, d); w: vector(d); y: vector(N); norm(X*w - y)^2", "w")
    found = minimize(f, np.zeros(3), args=(X, Y), jac=True, hess=f.hessian, method="trust-ncg")
    np.testing.assert_allclose(found.x, np.linalg.lstsq(X, Y, rcond=None)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.objective(LOGISTIC, "w, b", {"X": X, "y": Y})(np.ones(3)), "must have 4 entries"),
        (lambda: mc.objective(LOGISTIC, "w", {"X": X, "y": Y})(np.ones(3)), "takes b"),
        (lambda: mc.objective(LOGISTIC, "w", {"w": X[0]}), "w is an unknown"),
        (lambda: mc.objective(LOGISTIC, "w[0]"), "whole variables"),
        (lambda: mc.objective(LOGISTIC, "w, b", {"X": X}).pack(w=np.ones(2), b=0), "must have shape"),
        (lambda: mc.objective(LOGISTIC, "w, b").pack(w=np.ones(2)), "one value for each"),
        (lambda: mc.objective("W: matrix(m, n); norm(W)", "W")(np.ones(6)), "do not give m, n"),
        (lambda: mc.objective("S: spd(n); tr(S)", "S").pack([[1, 2], [3, 4]]), "S must be symmetric"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(mc.MatcalcError, match=message):
        call()
