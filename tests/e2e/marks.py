"""Tests that CI has no time for. BERTH_LONG_TESTS=1 runs them."""

import os

import pytest

from harness import IS_SANITIZED

IS_HURRIED = not os.environ.get("BERTH_LONG_TESTS")

slow_when_sanitized = pytest.mark.skipif(
    IS_HURRIED and IS_SANITIZED, reason="run by `BERTH_LONG_TESTS=1 make test-sanitized`")


def left_to(target):
    return pytest.mark.skipif(IS_HURRIED, reason=f"run by `make {target}`")
