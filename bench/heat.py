"""What measuring heat costs, how the model agrees with Cachegrind, and how good the advice is."""
from __future__ import annotations

import json
import re
import statistics
from pathlib import Path
from typing import Any, Sequence

from measure import Failure, run
from pairs import Spread
from subjects import MEMLOUPE, RECORDING, Bench
from tables import Target, print_table, progress

Row = dict[str, Any]
MODEL = "32K,8,64/256K,8,64"
CACHEGRIND = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64",
              "--LL=262144,8,64", "--cachegrind-out-file=cachegrind.out"]
BOARD_CACHE = "16K,4,32"
LARGE = "-DSCALE=256"


def build(bench: Bench, source: str, *flags: str, exact: bool = False) -> str:
    program = f"./{Path(source).stem}{'-exact' if exact else ''}"
    hooks = run([MEMLOUPE, "cflags"], bench.folder).output.split() if exact else []
    run(["gcc", "-O2", "-g", *flags, *hooks, source, "-o", program], bench.folder)
    return program


def with_heat(command: Sequence[str], *options: str) -> list[str]:
    return [MEMLOUPE, "run", "-q", "--heat", *options, "-o", RECORDING, "--", *command]


def rows(bench: Bench, command: str, *arguments: str) -> list[Row]:
    printed = run([MEMLOUPE, command, RECORDING, *arguments, "--json"], bench.folder).output
    return list(json.loads(printed)["rows"])


def measure_sampling(bench: Bench) -> list[Target]:
    table, ratios = [], []
    for command in [build(bench, "trading_day.c")], [build(bench, "matrix.c"), "1000"]:
        progress(f"sampling {command[0]}")
        pairs = [(run(bench.under("memloupe", command), bench.folder).wall,
                  run(with_heat(command), bench.folder).wall) for _ in range(2 * bench.repeats)]
        plain, sampled = (statistics.median(times) for times in zip(*pairs))
        ratio = Spread.of(more / less for less, more in pairs)
        ratios.append(ratio.median)
        table.append([command[0][2:], f"{plain:.2f} s", f"{sampled:.2f} s", f"{ratio:.3f}"])
    print_table("Wall time of sampling", ["Program", "`run`", "`run --heat`", "Ratio"], table)
    return [Target("Wall time with --heat over that without, at worst", max(ratios), 1.05)]


def cachegrind_misses(bench: Bench) -> int:
    text = (bench.folder / "cachegrind.out").read_text()
    names, counts = (re.findall(rf"^{line}: (.*)$", text, re.M)[0].split() for line in ("events", "summary"))
    return sum(int(count) for name, count in zip(names, counts) if name in ("DLmr", "DLmw"))


def measure_model(bench: Bench) -> list[Target]:
    table, errors, times = [], [], []
    for source, argument in ("matrix.c", "700"), ("board.c", "600"), ("trading_day.c", "20"):
        progress(f"modelling {source}")
        theirs = run([*CACHEGRIND, build(bench, source), argument], bench.folder)
        command = with_heat([build(bench, source, exact=True), argument], "--cache", MODEL)
        ours = statistics.median(run(command, bench.folder).wall for _ in range(bench.repeats))
        expected, misses = cachegrind_misses(bench), bench.ask_recording("SELECT misses FROM heat")
        errors.append(abs(misses / expected - 1))
        times.append(ours / theirs.wall)
        table.append([source, f"{expected:,}", f"{misses / expected - 1:+.2%}", f"{theirs.wall:.1f} s",
                      f"{ours:.1f} s"])
    print_table(f"Exact mode beside Cachegrind, with the caches {MODEL}",
                ["Program", "Cachegrind's data misses", "Ours", "Its time", "Ours"], table)
    return [Target("Difference from Cachegrind's misses on plain loops", errors[0], 0.01),
            Target("Difference from Cachegrind's misses on whole programs, at worst", max(errors[1:]), 0.1),
            Target("Exact mode's time over Cachegrind's, at worst", max(times), 0.5)]


def score(plan: Sequence[Row], heat: Sequence[Row]) -> float:
    """The share of the model's cycles that are stalls on what the plan places."""
    total = 0.0
    for chosen in plan:
        for row in heat:
            if (row["kind"], row["line"]) != (chosen["kind"], chosen["line"]):
                continue
            stretches = row["ranges"] or [{"offset": 0, "bytes": row["bytes"], "share": row["share"]}]
            for part in chosen["parts"] or [{"offset": 0, "bytes": chosen["bytes"]}]:
                for stretch in stretches:
                    end = min(piece["offset"] + piece["bytes"] for piece in (part, stretch))
                    overlap = max(0, end - max(part["offset"], stretch["offset"]))
                    total += stretch["share"] * overlap / stretch["bytes"]
    return total


