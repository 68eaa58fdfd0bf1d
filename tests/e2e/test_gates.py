"""What passes and fails --error-exitcode and `check`: never what was not checked, nor a healthy program."""
import json
import signal

import pytest

from harness import MEMLOUPE_VALGRIND, RECORDING

GATE = ["-q", "--error-exitcode=9"]
FULL = [*GATE, "--leak-check=full"]
REFUSAL = "cannot pass this run"
HEADERS = "".join(f"#include <{name}.h>\n" for name in "signal stdio stdlib sys/wait unistd".split())
OWN_MALLOC = """char pool[1 << 20], *next = pool;
void *malloc(size_t size) { return (next += size + 15 & -16) - (size + 15 & -16); }
void free(void *block) {}
"""
UNTRACKED = {"static": ("", ["-static", "-s"]), "sanitized": ("", ["-fsanitize=address"]),
             "own malloc": (OWN_MALLOC, [])}
INSIDE = HEADERS + """char *volatile held[2];
int main(int count, char **words) {
    for (int i = 0; i < 2; i++)
        held[i] = (char *)calloc(1, 1000) + 200;
    if (count > 1)
        held[0] = 0;
}"""


def build(work, body, *flags, before=""):
    return work.compile_text(f"{HEADERS}{before}int main(void) {{ {body} }}", *flags)


@pytest.mark.parametrize("kind", UNTRACKED)
def test_an_untracked_program_runs_but_does_not_pass(work, kind):
    before, flags = UNTRACKED[kind]
    program = build(work, 'puts("ran");', *flags, before=before)
    for result in work.record(program, flags=GATE), work.valgrind_mode(*FULL, program):
        assert (result.returncode, result.stdout) == (9, "ran\n")
        assert REFUSAL in result.stderr and "was not tracked" in result.stderr
    assert work.memloupe("leaks", RECORDING, "--error-exitcode=9").returncode == 9
    assert work.memloupe("leaks", RECORDING, "--error-exitcode=9", "--allow-partial").returncode == 0
    assert work.record(program, flags=[*GATE, "--allow-partial"]).returncode == 0
    assert work.valgrind_mode(*FULL, "--allow-partial", program).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_signals_reach_an_untracked_program_behind_a_gate(work, number):
    program = build(work, 'dprintf(1, "ready\\n"); pause();', "-static", "-s")
    process = work.start(MEMLOUPE_VALGRIND, *FULL, program)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == -number


UNSEEN_ENDINGS = {
    "inline": """
#ifdef __x86_64__
        __asm__ volatile("syscall" : : "a"(231), "D"(0));
#else
        __asm__ volatile("mov x0, 0; mov x8, 94; svc 0");
#endif
""",
    "other libc": '((void (*)(int))dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "exit"))(0);',
    "seccomp": "prctl(PR_SET_SECCOMP, 1); syscall(SYS_exit, 0);",
}


@pytest.mark.parametrize("how", UNSEEN_ENDINGS)
def test_a_program_that_ends_unscanned_does_not_pass(work, how):
    before = "#include <dlfcn.h>\n#include <sys/prctl.h>\n#include <sys/syscall.h>\n"
    program = build(work, f'if (getenv("EARLY")) return 3; {UNSEEN_ENDINGS[how]}', "-D_GNU_SOURCE", "-ldl",
                    before=before)
    result = work.valgrind_mode(*FULL, program)
    assert result.returncode == 9 and REFUSAL in result.stderr
    assert work.valgrind_mode(*FULL, program, env={"EARLY": "1"}).returncode == 3


def test_a_program_that_becomes_an_untracked_one_does_not_pass(work):
    command = ["sh", "-c", f"exec {build(work, 'return 3;', '-static', '-s')}"]
    assert work.valgrind_mode(*GATE, "--trace-children=yes", *command).returncode == 9
    assert work.valgrind_mode(*GATE, *command).returncode == 3
    skipping = ["--trace-children=yes", "--trace-children-skip=*program"]
    assert work.valgrind_mode(*GATE, *skipping, *command).returncode == 3


def test_an_ordinary_program_keeps_its_pid_behind_a_gate(work):
    program = build(work, 'printf("%d", getpid());')
    process = work.start(MEMLOUPE_VALGRIND, *FULL, "--trace-children=yes", program)
    assert process.communicate(timeout=60)[0] == str(process.pid)


@pytest.mark.parametrize("delay", [20000, 400000])
def test_an_untracked_child_that_the_program_killed_does_not_count(work, delay):
    work.compile_text(HEADERS + "int main(void) { pause(); }", "-static", "-s", name="helper.c")
    program = build(work, 'int child = vfork(); if (!child) execl("./helper", "helper", NULL);'
                          f"usleep({delay}); kill(child, SIGTERM); wait(0);")
    following = [*FULL, "--trace-children=yes"]
    for result in work.record(program, flags=GATE), work.valgrind_mode(*following, program):
        assert result.returncode == 0 and REFUSAL not in result.stderr


