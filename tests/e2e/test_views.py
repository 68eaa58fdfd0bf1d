"""leaks, top, growth, ctl and symbolize."""
import csv
import io
import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest

from harness import MEMLOUPE, RECORDING, Workspace, bytes_of, functions_of
from report_programs import bad_calls, every_kind, line_of

pytestmark = pytest.mark.sanitized


def test_leaks_as_json(work: Workspace) -> None:
    program = every_kind(work)
    work.record(program)
    rows = work.rows("leaks")
    assert [(row["kind"], row["bytes"], row["blocks"]) for row in rows] == [
        ("reachable", 1111, 1), ("possible", 77, 1), ("indirect", 56, 1),
        ("definite", 40, 1), ("definite", 23, 1)]
    text = rows[-1]
    assert (text["space"], text["type"], text["hidden_by"]) == ("host", None, None)
    assert text["preview"] == "a lost greeting"
    assert functions_of(text)[:4] == ["malloc", "xmalloc", "lose_text", "main"]
    assert (text["stack"][2]["line"], text["stack"][2]["module"]) == (line_of("23 definite"), str(program))
    assert rows[0]["root"] == "kept"
    assert [row["bytes"] for row in work.rows("leaks", "--kinds", "definite", "--limit", "1")] == [40]


def test_leaks_as_text(work: Workspace) -> None:
    work.record(every_kind(work))
    text = work.memloupe("leaks", check=True).stdout
    assert text.startswith("40 B in 1 block of node definitely lost, holding 56 B more in 1 block\n")
    assert re.search(rf"> lose_text .*every_kind.c:{line_of('23 definite')}\n", text)
    assert "Still reachable, so not lost: 1,111 B" in text and "from kept" not in text
    assert "Held by kept" in work.memloupe("leaks", "--kinds=all").stdout
    assert work.memloupe("leaks", "--error-exitcode=7").returncode == 7


def test_bad_calls_are_listed_with_their_stacks(work: Workspace) -> None:
    work.valgrind_mode("-o", RECORDING, bad_calls(work), "digms")
    text = work.memloupe("leaks", check=True).stdout
    assert re.findall(r"^\w+ (?:free|size): .*", text, re.M) == [
        "double free: free was given a block that was already freed, 2 times",
        "invalid free: free was given an address 16 bytes inside a block of 100 B",
        re.findall(r"invalid free: free was given 0x\w+ \(table\+8\)", text)[0],
        "mismatched free: free was given a block of 4 B from operator new",
        "negative size: malloc was given the size -3"]
    assert re.search(r"The block was freed by:\n +free\n +> free_twice", text)


def test_a_table_of_leaks_mentions_the_bad_calls_that_it_lacks(work: Workspace) -> None:
    work.record(bad_calls(work), "m")
    assert "leaves out 1 bad call" in work.memloupe("leaks", "--json").stderr


def test_top_does_not_know_what_a_killed_program_leaked(work: Workspace) -> None:
    work.record("sh", "-c", "kill -9 $$")
    assert {row["leaked"] for row in work.rows("top")} == {None}
    assert "Leaks were not checked" in work.memloupe("top").stdout


def test_an_image_that_was_replaced_has_no_leaks(work: Workspace) -> None:
    work.record(work.compile_text("""
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) { return malloc(99) && execlp("true", "true", NULL); }
    """, "-O0"))
    assert work.rows("leaks") == []
    assert [row["live"] for row in work.rows("top")] == [99]


