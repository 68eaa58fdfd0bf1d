"""memloupe run: its options, statuses, summary and output file."""
import os
import pty
import re
import resource
import signal
import stat
from pathlib import Path

import pytest

from harness import MEMLOUPE, RECORDING, Argument, Workspace, bytes_of
from report_programs import bad_calls, every_kind, line_of


def on_terminal(work: Workspace, *arguments: Argument, env: dict[str, str]) -> str:
    ours, theirs = pty.openpty()
    work.memloupe(*arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm", **env}, check=True)
    os.write(theirs, b"<end>")
    shown = b""
    while not shown.endswith(b"<end>"):
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown.decode()


@pytest.mark.sanitized
def test_summary_tells_a_newcomer_what_leaked_and_what_to_type(work: Workspace) -> None:
    result = work.memloupe(every_kind(work), "3")
    [recording] = work.path.glob("every_kind.*.mlp")
    summary = result.stderr
    assert (result.returncode, result.stdout) == (3, "")
    assert "exited with status 3" in summary
    assert re.search(r"Peak heap +6,307 B", summary)
    assert "in 105 calls" in summary
    assert f"5,000 B   79%  churn (every_kind.c:{line_of('temporary')})" in summary
    assert "63 B definitely lost, 56 B indirectly lost\n" in summary and "so not counted: 77 B" in summary
    assert f'lose_text (every_kind.c:{line_of("23 definite")})\n' in summary
    assert f"memloupe leaks {recording.name}" in summary
    assert len(summary.splitlines()) <= 24
    assert work.memloupe("summary", recording.name).stdout.strip() == summary.strip()


def test_a_tree_of_processes_fits_one_screen(work: Workspace) -> None:
    summary = work.record("sh", "-c", f"for i in $(seq 40); do {every_kind(work)}; done").stderr
    assert re.search(r"the largest of 4\d processes", summary)
    assert "in 40 blocks lost, from lose_text" in summary
    assert len(summary.splitlines()) <= 24


def test_quiet_prints_nothing(work: Workspace) -> None:
    result = work.record(every_kind(work), flags=["-q", "--error-exitcode=9"])
    assert (result.returncode, result.stderr) == (9, "")


def test_error_exitcode_applies_only_to_errors(work: Workspace) -> None:
    flags = ["--error-exitcode", "9"]
    clean = work.record(work.compile_text("int main(void) { return 4; }"), flags=flags)
    assert clean.returncode == 4 and "No leaks" in clean.stderr
    mismatched = work.record(bad_calls(work), "m", flags=flags)
    assert mismatched.returncode == 9 and "mismatched free in mismatch (bad_calls.cpp:" in mismatched.stderr


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGPIPE, signal.SIGKILL])
def test_run_dies_of_the_programs_signal_without_a_core(work: Workspace, number: signal.Signals) -> None:
    def allow_cores() -> None:
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))

    process = work.start(MEMLOUPE, "run", "--error-exitcode=9", "sh", "-c", f"ulimit -c 0; kill -{number} $$",
                         preexec_fn=allow_cores)
    ending = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    assert ending and (ending.si_code, ending.si_status) == (os.CLD_KILLED, number)
    assert f"was killed by {number.name}" in process.communicate()[1]


def test_a_killed_program_is_not_called_clean(work: Workspace) -> None:
    program = work.compile_text("#include <signal.h>\n#include <stdlib.h>\n"
                                "int main(void) { return malloc(4321) && raise(SIGKILL); }", "-O0")
    for text in work.record(program).stderr, work.memloupe("leaks").stdout:
        assert "Leaks were not checked" in text and "no leaks" not in text.lower()
    assert bytes_of(work.rows("leaks"), "unscanned") == 4321


@pytest.mark.sanitized
def test_a_static_program_runs_with_a_notice(work: Workspace) -> None:
    result = work.record(every_kind(work, "-static", "-s"), "5",
                         flags=["--error-exitcode=9", "--allow-partial"])
    assert result.returncode == 5
    texts = [work.memloupe(command).stdout for command in ("leaks", "top", "growth")]
    remarks = [work.memloupe(command, "--json").stderr for command in ("leaks", "top", "growth")]
    assert "Growth was not checked" in texts[-1]
    for text in result.stderr, *texts, *remarks:
        assert "statically linked" in text and "no leaks" not in text.lower()


def test_missing_debug_information_is_explained(work: Workspace) -> None:
    summary = work.record(every_kind(work, "-g0")).stderr
    assert "lose_text (every_kind)" in summary
    assert "No debug information in every_kind" in summary and "-g" in summary


