"""Measures what memloupe costs, beside other tools, and prints the tables as Markdown.

Exits with 1 if a run of memloupe fails. A missed target is reported, but is no failure.
For a quick look: --sections overhead --workloads python,lua --tools memloupe --repeats 3
"""
from __future__ import annotations

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path
from typing import Callable, Collection

from extremes import measure_extremes
from gpu import measure_gpu
from limits import measure_limits
from heap_checks import measure_heap_checks
from heat import measure_heat
from measure import Failure
from merging import measure_merge
from overhead import measure_overhead
from python_lines import measure_python
from reach import measure_reach
from recordings import measure_children, measure_stacks
from reports import measure_reports
from scaling import (measure_block_map, measure_forks, measure_memory, measure_recursion, measure_scan,
                     measure_threads)
from short_runs import measure_ctest, measure_startup
from subjects import TOOLS, WORKLOADS, Bench
from tables import Target, print_targets, progress
from tenfold import measure_large_parents, measure_mappings
from watching import measure_watch

SECTIONS: dict[str, Callable[[Bench], list[Target]]] = {
    "overhead": measure_overhead,
    "python": measure_python,
    "checks": measure_heap_checks,
    "threads": measure_threads,
    "memory": measure_memory,
    "blocks": measure_block_map,
    "scan": measure_scan,
    "forks": measure_forks,
    "parents": measure_large_parents,
    "mappings": measure_mappings,
    "recursion": measure_recursion,
    "startup": measure_startup,
    "ctest": measure_ctest,
    "gpu": measure_gpu,
    "limits": measure_limits,
    "heat": measure_heat,
    "watch": measure_watch,
    "reach": measure_reach,
    "merge": measure_merge,
    "stacks": measure_stacks,
    "children": measure_children,
    "reports": measure_reports,
    "extremes": measure_extremes,
}


def add_list_option(parser: argparse.ArgumentParser, option: str, known: Collection[str],
                    default: Collection[str]) -> None:
    def names(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(known)}")
        return text.split(",")

    parser.add_argument(option, type=names, default=list(default), metavar="A,B",
                        help=f"some of {', '.join(known)} (default: {', '.join(default)})")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add_list_option(parser, "--sections", SECTIONS, SECTIONS)
    add_list_option(parser, "--workloads", WORKLOADS, WORKLOADS)
    add_list_option(parser, "--tools", TOOLS, [tool for tool in TOOLS if tool != "valgrind"])
    parser.add_argument("--repeats", type=int, default=5, help="pairs of runs for each figure (default: 5)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M)
    system = re.search(r'^PRETTY_NAME="(.*)"$', Path("/etc/os-release").read_text(), re.M)
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"{system[1] if system else 'Linux'}, {' '.join(platform.libc_ver())}")


def main() -> int:
    options = parse_options()
    print(f"{describe_machine()}. Medians of {options.repeats} pairs of runs, with quartiles in "
          "brackets; Valgrind runs a workload or a suite once.\n")
    targets: list[Target] = []
    failed = False
    with tempfile.TemporaryDirectory(prefix="memloupe-bench-") as folder:
        # No tool may wait for a server or open a window, and memloupe starts with an empty cache of names.
        for variable in "DEBUGINFOD_URLS", "DISPLAY", "WAYLAND_DISPLAY":
            os.environ.pop(variable, None)
        os.environ["MEMLOUPE_CACHE_DIR"] = f"{folder}/cache"
        bench = Bench(Path(folder), options.workloads, options.tools, options.repeats)
        for name in options.sections:
            try:
                targets += SECTIONS[name](bench)
            except (Failure, OSError) as failure:
                progress(f"{name} failed: {failure}")
                failed = True
            bench.take_profile_size()
    if targets:
        print_targets(targets)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
