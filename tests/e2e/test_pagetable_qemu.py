"""memloupe pagetable against QEMU, with the kernels in tests/programs/kernels."""
from __future__ import annotations

import json
import random
import re
import struct
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, Row, Workspace

QEMU = "qemu-system-aarch64 -display none -monitor none -nic none -serial file:serial.txt"
GUIDE = (ROOT / "docs" / "pagetable.md").read_text()
RECIPE, OTHER_DUMPS = re.findall(r"```gdb\n(.*?)```", GUIDE, re.S)
FROM_RECIPE = "--registers registers.txt --memory ram.bin@0 --board pi3"


def build_kernel(work: Workspace, source: str, level: int, address: int, *flags: str) -> Path:
    folder = PROGRAMS / "kernels"
    work.run("aarch64-linux-gnu-gcc", "-O1", "-ffreestanding", "-nostdlib", "-static", "-mgeneral-regs-only",
             "-mstrict-align", f"-Wl,-N,-Ttext={address:#x},--build-id=none", f"-DLEVEL={level}", *flags,
             folder / "start.S", folder / source, "-o", "kernel.elf", check=True)
    return work.path / "kernel.elf"


def boot_pi(work: Workspace, *flags: str, commands: str = RECIPE) -> str:
    """Runs to the end or the first exception, follows the guide's recipe, and returns the UART's output."""
    build_kernel(work, "pi3.c", 1, 0x80000, *flags)
    work.write("script.gdb", f"target remote | exec {QEMU} -M raspi3b -kernel kernel.elf -S -gdb stdio\n"
               f"break *&halted\nbreak *((char *)&vectors + 0x200)\ncontinue\n{commands}echo all done\n")
    run = work.run("gdb-multiarch", "-nx", "-batch", "kernel.elf", "-ex", "set remotetimeout 100",
                   "-x", "script.gdb", "-ex", "kill")
    assert "all done" in run.stdout, run.stderr  # Its status depends on how fast QEMU dies.
    return (work.path / "serial.txt").read_text()


def rows(work: Workspace, arguments: str) -> list[Row]:
    run = work.memloupe("pagetable", *arguments.split(), "--json")
    assert run.returncode in (0, 1), run.stderr
    return list(json.loads(run.stdout)["rows"])


def test_the_faulty_kernel_is_diagnosed(work: Workspace) -> None:
    assert boot_pi(work, "-DBLOCK_SHIFT=9", "-DOFFSET_SCALE=64") == ""
    run = work.memloupe("pagetable", *FROM_RECIPE.split())
    text = " ".join(run.stdout.split())
    assert run.returncode == 1 and FROM_RECIPE in GUIDE
    assert "instruction abort (prefetch abort)" in text and "translation fault, level 1" in text
    assert "TTBR0 points to 0x110000" in text
    assert "Point it to 0x102000" in text and "Point it to 0x101000" in text
    assert "multiplied by 64 rather than 8" in text and "shifted by 9 rather than 21" in text
    assert "code-unmapped" in [row["kind"] for row in rows(work, FROM_RECIPE)]


def test_the_repaired_kernel_boots_and_is_clean(work: Workspace) -> None:
    assert boot_pi(work, commands=RECIPE + OTHER_DUMPS) == "the MMU is on\n"
    for dump in "ram.bin@0", "ram.elf", "from-gdb.bin@0":
        arguments = FROM_RECIPE.replace("ram.bin@0", dump)
        run = work.memloupe("pagetable", *arguments.split())
        assert run.returncode == 0 and run.stdout.endswith("No mistakes found.\n")
        assert [(row["virtual"], row["physical"], row["size"], row["privileged"], row["memory"])
                for row in rows(work, f"{arguments} --table map")] == [
            ("0x0", "0x0", 0x3f000000, "rwx", "Normal write-back"),
            ("0x3f000000", "0x3f000000", 0x1200000, "rw-", "Device-nGnRE")]


@pytest.mark.parametrize("flag, fault, kind, words", [
    ("-DCODE_FLIP=0x400", "access flag fault", "access-flag", "AF (bit 10)"),
    ("-DCODE_FLIP=0x40", "permission fault", "code-not-executable", "lets EL0 write it"),
    ("-DSCTLR_EXTRA=0x80000", "permission fault", "code-not-executable", "SCTLR.WXN"),
])
def test_the_cause_of_a_real_abort_is_named(work: Workspace, flag: str, fault: str, kind: str,
                                            words: str) -> None:
    assert boot_pi(work, flag) == ""
    assert rows(work, f"{FROM_RECIPE} --table syndrome")[1]["meaning"] == f"{fault}, level 2"
    assert any(row["kind"] == kind and words in row["problem"] + row["fix"]
               for row in rows(work, FROM_RECIPE))


CASES, TABLES = 0x40300000, 0x41000000
MEMORY_TYPES = {0x00: "Device-nGnRnE", 0x04: "Device-nGnRE", 0x08: "Device-nGRE", 0x0c: "Device-GRE",
                0x44: "Normal non-cacheable", 0xbb: "Normal write-through", 0xff: "Normal write-back",
                0x4f: "Normal inner write-back, outer non-cacheable"}
FAULTS = "address size fault", "translation fault", "access flag fault", "permission fault"


