"""The runtime takes nothing that the program needs: stack, address space, locked memory, or time to wait."""
import os
import re
import resource

import pytest

from harness import RUNTIME
from scenarios import built, definite, notices, query, verdicts

MIB = 1 << 20


def stack_use(output):
    return {name: (int(status), int(size)) for name, status, size in map(str.split, output.splitlines())}


@pytest.mark.parametrize("flags", [[], ["--detail"], ["--sample", "1"], None],
                         ids=["run", "detail", "sample", "valgrind-mode"])
def test_no_hook_takes_a_kibibyte_of_stack(work, flags):
    exported = work.run("nm", "-D", "--defined-only", RUNTIME, check=True).stdout
    # test_starting_children.py measures the calls that start a program.
    names = [name for name in re.findall(r" [TW] (\w+)", exported)
             if not re.fullmatch(r"f?exec\w*|posix_spawnp?|system|popen|clone|__(start|stop)_\w+", name)]
    assert {"malloc", "_Znwm", "mmap", "sigaction", "poll", "_exit"} <= set(names)
    command = [built("runtime/hook_stacks.c", "-Wl,--no-as-needed", "-lstdc++", "-lgcc_s", "-ldl"), *names,
               "exit", "dlopen"]
    options = {"env": {"LD_BIND_NOW": "1"}, "input": "", "check": True, "timeout": 30}
    alone = stack_use(work.run(*command, **options).stdout)
    hooked = stack_use((work.valgrind_mode("-q", "--track-fds=yes", *command, **options) if flags is None else
                        work.record(*command, flags=flags, **options)).stdout)
    assert {name: status for name, (status, _) in hooked.items()} == {
        name: status for name, (status, _) in alone.items()}
    assert [name for name, (_, size) in hooked.items() if not size] == []
    assert {name: size - alone[name][1] for name, (_, size) in hooked.items()
            if size - alone[name][1] > 1024} == {}


def test_scans_neither_lengthen_a_wait_nor_make_it_fail(work):
    result = work.record(built("runtime/waits.c"), "under_scans", flags=["-q"])
    assert (result.returncode, result.stdout) == (0, "0 unfinished\n")
    assert query(work, "SELECT count(*) AS scans FROM scans")[0]["scans"] > 2


def test_the_programs_own_signals_still_end_a_wait(work):
    assert work.record_unchanged(built("runtime/waits.c"), "own_signal").returncode == 0


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@pytest.mark.parametrize("kind, steps", [
    (resource.RLIMIT_AS, "fill_some fill_rest"), (resource.RLIMIT_AS, "fill_some map_rest"),
    (resource.RLIMIT_AS, "fill_some grow_rest"), (resource.RLIMIT_AS, "fill_some start_rest"),
    (resource.RLIMIT_AS, "start_many"),
    (resource.RLIMIT_DATA, "keep_busy fill_some fill_rest"), (None, "limit_itself fill_some fill_rest")])
def test_a_program_that_fits_alone_gets_its_memory(work, kind, steps):
    options = {} if kind is None else limited(kind, 300 * MIB)
    result = work.record_unchanged(built("runtime/memory_limits.c"), *steps.split(), **options)
    assert result.returncode == 0
    assert "ulimit -v" in result.stderr and "No leaks" not in result.stderr


def test_a_request_that_fails_alone_too_ends_no_tracking(work):
    work.record(built("runtime/memory_limits.c"), "ask_too_much", "take_half_twice", "leak", check=True,
                **limited(resource.RLIMIT_AS, 300 * MIB))
    assert (verdicts(work), notices(work)) == (definite(1001), [])


@pytest.mark.parametrize("limit", [8 * MIB, 64 << 10, None], ids=["fits", "too-small", "privileged"])
def test_mlockall_locks_the_programs_memory_alone(work, limit):
    if limit is None and os.geteuid():
        pytest.skip("locking without a limit needs root")
    if limit and resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] in range(limit) and os.geteuid():
        pytest.skip("raising the limit on locked memory needs root")
    # In a user namespace root's privilege does not count.
    command = [*(["unshare", "--user"] if limit and not os.geteuid() else []),
               built("runtime/memory_limits.c"), "lock"]
    options = limited(resource.RLIMIT_MEMLOCK, limit or 64 << 10)
    *alone, locked_alone = map(int, work.run(*command, check=True, **options).stdout.split())
    *recorded, locked = map(int, work.record(*command, check=True, **options).stdout.split())
    assert recorded == alone and bool(alone[0]) == (limit == 64 << 10)
    assert abs(locked - locked_alone) < 256
    assert verdicts(work) == definite(1001)
