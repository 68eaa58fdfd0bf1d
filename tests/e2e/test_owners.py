"""`memloupe owners`, and the views that take their holders from it."""
from __future__ import annotations

import json
import random

import pytest

from harness import MEMLOUPE, RECORDING, ROOT, Workspace
from scenarios import built

CASES = ROOT / "tests" / "cases" / "owners"


def retained(rows):
    assert len({row["path"] for row in rows}) == len(rows)
    return {row["path"]: row["retained"] for row in rows}


class Model:
    """Takes pointers away and looks what is still reachable, as the definition says."""

    WORDS = {"outer": {"left": "inner", "right": "inner", "next": "outer"},
             "inner": {"text": "text", "back": "outer"}, "text": {}, "root": {"a": "outer", "b": "outer"}}

    def __init__(self, seed):
        chance = random.Random(seed)
        count = chance.choice([12, 40, 150])
        pattern = "outer", "inner", "inner", "text", "text"
        self.kinds = {number: pattern[number % 5] for number in range(count)}
        self.sizes = {number: 24 + 8 * chance.randrange(40) for number in self.kinds}
        self.kinds.update({-1 - number: "root" for number in range(6)})
        density = chance.choice([0.5, 0.7, 0.9])
        unused = set(self.sizes)
        self.links = {}
        for holder, kind in sorted(self.kinds.items()):
            for member, wanted in self.WORDS[kind].items():
                targets = [number for number in self.sizes if self.kinds[number] == wanted]
                fresh = [number for number in targets if number in unused]
                if chance.random() < density / (3 if member == "back" else 1):
                    choices = fresh if fresh and chance.random() < 0.8 else targets
                    self.links[holder, member] = chance.choice(choices)
                    unused.discard(self.links[holder, member])

    def script(self):
        return "".join([f"block {number} {size}\n" for number, size in self.sizes.items()] + [
            f"link {holder} {list(self.WORDS[self.kinds[holder]]).index(member)} {target}\n"
            for (holder, member), target in self.links.items()])

    def reached(self, cut=(), also=()):
        found = {number for number in self.kinds if number < 0} | set(also)
        while new := {target for link, target in self.links.items()
                      if link[0] in found and link not in cut} - found:
            found |= new
        return {number for number in found if number >= 0}

    def expected(self):
        live = self.reached()
        sets = {"(lost)": set(self.sizes) - live}
        for number in range(6):
            root = -1 - number
            sets[f"g{number}"] = live - self.reached({(root, "a"), (root, "b")})
            for member in "a", "b":
                held = sets[f"g{number}.{member}"] = live - self.reached({(root, member)})
                # All the outer blocks under a member are one recursive structure, and so one step.
                outers = {block for block in held if self.kinds[block] == "outer"}
                for side in "left", "right":
                    sets[f"g{number}.{member}.{side}"] = \
                        held - self.reached({(outer, side) for outer in outers}, outers)
        return {path: sum(self.sizes[block] for block in blocks) for path, blocks in sets.items()}


@pytest.mark.sanitized
def test_random_graphs_agree_with_a_plain_model(work: Workspace) -> None:
    for seed in range(24):
        model = Model(seed)
        work.record(built("runtime/owned_graph.c"), input=model.script(), check=True)
        rows = work.rows("owners")
        found = retained(rows)
        expected = model.expected()
        assert {path: found.get(path, 0) for path in expected} == expected, seed
        assert sum(row["retained"] for row in rows if row["depth"] == 0) == sum(model.sizes.values())
        assert all(len(row["holders"]) > 1 for row in rows if row["kind"] == "shared"), seed


def test_a_long_list_needs_no_stack(work: Workspace) -> None:
    work.record(work.compile_text("""#include <stdlib.h>
        struct node { struct node *next, *previous; } *head, *lost;
        int main(void) {
            for (int i = 0; i < 2000000; i++) {
                struct node **list = i % 2 ? &head : &lost, *node = calloc(1, sizeof *node);
                if ((node->next = *list)) node->next->previous = node;
                *list = node;
            }
            *(struct node *volatile *)&lost = NULL;
        }"""), check=True)
    assert retained(work.rows("owners")) == {"head": 16000000, "(lost)": 16000000}
    assert [sorted(row["ring"]) for row in work.rows("leaks", "--kinds", "definite")] == \
        [["node.next", "node.previous"]]
    assert "weak_ptr" not in work.memloupe("leaks").stdout
    assert (work.path / RECORDING).stat().st_size < 200_000


