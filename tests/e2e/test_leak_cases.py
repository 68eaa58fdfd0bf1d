"""Programs that have misled other leak checkers behave as they do alone, and get the right verdict."""
import pytest

from leak_cases import CASES, assert_verdict, build_case


@pytest.mark.sanitized
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_verdict(work, case):
    build_case(work, case)
    work.record_unchanged("./prog", timeout=40)
    assert_verdict(case, work.rows("leaks"))