def test_top_adds_up_by_each_key(work: Workspace) -> None:
    program = every_kind(work)
    work.record(program)
    lines = {row["line"]: row for row in work.rows("top")}
    metrics = "allocations", "allocated", "peak", "live", "leaked", "temporary"
    assert [lines[line_of("temporary")][name] for name in metrics] == [100, 500000, 5000, 0, 0, 100]
    assert [lines[line_of("23 definite")][name] for name in metrics] == [1, 23, 23, 23, 23, 0]
    assert lines[line_of("77 possible")]["leaked"] == 0

    functions = work.rows("top", "--by", "function", "--sort", "leaked")
    assert {row["function"]: row["leaked"] for row in functions[:2]} == {"lose_list": 96, "lose_text": 23}
    [whole] = work.rows("top", "--by", "module,thread,process,space")
    assert (whole["module"], whole["space"], whole["allocations"]) == (str(program), "host", 105)
    assert whole["thread"] == whole["process"] == work.rows("leaks")[0]["pid"]
    assert functions_of(work.rows("top", "--by=stack")[0])[:2] == ["malloc", "churn"]

    table = list(csv.DictReader(io.StringIO(work.memloupe("top", "--csv").stdout)))
    assert [int(row["peak"]) for row in table] == [5000, 1111, 77, 56, 40, 23]
    text = work.memloupe("top", "-n2").stdout.splitlines()
    assert text[0].split() == [*metrics, "line"] and "4 more rows" in text[3]
    assert "> churn" in work.memloupe("top", "--by", "stack").stdout


def test_library_templates_are_charged_to_the_users_line(work: Workspace) -> None:
    work.record(work.compile("reports/allocators.cpp", "-O2"))
    leaking = [row for row in work.rows("top") if row["leaked"]]
    assert len(leaking) == 9 and all(row["file"].endswith("allocators.cpp") for row in leaking)


def test_text_folds_stacks_and_tables_do_not(work: Workspace) -> None:
    work.record(work.compile_text("""
        #include <map>
        void odd(int depth);
        void even(int depth) { if (depth) odd(depth - 1); else (*new std::map<int, int>)[1] = 2; }
        void odd(int depth) { even(depth - 1); }
        int main() { even(100); }
    """, "-O0", name="deep.cpp"))
    [row] = work.rows("leaks", "--kinds=indirect")
    for command in ["leaks", "--kinds=indirect"], ["top", "--by=stack", "--function=std::map*"]:
        folded = work.memloupe(*command, check=True).stdout
        assert re.search(r"operator new.*\n +\.\.\. \d+ library frames \(--all-frames shows them\)\n"
                         r" +std::map.*\n +> even.*\n +odd.*\n( +even.*\n)?"
                         r" +\.\.\. 9\d frames of recursion in \w+, \w+\n +main ", folded), folded
        whole = work.memloupe(*command, "--all-frames", check=True).stdout
        assert len(re.findall(r"^  [ >] \S", whole.split("\n", 1)[1], re.M)) >= len(row["stack"]) > 100
        assert whole.count(" odd(int)") == 50 == work.memloupe(*command, "--csv").stdout.count("< odd ")


def test_the_newest_recording_is_the_default(work: Workspace) -> None:
    for name, time in ("a.mlp", 100), ("b.mlp", 300), ("c.mlp", 200):
        work.record("true", name, output=name)
        os.utime(work.path / name, (time, time))
    assert work.memloupe("query", "SELECT command FROM run", "--csv").stdout == "command\ntrue b.mlp\n"


def test_a_full_standard_output_is_an_error(work: Workspace) -> None:
    work.record("true")
    with open("/dev/full", "w") as full:
        result = work.memloupe("top", stdout=full)
    assert result.returncode == 2 and "No space left" in result.stderr


@pytest.mark.parametrize("mode", ["run", "--tool=memcheck"])
def test_growth_is_traced_to_a_global_while_the_program_runs(work: Workspace, mode: str) -> None:
    server = work.start(MEMLOUPE, mode, work.compile("reports/server.c", "-O0"))
    assert server.stdout
    pid = server.stdout.readline().strip()
    # A busy machine can leave gaps in the timeline. The server goes on growing, so they soon cease to matter.
    answers = (work.memloupe("ctl", pid, "leaks", check=True).stdout for _ in range(1000))
    text = next(answer for answer in answers if "Held by" in answer)
    assert "37 B in 1 block definitely lost" in text
    assert re.search(r"> add_session.*Held by sessions\.first.*definitely lost", text, re.S)
    rows = json.loads(work.memloupe("ctl", pid, "leaks", "--json").stdout)["rows"]
    assert bytes_of(rows, "definite") == 37
    assert server.communicate("still here")[0] == "still here" and server.returncode == 0
    assert work.memloupe("ctl", pid, "leaks").returncode == 2


