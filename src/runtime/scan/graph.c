#include "runtime/scan/graph.h"

#include "freestanding/kernel.h"
#include "runtime/core/pages.h"
#include "runtime/core/state.h"
#include "runtime/libc/places.h"
#include "runtime/libc/thread_locals.h"
#include "runtime/loader/modules.h"
#include "runtime/memory/guard.h"
#include "runtime/scan/blocks.h"
#include "runtime/scan/graph_file.h"
#include "runtime/scan/marker.h"
#include "runtime/scan/parking.h"
#include "runtime/unwind/cursor.h"

enum { MOST_FRAMES = 256, OWN_HEAP_WORTH_A_GRAPH = 1 << 20 };

static struct graph {
    const struct origin *own;
    uint64_t pointers_left;
    bool is_whole;
    struct list thread_locals; /* Of struct thread_local_area. */
    uint64_t root_address, root_target;
    uintptr_t known_page; /* Of the last root, if all of that page is one kind of place. */
    struct ledger_place known_place;
    struct range with_files; /* Covers all mapped files. */
    uintptr_t no_vtable;     /* The last first word that was none. */
    /* Of the block that is being listed: */
    uint64_t key, size;
    uint32_t context;
    uintptr_t contents;
    bool may_be_thread_local;
} graph;

static uintptr_t vtables[GRAPH_VTABLES];

static bool is_asked_for(void)
{
    return session_has(SESSION_OWNERS_AT_END | SESSION_OWNERS_AT_PEAK);
}

void graph_begin(const struct origin *own)
{
    uint64_t most = is_asked_for() ? GRAPH_MOST_BLOCKS : GRAPH_USUAL_BLOCKS;
    graph = (struct graph){ .own = own, .pointers_left = most * GRAPH_POINTERS_PER_BLOCK };
    marker.makes_graph = marker.block_count && marker.block_count <= most && graph_file_open();
    if (marker.makes_graph)
        thread_locals_list(&graph.thread_locals, guard_copy);
}

HOT_INLINE uint64_t key_of(const struct block *block)
{
    if (unlikely(!block->start))
        return GRAPH_DEVICE_KEY | (uintptr_t)block->slot;
    return unlikely(marker.has_pools) && block->slot != block_map_slot(block->start)
               ? GRAPH_POOL_KEY | block->start
               : block->start;
}

HOT_INLINE bool has_room_for_pointer(void)
{
    marker.makes_graph &= graph.pointers_left != 0;
    graph.pointers_left -= marker.makes_graph;
    return marker.makes_graph;
}

static void put_root(struct ledger_place place, const struct block *target, uintptr_t pointer)
{
    if (!has_room_for_pointer())
        return;
    unsigned char *at = graph_item_begin(GRAPH_ROOT | (pointer != target->start ? GRAPH_INSIDE : 0));
    at = graph_put(at, place.kind);
    at = graph_put(at, place.owner);
    at = graph_put_difference(at, place.address, graph.root_address);
    at = graph_put_difference(at, key_of(target), graph.root_target);
    if (pointer != target->start)
        at = graph_put(at, pointer - target->start);
    graph_item_end(at);
    graph.root_address = place.address;
    graph.root_target = key_of(target);
}

static bool find_thread_local(uintptr_t address, struct ledger_place *place)
{
    const struct thread_local_area *areas = graph.thread_locals.items;
    size_t rank = list_rank(&graph.thread_locals, sizeof *areas, address);
    const struct module *module =
        rank && range_has(areas[rank - 1].range, address) ? module_at(areas[rank - 1].in_module) : NULL;
    if (module)
        *place =
            (struct ledger_place){ address - areas[rank - 1].range.start, PLACE_THREAD_LOCAL, module->id };
    return module;
}

static struct ledger_place place_of_word(uintptr_t address)
{
    struct ledger_place place = graph.known_place;
    place.address = address;
    if (find_thread_local(address, &place) || address / SMALLEST_PAGE == graph.known_page)
        return place;
    place = place_of(address);
    if (place.kind == PLACE_MODULE || place.kind == PLACE_MAPPING) {
        graph.known_page = address / SMALLEST_PAGE;
        graph.known_place = place;
    }
    return place;
}

void graph_add_root(const struct block *target, uintptr_t pointer, uintptr_t source, uintptr_t root)
{
    put_root(root ? place_of_root(root) : place_of_word(source), target, pointer);
}

void graph_add_disguised(const struct block *target, uintptr_t source)
{
    put_root((struct ledger_place){ source, PLACE_DISGUISED, 0 }, target, target->start);
}

void graph_add_pointer(const struct block *target, uintptr_t pointer, uintptr_t source)
{
    uint64_t key = key_of(target);
    struct ledger_place place;
    if (unlikely(graph.may_be_thread_local) && find_thread_local(source, &place)) {
        put_root(place, target, pointer);
    } else if (has_room_for_pointer()) {
        unsigned char *at = graph_item_begin(GRAPH_POINTER | (pointer != target->start ? GRAPH_INSIDE : 0));
        at = graph_put(at, (source - graph.contents) / sizeof source);
        at = graph_put_difference(at, key, graph.key);
        if (pointer != target->start)
            at = graph_put(at, pointer - target->start);
        graph_item_end(at);
    }
}