SERVER = """#include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    struct entry { struct entry *next; char *text; };
    struct { char *cache[50]; struct entry *log; } server;
    static char *volatile sink;
    __attribute__((noinline)) static char *new_text(int pause) {
        char *text = calloc(1, 1000);
        usleep(pause);
        return text;
    }
    int main(int count, char **arguments) {
        for (int round = 0; count > 1 ? round < 3 : getchar() > 0; round++) {
            for (int i = 0; i < 300; i++) {
                sink = new_text(count > 1 ? 1300 : 0);
                struct entry *entry = i % 3 == 1 ? malloc(sizeof *entry) : NULL;
                if (entry) *entry = (struct entry){ server.log, sink }, server.log = entry;
                else if (i % 3) free(server.cache[i % 50]), server.cache[i % 50] = sink;
                sink = NULL;
            }
            puts("served");
            fflush(stdout);
        }
    }"""


@pytest.mark.sanitized
def test_two_snapshots_show_which_member_grew(work: Workspace) -> None:
    server = work.start(MEMLOUPE, "run", "-o", RECORDING, work.compile_text(SERVER))
    for name in "old.mlp", "new.mlp":
        server.stdin.write("r")
        server.stdin.flush()
        server.stdout.readline()
        work.memloupe("ctl", str(server.pid), "snapshot", name, check=True)
    now = json.loads(work.memloupe("ctl", str(server.pid), "owners", "--json", check=True).stdout)["rows"]
    assert (retained(now)["server.log"], retained(now)["server.cache"]) == (203200, 50000)
    changes = {row["path"]: (row["status"], row["change_retained"])
               for row in work.rows("diff", "new.mlp", "--by", "owner", recording="old.mlp")}
    assert changes["server.log.text"] == ("changed", 100000) and changes["server.cache[]"] == ("same", 0)
    lines = work.memloupe("diff", "old.mlp", "new.mlp", "--by", "owner", check=True).stdout.splitlines()
    assert lines[1].split()[4:7] == ["+99.2", "KiB", "server.log"]
    server.communicate(timeout=60)
    assert server.returncode == 0


def test_growth_and_leaks_give_each_holder_its_share(work: Workspace) -> None:
    work.record(work.compile_text(SERVER), "slowly", check=True)
    shares = [{"path": "server.log.text", "bytes": 300000}, {"path": "server.cache[]", "bytes": 50000}]
    growing = work.rows("growth")[0]
    assert (growing["owners"], growing["lost"], growing["root"][:6]) == (shares, 300000, "server")
    assert "46% 293.0 KiB lost: nothing holds them" in " ".join(work.memloupe("growth").stdout.split())
    assert work.rows("leaks", "--kinds", "reachable")[0]["owners"] == shares
    assert "86% 293.0 KiB server.log.text" in \
        " ".join(work.memloupe("leaks", "--kinds", "reachable").stdout.split())


def test_the_heap_near_its_peak(work: Workspace) -> None:
    program = work.compile_text("""#include <map>
        #include <string>
        int main() {
            std::map<int, std::string> index;
            for (int i = 0; i < 5000; i++)
                index[i] = std::string(499, 'x') + std::string(500, 'y');
        }""", name="program.cpp")
    work.record(program, check=True)
    assert "--owners peak" in " ".join(work.memloupe("owners", check=True).stdout.split())
    work.record(program, flags=["--owners", "peak"], check=True)
    assert 4_500_000 <= retained(work.rows("owners", "--peak"))["index[]"] <= 5_000_000
    assert "index" not in retained(work.rows("owners"))
    assert not work.rows("leaks", "--kinds", "definite,indirect,possible")
    work.record(program, flags=["--owners", "none"], check=True)
    refused = work.memloupe("owners")
    assert refused.returncode == 2 and "--owners end" in refused.stderr


