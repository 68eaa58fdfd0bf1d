"""Each kind of root holds a block, and only while the pointer is there. Stale pointers hold none."""
import re

import pytest

from harness import PROGRAMS, bytes_of
from scenarios import built, definite, library, notices, verdicts

SCENARIOS = re.findall(r"^SCENARIO\((\w+)\)", (PROGRAMS / "runtime" / "roots.c").read_text(), re.M)
ROOTS = [name for name in SCENARIOS if name.startswith("in_") and name != "in_slack_before_realloc"]
STALE = [name for name in SCENARIOS if name.startswith("stale_")]


def judge(work, scenario, *flags, **environment):
    result = work.record(built("runtime/roots.c", *flags), scenario, env=environment)
    assert result.returncode == 0, result.stderr
    assert notices(work) == []
    return verdicts(work)


@pytest.mark.parametrize("scenario", ROOTS)
def test_a_root_holds_its_block_until_it_is_cleared(work, scenario):
    assert judge(work, scenario) == []
    assert 7001 in [row["bytes"] for row in work.rows("leaks")]
    assert judge(work, scenario, DROP="1") == definite(7001)


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so."])
def test_roots_over_other_allocators(work, allocator):
    preload = {"LD_PRELOAD": library(allocator)}
    for scenario in "in_anonymous_mapping", "in_own_break", "in_large_block", "in_other_stack", "in_slack":
        assert judge(work, scenario, **preload) == [], scenario
        assert judge(work, scenario, DROP="1", **preload) == definite(7001), scenario
    for scenario in STALE:
        assert judge(work, scenario, **preload) == definite(7001), scenario


def test_roots_without_pie(work):
    for scenario in "in_zeroed_global", "in_own_break":
        assert judge(work, scenario, "-no-pie") == []
        assert judge(work, scenario, "-no-pie", DROP="1") == definite(7001)


def test_realloc_keeps_what_is_in_the_slack(work):
    assert judge(work, "in_slack_before_realloc") == []


def test_an_allocators_thread_local_data_is_no_root(work):
    assert judge(work, "at_start_of_gigabyte", LD_PRELOAD=library("libjemalloc.so.2")) == definite(7001)


@pytest.mark.parametrize("scenario", STALE)
def test_a_stale_pointer_hides_no_leak(work, scenario):
    assert judge(work, scenario) == definite(7001)


@pytest.mark.parametrize("scenario", ["before_top", "before_binned_chunk"])
def test_glibcs_own_pointers_hide_no_leak(work, scenario):
    assert judge(work, scenario) == definite(7000)


@pytest.mark.sanitized
def test_interior_pointers(work):
    assert judge(work, "behind_length") == []
    assert judge(work, "into_middle") == [("possible", 7001)]
    assert judge(work, "tagged_into_middle") == [("possible", 7001)]
    assert judge(work, "aligned_by_hand") == []
    assert judge(work, "by_embedded_link") == []


def test_a_rare_paths_dangling_pointer_hides_no_leak(work):
    assert judge(work, "dangling_from_rare_site") == definite(100)


def test_a_fresh_address_for_a_large_block_costs_no_resident_memory(work):
    program = work.compile_text("""#include <malloc.h>
        #include <stdio.h>
        #include <string.h>
        enum { SIZE = 8 << 20 };
        void *volatile kept;
        #define USE kept = memset(malloc(SIZE), 1, SIZE); free(kept);
        int main(void) {
            mallopt(M_MMAP_THRESHOLD, 2 * SIZE);
            mallopt(M_TRIM_THRESHOLD, 1 << 30);
            USE USE USE
            long pages;
            return fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) != 1 || printf("%ld", pages) < 0;
        }""", "-O0")
    alone, recorded = int(work.run(program).stdout), int(work.record(program).stdout)
    assert recorded < 1.5 * alone


def test_scrubbing_leaves_what_a_test_relies_on_to_fail(work):
    program = built("runtime/roots.c")
    assert work.run(program, "peek_at_recycled_block").stdout == "77\n"
    assert work.valgrind_mode("-q", program, "peek_at_recycled_block",
                              env={"MALLOC_PERTURB_": "85"}).stdout == "170\n"
    work.record_unchanged(program, "peek_at_recycled_block", env={"MALLOC_PERTURB_": "85"})
    for setting in {"MALLOC_PERTURB_": "85"}, {"GLIBC_TUNABLES": "glibc.malloc.perturb=85"}:
        result = work.record(program, "peek_at_recycled_block", env={**setting, "LARGE": "1"})
        assert result.stdout == "170\n"


