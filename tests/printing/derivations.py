"""The derivations that the printing tests share."""

from functools import cache

import matcalc as mc
from tests.cases import cases, problem_text

TASKS = ("gradient", "derivative", "hessian", "hvp", "maximize", "minimize")


def derived(case):
    extra = {key: case[key] for key in ("direction", "subject_to") if key in case}
    return getattr(mc, case["task"])(problem_text(case), case["wrt"], **extra).working


@cache
def conformance():
    return {case["id"]: derived(case) for case in cases(*TASKS)}
