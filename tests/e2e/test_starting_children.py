"""Children are tracked, or at least unharmed and named, however awkward their start."""
import re
import shutil
from pathlib import Path

import pytest

from harness import MEMLOUPE_VALGRIND
from scenarios import built, definite, notices, verdicts


@pytest.fixture
def starting():
    # Lazy binding would use more stack than the calls that are measured.
    return built("runtime/starting.c", "-Wl,-z,now")


def skip_if_refused(result):
    if result.returncode == 77:
        pytest.skip("needs the privilege to make namespaces")


@pytest.mark.parametrize("scenario", ["fork_at_soft_limit", "fork_at_hard_limit", "fork_at_limit_of_none"])
def test_a_child_forked_with_no_descriptor_left(work, starting, scenario):
    work.record_unchanged(starting, scenario)
    assert (verdicts(work), notices(work)) == (definite(2002), [])


@pytest.mark.parametrize("flags", [(), ("--wall-limit", "100s")], ids=["plain", "limits"])
@pytest.mark.parametrize("scenarios", ["leave_network then_fork", "leave_network then_exec",
                                       "leave_clone_without_network"])
def test_a_child_in_another_network_namespace(work, starting, scenarios, flags):
    skip_if_refused(work.record(starting, *scenarios.split(), flags=flags))
    assert (verdicts(work), notices(work)) == (definite(2002), [])


def test_a_verdict_reaches_another_network_namespace(work, starting):
    result = work.valgrind_mode("--leak-check=full", "--error-exitcode=9", starting, "leave_network", "child")
    skip_if_refused(result)
    assert result.returncode == 9


def test_the_socket_for_other_namespaces_is_removed(work):
    maps = work.record("cat", "/proc/self/maps").stdout
    address = re.findall(r"memloupe-ledger-(\w+)", maps)[0]
    assert not any(Path(folder, f".memloupe-{address}").exists() for folder in ("/tmp", "/dev/shm"))


@pytest.mark.parametrize("scenario", ["leave_clone", "leave_popen"])
def test_a_child_that_starts_after_its_parent_has_ended(work, starting, scenario):
    work.record(starting, scenario)
    assert ("definite", 2002) in verdicts(work) and notices(work) == []


def test_starting_a_program_takes_little_stack(work, starting):
    alone = work.run(starting, "measure_stacks", check=True).stdout.split()
    # Sampling leaves out the hooks for the allocations that popen makes.
    recorded = work.record(starting, "measure_stacks", flags=["--sample", "1G"], check=True).stdout.split()
    extra = [int(ours) - int(own) for own, ours in zip(alone, recorded)]
    assert len(extra) == 8 and max(extra) <= 1024, extra
    work.record(starting, "measure_stacks", check=True)
    assert sum(size for _, size in verdicts(work) if size % 2002 == 0) == 8 * 2002


def test_vfork_children_leave_no_memory_behind(work, starting):
    assert int(work.record(starting, "vfork_often", check=True).stdout) < 4096


@pytest.mark.parametrize("scenario", ["then_shell", "then_system", "then_popen"])
def test_a_child_that_cannot_read_the_runtime(work, starting, scenario):
    for path in ["/bin/sh", *re.findall(r"/\S+", work.run("ldd", "/bin/sh").stdout)]:
        copy = work.path / "jail" / path[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    result = work.record_unchanged(starting, "enter_jail", scenario)
    skip_if_refused(result)
    assert "inside" in result.stdout and "LD_PRELOAD" not in result.stderr
    assert "not_followed" in notices(work)


@pytest.mark.parametrize("command", ["ldd /bin/sh", "LOADER --list /bin/sh",
                                     "LOADER --library-path /nowhere --list /bin/sh",
                                     "env LD_TRACE_LOADED_OBJECTS=1 /bin/sh"])
def test_the_loader_lists_what_it_would_alone(work, command):
    loader = re.findall(r"^\s*(/\S+)", work.run("ldd", "/bin/sh").stdout, re.M)[0]
    words = command.replace("LOADER", loader).split()
    results = (work.run(*words), work.record(*words),
               work.run(MEMLOUPE_VALGRIND, "-q", "--trace-children=yes", *words))
    assert len({(result.returncode, re.sub(r"0x\w+", "", result.stdout)) for result in results}) == 1
    assert "libc.so" in results[0].stdout and notices(work) == []
