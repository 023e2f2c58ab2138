"""The normal MLE from SymPy objects, checked against NumPy on simulated data."""

import numpy as np
import sympy

import matcalc as mc

N, d, i = sympy.symbols("N d i")
X = sympy.MatrixSymbol("X", N, d)  # one sample a row
mu = sympy.MatrixSymbol("mu", d, 1)
Sigma = mc.spd("Sigma", d)  # a MatrixSymbol that is known to be positive definite

residual = X[i, :].T - mu
distance = sympy.Trace(residual.T * Sigma.I * residual)
likelihood = -N / 2 * sympy.log(sympy.Determinant(Sigma)) - sympy.Sum(distance, (i, 0, N - 1)) / 2

mle = mc.maximize(likelihood, [mu, Sigma])
print(mle)

samples = np.random.default_rng(0).normal(size=(1000, 3))
fitted = mc.lambdify(mle)(X=samples)
print("The mean is np.mean:", np.allclose(fitted["mu"], samples.mean(axis=0)))
print("The covariance is np.cov:", np.allclose(fitted["Sigma"], np.cov(samples.T, bias=True)))
