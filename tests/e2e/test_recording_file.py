"""The file's documented views, `query`, and files that are not sound recordings."""
import random
import re
import sqlite3
from contextlib import closing
from typing import Any

import pytest

from harness import RECORDING, ROOT, Workspace
from report_programs import every_kind, line_of

pytestmark = pytest.mark.sanitized

MANUAL = (ROOT / "docs" / "recording.md").read_text()
READERS = ["summary"], ["leaks"], ["leaks", "--gen-suppressions"], ["top", "--by=line,stack", "--json"]


def plain_sql(work: Workspace, sql: str) -> list[Any]:
    """Runs SQL in an SQLite that knows nothing of memloupe."""
    with closing(sqlite3.connect(work.path / RECORDING, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def test_the_documented_views_work_in_any_sqlite(work: Workspace) -> None:
    work.record(every_kind(work))
    assert plain_sql(work, "PRAGMA integrity_check") == [("ok",)]
    assert plain_sql(work, "SELECT * FROM pragma_application_id, pragma_user_version") == [(0x4d4c5045, 4)]
    documented = dict(re.findall(r"^\| `(\w+)` \| [^|]+ \| (.*) \|$", MANUAL, re.M))
    views = plain_sql(work, "SELECT name FROM sqlite_master WHERE type = 'view'")
    assert {name for name, in views} == set(documented)
    for view, text in documented.items():
        for _, column, *_ in plain_sql(work, f"PRAGMA table_info({view})"):
            assert f"`{column}`" in text, view
        everything = f"SELECT * FROM {view}"
        assert len(plain_sql(work, everything)) == len(work.rows("query", everything))

    callers, stack, timeline = (plain_sql(work, sql) for sql in re.findall(r"```sql\n(.*?)```", MANUAL, re.S))
    assert callers[0][2:] == (line_of("temporary"), 100)
    assert [frame[0] for frame in stack[:3]] == ["calloc", "lose_list", "main"]
    assert len(timeline) == len(plain_sql(work, "SELECT * FROM timeline"))
    assert sorted(plain_sql(work, "SELECT kind, bytes FROM leaks")) == sorted(
        (row["kind"], row["bytes"]) for row in work.rows("leaks"))


def test_query_keeps_types(work: Workspace) -> None:
    work.record("true")
    sql = "SELECT 1 AS a, -2.5 AS b, 'x' AS c, NULL AS d, x'00ff' AS e, 1e999 AS f"
    assert work.rows("query", sql) == [{"a": 1, "b": -2.5, "c": "x", "d": None, "e": "00ff", "f": None}]
    assert work.memloupe("query", sql, "--csv").stdout == "a,b,c,d,e,f\n1,-2.5,x,,00ff,\n"


@pytest.mark.parametrize("sql, message", [
    ("DELETE FROM raw_processes", "can only read"),
    ("ATTACH 'other.db' AS other", "can only read"),
    ("VACUUM INTO 'other.db'", "can only read"),
    ("SELECT 1; SELECT 2", "exactly one"),
    ("", "exactly one"),
    ("SELECT * FROM nothing_here", "no such table"),
    ("SELECT json('{')", "malformed JSON"),
])
def test_query_refuses(work: Workspace, sql: str, message: str) -> None:
    work.record("true")
    before = (work.path / RECORDING).read_bytes()
    result = work.memloupe("query", RECORDING, sql)
    assert result.returncode == 2 and message in result.stderr
    assert [path.read_bytes() for path in work.path.iterdir()] == [before]


def test_each_unusable_file_gets_its_own_message(work: Workspace) -> None:
    work.record(every_kind(work))
    sound = (work.path / RECORDING).read_bytes()
    for contents, message in [
        (b"", "the file is empty"),
        (b"#!/bin/sh\n" * 100, "it is not a memloupe recording"),
        (sound[:50], "truncated"),
        (sound[:-1], f"truncated: it has {len(sound) - 1} of {len(sound)} bytes"),
        (sound[:68] + bytes(4) + sound[72:], "an SQLite database, but not a memloupe recording"),
        (sound[:63] + b"\x05" + sound[64:], "format, 5, is newer than this memloupe's, 4; upgrade"),
        (sound[:8192] + b"\xff" * 4096 + sound[12288:], "damaged"),
    ]:
        (work.path / "bad.mlp").write_bytes(contents)
        result = work.memloupe("leaks", "bad.mlp")
        assert (result.returncode, result.stdout) == (2, "")
        assert result.stderr.startswith("memloupe: cannot read bad.mlp: ") and message in result.stderr
    assert "No such file" in work.memloupe("top", "missing.mlp").stderr
    assert "Is a directory" in work.memloupe("top", ".").stderr


@pytest.mark.parametrize("damage", [
    "UPDATE raw_stacks SET back = 0, shared = 3",
    "UPDATE raw_stacks SET back = id - 1 - id % 2, shared = 4000000000",
    "UPDATE raw_tips SET frames = '[99999]'",
    "UPDATE raw_tips SET frames = '[1,'",
    "UPDATE raw_stacks SET tip = 4000000000",
    "DELETE FROM raw_stacks",
    "UPDATE raw_processes SET ending = 77",
    "UPDATE raw_batches SET records = '[[1,1,9,1,1]]' WHERE kind = 'scan_blocks'",
    "UPDATE raw_batches SET records = substr(records, 1, length(records) - 3)",
    "UPDATE raw_batches SET records = NULL",
    "DROP TABLE raw_locations",
])
def test_damage_inside_a_sound_database_is_reported(work: Workspace, damage: str) -> None:
    work.record(every_kind(work))
    plain_sql(work, damage)
    for form in [], ["--json"]:
        result = work.memloupe("leaks", *form)
        assert result.returncode == 2 and "the recording is damaged" in result.stderr
        assert "No leaks" not in result.stdout
    assert work.memloupe("query", "SELECT count(*) FROM stack_frames").returncode in (0, 2)


def test_random_damage_never_crashes_a_reader(work: Workspace) -> None:
    work.record(every_kind(work))
    sound = (work.path / RECORDING).read_bytes()
    chance = random.Random(1)
    used = [offset for offset, byte in enumerate(sound) if byte]
    for _ in range(20):
        damaged = bytearray(sound)
        for offset in chance.sample(used, 4):
            damaged[offset] = chance.choice([0, 1, 0x39, 0x7f, 0xff])
        (work.path / RECORDING).write_bytes(damaged)
        for arguments in READERS:
            result = work.memloupe(*arguments)
            assert result.returncode in (0, 2), result.stderr