class RandomTables:
    """Adds both halves' tables to `memory`, and picks addresses that reach their entries or just miss."""

    def __init__(self, seed: int, memory: bytearray) -> None:
        self.random = chance = random.Random(seed)
        self.memory = memory
        self.addresses: list[int] = []
        size_code, self.physical_bits = chance.choice([(0, 32), (1, 36), (2, 40), (4, 44), (5, 48)])
        tcr = size_code << 32 | self.some_bits(0.3, 37, 38, 41, 42) | self.some_bits(0.05, 7, 23)
        roots = []
        for half, codes in enumerate(({12: 0, 14: 2, 16: 1}, {12: 2, 14: 1, 16: 3})):
            granule, bits = (12, 14, 16)[(seed + half * chance.randrange(3)) % 3], chance.randint(25, 48)
            tcr |= (codes[granule] << 14 | 64 - bits) << 16 * half
            base = half * ((1 << 64) - (1 << bits))
            roots.append(self.add_table(granule, bits, base) | chance.getrandbits(16) << 48)
            self.addresses += [self.addresses[-1] ^ 1 << bit for bit in (bits, 55, 60)]
        types = chance.sample(sorted(MEMORY_TYPES), 8)
        self.registers = {"tcr": tcr, "ttbr0": roots[0], "ttbr1": roots[1],
                          "mair": int.from_bytes(bytes(types), "little"), "sctlr": 0x30d01805}

    def some_bits(self, likelihood: float, *bits: int) -> int:
        return sum(1 << bit for bit in bits if self.random.random() < likelihood)

    def add_table(self, granule: int, bits: int, base: int) -> int:
        """For the 2**bits addresses from `base`."""
        chance = self.random
        shift = bits - 1 - (bits - 1 - granule) % (granule - 3)
        level = 3 - (shift - granule) // (granule - 3)
        count = 1 << bits - shift
        self.memory += bytes(-len(self.memory) % (1 << granule))
        start = len(self.memory)
        self.memory += bytes(count * 8)
        self.addresses.append(base + chance.getrandbits(bits))
        for index in chance.sample(range(count), min(count, 4)):
            first = base + (index << shift)
            self.addresses.append(first + chance.getrandbits(shift))
            has_blocks = level == 2 or (level, granule) == (1, 12)
            if level < 3 and chance.random() < (0.4 if has_blocks else 0.6):
                entry = self.add_table(granule, shift, first) | 3
                entry |= self.some_bits(0.15, 10, 55, 59, 60, 61, 62)
            else:
                output = chance.getrandbits(48 if chance.random() < 0.1 else self.physical_bits)
                entry = output >> shift << shift | chance.getrandbits(6) << 2 | chance.choice([0, 2, 3]) << 8
                entry |= self.some_bits(0.9, 10) | self.some_bits(0.3, 11, 53, 54, 56)
                entry |= self.some_bits(0.95, 0)
                if level == 3:
                    entry |= self.some_bits(0.9, 1)
                elif not has_blocks:
                    entry &= ~1  # Whether a block may be here depends on QEMU's version and processor.
            struct.pack_into("<Q", self.memory, start + index * 8, entry)
        return TABLES + start


def outcome(par: int, address: int) -> tuple[str, object]:
    if par & 1:
        return FAULTS[par >> 3 & 15], par >> 1 & 3
    return hex(par & (1 << 48) - 4096 | address % 4096), MEMORY_TYPES[par >> 56]


def predictions(walk: Row) -> list[tuple[str, object]]:
    if walk["result"] != "mapped":
        return [(walk["result"], walk["level"])] * 4
    return [(walk["physical"], walk["memory"]) if letter in walk[who] else ("permission fault", walk["level"])
            for who in ("privileged", "unprivileged") for letter in "rw"]


@pytest.mark.sanitized
def test_translations_agree_with_qemu_on_random_tables(work: Workspace) -> None:
    memory = bytearray()
    cases = [RandomTables(seed, memory) for seed in range(45)]
    words = [word for case in cases
             for word in (len(case.addresses), *case.registers.values(), *case.addresses)]
    (work.path / "cases.bin").write_bytes(struct.pack(f"<{len(words) + 1}Q", *words, 0))
    (work.path / "tables.bin").write_bytes(memory)
    work.run(*QEMU.split(), "-M", "virt,virtualization=on", "-cpu", "max", "-m", "256M",
             "-kernel", build_kernel(work, "translate.c", 2, 0x40280000),
             "-device", f"loader,file=cases.bin,addr={CASES},force-raw=on",
             "-device", f"loader,file=tables.bin,addr={TABLES},force-raw=on", check=True)
    answers = iter((work.path / "serial.txt").read_text().splitlines())

    seen = set()
    for seed, case in enumerate(cases):
        arguments = f"--memory tables.bin@{TABLES} " + " ".join(f"--{name} {value}"
                                                                for name, value in case.registers.items())
        regions = rows(work, f"{arguments} --table map")
        walks = rows(work, f"{arguments} --table walk " + " ".join(f"--walk {at}" for at in case.addresses))
        assert len(walks) == len(case.addresses)
        for address, walk in zip(case.addresses, walks):
            observed = [outcome(int(par, 16), address) for par in next(answers).split()]
            assert predictions(walk) == observed, (seed, walk)
            seen.add((walk["result"], walk["level"]))
            if address >> 55 in (0, 0x1ff):
                mapped = [(hex(int(region["physical"], 16) + address - int(region["virtual"], 16)),
                           region["privileged"], region["unprivileged"], region["memory"])
                          for region in regions
                          if 0 <= address - int(region["virtual"], 16) < region["size"]
                          and "access flag" not in (region["notes"] or "")]
                assert mapped == [(walk["physical"], walk["privileged"], walk["unprivileged"],
                                   walk["memory"])] * (walk["result"] == "mapped"), (seed, walk)
    assert seen >= {(result, level) for result in ("mapped", *FAULTS[:3]) for level in (1, 2, 3)}
