"""CUDA's driver API, on the stand-in of tests/programs/gpu. No hardware is involved."""
import re
import shutil

import pytest

from gpu_programs import (CASES, NVCC, assert_gpu_verdict, cuda_program, gpu_rows, gpu_sizes, linking_to,
                          needs_toolkit, standin, toolkit_flags, toolkit_libraries)
from harness import PROGRAMS, RECORDING, bytes_of, functions_of
from scenarios import CHECKED_RUNTIME, built, notices, query, verdicts

TIMED = ["--gpu-timing"]
FAILS = ["--error-exitcode=9"]


def play(work, scenario, status=0, **options):
    result = work.record(cuda_program(), scenario, **options)
    assert result.returncode == status, result.stderr
    return result


def contexts(work, *columns):
    return [tuple(row[name] for name in columns) for row in work.rows("gpu", "--table", "memory")]


@pytest.mark.parametrize("driver, program", [
    (["-Wl,-Bsymbolic"], []),
    ([], ["-Wl,-z,now", "-fno-plt"]),
    (["-DMINIMAL"], ["-DMINIMAL", "-no-pie"]),
], ids=["lazy", "bound at start", "minimal driver"])
def test_every_way_to_an_entry_point_is_hooked(work, driver, program):
    result = work.record(built("gpu/cuda.c", *program, *linking_to(standin(*driver))), "every_way_in",
                         flags=TIMED, env={"MEMLOUPE_RUNTIME": str(CHECKED_RUNTIME)})
    assert result.returncode == 0, result.stderr
    # The driver's list has each of them, which must not make them reachable.
    assert verdicts(work) == [("definite", size) for size in range(101, 106)]
    assert functions_of(gpu_rows(work)[0])[:3] == ["cuMemAlloc", "lose_device", "every_way_in"]


def test_each_version_and_form_reaches_its_own_function(work):
    play(work, "versions_and_forms")
    assert gpu_sizes(work) == [201, 202]


@pytest.mark.sanitized
def test_every_kind_of_memory(work):
    summary = play(work, "every_kind").stderr
    assert sorted((row["bytes"], row["space"]) for row in gpu_rows(work)) == [
        ((32 + 8 + 2 + 1) * 2, "device"), (301, "managed"), (302, "pinned"), (303, "pinned"), (304, "device"),
        (305, "device"), (10 * 5 * 8, "device"), (10 * 5 * 3 * 4, "device"), (1024 * 3, "device")]
    assert "GPU leaks: 5,673 B in 9 blocks never freed" in summary and "No leaks" not in summary
    assert notices(work) == ["managed_unread"]
    by_space = {row["space"]: row["leaked"] for row in work.rows("top", "--by", "space")}
    assert by_space == {"host": 0, "device": 4767, "pinned": 605, "managed": 301}
    assert [row["bytes"] for row in work.rows("leaks", "--space", "managed")] == [301]
    assert query(work, "SELECT device FROM timeline ORDER BY time DESC")[0]["device"] == 5673


def test_virtual_memory_lives_until_its_last_handle_and_mapping(work):
    play(work, "virtual_memory")
    assert sorted((row["bytes"], row["kind"], functions_of(row)[0]) for row in gpu_rows(work)) == [
        (0, "reachable", "cuMemMap"), (401, "definite", "cuMemCreate"), (402, "reachable", "cuMemCreate")]
    assert contexts(work, "device", "context", "peak", "live") == [(1, None, 8192, 803)]


@pytest.mark.sanitized
def test_blocks_that_a_context_took_along_are_judged(work):
    play(work, "contexts_end")
    assert gpu_sizes(work) == [501, 502, 503]
    assert contexts(work, "name", "peak", "live", "taken") == [
        ("Stand-in 0", 5501, 0, 501), ("Stand-in 0", 503, 0, 503), ("Stand-in 1", 502, 0, 502)]


def test_a_failed_call_changes_nothing_unless_the_driver_has_ended(work):
    play(work, "failed_calls")
    assert gpu_sizes(work) == [601]


def test_device_blocks_are_part_of_the_graph(work):
    play(work, "holders", status=9, flags=FAILS)
    assert sorted((row["bytes"], row["kind"], row["root"]) for row in gpu_rows(work)) == [
        (701, "reachable", "kept"), (702, "indirect", None), (704, "definite", None)]
    assert [row["bytes"] for row in work.rows("leaks", "--type", "samples")] == [704]


