"""The scan's verdicts on seeded random heaps, against the definitions of docs/leaks.md."""
import random

import pytest

from scenarios import built

ROOTS = 1
SMALLEST = 100_000  # Larger than anything of libc's.


def reached_from(start, pointers):
    reached, waiting = set(), [start]
    while waiting:
        found = pointers.get(waiting.pop(), set()) - reached
        reached |= found
        waiting += found
    return reached


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_follow_from_the_graph(work, seed):
    chance = random.Random(seed)
    blocks = range(2, 120)
    sizes = {block: SMALLEST + chance.choice([0, 0, 0, 1_000_000]) + block for block in blocks}
    lines = [f"{size} 0 0" for size in sizes.values()]
    to_starts, to_anywhere = {}, {}
    for source in [ROOTS] * 8 + chance.choices(blocks, k=chance.randrange(60, 200)):
        target = chance.choice(blocks)
        offset = chance.choice([0, 0, 0, chance.randrange(64, sizes[target]), sizes[target] - 1])
        lines.append(f"{-source} {-target} {offset}")
        to_anywhere.setdefault(source, set()).add(target)
        to_starts.setdefault(source, set()).update([] if offset else [target])

    work.record(built("runtime/graph.c"), input="\n".join(lines), check=True)
    by_size = {row["bytes"]: row["kind"] for row in work.rows("query", "SELECT * FROM leaks")}
    verdicts = {block: by_size[sizes[block]] for block in blocks}

    def judged(*kinds):
        return {block for block in blocks if verdicts[block] in kinds}

    assert judged("reachable") == reached_from(ROOTS, to_starts)
    assert judged("reachable", "possible") == reached_from(ROOTS, to_anywhere)
    # As in Valgrind, the first block of a ring may lead it even if another lost block points into the ring.
    led = {leader: reached_from(leader, to_anywhere) for leader in judged("definite")}
    on_rings = {leader for leader in led if leader in led[leader]}
    assert set().union(*led.values()) & judged("definite", "indirect") - on_rings == judged("indirect")
