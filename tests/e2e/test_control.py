"""`memloupe ctl PID leaks` checks a running server, which goes on unharmed."""
import json
import os
import re
import signal
import time

import pytest

from harness import MEMLOUPE, MEMLOUPE_VALGRIND, RECORDING
from scenarios import built, definite, query, verdicts


def check(work, pid):
    rows = json.loads(work.memloupe("ctl", str(pid), "leaks", "--json", check=True).stdout)["rows"]
    assert any(row["kind"] == "reachable" for row in rows)
    return sorted((row["kind"], row["bytes"]) for row in rows if row["kind"] != "reachable")


def tell(server, letter):
    server.stdin.write(letter)
    server.stdin.flush()
    return int(server.stdout.readline())


@pytest.mark.sanitized
@pytest.mark.parametrize("recorder", [(MEMLOUPE, "run"), (MEMLOUPE_VALGRIND,)], ids=["run", "valgrind-mode"])
def test_a_threaded_server(work, recorder):
    server = work.start(*recorder, "-o", RECORDING, built("runtime/server.c"), "serve")
    pid = tell(server, "?")
    for count in range(12):
        assert check(work, pid) == (definite(1001 * count) if count else [])
        tell(server, "l")
    output, errors = server.communicate(timeout=60)
    assert server.returncode == 0, errors
    assert verdicts(work) == definite(12012)
    assert output == "0 interruptions\n"


def test_a_lone_thread_goes_on_waiting(work):
    program = work.compile_text("""#include <poll.h>
        #include <stdio.h>
        int main(void) { puts("up"); fflush(stdout); return poll(&(struct pollfd){ 0, POLLIN }, 1, -1) < 0; }
    """)
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, program)
    server.stdout.readline()
    assert [check(work, server.pid) for _ in range(3)] == [[], [], []]
    server.communicate(timeout=60)
    assert server.returncode == 0


def test_the_signal_goes_to_a_thread_and_not_to_the_process(work):
    """Else one thread could take it after the kernel has woken another, whose wait would end in EINTR."""
    server = work.start(MEMLOUPE, "run", "-q", "-o", RECORDING, built("runtime/pending_control.c"))
    server.stdout.readline()
    assert check(work, server.pid) == []
    assert "SigPnd:\t0000000100000000\nShdPnd:\t0000000000000000" in server.communicate(timeout=60)[1]


def test_the_pid_of_run_stands_for_its_program(work):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, built("runtime/server.c"), "serve")
    assert tell(server, "l") != server.pid
    assert check(work, server.pid) == definite(1001)


DAEMON = """#include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    void *volatile sink;
    #define LOSE sink = malloc(__LINE__), sink = 0;
    int main(int count, char **words) {
        int parent = getpid();
        if (fork()) return 0;
        while (getppid() == parent) usleep(1000);
        if (count > 1) fork();
""" + 8 * "LOSE\n" + 'printf("%d\\n", getpid()); fflush(stdout); getchar(); }'


def ask_once_the_parent_is_gone(work, server):
    answers = (work.memloupe("ctl", str(server.pid), "leaks") for _ in range(1000))
    return next(answer for answer in answers if "ended first" not in answer.stderr)


def test_the_pid_of_run_stands_for_a_lone_daemon_and_the_answer_is_short(work):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, work.compile_text(DAEMON, "-O0"))
    server.stdout.readline()
    text = ask_once_the_parent_is_gone(work, server).stdout
    assert re.match(r"(The run is too short|No line's memory piles up).*\n\n18 B in 1 block", text), text
    assert text.count("> main") == 5 and "and 3 more; --limit 0" in text and "Only process" not in text
    assert work.memloupe("ctl", str(server.pid), "leaks", "--limit=0").stdout.count("> main") == 8


def test_the_processes_of_a_daemon_are_listed(work):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, work.compile_text(DAEMON, "-O0"), "worker")
    first, second = (server.stdout.readline().strip() for _ in range(2))
    refusal = ask_once_the_parent_is_gone(work, server)
    assert refusal.returncode == 2 and "the program that it started has ended" in refusal.stderr
    assert set(re.findall(r"(\d+) \(program\)", refusal.stderr)) == {first, second}
    assert f"give its pid: {second} (program)." in work.memloupe("ctl", first, "leaks").stdout


def test_the_pid_of_run_can_be_used_at_once(work):
    # The run waits for its suppressions before it starts the program.
    os.mkfifo(work.path / "rules")
    server = work.start(MEMLOUPE, "run", "--suppressions", "rules", "-o", RECORDING,
                        built("runtime/server.c"), "serve")
    with open(work.path / "rules", "w"):
        order = work.start(MEMLOUPE, "ctl", str(server.pid), "mark", "early")
        time.sleep(0.4)
    assert order.communicate(timeout=60)[1] == "" and order.returncode == 0


def test_a_busy_server_that_is_terminated_has_no_false_leak(work):
    for _ in range(10):
        server = work.start(MEMLOUPE, "run", "-o", RECORDING, built("runtime/server.c"), "serve")
        tell(server, "l")
        server.terminate()
        assert server.wait(60) == -signal.SIGTERM
        assert verdicts(work) == definite(1001)


def test_a_process_whose_threads_libc_started(work):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, built("runtime/traps.c"),
                        "thread_started_by_libc", "leak", "await_input")
    assert check(work, int(server.stdout.readline())) == definite(1001)


def test_a_process_that_is_not_recorded_is_left_alone(work):
    server = work.start(built("runtime/server.c"), "serve")
    result = work.memloupe("ctl", str(tell(server, "?")), "leaks")
    assert result.returncode and "not being recorded" in result.stderr
    assert server.communicate(timeout=60)[0] == "0 interruptions\n"


def test_redis(work):
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, "--", "redis-server", "--port", "0", "--unixsocket",
                        "socket", "--save", "", "--logfile", "log")

    def ask(*command):
        return work.run("redis-cli", "-s", "socket", *command).stdout.strip()

    while ask("ping") != "PONG":
        assert server.poll() is None, server.stderr.read()
        time.sleep(0.02)
    pid = int(ask("info", "server").split("process_id:")[1].split()[0])
    load = work.start("redis-benchmark", "-s", "socket", "-q", "-n", "10000", "-c", "4", "-r", "500", "-t",
                      "incr,lpush,sadd")
    for _ in range(3):
        assert [leak for leak in check(work, pid) if leak[0] != "possible"] == []
    assert load.wait(60) == 0
    assert ask("llen", "mylist") == "10000"
    ask("shutdown", "nosave")
    assert server.wait(60) == 0
    assert query(work, "SELECT * FROM bad_calls") == []
