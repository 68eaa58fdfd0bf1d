"""Valgrind's client requests and sockets, and LeakSanitizer's last check. The real Valgrind is the oracle."""
import re
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import MEMLOUPE_VALGRIND, Workspace
from report_programs import every_kind
from scenarios import built
from test_valgrind_mode import assert_same_as_valgrind


def program() -> Path:
    return built("runtime/client_requests.c", "-O0", "-w", "-ldl")


@pytest.mark.sanitized
@pytest.mark.parametrize("scenario", ["pools", "nested_pool", "wrong_pool_calls", "changes", "messages",
                                      "switches", "registers", "pool_in_a_block", "at_each_offset"])
def test_requests_do_as_under_valgrind(work: Workspace, scenario: str) -> None:
    assert_same_as_valgrind(work, "-q", "--error-exitcode=9", "--leak-check=full", program(), scenario)


def test_pools_count_in_the_summaries_as_under_valgrind(work: Workspace) -> None:
    for scenario in "pools", "pool_in_a_block":
        assert_same_as_valgrind(work, program(), scenario)


def test_requests_about_definedness_succeed(work: Workspace) -> None:
    result = work.valgrind_mode("-q", program(), "definedness")
    assert result.stdout == "-1 0 1 0 10\n" and "found during client check request" in result.stderr


def test_requests_are_answered_in_plugins_and_only_in_valgrind_mode(work: Workspace) -> None:
    work.compile("runtime/client_requests.c", "-shared", "-fPIC", "-DPLUGIN", output="plugin.so")
    assert work.valgrind_mode("-q", program(), "running").stdout == "1 1\n"
    assert work.record(program(), "running", flags=["--check-heap"]).stdout == "0 0\n"


def test_messages_are_text_in_xml(work: Workspace) -> None:
    work.valgrind_mode("--xml=yes", "--xml-file=log.xml", program(), "messages")
    last = ElementTree.parse(work.path / "log.xml").findall("clientmsg")[-1]
    assert (last.findtext("text"), last.findtext("stack/frame[2]/fn")) == ("with a <stack>", "messages")


def test_glib_leaves_its_own_allocator(work: Workspace) -> None:
    flags = work.run("pkg-config", "--cflags", "--libs", "glib-2.0", check=True).stdout.split()
    lists = work.compile_text("""#include <glib.h>
        int main() { for (int i = 0; i < 999; i++) g_list_alloc(); }""", "-w", *flags)
    assert re.search(r"23,9\d\d bytes in 99\d blocks are definitely lost",
                     work.valgrind_mode("-q", "--leak-check=full", lists).stderr)


def test_bad_frees_count_in_the_total_as_under_valgrind(work: Workspace) -> None:
    sloppy = work.compile_text("""#include <stdlib.h>
        int main() { char *p = malloc(5); free(p); free(p); p = realloc(p, 30); }""", "-O0", "-w")
    assert "total heap usage: 2 allocs, 3 frees, 35 bytes allocated" in work.valgrind_mode(sloppy).stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", ["log", "xml"])
def test_the_report_goes_to_a_listener(work: Workspace, kind: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        process = work.start(MEMLOUPE_VALGRIND, "-q", "--leak-check=full",
                             f"--xml={'yes' if kind == 'xml' else 'no'}",
                             f"--{kind}-socket=127.0.0.1:{listener.getsockname()[1]}", every_kind(work))
        with listener.accept()[0] as connection:
            report = connection.makefile().read()
    assert "are definitely lost" in report and process.communicate()[1] == ""
    assert kind == "log" or ElementTree.fromstring(report).findall("error")


@pytest.mark.sanitized
def test_a_socket_that_is_wrong_or_has_no_listener(work: Workspace) -> None:
    for address in "localhost:1500", "127.0.0.1:70000":
        refused = work.valgrind_mode(f"--log-socket={address}", "echo", "ran")
        assert (refused.returncode, refused.stdout) == (1, "") and "not an IPv4 address" in refused.stderr
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = work.valgrind_mode(f"--log-socket=127.0.0.1:{silent.getsockname()[1]}", "echo", "ran")
    assert result.stdout == "ran\n" and "nobody answers" in result.stderr and "ERROR SUMMARY" in result.stderr


FINAL_CHECK = """#include <stdio.h>
    #include <stdlib.h>
    __attribute__((weak)) void __lsan_do_leak_check(void);
    void *volatile sink;
    __attribute__((noipa)) void lose(size_t size) {
        for (int i = 0; i < 10; i++)
            sink = malloc(size);
        sink = 0;
    }
    int main(int count, char **arguments) {
        if (*arguments[1] == 'e')
            lose(100);
        if (*arguments[1] != 'n')
            __lsan_do_leak_check();
        lose(7);
        puts("went on");
    }"""


@pytest.mark.sanitized
def test_leak_sanitizers_check_takes_the_place_of_the_last(work: Workspace) -> None:
    final = work.compile_text(FINAL_CHECK)
    gate = ["--error-exitcode", "23"]
    for when, outcome in ("early", (23, "")), ("late", (0, "went on\n")):
        for result in (work.record(final, when, flags=gate),
                       work.valgrind_mode("--leak-check=full", "--error-exitcode=23", final, when)):
            assert (result.returncode, result.stdout) == outcome, result.stderr
    assert work.record(final, "early").stdout == "went on\n"
    assert {row["bytes"] // row["blocks"] for row in work.rows("leaks")} == {100}
    declined = work.record(final, "never", flags=gate, env={"LSAN_OPTIONS": "leak_check_at_exit=0"})
    assert declined.returncode == 0 and "leak_check_at_exit=0" in declined.stderr