def test_growth_leaves_out_a_cache_that_fills_up(work: Workspace) -> None:
    summary = work.record(work.compile("reports/server.c", "-O0")).stderr
    assert re.search(r"Still growing: add_session .* held by sessions", summary)
    [row] = work.rows("growth")
    assert (functions_of(row)[1], row["root"], row["fate"]) == ("add_session", "sessions", "held")
    assert [stack[1]["function"] for stack in row["holders"]] == ["open_table"]


def test_a_short_run_is_too_short_for_growth(work: Workspace) -> None:
    work.record("true")
    assert "too short" in work.memloupe("growth", check=True).stdout


def test_symbolize_names_a_stripped_program_from_a_sysroot(work: Workspace) -> None:
    program = every_kind(work)
    copy = work.path / "sysroot" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    work.run("strip", program, check=True)
    work.record(program)
    assert all(re.fullmatch(r"every_kind\+0x\w+", row["place"]) for row in work.rows("top"))
    assert len(work.rows("top")) == 6

    said = work.memloupe("symbolize", "--sysroot", "sysroot", check=True).stdout
    assert f"{program}: functions and source lines" in said
    assert work.rows("top")[0]["line"] == line_of("temporary")
    assert "left as it was" in work.memloupe("symbolize", check=True).stdout
    assert work.rows("top")[0]["line"] == line_of("temporary")
    assert "No such file" in work.memloupe("symbolize", "--sysroot=nowhere").stderr


def test_symbolize_refuses_another_build(work: Workspace) -> None:
    work.record(every_kind(work, "-s"))
    every_kind(work, "-O1")
    assert "another build" in work.memloupe("symbolize", RECORDING, "-o", "new.mlp", check=True).stdout
    assert work.rows("top", recording="new.mlp") == work.rows("top")


def test_hostile_text_stays_text(work: Workspace) -> None:
    hostile = "=a\033[2J<&\"',\n]]>\udcff"
    source = ('#include <stdlib.h>\n#include <string.h>\n#line 1 "=b\\033[2J<&\\",\\n]]>\\377.c"\n'
              'int main(void) { return !strcpy(malloc(20), "<&\\"x,]]> \\\\"); }')
    program = work.compile_text(source, "-O0", output=hostile)
    texts = [work.record(program, hostile).stderr,
             work.valgrind_mode("--leak-check=full", program, hostile).stderr]
    commands = ["leaks"], ["top", "--by=line,module,process,thread"], ["query", "SELECT * FROM processes"]
    for arguments in commands:
        texts += [work.memloupe(*arguments, *form, check=True).stdout for form in ([], ["--csv"], ["--json"])]
    for text in texts:
        assert "\033" not in text and not re.search(r"^\]\]>", text, re.M)

    [row] = work.rows("leaks")
    assert row["preview"] == '<&"x,]]> \\'
    assert row["stack"][1]["file"].endswith('=b\033[2J<&",\n]]>\\xff.c')
    [cells] = csv.DictReader(io.StringIO(work.memloupe("top", "--by=thread", "--csv").stdout))
    assert cells["thread_name"].startswith("'=a\\x1b[2J<&\"',\\x0a")

    work.run("strip", program, check=True)
    work.valgrind_mode("--xml=yes", "--xml-file=out.xml", "--gen-suppressions=all", "--contents",
                       program, hostile)
    document = ElementTree.parse(work.path / "out.xml")
    assert document.findtext("args/argv/arg") == "=a\\x1b[2J<&\"',\\x0a]]>\\xff"
    assert document.findtext("error/auxwhat") == 'Block starts with "<&"x,]]> \\"'
