"""The cross-built runtime under qemu-user, reporting to this machine's memloupe.

MEMLOUPE_BUILD_AARCH64 names its build folder, and MEMLOUPE_AARCH64_ROOT the guest's libraries.
"""
import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import error_cases
from gpu_programs import cuda_program
from harness import MEMLOUPE, MEMLOUPE_VALGRIND, RECORDING, ROOT, functions_of
from leak_cases import CASES, assert_verdict, build_case
from scenarios import built, comparisons, definite, lost, notices, query, verdicts

pytestmark = pytest.mark.skipif(platform.machine() == "aarch64", reason="the other tests run natively here")

LIBRARIES = Path(os.environ.get("MEMLOUPE_BUILD_AARCH64", ROOT / "build-aarch64")) / "lib" / "memloupe"
GUEST_LIBRARIES = Path(os.environ.get("MEMLOUPE_AARCH64_ROOT", "/usr/aarch64-linux-gnu")) / "lib"
PREFIX = "aarch64-linux-gnu-"
LOADER = "ld-linux-aarch64.so.1"
LARGE_PAGE = 65536

# With pointer authentication. qemu's own algorithm is far cheaper to emulate than Arm's.
SIGNING = ("-cpu", "max,pauth-impdef=on")
# Later releases of qemu have no way to choose the size of pages.
CAN_CHOOSE_PAGES = "\n-p " in subprocess.getoutput("qemu-aarch64 -h")
LARGE_PAGES = ("-cpu", "cortex-a72", *(("-p", str(LARGE_PAGE)) if CAN_CHOOSE_PAGES else ()))

# Since Linux 6.7 a user namespace can have a binfmt_misc of its own, which leaves the machine's alone.
WITH_OWN_BINFMT = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", r"""
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc || exit
    printf '%s' ":aarch64:M:18:\xb7\x00::$0:" >/proc/sys/fs/binfmt_misc/register && exec "$@"
