"""Programs that have misled other leak checkers behave as they do alone, and get the right verdict,
with the checks of the heap too."""
import pytest

from leak_cases import CASES, assert_verdict, build_case
from scenarios import query


@pytest.mark.sanitized
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_verdict(work, case):
    build_case(work, case)
    plain = work.record_unchanged("./prog", timeout=40)
    assert_verdict(case, work.rows("leaks"))
    checked = work.record("./prog", flags=["--check-heap"], timeout=40)
    assert (checked.returncode, checked.stdout) == (plain.returncode, plain.stdout)
    assert_verdict(case, work.rows("leaks"))
    assert query(work, "SELECT * FROM bad_calls WHERE kind LIKE 'invalid_%' OR kind = 'overlap'") == []
