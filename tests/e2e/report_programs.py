"""The programs of tests/programs/reports, which the tests of commands and reports share."""
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import PROGRAMS, RECORDING, Workspace
from scenarios import built


def every_kind(work: Workspace, *flags: str) -> Path:
    return work.compile("reports/every_kind.c", "-O0", *flags)


def bad_calls(work: Workspace) -> Path:
    return work.compile("reports/bad_calls.cpp", "-O0", "-w")


def report(work: Workspace, *flags: str) -> Path:
    work.memloupe("report", RECORDING, *flags, check=True)
    return work.path / "run.html"


def record_faults(work: Workspace, *arguments: str) -> None:
    work.record(built("reports/faults.cpp", "-O0"), *arguments, check=True)


def record_ranks(work: Workspace, *arguments_of_ranks: list[str]) -> None:
    """Each rank loses as many bytes as its first argument says, and fails if it has a second."""
    program = work.compile_text("#include <stdlib.h>\nvoid *volatile p;\nint main(int n, char **words) {\n"
                                "p = malloc(atoi(words[1])); p = 0; return n - 2; }", "-O0")
    for rank, arguments in enumerate(arguments_of_ranks):
        work.record(program, *arguments, env={"PMIX_RANK": str(rank)})
    work.memloupe("merge", *sorted(work.path.glob("run.rank?.mlp")), "-o", RECORDING, check=True)


def line_of(mark: str) -> int:
    """The line of every_kind.c that has this comment."""
    lines = (PROGRAMS / "reports" / "every_kind.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


HOSTILE = "</script><!--<img/src=x/onerror=alert(1)>;#(7)&[a](b){0}\"'"


def record_hostile(work: Workspace) -> None:
    """HOSTILE is in every name, path, argument, source line and block that a report can show."""
    work.write("program.c", f"/* {HOSTILE} */ #include <stdlib.h>\n#include <string.h>\n"
                            "int main(int count, char **words) { strcpy(malloc(99), words[1]); }\n")
    work.record(work.compile(work.path / "program.c", "-O0"), HOSTILE, check=True)
    name = f"{HOSTILE}\nforged 1\u202e".encode() + b"\xff"
    for change in ("raw_locations SET function = CAST(?1 AS TEXT) WHERE function = 'main'",
                   "raw_locations SET file = CAST(?1 AS TEXT) WHERE file NOT LIKE '%program.c'",
                   "raw_modules SET path = CAST(?1 AS TEXT)"):
        change_recording(work, f"UPDATE {change}", name)


def change_recording(work: Workspace, sql: str, *values: bytes) -> None:
    with closing(sqlite3.connect(work.path / RECORDING)) as database, database:
        database.execute(sql, values)
