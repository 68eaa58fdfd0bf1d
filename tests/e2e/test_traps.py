"""Programs that do awkward things behave as they do alone, and get the right verdict."""
import os

import pytest

from scenarios import built, definite, notices, query, sites_in, verdicts

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root's privileges")


@pytest.fixture
def traps():
    return built("runtime/traps.c")


def assert_unharmed(work, *command, leaks=(1001,), **options):
    result = work.record_unchanged(*command, **options)
    assert result.returncode == 0, result.stderr
    assert (verdicts(work), notices(work)) == (definite(*leaks), [])
    assert query(work, "SELECT * FROM bad_calls") == []
    return result


@pytest.mark.parametrize("scenario", [
    "no_descriptor_left", "ptrace_denied", "cleared_environment_and_folder", "symbol_lookups",
    "allocation_in_vfork_child", "questions_about_signals", "exit_during_realloc", "thread_started_by_libc",
    "thread_results", "exit_on_smallest_stack", "many_living_threads", "large_handler_without_signal_stack"])
def test_trap(work, traps, scenario):
    assert_unharmed(work, traps, scenario, "leak")


def test_realloc_race(work, traps):
    assert_unharmed(work, traps, "realloc_race", "leak")
    figures = sites_in(work, "resize_often")
    assert (figures["allocations"], figures["allocated"], figures["live"]) == (240000, 80000 * 12500, 0)


@needs_root
def test_changed_user(work, traps):
    assert_unharmed(work, traps, "changed_user", "leak", leaks=(1001, 2002))


@needs_root
def test_a_scan_without_proc_admits_it(work, traps):
    work.record_unchanged(traps, "changed_root", "leak")
    assert (verdicts(work), notices(work)) == ([("unscanned", 1001)], ["not_scanned"])


@pytest.mark.parametrize("flags", [(), ("-DWRAP_MALLOC",)], ids=["plain", "wrapping-malloc"])
def test_the_users_own_preload_works(work, flags):
    interposer = built("runtime/interposer.c", "-shared", "-fPIC", *flags)
    program = built("runtime/traps.c", "-O0")
    result = assert_unharmed(work, "env", f"LD_PRELOAD={interposer}", program, "next_definition",
                             "new_variables", "leak")
    assert result.stdout.startswith("21\n") and "SET_BY_LIBRARY=1" in result.stdout


def test_a_small_address_space_is_enough(work, traps):
    assert_unharmed(work, "prlimit", "--as=100000000", traps, "leak")


@pytest.mark.parametrize("size", [0, 4096])
def test_a_file_size_limit_is_survived_and_admitted(work, size):
    result = work.record_unchanged("prlimit", f"--fsize={size}", built("runtime/hard_stacks.c"), "frames")
    assert result.returncode == 0
    assert {"not_followed", "tracking_stopped"} & set(notices(work))


@pytest.mark.sanitized
@pytest.mark.parametrize("scribble", ["0 8192 0", "0 8192 255", "0 8192 -1", "8 248 -1", "8 248 0", "8 248 1",
                                      "256 8192 -1", "256 8192 255"])
def test_a_scribbled_ledger_harms_nobody_and_is_admitted(work, traps, scribble):
    result = work.record(traps, "leak", "scribble", env={"SCRIBBLE": scribble}, timeout=20)
    assert (result.returncode, result.stdout) == (0, "survived\n"), result.stderr
    assert {"ledger_damaged", "tracking_stopped"} & set(notices(work))
    assert work.memloupe("leaks", "run.mlp").returncode == 0


@pytest.mark.parametrize("way", ["prctl", "seccomp", "strict"])
def test_program_survives_its_own_seccomp_filter(work, way):
    result = work.record_unchanged(built("runtime/sandbox.c"), way)
    assert (result.returncode, result.stdout) == (10, "sandboxed\n")
    assert "seccomp" in result.stderr and "No leaks" not in result.stderr
    assert verdicts(work) == [("unscanned", 1234)]