def test_a_held_block_is_an_error_only_at_the_end(work):
    assert play(work, "check_midway", flags=FAILS).stdout == "0\n"
    work.write("lost.supp", "{\nlost\nMemcheck:Leak\nmatch-leak-kinds: definite\nfun:cuMemCreate\n}\n")
    play(work, "virtual_memory", status=9, flags=[*FAILS, "--suppressions=lost.supp"])
    work.write("all.supp", work.memloupe("leaks", RECORDING, "--gen-suppressions", check=True).stdout)
    play(work, "virtual_memory", flags=[*FAILS, "--suppressions=lost.supp", "--suppressions=all.supp"])
    play(work, "virtual_memory", status=9, flags=[*FAILS, "--write-baseline=known"])
    play(work, "virtual_memory", flags=[*FAILS, "--baseline=known"])


def test_threads_free_each_others_blocks(work):
    play(work, "threads", flags=[*FAILS, *TIMED, "--detail"])
    assert contexts(work, "allocations", "live") == [(20000, 0)]
    assert [row["count"] for row in work.rows("gpu") if row["call"] == "cuMemAlloc"] == [20000]


def test_a_callbacks_blocks_are_the_programs(work):
    play(work, "callback")
    assert verdicts(work) == [("definite", 22), ("definite", 801)]


@pytest.mark.sanitized
def test_the_drivers_own_blocks_and_children_are_one_line(work):
    summary = play(work, "tools_of_the_driver", flags=FAILS).stderr
    assert summary.count("The vendor libraries' own:") == 1 and "processes" not in summary
    lost = [row["bytes"] for row in work.rows("leaks") if row["kind"] == "definite"]
    assert sorted(lost) == [777, 888, 901, 901, 901] and not verdicts(work)
    assert "777 B" not in work.memloupe("leaks").stdout
    opened = work.memloupe("leaks", "--show-vendor", *FAILS, check=True).stdout
    assert re.search(r"777 B in 1 block definitely lost .*\[hidden by vendor\]", opened)
    assert "cuInit" not in work.memloupe("top").stdout
    assert "malloc(777)" not in work.memloupe("annotate", check=True).stdout
    assert "malloc(777)" in work.memloupe("annotate", "--show-vendor").stdout
    assert "cuInit" in work.memloupe("top", "--show-vendor").stdout


def test_the_programs_own_child_answers_only_for_its_own(work):
    play(work, "own_child")
    assert verdicts(work) == [("definite", 902)]


def test_a_replaced_operator_new_does_not_make_a_drivers_block_the_programs(work):
    work.compile("gpu/replaced_new.cpp", "-DDRIVER", "-shared", "-fPIC", output="libcuda.so")
    work.record(work.compile("gpu/replaced_new.cpp", *linking_to(work.path)))
    assert [row["hidden_by"] for row in work.rows("leaks") if row["bytes"] == 333] == ["vendor"]


def test_valgrind_mode(work):
    flags = "--leak-check=full", "--trace-children=yes", *FAILS
    clean = work.valgrind_mode(*flags, cuda_program(), "tools_of_the_driver")
    assert clean.returncode == 0 and clean.stderr.count("ERROR SUMMARY: 0 errors") == 1, clean.stderr
    assert "loss record" not in clean.stderr
    opened = work.valgrind_mode(*flags, "--show-vendor", cuda_program(), "only_initialise")
    assert opened.returncode == 0 and "777 bytes in 1 blocks are definitely lost" in opened.stderr
    leaky = work.valgrind_mode(*flags, cuda_program(), "holders")
    assert leaky.returncode == 9 and "701 bytes in 1 blocks are definitely lost" in leaky.stderr
    assert "Block is device memory that was never freed" in leaky.stderr


def test_a_driver_that_no_hook_saw_at_work_is_reported(work):
    summary = " ".join(play(work, "only_initialise").stderr.split())
    assert "initialised CUDA, but no hook saw" in summary and "No leaks" not in summary


def test_memory_in_a_graph_is_said_to_be_unchecked(work):
    summary = " ".join(play(work, "allocate_in_graph").stderr.split())
    assert "into a CUDA graph" in summary and "No leaks" not in summary


@pytest.mark.parametrize("node_type, expected", [("10", ["graph_memory"]), ("0", [])])
def test_an_allocation_node_is_noticed_among_others(work, node_type, expected):
    play(work, "add_node", env={"NODE_TYPE": node_type})
    assert notices(work) == expected


def test_arguments_that_the_table_does_not_know_reach_the_driver(work):
    play(work, "more_arguments", flags=FAILS)


