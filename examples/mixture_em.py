"""Fitting a mixture of normal distributions by EM, with an M-step that matcalc derives."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import matcalc as mc

EXPECTED_LOG_LIKELIHOOD = """
x[N]: vector(d)
r[N, K]: positive   # the responsibilities
w[K]: positive
mu[K]: vector(d)
Sigma[K]: spd(d)
e = x[i] - mu[k]
Q = sum(sum(r[i, k]*(log(w[k]) - logdet(Sigma[k])/2 - e'*inv(Sigma[k])*e/2), k), i)
"""

derivation = mc.maximize(EXPECTED_LOG_LIKELIHOOD, ["w[j]", "mu[j]", "Sigma[j]"], ["sum(w[k], k) == 1"])
print(derivation)
m_step = mc.lambdify(derivation)

rng = np.random.default_rng(0)
x = np.vstack([rng.normal([0, 0], 1.0, (300, 2)), rng.normal([5, 2], 0.5, (700, 2))])
r = np.where(x[:, :1] < np.median(x[:, 0]), [0.9, 0.1], [0.1, 0.9])
for _ in range(30):
    fit = m_step(x=x, r=r)
    components = zip(fit["w"], fit["mu"], fit["Sigma"], strict=True)
    joint = np.column_stack([np.log(w) + multivariate_normal(mu, S).logpdf(x) for w, mu, S in components])
    r = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))

print("Weights:", fit["w"].round(1).tolist())
print("Means:", np.abs(fit["mu"].round()).tolist())
