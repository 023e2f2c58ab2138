from itertools import islice

import pytest

from matcalc.numeric.sample import close, regular_points


@pytest.fixture(scope="session")
def same_value():
    def check(a, b):
        if a is b:
            return True
        points = list(islice(regular_points([a, b]), 2))
        return a.shape == b.shape and bool(points) and all(close(p.value(a), p.value(b)) for p in points)

    return check
