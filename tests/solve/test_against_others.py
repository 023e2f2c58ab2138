"""Compiled estimators, against NumPy, scikit-learn and a numeric solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from sklearn import datasets, linear_model, mixture

import matcalc as mc
from tests.cases import CASES
from tests.derived import derive


def estimator(name):
    return mc.lambdify(derive(next(case for case in CASES if case["id"] == name)))


@pytest.mark.parametrize("x", [np.random.default_rng(0).normal(3, 2, (500, 6)), datasets.load_iris().data])
def test_normal_mle(x):
    fitted = estimator("normal-mle")(x=x)
    np.testing.assert_allclose(fitted["mu"], np.mean(x, axis=0))
    np.testing.assert_allclose(fitted["Sigma"], np.cov(x.T, bias=True), atol=1e-12)


def test_least_squares_on_diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    fitted, known = (
        estimator("regression-with-intercept")(X=X, y=y),
        linear_model.LinearRegression().fit(X, y),
    )
    np.testing.assert_allclose(fitted["w"], known.coef_)
    np.testing.assert_allclose(fitted["b"], known.intercept_)


def test_ridge_on_diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    problem = (
        "X: matrix(N, d); y: vector(N); w: vector(d); b: scalar; a: positive; norm(y - X*w - b)^2 + a*w'*w"
    )
    fitted = mc.lambdify(mc.minimize(problem, "w,b"))(X=X, y=y, a=0.3)
    known = linear_model.Ridge(alpha=0.3).fit(X, y)
    np.testing.assert_allclose(fitted["w"], known.coef_)
    np.testing.assert_allclose(fitted["b"], known.intercept_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_m_step_on_iris():
    x = datasets.load_iris().data
    model = mixture.GaussianMixture(3, reg_covar=0, max_iter=1, warm_start=True, random_state=0).fit(x)
    fitted = estimator("gaussian-mixture-m-step")(x=x, r=model.predict_proba(x), w=model.weights_)
    model.fit(x)
    np.testing.assert_allclose(fitted["mu"], model.means_)
    np.testing.assert_allclose(fitted["Sigma"], model.covariances_)


@pytest.mark.parametrize(
    ("problem", "shape"),
    [
        ("x[N], y[N], c[N], w, b: scalar; sum((y[i] - b - w*x[i])^2, i)", ()),
        ("x[N], y[N], w, b: scalar; c[N]: positive; sum(c[i]*(y[i] - b - w*x[i])^2, i)", ()),
        ("x[N], w: vector(d); y[N], c[N], b: scalar; sum((y[i] - w'*x[i] - b)^2, i)", (3,)),
        ("x[N], w: vector(d); y, c: vector(N); b: scalar; sum((y[i] - w'*x[i] - b)^2, i)", (3,)),
        ("x: matrix(N, d); w: vector(d); y, c: vector(N); b: scalar; norm(y - x*w - b)^2", (3,)),
        ("x, y: vector(N); c: positive(N); w, b: scalar; sum(c.*(y - w*x - b).^2)", ()),
        ("x, y, c: vector(N); w, b: scalar; norm(y - w*x - b)^2", ()),
        ("x, y, c: vector(N); w, b: scalar; sum((y[i] - w*x[i] - b)^2, i)", ()),
    ],
)
def test_a_slope_keeps_its_digits_when_the_mean_is_large(problem, shape):
    rng = np.random.default_rng(0)
    x, slope = 1e8 + rng.normal(size=(200, *shape)), 1 + rng.random(shape)
    fitted = mc.lambdify(mc.minimize(problem, "w,b"))(x=x, y=np.dot(x - 1e8, slope), c=1 + rng.random(200))
    np.testing.assert_allclose(fitted["w"], slope, rtol=1e-6)


def test_an_estimator_names_the_assumption_that_fails():
    X = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(mc.MatcalcError, match="full column rank"):
        estimator("ordinary-least-squares")(X=np.c_[X, X[:, 0] - X[:, 1]], y=X[:, 2])
    with pytest.raises(mc.MatcalcError, match="is invertible"):
        estimator("normal-mle")(x=X.T)


SIZES = {"x": 4, "y": 3, "z": 2, "m": 12, "c": 1}
subsets = st.lists(st.sampled_from("xyz"), min_size=1, max_size=3, unique=True)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(subsets, st.data())
def test_random_convex_quadratics(unknowns, data):
    """Each residual and constraint is a sum of matrices times some of the unknowns, less a vector."""
    own = st.lists(st.sampled_from(unknowns), min_size=1, unique=True)
    residuals = [unknowns, *data.draw(st.lists(own, max_size=1))]
    constraints = data.draw(st.lists(own, max_size=1))
    rng = np.random.default_rng(0)
    declared, values, texts, blocks = [f"{u}: vector(n{u})" for u in unknowns], {}, [], []
    for k, used in enumerate(residuals + constraints):
        size, rows = f"m{k}", SIZES["m" if k < len(residuals) else "c"]
        declared += [f"b{k}: vector({size})", *(f"A{k}{u}: matrix({size}, n{u})" for u in used)]
        values |= {
            f"b{k}": rng.normal(size=rows),
            **{f"A{k}{u}": rng.normal(size=(rows, SIZES[u])) for u in used},
        }
        texts.append(" + ".join(f"A{k}{u}*{u}" for u in used) + f" - b{k}")
        blocks.append(np.hstack([values.get(f"A{k}{u}", np.zeros((rows, SIZES[u]))) for u in unknowns]))
    objective = " + ".join(f"norm({text})^2" for text in texts[: len(residuals)])
    optimum = mc.minimize(
        "; ".join([*declared, objective]), unknowns, [f"{t} == 0" for t in texts[len(residuals) :]]
    )
    fitted = mc.lambdify(optimum)(**values)

    A, b = (
        np.vstack(blocks[: len(residuals)]),
        np.concatenate([values[f"b{k}"] for k in range(len(residuals))]),
    )
    start, free = np.zeros(A.shape[1]), np.eye(A.shape[1])
    if constraints:
        start, free = np.linalg.pinv(blocks[-1]) @ values[f"b{len(residuals)}"], null_space(blocks[-1])
    known = start + free @ np.linalg.lstsq(A @ free, b - A @ start)[0]
    np.testing.assert_allclose(np.concatenate([fitted[u] for u in unknowns]), known, atol=1e-7)
    assert optimum.proved == "global"