def test_partly_missing_debug_information_is_explained(work: Workspace) -> None:
    other = work.compile_text("int other(void) { return 1; }", "-c", name="other.c")
    summary = work.record(every_kind(work, "-g0", str(other))).stderr
    assert "Parts of every_kind have no debug information" in summary


@pytest.mark.parametrize("flag", ["-Cstrip=debuginfo", "-Cstrip=symbols"])
def test_rust_gets_cargos_advice(work: Workspace, flag: str) -> None:
    source = work.write("target/release/app.rs", "fn main() { std::mem::forget(vec![1u8; 9999]); }")
    work.run("rustc", flag, source, "-o", "target/release/app", check=True)
    summary = " ".join(work.record("target/release/app").stderr.split())
    assert "set debug = true and strip = false under [profile.release]" in summary


def test_a_process_has_the_name_that_it_was_started_under(work: Workspace) -> None:
    (work.path / "server").symlink_to(every_kind(work, "-s"))
    assert "every_kind (run as server)" in work.record("./server").stderr
    assert work.memloupe("top", "--by=process").stdout.splitlines()[1].endswith(" server")
    assert work.rows("top", "--process=server") == work.rows("top", "--process=every_kind") != []
    for title, name in ("/bin/store *:6379", "store"), ("web: worker", "every_kind"), ("-sh", "every_kind"):
        work.record("bash", "-c", f"exec -a '{title}' ./server")
        assert f" {name}\n" in work.memloupe("top", "--by=process").stdout


def test_a_long_caveat_continues_near_the_margin(work: Workspace) -> None:
    summary = work.record("sh", "-c", "sh -c 'kill -9 $$'; true").stderr
    assert re.search(r"^Only 1 of 2 processes were checked: .*\n  \S", summary, re.M)


