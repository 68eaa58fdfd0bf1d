"""The cu-* cases, built by nvcc, and Python's frameworks, on a real driver. `./dev test-gpu` runs these."""
import importlib.util
import os
import shlex
import sys

import pytest

from gpu_programs import CASES, NVCC, assert_gpu_verdict, gpu_rows, toolkit_libraries
from harness import PROGRAMS, functions_of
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


def framework_script(name):
    if not importlib.util.find_spec(name):
        pytest.skip(f"{name} is not installed for {sys.executable}")
    return sys.executable, PROGRAMS / "python" / "frameworks" / f"use_{name}.py"


@pytest.mark.parametrize("name, title, settings", [
    ("torch", "PyTorch", ""), ("torch", "PyTorch", "expandable_segments:True"), ("jax", "JAX", "")])
def test_a_pool_is_charged_to_the_line_that_made_it_grow(work, name, title, settings):
    result = work.record_unchanged(*framework_script(name), env={"PYTORCH_CUDA_ALLOC_CONF": settings})
    assert result.returncode == 0 and not gpu_rows(work), result.stderr
    assert f"of {title}'s device memory, in spike (use_{name}.py:" in result.stderr, result.stderr


def test_a_leak_beside_cupys_pool(work):
    work.record_unchanged(*framework_script("cupy"), "lose")
    assert [(row["bytes"], "lose" in functions_of(row)) for row in gpu_rows(work)] == [(7000001, True)]
    largest = work.rows("top", "--space", "device", "--sort", "allocated")[0]
    assert largest["place"].startswith("spike (use_cupy.py:")
