"""The contents of blocks may be secrets, so they go only where the user has asked for them."""
import os
import pty

import pytest

from harness import RECORDING

PROGRAM = r"""#define _GNU_SOURCE
#include <memloupe.h>
#include <stdio.h>
char *held, *lost;
int main(void) {
    asprintf(&held, "held-%d", 6 * 7);
    asprintf(&lost, "lost-%d", 6 * 7);
    lost = 0;
    memloupe_check_leaks();
}"""


@pytest.mark.parametrize("flags", [[], ["--contents"]])
def test_files_and_pipes_get_contents_only_on_request(work, flags):
    program = work.compile_text(PROGRAM, "-O0")
    valgrind = ["--leak-check=full", "--show-leak-kinds=all", *flags]
    work.valgrind_mode(*valgrind, "--xml=yes", "--xml-file=log.xml", program)
    outputs = [*work.record(program, flags=["--html=page.html", *flags]).stderr.split("exited with"),
               work.valgrind_mode(*valgrind, program).stderr,
               work.memloupe("summary", RECORDING, *flags).stdout,
               work.memloupe("export", RECORDING, "-f", "sarif", *flags).stdout,
               work.memloupe("report", RECORDING, "-o", "-", *flags).stdout,
               (work.path / "page.html").read_text(), (work.path / "log.xml").read_text()]
    assert ["lost-42" in output for output in outputs] == [bool(flags)] * 8
    assert not any("held-42" in output for output in outputs)
    assert "lost-42" in work.memloupe("leaks", RECORDING).stdout


def test_a_terminal_gets_contents(work):
    master, terminal = pty.openpty()
    work.record(work.compile_text(PROGRAM, "-O0"), stderr=terminal)
    assert b"lost-42" in os.read(master, 65536)
    os.close(master)
    os.close(terminal)


def test_only_its_owner_can_read_a_recording(work):
    work.write(RECORDING, "older").chmod(0o644)
    work.record("true", umask=0)
    work.memloupe("merge", RECORDING, "-o", "merged.mlp", umask=0, check=True)
    work.memloupe("symbolize", RECORDING, "-o", "named.mlp", umask=0, check=True)
    work.valgrind_mode("--output=valgrind.mlp", "true", umask=0, check=True)
    assert [path.stat().st_mode & 0o777 for path in work.path.glob("*.mlp")] == [0o600] * 4
