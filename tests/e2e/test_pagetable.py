"""memloupe pagetable on tables made here: each mistake alone, and input that cannot be used."""
from __future__ import annotations

import json
import random
import struct
from typing import Mapping

import pytest

from harness import Result, Row, Workspace

pytestmark = pytest.mark.sanitized

ROOT, MIDDLE, LEAVES, SPARE = 0x1000, 0x2000, 0x3000, 0xb000
TABLE, ACCESSED = 3, 1 << 10
NORMAL, PAGE, DEVICE = 0x701, 0x703, 0x405 | 3 << 53
TCR = 0x80803519
REGISTERS = f"--tcr {TCR} --ttbr0 {ROOT} --mair 0x04ff --sctlr 0x30d01805"

# 39 bits in 4 KiB pages. The first 2 MiB are pages, the next 14 blocks; the code is in the first block.
SOUND = {ROOT: MIDDLE | TABLE, MIDDLE: LEAVES | TABLE, MIDDLE + 8 * 504: 0x3f000000 | DEVICE,
         **{LEAVES + 8 * i: i << 12 | PAGE for i in range(512)},
         **{MIDDLE + 8 * i: i << 21 | NORMAL for i in range(1, 8)}}
CODE, CODE_ENTRY = 0x200000, MIDDLE + 8


def memory_of(entries: Mapping[int, int], size: int = 0x20000, order: str = "<") -> bytes:
    memory = bytearray(size)
    for address, value in entries.items():
        struct.pack_into(f"{order}Q", memory, address, value)
    return bytes(memory)


