"""The checks of the heap leave a program's signals and sandbox alone, and see its errors in handlers."""
import re
import signal
from pathlib import Path

import pytest

from harness import Result, Workspace
from scenarios import built


def program() -> Path:
    return built("runtime/checked_signals.c", "-O0", "-w", "-fno-builtin")


def check(work: Workspace, scenario: str) -> Result:
    return work.valgrind_mode("-q", "--error-exitcode=98", program(), scenario)


def test_errors_are_seen_in_and_after_a_handler_that_interrupts_a_checked_function(work):
    result = check(work, "errors_in_interrupted_function")
    functions = set(re.findall(r"Invalid read.*\n.* at 0x\w+: (\w+)", result.stderr))
    assert (result.returncode, functions) == (98, {"use_stale", "rand_r", "errors_in_interrupted_function"})


@pytest.mark.parametrize("scenario", [
    "other_thread_blocks_all", "jump_opens_only_faults", "vfork_child_sets_mask", "suspends",
    "unblocks_pending_fault", "jump_blocks_all_again", "unblocks_bus_errors", "other_thread_waits_for_fault"])
def test_the_signal_mask_acts_as_alone(work, scenario):
    assert work.run(program(), scenario).returncode == 0
    result = check(work, scenario)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("scenario", [
    "transfers_in_sandbox", "blocks_all_in_sandbox", "blocks_all_before_sandbox",
    "sandbox_forbids_new_advice"])
def test_a_sandboxed_program_runs_to_its_end(work, scenario):
    assert work.run(program(), scenario).returncode == 0
    result = work.valgrind_mode("-q", program(), scenario)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("scenario", ["freed_signal_stack", "tiny_signal_stack"])
def test_a_signal_stack_that_no_handler_uses_is_not_used(work, scenario):
    result = check(work, scenario)
    assert result.returncode == work.run(program(), scenario).returncode == -signal.SIGTERM
    assert "Invalid" not in result.stderr