def test_arenas_of_huge_pages_are_no_roots(work):
    program = work.compile_text("""#include <pthread.h>
        #include <stdlib.h>
        pthread_barrier_t all;
        __attribute__((noipa)) void lose(void) {
            void *volatile *holder = malloc(2000);
            holder[100] = malloc(777);
            free((void *)holder);
        }
        void *work(void *unused) { lose(); pthread_barrier_wait(&all); return unused; }
        int main(void) {
            pthread_t threads[6];
            pthread_barrier_init(&all, NULL, 6);
            for (int i = 0; i < 6; i++) pthread_create(threads + i, NULL, work, NULL);
            for (int i = 0; i < 6; i++) pthread_join(threads[i], NULL);
            lose();
        }""")
    work.record(program, env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2"}, check=True)
    assert sum(size for _, size in verdicts(work)) == 7 * 777


def test_rusts_hash_map_is_held_by_its_control_bytes(work):
    source = work.write("names.rs", """
        use std::collections::{HashMap, HashSet};
        fn main() {
            static mut KEPT: Option<(HashMap<u32, String>, HashSet<u8>)> = None;
            let names = (0..50).map(|n| (n, format!("name {n}"))).collect();
            unsafe { KEPT = Some((names, (0..3).collect())) };
        }""")
    work.run("rustc", "-g", source, check=True)
    work.record("./names", check=True)
    assert verdicts(work) == []
    assert sum(row["blocks"] for row in work.rows("leaks")) >= 52


def test_what_only_an_unscrubbed_buffer_holds_is_possibly_lost(work):
    assert judge(work, "behind_grown_buffer") == [("possible", 7001)]
    assert judge(work, "behind_trusted_buffer") == [("possible", 7001)]


@pytest.mark.parametrize("scenario", ["stale_and_tagged", "stale_and_unaligned", "stale_in_recycled_block"])
def test_sifting_clears_what_zeroing_does(work, scenario):
    assert judge(work, scenario, MALLOC_PERTURB_="1") == definite(7001)
    assert judge(work, scenario, LD_PRELOAD=library("libjemalloc.so.2"), MALLOC_CONF="") == definite(7001)


def test_the_debug_log_says_what_keeps_a_block_alive(work):
    result = work.record(built("runtime/roots.c"), "in_block_behind_tagged_word", flags=["-q"],
                         env={"MEMLOUPE_DEBUG": "log,why=7001"})
    assert "started over the allocator glibc" in result.stderr and "scanned " in result.stderr
    assert re.search(r"7001 bytes at \w+ is held\n.* byte 0\n.* of the block of 100 bytes.*\n.* byte 0\n"
                     r".*the root program\+0x", result.stderr), result.stderr


def test_counters_pass_for_no_disguised_pointers_into_a_low_heap(work):
    program = work.compile_text("""#include <stdlib.h>
        long counters[1 << 22];
        void *volatile sink;
        int main(void) {
            for (long i = 0; i < 1 << 22; i++) counters[i] = i;
            for (int i = 0; i < 10000; i++) sink = calloc(1, 24);
            sink = NULL;
        }""", "-no-pie")
    work.record(program, check=True)
    # Some other integer of the process may point into a block or two, depending on the heap's random address.
    assert 240000 - 10 * 24 <= bytes_of(work.rows("leaks"), "definite") <= 240000


def test_a_block_is_credited_to_the_root_that_points_to_it_and_not_to_a_way_round(work):
    work.record(work.compile_text("""
        #include <stdlib.h>
        struct { void **before; char gap[9000]; void *table; char other_gap[9000]; void **after; } all;
        int main(void) {
            all.table = malloc(7001);
            *(all.before = malloc(8)) = all.table;
            *(all.after = malloc(8)) = all.table;
        }""", "-O0"), check=True)
    assert [row["root"] for row in work.rows("leaks") if row["bytes"] == 7001] == ["all+9008"]