def as_elf(memory: bytes, machine: int = 183) -> bytes:
    header = struct.pack("<4sBBB9xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 4, machine,
                         1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    return header + struct.pack("<IIQQQQQQ", 1, 0, 120, 0, 0, len(memory), len(memory), 0) + memory


def inspect(work: Workspace, memory: bytes, options: str = "", dump: str = "dump@0") -> Result:
    (work.path / "dump").write_bytes(memory)
    return work.memloupe("pagetable", "--memory", dump, *REGISTERS.split(), *options.split())


def rows_of(run: Result) -> list[Row]:
    return list(json.loads(run.stdout)["rows"])


def test_sound_tables_are_decoded_merged_and_walked(work: Workspace) -> None:
    run = inspect(work, memory_of(SOUND), f"--pc {CODE} --sp 0x80000 --vbar 0x800 --board pi3 --walk 0x5678")
    lines = [" ".join(line.split()) for line in run.stdout.splitlines()]
    assert run.returncode == 0
    for line in ("TCR T0SZ 0x19 39-bit addresses, 0x0-0x7fffffffff", "TCR TG0 0x0 4 KiB granule",
                 "MAIR Attr1 0x4 Device-nGnRE", "SCTLR M 0x1 the MMU is on",
                 "0x0 0xffffff 0x0 16 MiB rwx --x Normal write-back inner shareable",
                 "0x3f000000 0x3f1fffff 0x3f000000 2 MiB rw- --- Device-nGnRE -",
                 "level 3 table 0x3000 entry 5 0x0000000000005703 4 KiB page at 0x5000",
                 "No mistakes found."):
        assert line in lines


@pytest.mark.parametrize("changes, options, status, kinds", [
    ({}, "--ttbr0 0x1003", 1, "misaligned-ttbr"),
    ({CODE_ENTRY: 0x280000 | NORMAL}, "", 1, "misaligned"),
    ({MIDDLE: SPARE + 0x800 | TABLE, SPARE + 0x800: PAGE}, "", 1, "misaligned"),
    ({CODE_ENTRY: 1 << 48 | CODE | NORMAL}, "", 1, "reserved-bits"),
    ({LEAVES: NORMAL}, "", 1, "reserved-type"),
    ({ROOT: NORMAL}, f"--tcr {TCR - 9}", 1, "reserved-type"),
    ({CODE_ENTRY: CODE | 0x501}, "", 1, "reserved-shareability"),
    ({}, "--mair 0x0430", 1, "reserved-memory-type"),
    ({}, f"--tcr {TCR | 3 << 14}", 1, "reserved-granule"),
    ({}, f"--tcr {TCR & ~0x3f}", 1, "address-range"),
    ({}, f"--tcr {TCR | 1 << 7}", 1, "nothing-enabled"),
    ({CODE_ENTRY: 1 << 32 | NORMAL}, "", 1, "address-size"),
    ({}, "--ttbr0 0xffff000000001000 --tcr 0x80803519", 0, ""),  # The top bits are the ASID.
    ({ROOT + 8: 0x900000 | TABLE}, "", 1, "table-outside-memory"),
    ({}, "--ttbr0 0x3f000000 --board pi3", 1, "table-outside-memory"),
    ({ROOT + 8: SPARE | TABLE}, "", 0, "empty-table"),
    ({}, f"--ttbr0 {SPARE}", 1, "empty-table"),
    ({ROOT: ROOT + (MIDDLE - ROOT) * 8 | TABLE}, "", 1, "scaled-offset"),
    ({MIDDLE + 8 * i: i << 12 | NORMAL for i in range(512)}, "", 1, "wrong-shift"),
    ({LEAVES + 8 * i: i << 9 | PAGE for i in range(512)}, "", 1, "wrong-shift"),
    ({ROOT + 8 * i: i << 21 | NORMAL for i in range(4)}, "", 1, "wrong-shift"),
    ({ROOT + 8 * 511: ROOT | TABLE}, "", 1, "loop"),
    ({MIDDLE: ROOT | TABLE}, "", 1, "loop"),
    ({LEAVES: PAGE & ~ACCESSED}, "", 1, "access-flag"),
    ({LEAVES: PAGE & ~ACCESSED}, f"--tcr {TCR | 1 << 39}", 0, ""),
    ({LEAVES: PAGE | 1 << 52}, "", 1, "contiguous"),
    ({LEAVES + 8 * i: i << 12 | PAGE | 1 << 52 for i in range(16)}, "", 0, ""),
    ({CODE_ENTRY: 0}, f"--pc {CODE}", 1, "code-unmapped"),
    ({}, f"--pc {1 << 39}", 1, "code-unmapped"),
    ({CODE_ENTRY: 0x400000 | NORMAL}, f"--pc {CODE}", 1, "code-not-identity-mapped"),
    ({CODE_ENTRY: CODE | NORMAL | 1 << 53}, f"--pc {CODE}", 1, "code-not-executable"),
    ({CODE_ENTRY: CODE | NORMAL | 1 << 54}, f"--pc {CODE}", 0, ""),
    ({CODE_ENTRY: CODE | NORMAL | 1 << 54}, f"--pc {CODE} --el 2", 1, "code-not-executable"),
    ({ROOT: MIDDLE | TABLE | 1 << 59}, f"--pc {CODE}", 1, "code-not-executable"),
    ({CODE_ENTRY: CODE | 0x405}, f"--pc {CODE}", 1, "code-in-device executable-device"),
    ({CODE_ENTRY: CODE | NORMAL | 1 << 7}, f"--sp {CODE + 16}", 1, "stack-read-only"),
    ({}, "--vbar 0x1000000", 1, "vectors-unmapped"),
    ({}, "--walk 0x1000000", 1, "address-faults"),
    ({}, f"--esr 0x9200000e --far {CODE}", 1, "closed-to-el0"),
    ({}, f"--esr 0x96000046 --far {CODE}", 0, "fault-not-in-tables"),
    ({MIDDLE + 8 * 504: 0x3f000000 | NORMAL}, "--board pi3", 0, "peripheral-as-normal"),
    ({MIDDLE + 8 * 504: 0x3f000000 | NORMAL}, "--board pi4", 0, ""),
    ({CODE_ENTRY: 0xfe200000 | NORMAL}, "--board pi4", 0, "peripheral-as-normal"),
    ({}, "--device 0x300000-0x300fff", 0, "peripheral-as-normal"),
    ({}, "--tcr 0x3519", 0, "ttbr1-unset"),
    ({}, f"--tcr 0x80193519 --ttbr1 {ROOT} --pc 0xffffff8000200000", 0, ""),
    ({}, "--sctlr 0x30d00800", 0, "mmu-off"),
])
def test_each_mistake_is_named_and_no_other(work: Workspace, changes: dict[int, int], options: str,
                                            status: int, kinds: str) -> None:
    run = inspect(work, memory_of({**SOUND, **changes}), f"{options} --json")
    assert ([row["kind"] for row in rows_of(run)], run.returncode) == (kinds.split(), status)
    assert all(row["problem"] and row["fix"] for row in rows_of(run))


@pytest.mark.parametrize("base, scale, kinds", [
    (0, 8, "scaled-offset scaled-offset wrong-shift"),
    (0x7000, 8, "scaled-offset scaled-offset wrong-shift"),
    (0x7000, 5, "empty-table wrong-shift"),
])
def test_a_lost_root_does_not_hide_the_tables_behind_it(work: Workspace, base: int, scale: int,
                                                        kinds: str) -> None:
    root, blocks = 0x9000, 0xa000
    entries = {root: base + (blocks - base) * scale | TABLE,
               **{blocks + 8 * i: i << 9 | NORMAL for i in range(512)}}
    run = inspect(work, memory_of(entries), f"--ttbr0 {base + (root - base) * scale} --json")
    assert [row["kind"] for row in rows_of(run)] == kinds.split()


@pytest.mark.parametrize("size_code, remedy", [(16, "raise TCR.T0SZ to 25."), (34, "lower TCR.TnSZ")])
def test_sound_tables_under_a_wrong_size_point_to_tcr(work: Workspace, size_code: int, remedy: str) -> None:
    run = inspect(work, memory_of(SOUND), f"--tcr {TCR & ~0x3f | size_code} --json")
    assert any(remedy in row["fix"] for row in rows_of(run))


def test_other_formats_give_the_same_map(work: Workspace) -> None:
    expected = inspect(work, memory_of(SOUND), "--table map --csv").stdout
    assert len(expected.splitlines()) == 3
    assert inspect(work, as_elf(memory_of(SOUND)), "--table map --csv", "dump").stdout == expected
    big_endian = inspect(work, memory_of(SOUND, order=">"), "--table map --csv --sctlr 0x32d01805")
    assert big_endian.stdout == expected
    (work.path / "re@st").write_bytes(memory_of(SOUND)[0x2800:])
    in_two = inspect(work, memory_of(SOUND)[:0x2800], "--table map --csv --memory re@st@0x2800")
    assert in_two.stdout == expected


def test_52_bit_addresses_with_the_largest_granule(work: Workspace) -> None:
    run = inspect(work, memory_of({0x10000 + 8 * 1023: 0xa000 | 1 << 42 | NORMAL}),
                  f"--tcr {6 << 32 | 0x80807500 | 12} --ttbr0 0x10000 --table map --json")
    assert [(row["virtual"], row["physical"], row["size"]) for row in rows_of(run)] == [
        (hex(1023 << 42), hex(10 << 48 | 1 << 42), 1 << 42)]


def test_tables_shared_without_end_are_cut_short(work: Workspace) -> None:
    entries = {table + 8 * i: table + 0x1000 | (TABLE if table < 0x4000 else PAGE)
               for table in range(0x1000, 0x5000, 0x1000) for i in range(512)}
    run = inspect(work, memory_of(entries), f"--tcr {TCR - 9} --json")
    assert [row["kind"] for row in rows_of(run)] == ["map-incomplete"]


def test_random_bytes_are_only_mistakes(work: Workspace) -> None:
    for seed in range(6):
        chance = random.Random(seed)
        entries = {at: chance.getrandbits(64) & ~0xfffffffe0000 for at in range(0, 0x20000, 8 << seed)}
        run = inspect(work, memory_of(entries), f"--tcr {TCR | seed % 3 << 14} --ttbr0 0x10000 --pc 0 --json")
        assert run.returncode == 1 and rows_of(run), run.stderr


@pytest.mark.parametrize("memory, dump, options, message", [
    (memory_of(SOUND)[:0x3100], "dump@0", "", "truncated: it ends inside the level 3 table at 0x3000"),
    (as_elf(memory_of(SOUND))[:0x9000], "dump", "", "it is truncated"),
    (as_elf(b"x")[:80], "dump", "", "it is truncated"),
    (as_elf(b"x")[:20], "dump", "", "it is truncated"),
    (as_elf(b"x", machine=62), "dump", "", "not for 64-bit little-endian Arm"),
    (as_elf(b"x"), "dump@0x1000", "", "has its own addresses"),
    (b"KDUMP   ", "dump", "", "compressed kdump"),
    (b"", "dump@0", "", "it is empty"),
    (b"raw", "dump", "", "as in dump@0x0"),
    (b"raw", "dump@0xffffffffffffffff", "", "do not fit in the address space"),
    (b"raw", ".@0", "", "not a regular file"),
    (b"raw", "missing@0", "", "cannot open the dump missing"),
    (b"raw", "dump@0", "--tcr 0x1ffffffffffffffff", "does not fit in 64 bits"),
    (b"raw", "dump@0", "--ttbr0 0000000000081000", "if it is hexadecimal, write 0x"),
    (b"raw", "dump@0", "--mair ff", '"ff" is not a number'),
    (b"raw", "dump@0", f"--tcr {1 << 59}", "FEAT_LPA2, which is not supported"),
    (b"raw", "dump@0", "--board pi9", "not one of: pi3, pi4, virt"),
    (b"TCR_EL1 = banana", "dump@0", "--registers dump", "dump:1: TCR_EL1"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_refused_by_name(work: Workspace, memory: bytes, dump: str, options: str,
                                      message: str) -> None:
    run = inspect(work, memory, options, dump)
    assert (run.returncode, run.stdout) == (2, "") and message in run.stderr


def test_missing_registers_are_listed(work: Workspace) -> None:
    run = work.memloupe("pagetable", "--tcr", "1", "--mair", "0")
    assert run.returncode == 2 and "needs --memory, --ttbr0, --sctlr" in run.stderr


@pytest.mark.parametrize("esr, phrases", [
    ("0x86000005", ["instruction abort (prefetch abort) at the same", "translation fault, level 1"]),
    ("0x9200004f", ["data abort from a lower", "permission fault, level 3", "a write"]),
    ("0x96000021", ["alignment fault", "a read", "-mstrict-align"]),
    ("0x96000416", ["external abort on a table walk, level 2", "FAR does not hold"]),
    ("0x1fe00000", ["floating-point", "CPACR_EL1.FPEN"]),
    ("0x62300401", ["a read of S3_0_C1_C0_0"]),
    ("0xfc000000", ["does not know"]),
])
def test_a_syndrome_is_explained_alone(work: Workspace, esr: str, phrases: list[str]) -> None:
    text = " ".join(work.memloupe("pagetable", "--esr", esr, check=True).stdout.split())
    assert all(phrase in text for phrase in phrases), text
