"""An estimator refuses data on which its formula is noise; a derivative, only a factorisation that fails."""

import numpy as np
import pytest

import matcalc as mc
from tests.compiling.harness import NUMPY, from_source

pytestmark = pytest.mark.filterwarnings("error")
SQUARES = "X: matrix(N, d); y: vector(N); b: vector(d); norm(y - X*b)^2"
NORMAL = "x[N]: vector(d); mu: vector(d); S: spd(d); r = x[i] - mu; -N/2*logdet(S) - sum(r'*inv(S)*r, i)/2"


def random(*shape):
    return np.random.default_rng(0).normal(size=shape)


def collinear(rows):
    x = random(rows, 4)
    return np.column_stack([x, x @ [0.1, 0.7, -1 / 3, 0]])


@pytest.mark.parametrize("backend", NUMPY)
@pytest.mark.parametrize(
    "x", [collinear(30), collinear(100_000), random(3, 5), np.zeros((9, 2)), np.ones((9, 2))]
)
def test_least_squares_names_the_assumption(backend, x):
    optimum = mc.minimize(SQUARES, "b")
    with pytest.raises(mc.MatcalcError) as refusal:
        mc.lambdify(optimum, backend)(x, random(len(x)))
    assert optimum.assumptions[0] in str(refusal.value)
    with pytest.raises(ValueError, match="assumes"):
        from_source(optimum, backend)(x, random(len(x)))
    with pytest.raises(mc.MatcalcError, match="assumes"):
        mc.lambdify(optimum, backend, bind={"X": x})(random(len(x)))


def test_a_fit_keeps_some_digits_or_is_refused():
    fit = mc.lambdify(mc.minimize(SQUARES, "b"))
    left, right = np.linalg.qr(random(99, 5))[0], np.linalg.qr(random(5, 5))[0]
    x = left * np.logspace(0, -10, 5) @ right
    np.testing.assert_allclose(fit(x, x.sum(1))["b"], 1, atol=1e-4)
    with pytest.raises(mc.MatcalcError, match="collinear"):
        fit(left * np.logspace(0, -13, 5) @ right, x.sum(1))


def test_the_units_of_columns_do_not_matter():
    x, scales = random(40, 3), np.array([1e-9, 1, 1e9])
    fit = mc.lambdify(mc.minimize(SQUARES, "b"))(x * scales, x @ [1.0, 2, 3])
    np.testing.assert_allclose(fit["b"] * scales, [1, 2, 3])


def test_a_ridge_needs_no_rank():
    x = collinear(30)
    fit = mc.lambdify(mc.minimize("lam: positive; " + SQUARES + " + lam*b'*b", "b"))(lam=0.1, X=x, y=x[:, 0])
    np.testing.assert_allclose(fit["b"], np.linalg.solve(x.T @ x + 0.1 * np.eye(5), x.T @ x[:, 0]))


@pytest.mark.parametrize(
    "x",
    [
        random(3, 5),
        random(5, 5),
        1e8 + random(5, 5),
        collinear(50),
        np.column_stack([random(7, 2), np.full(7, 0.1)]),
        random(1, 1),
    ],
)
def test_a_covariance_needs_enough_samples(x):
    with pytest.raises(mc.MatcalcError, match="assumes that"):
        mc.lambdify(mc.maximize(NORMAL, ["mu", "S"]))(x)


def test_one_more_sample_than_dimensions_is_enough():
    x = random(6, 5)
    np.testing.assert_allclose(mc.lambdify(mc.maximize(NORMAL, ["mu", "S"]))(x)["S"], np.cov(x.T, bias=True))


def test_members_are_stacked_and_later_optima_use_earlier_ones():
    step = mc.lambdify(
        mc.maximize(
            "x[N]: vector(d); r[N, K]: positive; mu[K]: vector(d); S[K]: spd(d); e = x[i] - mu[j]\n"
            "-sum(sum(r[i, j]*(logdet(S[j]) + e'*inv(S[j])*e), j), i)",
            ["mu[j]", "S[j]"],
        )
    )
    x, r = random(20, 3), np.abs(random(20, 2))
    fit = step(x, r)
    for j in range(2):
        np.testing.assert_allclose(fit["mu"][j], np.average(x, 0, r[:, j]))
        np.testing.assert_allclose(fit["S"][j], np.cov(x.T, aweights=r[:, j], bias=True))
    r[2:, 1] = 0
    with pytest.raises(mc.MatcalcError, match="assumes that"):
        step(x, r)


def test_definiteness_that_depends_on_the_data():
    solve = mc.lambdify(mc.minimize("A: symmetric(n); b, x: vector(n); x'*A*x/2 - b'*x", "x"))
    np.testing.assert_allclose(solve(np.diag([1e-9, 1e9]), [1e-9, 1e9])["x"], [1, 1])
    for a in ([[1, 0], [0, -1]], [[1, 1], [1, 1]], np.outer([0.1, 0.3], [0.1, 0.3])):
        with pytest.raises(mc.MatcalcError, match="A is positive definite"):
            solve(a, [1, 2])


def test_a_denominator_that_vanishes():
    optimum = mc.minimize("x, y, a: vector(n); c: scalar; norm(x - y)^2", "x", ["a'*x == c"])
    with pytest.raises(mc.MatcalcError, match="assumes that"):
        mc.lambdify(optimum)([1, 2], [0, 0], 1)


@pytest.mark.parametrize("backend", NUMPY)
@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("spd(n)", [[1, 2], [2, 1]], "Q is not positive definite"),
        ("matrix(n, n)", [[1, 2], [2, 4]], "Q is singular"),
        ("lower(n)", [[1, 0], [2, 0]], "Q is singular"),
    ],
)
def test_a_derivative_names_the_matrix_that_fails_to_factor(backend, kind, value, message):
    for wrt in ("Q", "x"):
        gradient = mc.gradient(f"Q: {kind}; x: vector(n); x'*inv(Q)*x", wrt)
        with pytest.raises(mc.MatcalcError, match=message):
            mc.lambdify(gradient, backend)(value, [1, 2])


def test_a_derivative_takes_a_matrix_that_is_only_nearly_singular():
    gradient = mc.lambdify(mc.gradient("A: matrix(n, n); logdet(A)", "A"))
    np.testing.assert_allclose(gradient(np.diag([1, 1e-18])), np.diag([1, 1e18]))
