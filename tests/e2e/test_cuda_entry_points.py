"""The table of hooked functions agrees with NVIDIA's libcuda, which loads without a GPU.

`./dev test-gpu` runs these, with the libcuda.so.1 that the loader finds.
"""
import ctypes
import os
import sys

import pytest

from gpu_programs import function_table
from harness import RUNTIME

pytestmark = pytest.mark.skipif(not os.environ.get("MEMLOUPE_TEST_GPU"),
                                reason="needs NVIDIA's driver; run ./dev test-gpu")

PER_THREAD = 2


class Driver:
    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        version = ctypes.c_int()
        assert self.library.cuDriverGetVersion(ctypes.byref(version)) == 0
        self.version = version.value

    def exported(self, name):
        return ctypes.cast(self.library[name], ctypes.c_void_p).value

    def answer(self, name, version, flags):
        function = ctypes.c_void_p()
        self.library.cuGetProcAddress(name.encode(), ctypes.byref(function), version, ctypes.c_uint64(flags))
        return function.value


def questions(work, newest):
    """For each row, version and form: what to ask cuGetProcAddress, and the symbol that is its answer."""
    for row in function_table(work):
        end = min(row["until"] or 14000, newest + 1) if row["since"] else 0
        for version in range(row["since"], end, 10):
            for flags, form in (0, ""), (PER_THREAD, row["per_thread"]):
                if not flags or version >= 7000:
                    yield (row["name"], version, flags), row["name"] + row["suffix"] + form


def test_each_version_resolves_to_the_symbol_of_its_row(work):
    driver = Driver()
    asked = dict(questions(work, driver.version))
    wrong = [question for question, symbol in asked.items()
             if driver.answer(*question) != driver.exported(symbol)]
    print(f"CUDA {driver.version}: {len(asked)} questions about {len(set(asked.values()))} symbols")
    assert len(asked) > 10000 and not wrong


def test_both_ways_lead_to_the_hooks(work):
    driver = Driver()
    newest = [(question, symbol) for question, symbol in questions(work, driver.version)
              if question[1] == driver.version]
    script = work.write("ask.py", f"""
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
ours = [line.split()[0].split("-") for line in open("/proc/self/maps") if line.endswith("{RUNTIME.name}\\n")]
for (name, version, flags), symbol in {newest!r}:
    answer = ctypes.c_void_p()
    driver.cuGetProcAddress(name.encode(), ctypes.byref(answer), version, ctypes.c_uint64(flags))
    for function in answer, ctypes.cast(driver[symbol], ctypes.c_void_p):
        print(symbol, any(int(start, 16) <= function.value < int(end, 16) for start, end in ours))
""")
    lines = work.record(sys.executable, script, flags=["--gpu-timing"], check=True).stdout.splitlines()
    assert len(lines) == 2 * len(newest) > 200 and not [line for line in lines if line.endswith("False")]
