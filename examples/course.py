"""A short course in matrix calculus. Each lesson adds one idea, and the last needs them all."""

from pathlib import Path

import matcalc as mc

LESSONS = [
    ("A linear map is its own derivative.", mc.derivative, "A: matrix(m, n); x: vector(n); A*x", "x"),
    (
        "The product rule gives two terms, and a scalar is its own transpose.",
        mc.derivative,
        "A: symmetric(n); x: vector(n); x'*A*x",
        "x",
    ),
    (
        "A residual stays in its brackets.",
        mc.derivative,
        "A: matrix(m, n); B: symmetric(m); x: vector(n); y: vector(m); (y - A*x)'*B*(y - A*x)",
        "x",
    ),
    (
        "By a matrix, bring df to tr(G' dA), and G is the gradient.",
        mc.gradient,
        "A: matrix(m, n); B: matrix(n, m); tr(A*B)",
        "A",
    ),
    (
        "The partial derivatives of a determinant are its cofactors.",
        mc.gradient,
        "A: matrix(n, n); det(A)",
        "A",
    ),
    ("The log takes the determinant out again.", mc.gradient, "A: matrix(n, n); logdet(A)", "A"),
    (
        "Together they give the estimates of a normal distribution.",
        mc.maximize,
        Path(__file__).with_name("normal.mc").read_text(encoding="utf-8"),
        ["mu", "Sigma"],
    ),
]

for number, (idea, derive, problem, wrt) in enumerate(LESSONS, 1):
    print(f"Lesson {number}. {idea}\n\n{derive(problem, wrt)}\n")
