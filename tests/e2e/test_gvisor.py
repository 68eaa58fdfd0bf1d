"""memloupe works in gVisor, whose kernel differs from Linux in many small ways."""
import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, ROOT
from scenarios import built


@pytest.fixture
def sandboxed(work):
    """Runs a shell script in gVisor, and gives all its output. The files that it writes stay inside."""
    def run(script):
        return work.run("runsc", "--root", work.path / "state", "--network=none", "do", "sh", "-c",
                        f"exec 2>&1; {script}",
                        env={"M": str(MEMLOUPE), "V": str(MEMLOUPE_VALGRIND)}).stdout
    if run("echo works") != "works\n":
        pytest.skip("needs the privileges that gVisor does")
    return run


def test_leaks_are_found(sandboxed):
    family = built("runtime/family.c")
    output = sandboxed(f"$M run -o /dev/null {family} leak by_fork;"
                       f" $V --leak-check=full --error-exitcode=9 {family} leak; echo status $?")
    assert "3,003 B definitely lost" in output and "status 9" in output


def test_blocks_are_guarded_by_mappings(sandboxed):
    program = built("runtime/heap_errors.c", "-O0", "-w", "-fno-builtin")
    output = sandboxed(f"$V {program} each_access")
    assert "Invalid read of size 8" in output and "77 5" in output and "(100%) were guarded" in output


def test_a_running_program_is_scanned(sandboxed):
    family = built("runtime/family.c")
    output = sandboxed(f"mkfifo in out; $M run -q -o /dev/null {family} leak await_input <>in >out &"
                       " read pid <out; $M ctl $pid leaks; echo >in; wait")
    assert "1,001" in output


@pytest.mark.parametrize("limit, script", [("--cpu-limit 0.3s", "while :; do :; done"),
                                           ("--wall-limit 1s", "sleep 100 & exit")], ids=["cpu", "orphan"])
def test_limits_are_enforced(sandboxed, limit, script):
    assert "status 124" in sandboxed(f"$M run -o /dev/null {limit} sh -c '{script}'; echo status $?")


def test_a_vast_mapping_is_not_read(sandboxed):
    program = built(str(ROOT / "tests/cases/leaks/huge-sparse-mapping.c"))
    output = sandboxed(f"$M run -o /dev/null --error-exitcode 9 {program}; echo status $?")
    assert "over 4 GiB" in " ".join(output.split()) and "status 9" in output
