"""What memloupe adds to a call to CUDA or OpenCL, on drivers that do nothing."""
from __future__ import annotations

from statistics import median

from measure import Failure, run
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, print_table, progress

PATTERNS = {
    "cuda-memory": "cuMemAlloc, cuMemFree",
    "opencl-memory": "clCreateBuffer, clReleaseMemObject",
    "opencl-events": "clEnqueueWriteBuffer with an event, clReleaseEvent",
    "opencl-commands": "clEnqueueWriteBuffer, clFinish",
}
TRACKING_LIMIT = 1000
TIMING_LIMIT = 5000


def build(bench: Bench) -> str:
    for library, api in ("libOpenCL.so", "-DOPENCL"), ("libcuda.so", "-DCUDA"):
        run(["gcc", "-O2", "-shared", "-fPIC", api, "gpu_driver.c", "-o", library], bench.folder)
    run(["gcc", "-O2", "-g", "gpu_calls.c", "-o", "gpu_calls", "-L.", "-lOpenCL", "-lcuda",
         "-Wl,-rpath,$ORIGIN"], bench.folder)
    return "./gpu_calls"


def measure_pattern(bench: Bench, command: list[str]) -> list[float]:
    """The nanoseconds of one call: alone, tracked, and timed."""
    timed = [MEMLOUPE, "run", "--gpu-timing", "-o", RECORDING, "--", *command]
    ways = command, bench.under("memloupe", command), timed
    outputs = [[run(way, bench.folder).output.split() for way in ways] for _ in range(bench.repeats)]
    seen = bench.ask_recording("SELECT max(calls) FROM gpu_calls WHERE measure = 'host'")
    if seen != int(outputs[0][0][1]):
        raise Failure("memloupe did not see every call")
    return [median(float(output[0]) for output in way) for way in zip(*outputs)]


def measure_gpu(bench: Bench) -> list[Target]:
    program = build(bench)
    rows, tracking, timing = [], [], []
    for pattern, calls in PATTERNS.items():
        progress(pattern)
        alone, tracked, timed = measure_pattern(bench, [program, pattern])
        tracking.append(tracked - alone)
        if pattern.startswith("opencl"):
            timing.append(timed - alone)
        rows.append([calls, f"{alone:.0f}", f"{tracked - alone:.0f}", f"{timed - alone:.0f}"])
    print_table("CPU time of a call to a GPU driver that does nothing, in ns",
                ["Calls", "Native", "Added by tracking", "Added with `--gpu-timing`"], rows)
    return [Target("Added to a GPU call by tracking, at worst, over 1 µs", max(tracking) / TRACKING_LIMIT, 1),
            Target("Added to an OpenCL call by timing, at worst, over 5 µs", max(timing) / TIMING_LIMIT, 1)]
