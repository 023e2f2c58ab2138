"""Large problems, each as its text and a variable."""


def _numbered(letter, count):
    return ", ".join(f"{letter}{k}" for k in range(1, count + 1))


def network(layers, residual=False):
    lines = [f"x, y, {_numbered('b', layers)}: vector(n)", f"{_numbered('W', layers)}: matrix(n, n)"]
    for k in range(1, layers + 1):
        below = f"h{k - 1}" if k > 1 else "x"
        lines.append(f"h{k} = {below + ' + ' if residual else ''}tanh(W{k}*{below} + b{k})")
    return "\n".join([*lines, f"norm(h{layers} - y)^2/2"]), "W1"


def trace_of_factors(count):
    product = "*".join(f"A{k}*X" for k in range(1, count // 2 + 1))
    return f"X, {_numbered('A', count // 2)}: matrix(n, n); tr({product})", "X"


def sum_of_terms(count):
    forms = ["norm(A{k}*x - a{k})^2", "log(1 + exp(a{k}'*x))", "sum(sin(A{k}*x))", "x'*A{k}*x"]
    terms = " + ".join(forms[k % len(forms)].format(k=k) for k in range(1, count + 1))
    return f"x, {_numbered('a', count)}: vector(n); {_numbered('A', count)}: matrix(n, n); {terms}", "x"
