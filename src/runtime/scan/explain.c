#include "runtime/scan/explain.h"

#include "runtime/core/debug.h"
#include "runtime/libc/places.h"
#include "runtime/loader/linking.h"
#include "runtime/loader/modules.h"
#include "runtime/scan/blocks.h"

enum { BLOCKS_SHOWN = 8, LINKS_SHOWN = 64 };

struct edge {
    uintptr_t block; /* Its start. */
    size_t order;
    uintptr_t pointer, source, root;
};

static struct list edges;
static size_t shown;

void explain_note_pointer(const struct block *block, uintptr_t pointer, uintptr_t source, uintptr_t root)
{
    struct edge *edge = list_add(&edges, sizeof *edge);
    if (edge)
        *edge = (struct edge){ block->start, edges.count, pointer, source, root };
}

static const struct edge *last_edge_to(uintptr_t block)
{
    const struct edge *items = edges.items;
    const struct edge *last = NULL;
    for (size_t rank = list_rank(&edges, sizeof *items, block); rank && items[rank - 1].block == block;
         rank--)
        last = !last || items[rank - 1].order > last->order ? &items[rank - 1] : last;
    return last;
}

static void print_root(const struct edge *edge)
{
    static const char *const kinds[] = { [PLACE_NONE] = "memory",
                                         [PLACE_STACK] = "the stack of thread",
                                         [PLACE_THREAD_DATA] = "the thread-local data of thread",
                                         [PLACE_REGISTER] = "a register of thread",
                                         [PLACE_MAPPING] = "a mapping",
                                         [PLACE_KERNEL] = "the kernel" };
    struct ledger_place place = place_of_root(edge->root % 2 ? edge->root : edge->source);
    if (place.kind == PLACE_MODULE) {
        const struct link_map *object = module_by_id(place.owner)->object;
        debug_print("    at %#lx, the root %s+%#lx", edge->source,
                    *object->l_name ? object->l_name : "program", edge->source - object->l_addr);
    } else {
        debug_print("    at %#lx, a root in %s %.0u", edge->source, kinds[place.kind], place.owner);
    }
}

static void explain_block(const struct block *subject, void *unused)
{
    (void)unused;
    if ((subject->size != debug.subject && debug.subject - subject->start >= subject->size) ||
        shown++ >= BLOCKS_SHOWN)
        return;
    struct block block = *subject;
    const struct edge *edge = last_edge_to(block.start);
    debug_print("the block of %zu bytes at %#lx %s", block.size, block.start,
                edge ? "is held" : "was reached from no root");
    for (size_t links = 0; edge && links < LINKS_SHOWN; links++) {
        debug_print("  by a pointer to its byte %ld", (long)(edge->pointer - block.start));
        if (!blocks_find(edge->source, &block)) {
            print_root(edge);
            return;
        }
        debug_print("    at byte %lu of the block of %zu bytes at %#lx, which is held",
                    edge->source - block.start, block.size, block.start);
        edge = last_edge_to(block.start);
    }
}

void explain_findings(void)
{
    if (!debug.explains)
        return;
    shown = 0;
    list_sort(&edges, sizeof(struct edge));
    blocks_each(explain_block);
    list_clear(&edges);
}