""")


def with_whole_last_page(loader):
    """The loader uses the rest of its last page, which qemu gives it only as far as the next 4 KiB."""
    image = bytearray(loader)
    (table,), (size, count) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<HH", image, 54)
    last = max(at for at in range(table, table + size * count, size) if image[at:at + 4] == b"\1\0\0\0")
    address, _, _, length = struct.unpack_from("<4Q", image, last + 16)
    struct.pack_into("<Q", image, last + 40, length + -(address + length) % LARGE_PAGE)
    return image


@pytest.fixture(scope="module")
def emulate(tmp_path_factory):
    root = tmp_path_factory.mktemp("guest")
    (root / "lib").mkdir()
    (root / "lib64").symlink_to("lib")
    for path in GUEST_LIBRARIES.glob("lib*.so*"):
        (root / "lib" / path.name).symlink_to(path)
    (root / "lib" / LOADER).write_bytes(with_whole_last_page((GUEST_LIBRARIES / LOADER).read_bytes()))

    def run(work, machine, *command, runtime="libmemloupe.so", execs=False, flags=(), valgrind_flags=()):
        """Returns the status and output. With no runtime, the command runs alone."""
        words = ", ".join(f'"{word}"' for word in (shutil.which("qemu-aarch64"), "-L", root, *machine))
        launcher = built("runtime/qemu_launcher.c", "-static", f"-DQEMU={words}")
        outer = (*WITH_OWN_BINFMT, launcher) if execs else ()
        if execs and work.run(*outer, "true").returncode:
            pytest.skip("exec under qemu needs the privilege to mount binfmt_misc in a user namespace")
        recorder = (MEMLOUPE, "run", "-o", RECORDING, *flags, "--") if runtime else ()
        if valgrind_flags:
            recorder = (MEMLOUPE_VALGRIND, "--trace-children=yes", "--allow-partial", *valgrind_flags)
        result = work.run(*outer, *recorder, launcher, *command, env={
            "MEMLOUPE_RUNTIME": str(LIBRARIES / (runtime or "")),
            "MEMLOUPE_CROSSCHECK_LOG": str(work.path / "comparisons")})
        print(machine, runtime, result.stderr)
        return result.returncode, result.stdout
    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_verdict(work, emulate, case):
    # The signing instructions do nothing on a core that lacks them, so one build serves both machines.
    for name in "gcc", "g++":
        script = f'#!/bin/sh\nexec {PREFIX}{name} -mbranch-protection=standard -B. "$@"'
        work.write(f"signing-{name}", script).chmod(0o755)
    (work.path / "ld.lld").symlink_to(shutil.which("ld.lld"))
    build_case(work, case, prefix="./signing-")
    execs = bool(re.search(r"\b(exec[lv]\w*|posix_spawn)\(", case.read_text()))
    alone = emulate(work, LARGE_PAGES, "./prog", runtime=None, execs=execs)

    def check(machine, runtime):
        assert emulate(work, machine, "./prog", runtime=runtime, execs=execs) == alone
        assert_verdict(case, work.rows("leaks"))
        assert "threads_running" not in notices(work)

    check(LARGE_PAGES, "libmemloupe.so")
    # An emulated libgcc takes a tenth of a millisecond for each stack.
    is_busy = query(work, "SELECT sum(allocations) AS calls FROM processes")[0]["calls"] > 2000
    # With glibc 2.41, libgcc's authentication traps in the loader's frame for dynamic thread-local storage.
    traps = "__thread" in case.read_text()
    # The checked runtime has a libgcc of its own in place of the hooks for a JIT's tables.
    registers = "__register_frame" in case.read_text()
    check(SIGNING, "libmemloupe.so" if is_busy or traps or registers else "libmemloupe-checked.so")


@pytest.mark.parametrize("flags", ["-O2 -fomit-frame-pointer -mbranch-protection=standard", "-O0"])
def test_hard_stacks_agree_with_libgcc(work, emulate, flags):
    program = built("runtime/hard_stacks.c", *flags.split(), "-DPATH_STEP=37", compiler=PREFIX + "gcc")
    assert emulate(work, SIGNING, program, "frames", "signals", "coroutines", "threads",
                   runtime="libmemloupe-checked.so") == (0, "")
    assert comparisons(work) > 4000


@pytest.mark.parametrize("ending", ["by_crash", "by_another_thread", "by_handler_on_local_stack",
                                    "by_coroutine_on_local_stack"])
def test_live_frames_are_roots(work, emulate, ending):
    emulate(work, SIGNING, built("runtime/endings.c", compiler=PREFIX + "gcc"), ending)
    assert verdicts(work) == definite(1001)


def test_a_stripped_program_is_named_from_a_sysroot(work, emulate):
    program = work.compile("runtime/endings.c", compiler=PREFIX + "gcc")
    copy = work.path / "sysroot" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    work.run(PREFIX + "strip", program, check=True)
    emulate(work, SIGNING, program, "by_exit")
    assert "main" not in functions_of(lost(work)[0])

    program.unlink()
    work.memloupe("symbolize", RECORDING, "--sysroot", "sysroot", check=True)
    (frame,) = [frame for frame in lost(work)[0]["stack"] if frame["function"] == "main"]
    assert frame["file"].endswith("endings.c") and frame["line"]


def test_gpu_thunks_pass_every_argument_and_keep_the_stack(work, emulate):
    program = cuda_program("-mbranch-protection=standard", compiler=PREFIX + "gcc")
    assert emulate(work, SIGNING, program, "every_way_in", "callback",
                   runtime="libmemloupe-checked.so") == (0, "")
    assert verdicts(work) == definite(22, 101, 102, 103, 104, 105, 801)
    timed = emulate(work, LARGE_PAGES, program, "commands", flags=["--gpu-timing"])
    assert timed == (0, "2 nodes, 0 events\n")
    assert [row["count"] for row in work.rows("gpu") if row["call"] == "cuLaunchKernel"] == [100]


def test_heat_is_sampled(work, emulate):
    program = work.compile("runtime/sampled.c", "-O2", "-D_GNU_SOURCE", compiler=PREFIX + "gcc")
    assert emulate(work, SIGNING, program, "busy", flags=["--heat"])[0] == 0
    # qemu interrupts only between blocks of code, so the samples say nothing about data.
    assert "read_at_random" in [row["object"] for row in work.rows("heat")]


# Millions of allocations take too long under emulation.
@pytest.mark.parametrize("case", [case for case in error_cases.CASES if "busy" not in case.stem],
                         ids=lambda case: case.stem)
def test_heap_error(work, emulate, case):
    error_cases.build_case(work, case, PREFIX)
    status, _ = emulate(work, SIGNING, "./prog", valgrind_flags=(*error_cases.FLAGS, "--log-file=log"))
    about_launcher = r".*qemu_launcher.* statically.*\n"
    error_cases.assert_report(case, status, re.sub(about_launcher, "", (work.path / "log").read_text()))


def test_client_requests(work, emulate):
    # Valgrind's headers are the same for every processor.
    (work.path / "valgrind").symlink_to("/usr/include/valgrind")
    program = work.compile("runtime/client_requests.c", "-O0", "-w", "-I.", compiler=PREFIX + "gcc")
    native = built("runtime/client_requests.c", "-O0", "-w", "-ldl")
    for scenario in "pools", "registers", "messages":
        expected = work.valgrind_mode("-q", native, scenario).stdout
        assert emulate(work, LARGE_PAGES, program, scenario,
                       valgrind_flags=("-q", "--log-file=log")) == (0, expected)
    assert re.search(r"at 0x\w+: VALGRIND_PRINTF_BACKTRACE.*\n.*: messages.*\n.*: main",
                     (work.path / "log").read_text())


def test_hook_is_refused_by_name(work, emulate):
    source = work.write("pool.c", "#include <stdlib.h>\nvoid *take(size_t size) { return malloc(size); }\n"
                                  "int main(void) { free(take(8)); }\n")
    work.run(PREFIX + "gcc", "-g", source, "-o", "prog", check=True)
    assert emulate(work, SIGNING, "./prog", flags=("--hook=take:size",)) == (0, "")
    assert "not_hooked" in notices(work) and verdicts(work) == definite()
    assert "only on x86-64" in str(query(work, "SELECT detail FROM notices"))
