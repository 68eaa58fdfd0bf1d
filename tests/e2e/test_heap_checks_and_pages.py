"""The checks of the heap leave a program what it has alone, whatever it does with its blocks' pages."""
import pytest

from scenarios import built


@pytest.mark.parametrize("way", ["guarded", "busy"])
@pytest.mark.parametrize("scenario", ["protected_at_free", "file_mapped_over", "advice_at_free",
                                      "space_limited", "data_limited", "sparse_and_resized"])
def test_a_correct_program_works_as_alone(work, scenario, way):
    command = built("runtime/own_pages_in_blocks.c", "-O0", "-w", "-fno-builtin"), scenario, way
    assert work.run(*command).stdout == "0\n"
    result = work.valgrind_mode("-q", "--error-exitcode=99", "--allow-partial", *command)
    assert (result.returncode, result.stdout) == (0, "0\n")
    # Under a limit, memloupe may have to give up its tables too.
    assert not result.stderr or (scenario.endswith("limited") and "and got it back" in result.stderr)