def test_pinned_memory_holds_blocks_only_while_it_is_held(work):
    play(work, "pinned_holders")
    kinds = {row["bytes"]: row["kind"] for row in work.rows("leaks")}
    assert (kinds[64], kinds[1101]) == ("reachable", "reachable")
    assert (kinds[65], kinds[1102]) == ("definite", "indirect")


@pytest.mark.sanitized
def test_a_frameworks_pool_is_no_error(work):
    driver = linking_to(standin())
    work.compile("gpu/framework.c", "-O0", "-DFRAMEWORK", "-shared", "-fPIC", *driver,
                 output="libc10_cuda.so")
    program = work.compile("gpu/framework.c", "-O0", "-L.", "-lc10_cuda", "-Wl,-rpath,$ORIGIN", *driver)
    summary = work.record(program, flags=FAILS, check=True).stderr
    assert "No leaks." in summary and "GPU pools: 3,000 B kept" in summary
    assert re.search(r"2,000 B  of PyTorch's device memory, in main \(framework.c:32\)", summary), summary
    assert {row["bytes"] for row in work.rows("leaks") if row["hidden_by"] == "pool"} == {1000, 2000}
    assert work.valgrind_mode("--leak-check=full", *FAILS, program).returncode == 0
    assert work.record(program, "leaky", flags=FAILS).returncode == 9 and gpu_sizes(work) == [333]


def loader(work):
    work.compile("gpu/loader.c", "-DPLUGIN", "-D_GNU_SOURCE", "-shared", "-fPIC", *linking_to(standin()),
                 output="libplugin.so")
    return built("gpu/loader.c", "-ldl", f"-Wl,-rpath,{standin()}")


def test_a_program_finds_only_the_drivers_that_it_has(work):
    assert work.record(loader(work), "look_for_drivers").returncode == 0


def test_plugins_that_bring_the_driver_and_unload_it(work):
    program = loader(work)
    assert work.record(program, "plugins", flags=FAILS).returncode == 9
    assert gpu_sizes(work) == [1000, 2000, 3000]
    assert bytes_of([row for row in work.rows("leaks") if row["space"] == "host"], "definite") == 6003
    assert work.memloupe("leaks", "--vendor", "libplug", *FAILS).returncode == 9
    for name in "libplugin", "plugin", "/opt/libplugin.so.3":
        assert work.memloupe("leaks", "--vendor", name, *FAILS).returncode == 0
    assert work.record(program, "plugins", flags=[*FAILS, "--vendor", "libplugin.so"]).returncode == 0
    assert not verdicts(work)


@pytest.mark.sanitized
def test_timing(work):
    # No event is left behind, or put into the graph.
    assert play(work, "commands", flags=[*TIMED, *FAILS]).stdout == "2 nodes, 0 events\n"
    calls = {row["call"]: row for row in work.rows("gpu")}
    copies = {name: (row["count"], row["bytes"], row["pageable"])
              for name, row in calls.items() if row["purpose"] == "transfer"}
    assert copies == {"cuMemcpyHtoD": (100, 200000, 100), "cuMemcpyAsync": (100, 100000, 50),
                      "cuMemcpy2D": (100, 3276800, 0), "cuMemcpyDtoHAsync": (100, 6553600, 0)}
    launch = calls["cuLaunchKernel"]
    assert launch["count"] == 100 and launch["queue_median_ns"] is None
    assert [launch[f"device_{name}_ns"] for name in ("first", "median", "p99", "total")] == pytest.approx(
        [9e6, 40e3, 500e3, 9e6 + 97 * 40e3 + 2 * 500e3], rel=0.035)
    assert calls["cuStreamSynchronize"]["count"] == 100 and calls["cuStreamSynchronize"]["host_p99_ns"] > 0
    findings = {(row["finding"], row["call"]) for row in work.rows("gpu", "--table", "findings")}
    assert {finding for finding in findings if finding[0] != "overhead"} == {
        ("tiny_transfers", "cuMemcpyHtoD"), ("tiny_transfers", "cuMemcpyAsync"), ("pageable", "cuMemcpyHtoD"),
        ("pageable", "cuMemcpyAsync"), ("allocation_in_loop", "cuMemAlloc")}
    assert [row["call"] for row in work.rows("gpu", "--function", "launch")] == ["cuLaunchKernel"]
    assert "Remedy:   Allocate the host's buffer with cudaMallocHost" in work.memloupe("gpu").stdout


def test_gpu_without_timing_and_without_a_gpu(work):
    play(work, "commands")
    text = work.memloupe("gpu", check=True).stdout
    assert "Allocation inside a loop" in text and "--gpu-timing" in text and "cuMemcpy" not in text
    work.record("true", flags=TIMED)
    assert work.memloupe("gpu", check=True).stdout == "No GPU memory or timed calls were recorded.\n"
    assert work.memloupe("gpu", "--table", "all").returncode == 2
    assert work.memloupe("leaks", "--vendor", "a,b").returncode == 2


