"""The cu-* cases, built by nvcc, on a real driver. `./dev test-gpu` runs these."""
import os
import shlex

import pytest

from gpu_programs import CASES, NVCC, assert_gpu_verdict, toolkit_libraries
from leak_cases import header_of
from scenarios import notices

pytestmark = pytest.mark.skipif(not os.environ.get("MEMLOUPE_TEST_GPU"),
                                reason="needs an NVIDIA GPU and nvcc; run ./dev test-gpu")


def build(work, case, *flags):
    assert NVCC, "nvcc is neither in PATH nor in /usr/local/cuda/bin"
    work.run(NVCC, "-g", "-O1", case, "-o", "prog", *flags, *shlex.split(header_of(case).get("build", "")),
             check=True, timeout=600)
    alone = work.run("./prog")
    assert alone.returncode == 0, f"it fails without memloupe too; is there a GPU?\n{alone.stdout}"
    return alone.stdout


@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("case", sorted(CASES.glob("cu-*")), ids=lambda case: case.stem)
def test_verdict(work, case, runtime):
    output = build(work, case, "-cudart", runtime, f"-Xlinker=-rpath={toolkit_libraries()}")
    for flags in [], ["--gpu-timing"]:
        result = work.record("./prog", flags=flags)
        assert (result.returncode, result.stdout) == (0, output), result.stderr
        assert "gpu_unseen" not in notices(work)
        assert_gpu_verdict(case, work.rows("leaks"))


def test_copies_and_launches_get_device_times(work):
    build(work, CASES / "cu-malloc-leak.cu")
    work.record("./prog", flags=["--gpu-timing"])
    assert {"kernel", "transfer"} <= {row["purpose"] for row in work.rows("gpu") if row["device_first_ns"]}
