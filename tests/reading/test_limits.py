"""Large problems are read, and those past a limit are refused."""

import pytest

from matcalc.errors import LimitError
from matcalc.limits import MAX_CHARACTERS, MAX_NESTING
from matcalc.reading import read

GIVEN = "x: vector(n); A: matrix(n, n); t: scalar; k: dimension\n"


def definitions(first, step, count=80):
    steps = (f"a{line + 1} = {step.replace('a', f'a{line}')}" for line in range(count))
    return "\n".join([f"a0 = {first}", *steps, ""])


@pytest.mark.parametrize("sign", [" + ", "*", ".*", " ", " @ "])
def test_a_long_sum_or_product_is_not_nesting(sign):
    term = read(GIVEN + sign.join(["A"] * 1000)).term
    assert (len(term.args), term.depth) == (1000, 2)


@pytest.mark.parametrize(
    "written",
    [
        definitions("t", "a*a + a") + "a80",
        definitions("k", "a + a") + "A^a80",
        definitions("x[i]", "x[i]*sum(a, i) + sum(a, i)", 40) + "sum(a40, i)",
    ],
    ids=["products", "exponent", "sums"],
)
def test_definitions_that_double_in_size_are_shared(written):
    assert read(GIVEN + written).term.size > 2**40


def test_nesting_up_to_the_limit_is_read():
    count = MAX_NESTING - 1
    assert read(GIVEN + "exp(" * count + "t" + ")" * count).term.depth == MAX_NESTING


PAST_A_LIMIT = {
    "length": "t" + " " * MAX_CHARACTERS,
    "calls": "exp(" * MAX_NESTING + "t" + ")" * MAX_NESTING,
    "brackets": "(" * 5000 + "t" + ")" * 5000,
    "code": "np.exp(" * 3000 + "t" + ")" * 3000,
    "signs": "-" * 5000 + "t",
    "powers": "t**" * 5000 + "t",
    "sum signs": r"\sum_i " * 3000 + "x_i",
    "names": definitions("t", "sin(a)", 2000) + "a2000",
    "functions": "g0(u) = u\n"
    + "".join(f"g{k + 1}(u) = g{k}(u + 1)*g{k}(u)\n" for k in range(40))
    + "g40(t)",
    "sizes": definitions("B", "kron(a, a)") + "a80*y",
    "matrix power": "A^1000000000",
    "tower": "9^(9^(9^9))",
    "exponent": "1e999999999",
    "digits": "1" * 10_000,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(name):
    with pytest.raises(LimitError, match="limit of"):
        read(GIVEN + PAST_A_LIMIT[name])
