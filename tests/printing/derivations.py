"""The derivations that the printing tests share."""

from functools import cache

from tests.cases import cases
from tests.derived import derive


@cache
def conformance():
    return {case["id"]: derive(case).working for case in cases() if case["task"] != "parse"}
