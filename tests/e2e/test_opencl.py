"""OpenCL, on PoCL."""
import shlex

import pytest

from gpu_programs import CASES, assert_gpu_verdict, gpu_rows
from harness import ROOT, functions_of
from leak_cases import header_of
from scenarios import built, notices, query

TIMED = ["--gpu-timing"]
FAILS = ["--error-exitcode=9"]


@pytest.fixture(autouse=True)
def only_pocl(work, monkeypatch):
    """Each test starts with an empty cache of kernels."""
    monkeypatch.setenv("POCL_CACHE_DIR", str(work.path / "kernels"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")


def scenarios():
    return built("gpu/opencl.c", "-O2", "-lOpenCL")


@pytest.mark.parametrize("case", sorted(CASES.glob("cl-*")), ids=lambda case: case.stem)
def test_verdict_with_a_cold_and_a_warm_cache(work, case):
    header = header_of(case)
    program = work.compile(case, *shlex.split(header["build"]))
    outputs = set()
    for flags in [], TIMED:
        result = work.record(program, flags=[*FAILS, *flags])
        assert result.returncode == (9 if "frame" in header else 0), result.stderr
        assert ("No leaks." in result.stderr) == ("frame" not in header)
        assert_gpu_verdict(case, work.rows("leaks"))
        assert not notices(work)
        outputs.add(result.stdout)
    assert outputs == {work.run(program, check=True).stdout}


@pytest.mark.sanitized
def test_every_kind_of_object(work):
    summary = work.record_unchanged(scenarios(), "objects").stderr
    assert sorted((functions_of(row)[0], row["bytes"]) for row in gpu_rows(work)) == [
        ("clCreateBuffer", 1024), ("clCreateBufferWithProperties", 300), ("clCreateCommandQueue", 0),
        ("clCreateContextFromType", 0), ("clCreateImage", 0), ("clCreateImage2D", 800),
        ("clCreateProgramWithSource", 0), ("clCreateSampler", 0), ("clEnqueueMapBuffer", 0),
        ("clEnqueueWriteBufferRect", 0)]
    assert "GPU leaks: 2,124 B in 3 blocks never freed, 7 objects never released" in summary
    listed = work.memloupe("leaks").stdout
    assert all(f"1 {noun} never released" in listed for noun in ("event", "queue", "context", "program"))


def test_objects_that_one_call_makes_together(work):
    if_divisible = work.record_unchanged(scenarios(), "made_together").stdout.split()
    made = [functions_of(row)[0] for row in gpu_rows(work) for _ in range(row["blocks"])]
    assert sorted(made) == ["clCreateKernelsInProgram"] * 2 + if_divisible


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_shared_virtual_memory_has_the_type_of_its_pointer(work, level):
    work.record(work.compile_text("""
        #define CL_TARGET_OPENCL_VERSION 200
        #include <CL/cl.h>
        struct particle { float x, y, z; } *one, *many;
        int main(void)
        {
            cl_platform_id platform;
            cl_device_id device;
            clGetPlatformIDs(1, &platform, NULL);
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
            cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
            one = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *one, 0);
            many = clSVMAlloc(context, CL_MEM_READ_WRITE, 100 * sizeof *many, 0);
            return clReleaseContext(context);
        }
    """, level, "-lOpenCL"), check=True)
    assert {row["bytes"]: row["type"] for row in gpu_rows(work)} == {12: "particle", 1200: "particle[]"}


def test_releases_by_commands_and_callbacks(work):
    result = work.record(scenarios(), "released_indirectly", flags=FAILS)
    assert result.returncode == 0, result.stderr


def test_timing_is_hidden_from_queries(work):
    alone = work.run(scenarios(), "queries", check=True).stdout
    assert "profiling gives -7" in alone and "profiling gives 0" in alone
    assert work.record(scenarios(), "queries", flags=TIMED).stdout == alone
    assert query(work, "SELECT sum(calls) AS n FROM gpu_calls WHERE measure = 'device'") == [{"n": 7}]


def test_timing_keeps_nothing_alive(work):
    result = work.record(scenarios(), "context_ends", flags=TIMED)
    assert result.returncode == 0, result.stderr


@pytest.mark.sanitized
def test_the_example_and_its_fix(work):
    program = work.compile(ROOT / "examples" / "gpu_audio.c", "-lOpenCL")
    slow = work.record(program, flags=[*TIMED, *FAILS])
    assert slow.returncode == 0, slow.stderr
    calls = {row["call"]: row for row in work.rows("gpu", "--function", "process_one_by_one")}
    write = calls["clEnqueueWriteBuffer"]
    assert (write["count"], write["bytes"], calls["clFinish"]["count"]) == (1024, 1024 * 1920, 1024)
    assert write["host_p99_ns"] >= write["host_median_ns"] > 0 and write["host_first_ns"] > 0
    for command in "clEnqueueWriteBuffer", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer":
        assert calls[command]["queue_total_ns"] > 0 and calls[command]["device_total_ns"] > 0
    findings = {row["finding"] for row in work.rows("gpu", "--table", "findings")}
    assert findings >= {"tiny_transfers", "allocation_in_loop"}

    assert work.record(program, "batched", flags=TIMED).stdout == slow.stdout
    assert not work.rows("gpu", "--table", "findings")


def test_valgrind_mode_has_nothing_to_say_of_a_clean_program(work):
    program = work.compile(CASES / "cl-audio-loop.c", "-lOpenCL")
    # hwloc's x86 backend prints a note of its own when it finds itself under Valgrind.
    result = work.valgrind_mode("-q", "--leak-check=full", "--trace-children=yes", *FAILS, program, "3",
                                env={"HWLOC_COMPONENTS": "-x86"})
    assert (result.returncode, result.stderr) == (0, "")


def test_clinfo(work):
    result = work.record("clinfo", flags=FAILS)
    assert result.returncode == 0 and "Portable Computing Language" in result.stdout, result.stderr
    assert query(work, "SELECT count(*) AS n FROM sites WHERE space = 'device'")[0]["n"] > 0


@pytest.mark.parametrize("library, is_noted", [("libmpi.so", False), ("libown.so", True)])
def test_a_vendors_library_may_list_devices_unnoted(work, library, is_noted):
    lister = work.compile_text("""int clGetPlatformIDs(unsigned, void *, unsigned *);
        int list(void) { unsigned count; return clGetPlatformIDs(0, 0, &count) || !count; }
    """, "-shared", "-fPIC", "-lOpenCL", output=library)
    program = work.compile_text("int list(void);\nint main(void) { return list(); }\n", lister)
    summary = " ".join(work.record(program, check=True).stderr.split())
    assert ("initialised OpenCL" in summary, "No leaks" in summary) == (is_noted, not is_noted)


def test_the_default_queue_of_a_device_counts_each_request(work):
    """PoCL has no such queue, so a library stands in."""
    work.compile_text("""
        static int queue;
        void *clCreateCommandQueueWithProperties(void *a, void *b, void *c, void *d) { return &queue; }
        int clReleaseCommandQueue(void *released) { return 0; }
    """, "-shared", "-fPIC", name="driver.c", output="libOpenCL.so")
    program = work.compile_text("""
        #define CL_TARGET_OPENCL_VERSION 300
        #include <CL/cl.h>
        int main(int count, char **arguments) {
            cl_queue_properties list[] = { CL_QUEUE_PROPERTIES,
                                           CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0 };
            cl_command_queue queue = clCreateCommandQueueWithProperties(0, 0, list, 0);
            clCreateCommandQueueWithProperties(0, 0, list, 0);
            while (count--)
                clReleaseCommandQueue(queue);
        }
    """, "-L.", "-lOpenCL", "-Wl,-rpath,$ORIGIN")
    assert [work.record(program, *more, flags=FAILS).returncode for more in ([], ["twice"])] == [9, 0]