@pytest.mark.sanitized
def test_a_program_is_never_overwritten_by_the_recording(work: Workspace) -> None:
    for program in every_kind(work), work.write("script", "#!/bin/sh\n"):
        before = program.read_bytes()
        result = work.memloupe("run", "-o", program, "true")
        assert result.returncode == 125 and "it is a program" in result.stderr
        assert program.read_bytes() == before
    assert "write ./every_kind" in work.memloupe("every_kind").stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("arguments, status, message", [
    (["lekas"], 127, "nor a program in PATH; did you mean memloupe leaks?"),
    (["no-such-thing"], 127, "nor a program in PATH\n"),
    (["help", "grwoth"], 2, "did you mean memloupe growth?"),
    (["leaks", "--supressions=known"], 2, "did you mean --suppressions?"),
    (["top", "-json"], 2, "did you mean --json?"),
    (["run", "--check", "true"], 125, "did you mean --check-heap?"),
    (["top", "--by", "line,tpye"], 2, "did you mean type?"),
    (["ctl", "1", "snap"], 2, "did you mean snapshot?"),
    (["run.mlp"], 127, "memloupe summary run.mlp"),
    (["run", "no-such-program"], 127, "no-such-program"),
    (["run", "./text"], 126, "Permission denied"),
    (["run", "-o", "missing/run.mlp", "touch", "ran"], 125, "cannot write missing/run.mlp: No such file"),
    (["run", "-o", ".", "touch", "ran"], 125, "Is a directory"),
    (["run", "--write-baseline=missing/known", "touch", "ran"], 125, "cannot write the baseline"),
    (["run", "--suppressions=missing", "touch", "ran"], 125, "cannot read the suppressions missing"),
    (["run", "--error-exitcode=256", "touch", "ran"], 125, "not a number from 0 to 255"),
    (["run", "--bogus", "touch", "ran"], 125, "run has no option --bogus"),
    (["run", "-o"], 125, "--output needs a value"),
    (["run"], 125, "name a program"),
    (["leaks"], 2, "no recording (*.mlp) in the current folder"),
    (["leaks", "a", "b"], 2, 'unexpected argument "b"'),
    (["leaks", "--json", "--csv"], 2, "choose one format"),
    (["leaks", "--json=yes"], 2, "takes no value"),
    (["top", "--by", "colour"], 2, "is not one of: line, function"),
    (["top", "--sort", "age"], 2, "is not one of: allocations"),
    (["query"], 2, "query needs [FILE] SQL"),
    (["ctl", "self", "leaks"], 2, "not a number"),
    (["help", "nothing"], 2, "no command"),
    ([], 2, "Usage: memloupe"),
])
def test_mistakes_are_named_before_anything_runs(work: Workspace, arguments: list[str], status: int,
                                                 message: str) -> None:
    work.write("text", "not a program")
    result = work.memloupe(*arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert [path.name for path in work.path.iterdir()] == ["text"]


@pytest.mark.sanitized
def test_help_covers_every_command(work: Workspace) -> None:
    commands = re.findall(r"^  (\w+)  ", work.memloupe("--help", check=True).stdout, re.M)
    assert {"run", "leaks", "top", "query", "ctl"} <= set(commands)
    for command in commands:
        assert f"Usage: memloupe {command}" in work.memloupe(command, "--help", check=True).stdout
    assert re.fullmatch(r"memloupe \d+\.\d+\.\d+\n", work.memloupe("--version").stdout)


def test_special_outputs_are_not_replaced(work: Workspace) -> None:
    (work.path / "link.mlp").symlink_to("target.mlp")
    for _ in "dangling", "existing":
        work.record("true", output="link.mlp", check=True)
        assert (work.path / "link.mlp").is_symlink() and work.rows("top", recording="target.mlp") == []

    os.mkfifo(work.path / "pipe")
    reader = work.start(MEMLOUPE, "query", "pipe", "--csv", "SELECT command FROM run")
    assert "memloupe top" not in work.record("true", output="pipe", check=True).stderr
    assert reader.communicate()[0] == "command\ntrue\n"
    assert stat.S_ISFIFO((work.path / "pipe").stat().st_mode)


@pytest.mark.sanitized
def test_a_recording_that_does_not_fit_is_saved_elsewhere(work: Workspace) -> None:
    result = work.record(every_kind(work), output="/dev/full", env={"TMPDIR": str(work.path)})
    elsewhere = re.search(r"/dev/full: No space left.*; the recording is in (\S+) instead", result.stderr)
    assert result.returncode == 125 and elsewhere and "63 B definitely lost" in result.stderr
    assert bytes_of(work.rows("leaks", recording=Path(elsewhere[1])), "definite") == 63


def test_a_failed_write_keeps_the_older_file(work: Workspace) -> None:
    work.write(RECORDING, "older")
    process = work.start(MEMLOUPE, "run", "-o", RECORDING, "sh", "-c", "echo ready; read line")
    assert process.stdout and process.stdout.readline() == "ready\n"
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    errors = process.communicate("\n")[1]
    assert process.returncode == 125
    assert "Peak heap" in errors and "File too large; the recording is lost" in errors
    assert [(path.name, path.read_text()) for path in work.path.iterdir()] == [(RECORDING, "older")]


def test_the_program_inherits_signals_and_descriptors(work: Workspace) -> None:
    work.write("known", "leak:nothing")
    work.record_unchanged("ls", "/proc/self/fd")
    script = work.compile_text('#include <signal.h>\n#include <stdio.h>\nint main(void) {\n'
                               'printf("%d%d", signal(SIGPIPE, SIG_DFL) == SIG_DFL,\n'
                               'signal(SIGXFSZ, SIG_DFL) == SIG_DFL); }')
    assert work.record(script, flags=["--suppressions=known"]).stdout == "11"
    assert work.valgrind_mode("-q", script).stdout == "11"


def test_a_closed_standard_error_does_not_change_the_status(work: Workspace) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    assert work.record(every_kind(work), "6", stderr=writer).returncode == 6
    os.close(writer)
    assert bytes_of(work.rows("leaks"), "definite") == 63


def test_colour_is_for_terminals_only(work: Workspace) -> None:
    program = every_kind(work)
    assert "\033" not in work.record(program).stderr + work.memloupe("leaks").stdout
    for arguments in ["run", "-o", RECORDING, str(program)], ["leaks"]:
        assert "\033[1;31m" in on_terminal(work, *arguments, env={})
        assert "\033" not in on_terminal(work, *arguments, env={"NO_COLOR": "1"})
    assert "\033" not in on_terminal(work, "leaks", "--json", env={})


def test_run_says_whom_it_waits_for(work: Workspace) -> None:
    process = work.start(MEMLOUPE, "run", "-o", RECORDING, "sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &")
    assert process.stderr
    assert re.search(r"waiting for \w+ \(pid \d+\).*Ctrl-C", process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert "was still running" in " ".join(process.stderr.read().split())
    process.communicate()
    assert "running" in [row["ending"] for row in work.rows("query", "SELECT ending FROM processes")]