@needs_toolkit
def test_the_driver_api_case(work):
    case = CASES / "cu-driver-api.cu"
    work.compile(shutil.copy(case, work.path / "case.cpp"), *toolkit_flags("INCLUDES"),
                 *linking_to(standin()))
    work.record_unchanged("./case")
    assert_gpu_verdict(case, work.rows("leaks"))


@needs_toolkit
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_the_real_runtime_reaches_the_hooks(work, runtime):
    """It goes no further than cuInit on a stand-in, which lacks NVIDIA's private tables."""
    work.write("program.c", """
        #include <cuda_runtime_api.h>
        #include <stdio.h>
        int main(void) { void *block; printf("%d\\n", cudaMalloc(&block, 1024)); }
    """)
    work.run(NVCC, "-g", "-cudart", runtime, "program.c", "-o", "program", check=True)
    libraries = {"LD_LIBRARY_PATH": f"{standin('-Wl,-Bsymbolic')}:{toolkit_libraries()}"}
    work.record_unchanged("./program", env=libraries)
    assert notices(work) == ["gpu_unseen"]
    own = [row for row in work.rows("leaks") if not row["hidden_by"]]
    assert not [row for row in own if row["kind"] != "reachable" or "cudaMalloc" in functions_of(row)]


@needs_toolkit
def test_thrusts_vectors_have_their_elements_type_and_the_programs_line(work):
    """With Thrust's own headers, over as much of a runtime as it takes to reserve room."""
    work.write("program.cu", """#include <thrust/device_vector.h>
        struct particle { float x, y, z; };
        int main() {
            (new thrust::device_vector<particle>)->reserve(100);
            thrust::device_vector<int> tidy;
            tidy.reserve(50);
        }
    """)
    work.run(NVCC, "-g", "-O1", "-c", "program.cu", check=True, timeout=600)
    wanted = set(re.findall(r" U (_*cuda\w+)", work.run("nm", "program.o", check=True).stdout))
    driver = linking_to(standin("-Wl,-Bsymbolic"))
    runtime = work.compile_text("""
        #include "gpu/cuda_api.h"
        static context primary;
        int cudaMalloc(address *out, size_t size) {
            if (!primary && (cuInit(0) || cuDevicePrimaryCtxRetain(&primary, 0) || cuCtxSetCurrent(primary)))
                return INVALID_CONTEXT;
            return cuMemAlloc_v2(out, size);
        }
        int cudaFree(address block) { return cuMemFree_v2(block); }
    """ + "".join(f"long {name}(void) {{ return 0; }}\n" for name in wanted - {"cudaMalloc", "cudaFree"}),
        "-O0", "-shared", "-fPIC", "-s", f"-I{PROGRAMS}", *driver, output="libcudart.so")
    work.run("g++", "program.o", runtime, "-o", "program", check=True)
    work.record("./program", check=True)
    assert [(row["bytes"], row["kind"]) for row in gpu_rows(work)] == [(1200, "indirect")]
    rows = work.rows("top", "--by", "line,type", "--space", "device")
    assert sorted((row["line"], row["type"], row["allocated"]) for row in rows if row["line"]) == [
        (4, "particle[]", 1200), (6, "int[]", 200)]


def test_the_static_runtime_is_known_by_its_names(work):
    work.compile_text("""
        #include <stdlib.h>
        static void *volatile sink;
        static void __cudart12(void) { sink = malloc(11); }
        static void libcudart_static_5f(void (*callback)(void)) { sink = malloc(12); callback(); }
        void cudaMalloc(void (*callback)(void))
        {
            __cudart12();
            libcudart_static_5f(callback);
            sink = malloc(13);
            sink = NULL;
        }
    """, "-g0", "-O0", "-c", name="runtime.c", output="runtime.o")
    work.record(work.compile_text("""
        #include <stdlib.h>
        void cudaMalloc(void (*callback)(void));
        static void *volatile sink;
        static void cudaSetUp(void) { sink = malloc(14); sink = NULL; }
        int main(void) { cudaMalloc(cudaSetUp); }
    """, "-O0", "runtime.o"))
    owners = {row["bytes"]: row["hidden_by"] for row in work.rows("leaks") if row["kind"] == "definite"}
    assert owners == {11: "vendor", 12: "vendor", 13: "vendor", 14: None}