def score_plans(bench: Bench, source: str, flags: Sequence[str], arguments: Sequence[str], cache: str,
                budget: str) -> list[float]:
    """By stalls, by misses, by accesses and, if the model is of this machine, from samples."""
    run(with_heat([build(bench, source, *flags, exact=True), *arguments], "--cache", cache), bench.folder)
    heat = rows(bench, "heat")
    plans = [
        rows(bench, "place", "--fast", budget, "--choose-by", rank)
        for rank in ("stalls", "misses", "accesses")
    ]
    if cache == "host":
        run(with_heat([build(bench, source, *flags), *arguments]), bench.folder)
        plans.append(rows(bench, "place", "--fast", budget))
    return [score(plan, heat) for plan in plans]


def measure_advice(bench: Bench) -> list[Target]:
    cases: list[tuple[str, str, list[str], list[str], str, str]] = [
        ("board", "board.c", [], ["50"], BOARD_CACHE, "512K"),
        ("board, two phases", "board.c", [], ["50", "phases"], BOARD_CACHE, "256K"),
        ("board × 256", "board.c", [LARGE], ["300"], "host", "128M"),
        ("board × 256, two phases", "board.c", [LARGE], ["300", "phases"], "host", "64M"),
        ("trading day", "trading_day.c", [], [], "host", "120M")]
    table, naive, sampled = [], [], []
    for name, source, flags, arguments, cache, budget in cases:
        progress(f"advice for {name}")
        best, *others = score_plans(bench, source, flags, arguments, cache, budget)
        naive.append(max(others[:2]) / best)
        sampled += [1 - gain / best for gain in others[2:]]
        table.append([name, cache, budget, *(f"{gain:.1%}" for gain in (best, *others)), ""][:7])
    print_table("Share of the model's cycles that each plan's objects stall for",
                ["Program", "Caches", "Fast memory", "By stalls", "By misses", "By accesses", "From samples"],
                table)
    return [Target("Gain of choosing by misses or accesses over that of stalls, at best", max(naive), 1),
            Target("Gain that a plan from samples misses, at worst", max(0, *sampled), 0.1)]


def measure_huge_pages(bench: Bench) -> None:
    program = build(bench, "steady.c")
    run(with_heat([program]), bench.folder)
    run([MEMLOUPE, "place", RECORDING, "--fast", "256M", "--emit", "hot"], bench.folder)
    archive = bench.ask_recording("SELECT max(f.offset) FROM stack_frames f JOIN sites s USING (stack)"
                                  " WHERE f.position = 1 AND s.allocated = 1 << 28")
    hot = (bench.folder / "hot.plan").read_text()
    (bench.folder / "cold.plan").write_text(re.sub(r"call .*", f"call 1 {archive - 1} {archive}", hot))
    library = Path(MEMLOUPE).parents[1] / "lib" / "memloupe" / "libmemloupe-place.so"
    ways = [[program], *(["env", f"LD_PRELOAD={library}", "MEMLOUPE_FAST_MEMORY=hugepages",
                          f"MEMLOUPE_PLAN={name}.plan", program] for name in ("hot", "cold"))]
    rounds = [[run(way, bench.folder).output.split() for way in ways] for _ in range(2 * bench.repeats + 1)]
    if any(len(output) != 3 for outputs in rounds for output in outputs):
        raise Failure("the kernel does not say what is in huge pages")
    table = [[
        name, f"{int(rounds[0][way][2]) >> 10} MiB",
        f"{statistics.median(float(outputs[0][0]) / float(outputs[way][0]) for outputs in rounds):.2f}×"
    ] for way, name in enumerate(["None", "The advice: the table", "A cold choice: the archive"])]
    print_table("Huge pages as the fast tier: median over adjacent runs",
                ["Plan", "In huge pages", "Speed-up of the steady state"], table)


def measure_heat(bench: Bench) -> list[Target]:
    targets = measure_sampling(bench) + measure_model(bench) + measure_advice(bench)
    measure_huge_pages(bench)
    return targets