/* A whole object's vtable has a 0 two words before where it is pointed to. */
COLD static bool define_vtable(uintptr_t word, size_t number)
{
    const struct mapping *mapping = mapping_at(word - 2 * sizeof word);
    uintptr_t distance = 1;
    if (mapping && mapping->kind == MAPPING_FILE && mapping->readable)
        guard_copy(&distance, word - 2 * sizeof word, sizeof distance);
    const struct module *module = distance ? NULL : module_at(word);
    if (!module) {
        graph.no_vtable = word;
        return false;
    }
    vtables[number] = word;
    unsigned char *at = graph_item_begin(GRAPH_VTABLE);
    at = graph_put(at, number);
    at = graph_put(at, module->id);
    graph_item_end(graph_put(at, word));
    return true;
}

/* From 1, or 0 if the word is no pointer to one. */
HOT_INLINE size_t vtable_number(uintptr_t word)
{
    size_t number = word / sizeof word % GRAPH_VTABLES;
    if (word % sizeof word || !range_has(graph.with_files, word) || word == graph.no_vtable)
        return 0;
    uint64_t *slot = vtables[number] == word ? NULL : block_map_small_slot(word);
    return vtables[number] == word || (!(slot && *slot) && define_vtable(word, number)) ? number + 1 : 0;
}

HOT_INLINE enum graph_state state_of(uint64_t slot)
{
    enum slot_state state = slot_state(slot);
    return state == SLOT_LEADER                          ? GRAPH_DEFINITE
           : state == SLOT_INDIRECT                      ? GRAPH_INDIRECT
           : state == SLOT_IGNORED || (slot & SLOT_KEPT) ? GRAPH_EXCUSED
                                                         : GRAPH_HELD;
}

static void list_block(const struct block *block, void *unused)
{
    (void)unused;
    if (!marker.makes_graph)
        return;
    uint64_t slot = *block->slot;
    uint64_t key = key_of(block);
    /* A large block may not have been touched, which reading it would do. */
    size_t vtable = block->size < SPARSE_BLOCK ? vtable_number(marker_first_word(block)) : 0;
    bool is_alike = block->size == graph.size && slot_context(slot) == graph.context;
    unsigned char *at =
        graph_item_begin(GRAPH_BLOCK | (is_alike ? GRAPH_ALIKE : 0) | (vtable ? GRAPH_HAS_VTABLE : 0) |
                         state_of(slot) << GRAPH_STATE_SHIFT);
    at = graph_put_difference(at, key, graph.key);
    if (!is_alike) {
        at = graph_put(at, graph.size = block->size);
        at = graph_put(at, graph.context = slot_context(slot));
    }
    if (vtable)
        at = graph_put(at, vtable - 1);
    graph_item_end(at);
    graph.key = key;
    graph.contents = block->start ? block->start : devices_contents(block).start;
    graph.may_be_thread_local = slot & SLOT_KEPT;
    marker_list_block(block);
}

static void list_registers(const struct cursor *cursor)
{
    for (unsigned number = 0; number < ARCH_REGISTER_COUNT; number++) {
        uintptr_t value = cursor->registers.value[number];
        struct block block;
        bool is_known = cursor->interrupted || ((unsigned)ARCH_CALLEE_SAVED >> number & 1);
        if (is_known && (blocks_find_in_pool(value, &block) || blocks_find(value, &block)))
            put_root((struct ledger_place){ number, PLACE_FRAME_REGISTER, 0 }, &block, value);
    }
}

static void list_frames(int tid, const struct origin *origin)
{
    struct readable readable = { 0 };
    struct cursor caller = { .registers = origin->registers,
                             .interrupted = origin->interrupted,
                             .readable = &readable };
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        struct cursor frame = caller;
        const struct module *module = module_at(cursor_frame_address(&frame) - 1);
        if (!cursor_step(&caller))
            return;
        const uint64_t numbers[] = { (uint64_t)tid,
                                     module ? module->id : 0,
                                     cursor_frame_address(&frame),
                                     cursor_stack_pointer(&frame),
                                     frame.registers.value[ARCH_FRAME_POINTER],
                                     cursor_stack_pointer(&caller) };
        unsigned char *at = graph_item_begin(GRAPH_FRAME);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            at = graph_put(at, numbers[i]);
        graph_item_end(at);
        list_registers(&frame);
    }
}

static void find_mapped_files(void)
{
    const struct mapping *mappings;
    for (size_t i = 0, count = mappings_all(&mappings); i < count; i++)
        if (mappings[i].kind == MAPPING_FILE)
            graph.with_files =
                (struct range){ graph.with_files.end ? graph.with_files.start : mappings[i].range.start,
                                mappings[i].range.end };
}

/* A shell's subshell has its parent's whole heap, and next to nothing of its own. */
static bool is_mostly_inherited(void)
{
    return marker.own_bytes < lesser(OWN_HEAP_WORTH_A_GRAPH, marker.inherited_bytes / 4);
}

void graph_list_blocks(void)
{
    if (!marker.makes_graph || (is_mostly_inherited() && !marker.has_groups && !is_asked_for()))
        return;
    memset(vtables, 0, sizeof vtables);
    find_mapped_files();
    uint64_t bytes_read = marker.bytes_read;
    marker.phase = PHASE_LISTING;
    blocks_each(list_block);
    marker.bytes_read = bytes_read;
    list_frames(kernel_tid(), graph.own);
    for (const struct parked_thread *parked = parking_list(); parked; parked = parked->next)
        list_frames(parked->tid, &parked->origin);
    graph.is_whole = marker.makes_graph;
}

bool graph_end(bool is_wanted)
{
    bool is_sent = is_wanted && graph.is_whole && graph_file_send();
    graph.is_whole = false;
    graph_file_close();
    list_clear(&graph.thread_locals);
    return is_sent;
}