def test_an_untracked_child_fails_its_parent_if_it_was_to_be_followed(work):
    command = ["sh", "-c", f"{build(work, '', '-static', '-s')}; exit 0"]
    assert work.record(*command, flags=GATE).returncode == 9
    assert work.valgrind_mode(*GATE, "--trace-children=yes", *command).returncode == 9
    assert work.valgrind_mode(*GATE, *command).returncode == 0
    skipping = ["--trace-children=yes", "--trace-children-skip=*program"]
    assert work.valgrind_mode(*GATE, *skipping, *command).returncode == 0


@pytest.mark.parametrize("ending", ["raise(SIGKILL)", "kill(getpid(), SIGKILL)"])
def test_a_child_that_dies_without_a_scan_does_not_pass(work, ending):
    program = build(work, f"if (!fork()) {ending}; wait(0);")
    for result in work.record(program, flags=GATE), work.valgrind_mode(*FULL, program):
        assert result.returncode == 9 and REFUSAL in result.stderr
    assert work.valgrind_mode(*GATE, program).returncode == 0


KILLS = {
    "at once": "if (!(child = fork())) pause(); kill(child, SIGKILL);",
    "running": "if (!(child = fork())) raise(SIGSTOP); waitpid(child, 0, WUNTRACED); kill(child, SIGKILL);",
    "starting": 'if (!(child = vfork())) execlp("sleep", "sleep", "99", NULL); kill(child, SIGTERM);',
    "group": "if (!(child = fork())) { setpgid(0, 0); if (fork()) raise(SIGSTOP); pause(); }"
             "waitpid(child, 0, WUNTRACED); killpg(child, SIGKILL);",
}


@pytest.mark.parametrize("how", KILLS)
def test_a_child_that_the_program_killed_does_not_count(work, how):
    program = build(work, f"int child; {KILLS[how]} wait(0);")
    following = [*FULL, "--trace-children=yes"]
    for result in work.record(program, flags=GATE), work.valgrind_mode(*following, program):
        assert result.returncode == 0, result.stderr
    assert work.memloupe("check", RECORDING, "--max-leaked=0").returncode == 0


def test_an_exec_needs_no_scan(work):
    assert work.record("env", "true", flags=GATE).returncode == 0


@pytest.mark.parametrize("flag", ["--sample=64K", "--no-heap"])
def test_a_recording_without_a_leak_check_does_not_pass(work, flag):
    work.record("true", flags=[flag])
    result = work.memloupe("leaks", RECORDING, "--error-exitcode=9")
    assert result.returncode == 9 and REFUSAL in result.stderr


@pytest.mark.parametrize("metric, ample", [("peak", "40M"), ("allocated", "40M"), ("allocations", "100000")])
def test_a_budget_within_the_error_of_sampling_is_not_met(work, metric, ample):
    work.record(build(work, "for (int i = 0; i < 20000; i++) malloc(1000);", "-O0"), flags=["--sample=64K"])
    [row] = work.rows("check", f"--max-{metric}", ample)
    assert row["result"] == "pass"
    close = work.memloupe("check", RECORDING, f"--max-{metric}", str(row["value"] + 100), "--allow-partial")
    assert close.returncode == 2 and "may be up to" in close.stdout


def test_a_pointer_into_a_block_is_no_leak_unless_asked(work):
    program = work.compile_text(INSIDE, "-O0")
    result = work.record(program, flags=["--error-exitcode=9", "--write-baseline=known"])
    assert result.returncode == 0 and "No leaks." in result.stderr and "inner pointers" in result.stderr
    assert "possibly lost" not in work.memloupe("leaks", RECORDING, "--error-exitcode=9", check=True).stdout
    assert "possibly lost" in work.memloupe("leaks", RECORDING, "--kinds=possible").stdout
    assert json.loads(work.memloupe("export", RECORDING, "-f", "sarif").stdout)["runs"][0]["results"] == []
    asked = work.record(program, flags=["--error-exitcode=9", "--errors-for-leak-kinds=definite,possible"])
    assert asked.returncode == 9 and "Leaks: 2,000 B possibly lost" in asked.stderr
    assert work.valgrind_mode(*FULL, program).returncode == 9
    assert work.valgrind_mode(*FULL, "--baseline=known", program).returncode == 0
    assert work.record(program, "lose", flags=[*GATE, "--baseline=known"]).returncode == 9


def test_it_is_a_leak_where_the_same_stack_loses_blocks(work):
    program = work.compile_text(INSIDE, "-O0")
    assert "definitely lost, 1,000 B possibly lost" in work.record(program, "lose").stderr
    assert work.record(program, "lose", flags=[*GATE, "--errors-for-leak-kinds=none"]).returncode == 0


def test_reachable_blocks_are_errors_on_request(work):
    program = build(work, "held = malloc(10);", before="void *volatile held;")
    assert work.record(program, flags=[*GATE, "--errors-for-leak-kinds=all"]).returncode == 9


def test_a_filter_that_ends_the_checks_of_the_heap_fails_the_gate(work):
    program = work.compile_text("""#include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) { prctl(PR_SET_SECCOMP, 1); syscall(SYS_exit, 0); }""")
    result = work.valgrind_mode("-q", "--error-exitcode=99", program)
    assert result.returncode == 99 and "cannot pass this run" in result.stderr
