"""Types in AArch64 programs, which run under qemu-user while this machine's memloupe reads their code."""
import platform

import pytest

from test_aarch64 import PREFIX, SIGNING, emulate  # noqa: F401 (a fixture)
from type_cases import CASES, assert_types

pytestmark = pytest.mark.skipif(platform.machine() == "aarch64", reason="the other tests run natively here")


@pytest.mark.parametrize("case, command", [
    ("word-index.c", f"{PREFIX}gcc -O2 -mbranch-protection=standard"),
    ("expression-tree.c", f"{PREFIX}gcc -O0"),
    ("expression-tree.c", "clang --target=aarch64-linux-gnu -O2"),
    ("wrappers-and-pools.c", f"{PREFIX}gcc -O2"),
    ("wrappers-and-pools.c", "clang --target=aarch64-linux-gnu -O0"),
    ("scene-objects.cpp", f"{PREFIX}g++ -O2"),
])
def test_marked_lines(work, emulate, case, command):  # noqa: F811
    compiler, *flags = command.split()
    status, _ = emulate(work, SIGNING, work.compile(CASES / case, *flags, compiler=compiler))
    assert status == 0
    assert_types(work, CASES / case)
