"""The JAX and PyTorch back ends keep dtype and device, and work under jit and autograd."""

import numpy as np
import pytest

import matcalc as mc
from tests.compiling.harness import compiled, from_source

TEXT = (
    "X: matrix(N, d); S: spd(d); A: matrix(d, d); w: vector(d); t: scalar\n"
    "sum(softplus(X*w)) + w'*inv(S + t^2*eye(d))*w + d*log(2*pi) + det(A) + log(abs(det(A))) + norm(X*w)^2/N"
)
RNG = np.random.default_rng(0)
VALUES = [
    RNG.normal(size=(9, 3)),
    np.eye(3) + 0.2,
    np.eye(3) + RNG.normal(size=(3, 3)) / 5,
    RNG.normal(size=3),
    np.array(0.5),
]


@pytest.fixture(scope="module")
def parts():
    gradient, hessian = mc.gradient(TEXT, ["w", "A"]), mc.hessian(TEXT, "w")
    return gradient, mc.lambdify(gradient)(*VALUES), mc.lambdify(hessian)(*VALUES)


@pytest.mark.parametrize("make", [compiled, from_source])
def test_jax(parts, make):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    gradient, expected, hessian = parts
    function = jax.jit(make(gradient, "jax"))
    for dtype in (np.float32, np.float64):
        args = [jax.numpy.asarray(value, dtype) for value in VALUES]
        for name, result in function(*args).items():
            assert result.dtype == dtype and result.devices() == args[0].devices()
            np.testing.assert_allclose(result, expected[name], rtol=1e-4)
    np.testing.assert_allclose(jax.jit(jax.grad(make(TEXT, "jax"), 2))(*args), expected["A"])
    np.testing.assert_allclose(jax.jacfwd(function, 3)(*args)["w"], hessian)
    with pytest.raises(ValueError, match="w must have shape"):
        function(*args[:3], args[3][:2], args[4])


def test_what_jax_keeps_between_calls_is_no_tracer(parts):
    jax = pytest.importorskip("jax")
    gradient, expected, _ = parts
    function = compiled(gradient, "jax", bind={"X": VALUES[0], "A": VALUES[2]})
    for call in (jax.jit(function), function):
        np.testing.assert_allclose(call(VALUES[1], *VALUES[3:])["w"], expected["w"])


@pytest.mark.parametrize("make", [compiled, from_source])
def test_torch(parts, make):
    torch = pytest.importorskip("torch")
    gradient, expected, hessian = parts
    function, device = make(gradient, "torch"), "cuda" if torch.cuda.is_available() else "cpu"
    for dtype in (torch.float32, torch.float64):
        args = [torch.tensor(value, dtype=dtype, device=device) for value in VALUES]
        for name, result in function(*args).items():
            assert result.dtype == dtype and result.device == args[0].device
            np.testing.assert_allclose(result.cpu(), expected[name], rtol=1e-4)
    jacobian = torch.func.jacrev(function, 3)(*args)["w"]
    np.testing.assert_allclose(jacobian.cpu(), hessian)
    make(TEXT, "torch")(*args[:2], args[2].requires_grad_(), *args[3:]).backward()
    np.testing.assert_allclose(args[2].grad.cpu(), expected["A"])
    assert function(*(arg.to("meta") for arg in args))["w"].device.type == "meta"
    with pytest.raises(ValueError, match="w must have shape"):
        function(*args[:3], args[3][:2], args[4])


def test_torch_compile_and_bound_data(parts):
    torch = pytest.importorskip("torch")
    gradient, expected, _ = parts
    function = torch.compile(compiled(gradient, "torch", bind={"X": VALUES[0]}), backend="eager")
    for _ in range(2):
        result = function(*(torch.tensor(value, dtype=torch.float32) for value in VALUES[1:]))["w"]
        assert result.dtype == torch.float32
        np.testing.assert_allclose(result, expected["w"], rtol=1e-4)
