"""However a program ends, it ends as it would alone, and its recording is complete."""
import signal

import pytest

from scenarios import built, definite, notices, query, verdicts

SCANNED = {
    "by_exit": 3, "by_underscore_exit": 4, "by_quick_exit": 5, "by_another_thread": 7,
    "by_handler_on_local_stack": signal.SIGUSR1, "by_coroutine_on_local_stack": 3,
    "by_abort": -signal.SIGABRT, "by_assertion": -signal.SIGABRT, "by_crash": -signal.SIGSEGV,
    "by_wild_jump": -signal.SIGSEGV, "by_interrupt": -signal.SIGINT, "by_broken_pipe": -signal.SIGPIPE,
    "by_one_shot_handler": -signal.SIGTERM, "by_real_time_signal": -signal.SIGRTMIN - 1,
    "by_abort_with_small_signal_stack": -signal.SIGABRT, "by_handler_on_small_stack": signal.SIGUSR1,
    "by_crash_reporter": -signal.SIGABRT, "by_libcs_syscall": 6,
}


def endings():
    # Lazy binding alone would overflow the small signal stack.
    return built("runtime/endings.c", "-Wl,-z,now")


def assert_ending(work, scenario, status):
    assert work.record_unchanged(endings(), scenario).returncode == status
    assert query(work, "SELECT ending, status FROM processes") == [
        {"ending": "signal" if status < 0 else "exit", "status": abs(status)}]


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario", SCANNED)
def test_an_ending_is_scanned(work, scenario):
    assert_ending(work, scenario, SCANNED[scenario])
    assert (verdicts(work), notices(work)) == (definite(1001), [])


@pytest.mark.parametrize("scenario", SCANNED)
def test_an_ending_in_valgrind_mode(work, scenario):
    program = endings()
    alone = work.run(program, scenario)
    result = work.valgrind_mode(program, scenario)
    assert (result.returncode, result.stdout) == (alone.returncode, alone.stdout)
    assert "definitely lost: 1,001 bytes in 1 blocks" in result.stderr


@pytest.mark.parametrize("scenario, status", [("by_kill", -signal.SIGKILL), ("by_system_call", 6)])
def test_an_unseen_ending_leaves_live_blocks_unjudged(work, scenario, status):
    assert_ending(work, scenario, status)
    assert {("unscanned", 1001), ("unscanned", 2002)} <= set(verdicts(work))
    assert {kind for kind, _ in verdicts(work)} == {"unscanned"}
