"""What a program can ask for: memloupe.h, LeakSanitizer's interface, and its open descriptors."""
import pytest

from harness import functions_of
from scenarios import built, definite, lost, query, verdicts


def play(work, *scenarios, **options):
    result = work.record(built("runtime/requests.c"), *scenarios, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-std=c89 -O0 -fno-pie -no-pie"), ("gcc", "-std=c17 -O2 -fPIE -pie"), ("clang", "-std=c89 -O2"),
    ("g++", "-std=c++98 -O2 -fno-pie -no-pie -Wold-style-cast"),
    ("clang++", "-std=c++20 -O0 -Wno-deprecated -Wold-style-cast")])
def test_the_header_suits_every_dialect(work, compiler, flags):
    program = work.compile("runtime/header_user.c", "-Wall", "-Wextra", "-Wshadow", "-Wconversion",
                           "-pedantic", "-Werror", *flags.split(), compiler=compiler)
    assert work.run(program).stdout == "1 0 0\n"
    assert work.record(program).stdout == "1 1 1\n"
    assert verdicts(work) == definite(1001)


@pytest.mark.parametrize("scenario", ["ignored", "ignored_by_lsan", "known_leak"])
def test_an_excused_block_and_its_children_are_no_leaks(work, scenario):
    play(work, scenario, "leak")
    assert (verdicts(work), query(work, "SELECT * FROM bad_calls")) == (definite(1001), [])


def test_default_suppressions_apply_after_a_fatal_signal(work):
    work.record_unchanged(built("runtime/requests.c"), "known_leak", "leak", "die")
    assert verdicts(work) == definite(1001)


def test_disabling_nests_and_applies_to_one_thread(work):
    play(work, "disabled", "leak")
    assert verdicts(work) == definite(1001, 2002)


def test_root_regions(work):
    play(work, "root_region")
    assert verdicts(work) == definite(64)
    play(work, "former_root_region")
    assert verdicts(work) == [("definite", 64), ("indirect", 3003)]


def test_a_program_can_turn_the_check_off(work):
    play(work, "leak", env={"TURN_OFF": "1"})
    assert verdicts(work) == []


@pytest.mark.sanitized
@pytest.mark.parametrize("check", ["check", "check_by_lsan"])
def test_a_check_counts_the_leaks_so_far(work, check):
    result = play(work, check, "known_leak", "ignored", check, "leak", check)
    assert result.stdout == "0\n0\n1\n"
    assert result.stderr.count("asked for a leak check") == 1
    assert verdicts(work) == definite(1001)


def test_threads_can_check_at_once(work):
    play(work, "checks_in_threads")
    assert len(query(work, "SELECT id FROM scans WHERE trigger = 'program'")) == 40


@pytest.mark.parametrize("pool", ["pool_in_heap", "pool_in_mapping"])
def test_a_pools_blocks_are_judged_one_by_one(work, pool):
    play(work, pool)
    assert verdicts(work) == [("definite", 303), ("indirect", 6006)]
    (leak,) = [row for row in lost(work) if row["kind"] == "definite"]
    assert functions_of(leak)[0] == "memloupe_pool_alloc" and "take_from_pool" in functions_of(leak)

    play(work, pool, "free_whole_pool")
    assert not {101, 303} & {row["bytes"] for row in work.rows("leaks")}


def test_a_second_free_in_a_pool_is_reported(work):
    play(work, "pool_in_mapping", "free_in_pool_twice")
    assert query(work, "SELECT count FROM bad_calls") == [{"count": 1}]


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", ["-O0", "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"])
def test_open_descriptors_are_traced_to_their_calls(work, flags):
    program = built("runtime/descriptors.c", *flags.split())
    result = work.valgrind_mode("--track-fds=yes", "-o", "run.mlp", program, "open_many")
    assert result.returncode == 0, result.stderr
    found = query(work, "SELECT number, inherited, (SELECT function FROM stack_frames f"
                        " WHERE f.stack = d.stack AND position = 0) AS function FROM descriptors d")
    opened = {int(number): name for number, name in map(str.split, result.stdout.splitlines())}
    assert [row["number"] for row in found if row["inherited"]] == [0, 1, 2]
    # fcntl has no hook, so what it opens is listed without a stack.
    assert {row["number"]: row["function"] or "fcntl" for row in found if not row["inherited"]} == opened