def test_filters_and_merges(work: Workspace) -> None:
    work.record(work.compile(CASES / "members-of-a-global.c"), check=True)
    found = retained(work.rows("owners", "--type", "entry"))
    assert (found["server"], found["server.audit"], found.get("server.recent")) == (8000, 8000, None)
    work.memloupe("merge", RECORDING, RECORDING, "-o", "both.mlp", check=True)
    both = [row["retained"] for row in work.rows("owners", recording="both.mlp") if row["path"] == "server"]
    assert both == [572000, 572000]


def test_without_debug_information(work: Workspace) -> None:
    work.record(work.compile(CASES / "members-of-a-global.c", "-g0"), check=True)
    found = retained(work.rows("owners"))
    assert (found["server"], found["server+0"], found["server+512+8"]) == (572000, 1000, 499000)
    work.record(work.compile(CASES / "shared-between-roots.c", "-s"), check=True)
    assert retained(work.rows("owners"))["shared-between-roots"] == 903032


def test_layouts_from_the_cache_are_the_same(work: Workspace) -> None:
    # The second run reaches types that the first did not, through layouts that come from the cache.
    source = (CASES / "every-container.cpp").read_text().replace("main()", "main(int count, char **)")
    program = work.compile_text(source.replace("new Shop;", "new Shop; if (count > 1) return 0;"),
                                "-std=c++17", "-O0", name="program.cpp")
    trees = []
    for cache, arguments in ("warm", ["early"]), ("warm", []), ("warm", []), ("cold", []):
        work.record(program, *arguments, env={"MEMLOUPE_CACHE_DIR": str(work.path / cache)}, check=True)
        trees.append([(row["path"], row["retained"], row["type"]) for row in work.rows("owners")])
    assert list((work.path / "warm").glob("**/*.names")) and trees[1] == trees[2] == trees[3]


def test_a_forked_child_has_only_its_own_blocks(work: Workspace) -> None:
    work.record(work.compile_text("""#include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        struct { char *before, *after; } *volatile state;
        int main(void) {
            state = calloc(1, sizeof *state);
            state->before = malloc(3000);
            if (fork()) wait(NULL);
            else state->after = malloc(5000);
        }"""), check=True)
    assert [(row["path"], row["retained"]) for row in work.rows("owners")] == \
        [("state", 5000), ("state.after", 5000), ("state", 3016), ("state.before", 3000)]


def test_device_blocks_have_owners(work: Workspace, monkeypatch) -> None:
    monkeypatch.setenv("POCL_CACHE_DIR", str(work.path / "kernels"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    work.record(work.compile_text("""#define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        struct { cl_context context; struct { cl_mem weights; } layers[3]; } model;
        int main(void) {
            model.context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
            for (int i = 0; i < 3; i++)
                model.layers[i].weights = clCreateBuffer(model.context, CL_MEM_READ_WRITE, 70000, NULL, NULL);
        }""", "-lOpenCL"), check=True)
    [row] = [row for row in work.rows("owners") if row["path"] == "model.layers[].weights"]
    assert (row["retained"], row["device"]) == (210000, 210000)
    assert retained(work.rows("owners", "--space", "device"))["model"] == 210000


def test_a_pointer_names_a_block_that_inference_could_not(work: Workspace) -> None:
    work.write("make.c", "#include <stdlib.h>\nvoid fill(void **slot) { *slot = calloc(1, 40); }")
    work.run("gcc", "-O1", "-c", "make.c", check=True)
    work.record(work.compile_text("""struct order { long id, price, amount, time, flags; };
        struct order *orders[2];
        void fill(void **), (*volatile filler)(void **) = fill;
        int main(void) { for (volatile int i = 0; i < 2; i++) filler((void **)orders + i); }""", "make.o"))
    assert [(row["type"], row["objects"]) for row in work.rows("owners") if row["path"] == "orders[]"] == \
        [("order", 2)]
    assert work.rows("query", "SELECT t.name, evidence FROM sites JOIN types t ON t.id = type") == \
        [{"name": "order", "evidence": "pointer"}]
