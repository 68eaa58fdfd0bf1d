/* The stream is read twice, since a pointer may lead to a block that comes later: first for the blocks, and
 * then for the pointers. */
#include "supervisor/owners/graph.h"

#include "base/scoped.h"
#include "base/sort.h"

#include <sys/mman.h>

enum { PAGE_BITS = 12, HUGE_PAGE = 2 << 20, MOST_SITES = 1 << 26 };

/* Its numbers are in the order of the format. */
struct item {
    unsigned head;
    uint64_t numbers[6];
};

struct stream {
    const unsigned char *next, *end;
    bool is_damaged;
    uint64_t key, size, context, root_address, root_target;
};

struct disguised {
    uint64_t source, target;
};

struct reader {
    struct heap_graph *graph;
    VECTOR(uint64_t) keys;
    struct map pages; /* The first block of each page, from 1; and for devices, each block. */
    struct map site_numbers;
    uint32_t vtable_numbers[GRAPH_VTABLES];
    VECTOR(struct disguised) disguised;
    uint64_t pointer_count, root_count;
};

void *graph_allocate(size_t count, size_t item_size)
{
    char *memory = xcalloc(count + 1, item_size);
    /* These arrays are filled at once and read at random, so huge pages save both faults and misses. */
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (count * item_size > skipped + HUGE_PAGE)
        madvise(memory + skipped, (count * item_size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

static inline uint64_t take(struct stream *stream)
{
    uint64_t number = 0;
    for (unsigned shift = 0; stream->next < stream->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*stream->next & 0x7f) << shift;
        if (*stream->next++ < 0x80)
            return number;
    }
    stream->is_damaged = true;
    stream->next = stream->end;
    return 0;
}

static inline uint64_t take_difference(struct stream *stream, uint64_t base)
{
    uint64_t number = take(stream);
    return base + (number >> 1 ^ -(number & 1));
}

/* Differences come out as whole numbers. A block's key, size and context are left in the stream. */
__attribute__((always_inline)) static inline bool take_item(struct stream *stream, struct item *item)
{
    if (stream->next == stream->end)
        return false;
    uint64_t *numbers = item->numbers;
    item->head = *stream->next++;
    unsigned type = item->head & GRAPH_TYPE_BITS;
    if (type == GRAPH_BLOCK) {
        stream->key = take_difference(stream, stream->key);
        if (!(item->head & GRAPH_ALIKE)) {
            stream->size = take(stream);
            stream->context = take(stream);
        }
        numbers[0] = item->head & GRAPH_HAS_VTABLE ? take(stream) : 0;
    } else if (type == GRAPH_POINTER) {
        numbers[0] = take(stream);
        numbers[1] = take_difference(stream, stream->key);
        numbers[2] = item->head & GRAPH_INSIDE ? take(stream) : 0;
    } else if (type == GRAPH_ROOT) {
        numbers[0] = take(stream);
        numbers[1] = take(stream);
        numbers[2] = stream->root_address = take_difference(stream, stream->root_address);
        numbers[3] = stream->root_target = take_difference(stream, stream->root_target);
        numbers[4] = item->head & GRAPH_INSIDE ? take(stream) : 0;
    } else {
        stream->is_damaged |= type > GRAPH_FRAME;
        for (size_t i = 0; i < (type == GRAPH_VTABLE ? 3 : 6); i++)
            numbers[i] = take(stream);
    }
    return !stream->is_damaged;
}

static bool add_key(struct reader *reader, uint64_t key)
{
    uint64_t previous = reader->keys.count ? reader->keys.items[reader->keys.count - 1] : 0;
    if (reader->keys.count >= GRAPH_MOST_BLOCKS || (key < previous && key < GRAPH_DEVICE_KEY))
        return false;
    VECTOR_PUSH(&reader->keys, key);
    if (key >= GRAPH_DEVICE_KEY)
        *map_slot(&reader->pages, key) = reader->keys.count;
    else if (key >> PAGE_BITS != previous >> PAGE_BITS)
        *map_slot(&reader->pages, key >> PAGE_BITS) = reader->keys.count;
    reader->graph->first_in_pool += key < GRAPH_POOL_KEY;
    reader->graph->first_on_device += key < GRAPH_DEVICE_KEY;
    return true;
}

static bool read_keys(struct reader *reader, struct stream stream)
{
    for (struct item item; take_item(&stream, &item);) {
        unsigned type = item.head & GRAPH_TYPE_BITS;
        if (type == GRAPH_BLOCK && !add_key(reader, stream.key))
            return false;
        if (type == GRAPH_ROOT && item.numbers[0] == PLACE_DISGUISED)
            VECTOR_PUSH(&reader->disguised, (struct disguised){ item.numbers[2], item.numbers[3] });
        reader->pointer_count += type == GRAPH_POINTER;
        reader->root_count += type == GRAPH_ROOT ||
                              (type == GRAPH_BLOCK && (item.head >> GRAPH_STATE_SHIFT & 3) == GRAPH_EXCUSED);
    }
    return !stream.is_damaged && reader->pointer_count + reader->root_count < UINT32_MAX;
}

/* The last block of the heap or a pool whose key is at most this one, between two positions. */
static uint32_t search(const struct reader *reader, uint64_t key, size_t first, size_t end)
{
    for (size_t count = end - first; count > 1; count -= count / 2)
        first += reader->keys.items[first + count / 2] <= key ? count / 2 : 0;
    return (uint32_t)first;
}

/* Most pointers lead to a neighbour of the block `near`. */
static inline uint32_t find(const struct reader *reader, uint64_t key, size_t near)
{
    enum { STRIDE = 16 };
    const uint64_t *keys = reader->keys.items;
    size_t count = reader->graph->first_on_device;
    size_t guess = key < keys[near] ? near - 1 : near + 1;
    if (guess < count && keys[guess] == key)
        return (uint32_t)guess;
    size_t first = map_get(&reader->pages, key >= GRAPH_DEVICE_KEY ? key : key >> PAGE_BITS) - 1;
    if (key >= GRAPH_DEVICE_KEY || first >= count)
        return (uint32_t)first;
    /* Blocks of one size are spread evenly, so the place in the page is a good guess. */
    uint64_t spacing = first + 1 < count ? keys[first + 1] - keys[first] : 0;
    guess = spacing ? first + (key - keys[first]) / spacing : first;
    if (guess < count && keys[guess] == key)
        return (uint32_t)guess;
    while (first + STRIDE < count && keys[first + STRIDE] <= key)
        first += STRIDE;
    first = search(reader, key, first, first + STRIDE < count ? first + STRIDE : count);
    return keys[first] == key ? (uint32_t)first : NO_BLOCK;
}

static uint32_t site_of(struct reader *reader, uint64_t context)
{
    uint64_t *number = map_slot(&reader->site_numbers, context % MOST_SITES);
    if (!*number) {
        VECTOR_PUSH(&reader->graph->sites, (struct graph_site){ .context = context % MOST_SITES });
        *number = reader->graph->sites.count;
    }
    return (uint32_t)*number - 1;
}

struct progress {
    uint32_t blocks, pointers, site;
    size_t disguised;
    VECTOR(struct graph_pointer) roots;
};

static void add_root(struct reader *reader, struct progress *done, struct graph_place place, uint32_t target,
                     uint64_t inside)
{
    VECTOR_PUSH(&reader->graph->roots, place);
    VECTOR_PUSH(&done->roots, (struct graph_pointer){ .target = target, .inside = graph_offset(inside) });
}

/* Before the block's other pointers. */
static void add_disguised(struct reader *reader, struct progress *done, uint64_t key, uint64_t size)
{
    for (; done->disguised < reader->disguised.count; done->disguised++) {
        struct disguised found = reader->disguised.items[done->disguised];
        if (found.source >= key + size)
            return;
        if (found.source >= key)
            reader->graph->pointers[done->pointers++] =
                (struct graph_pointer){ find(reader, found.target, 0), INSIDE_DISGUISED,
                                        .word = graph_offset((found.source - key) / sizeof key) };
    }
}

static inline void add_block(struct reader *reader, struct progress *done, const struct stream *stream,
                             const struct item *item)
{
    struct heap_graph *graph = reader->graph;
    if (!(item->head & GRAPH_ALIKE) || !done->blocks)
        done->site = site_of(reader, stream->context);
    graph->blocks[done->blocks] = (struct graph_block){
        stream->size, done->site, done->pointers,
        item->head & GRAPH_HAS_VTABLE ? reader->vtable_numbers[item->numbers[0] % GRAPH_VTABLES] : 0
    };
    graph->states[done->blocks] = item->head >> GRAPH_STATE_SHIFT & BLOCK_STATE_BITS;
    if (graph->states[done->blocks] == GRAPH_EXCUSED)
        add_root(reader, done, (struct graph_place){ 0 }, done->blocks, 0);
    done->blocks++;
    add_disguised(reader, done, stream->key, stream->size);
}

static void add_other_item(struct reader *reader, struct progress *done, unsigned type,
                           const uint64_t *numbers)
{
    struct heap_graph *graph = reader->graph;
    if (type == GRAPH_VTABLE) {
        VECTOR_PUSH(&graph->vtables, (struct graph_vtable){ (uint32_t)numbers[1], numbers[2] });
        reader->vtable_numbers[numbers[0] % GRAPH_VTABLES] = (uint32_t)graph->vtables.count;
    } else if (type == GRAPH_FRAME) {
        VECTOR_PUSH(&graph->frames, (struct graph_frame){ (uint32_t)numbers[1], numbers[2], numbers[3],
                                                          numbers[4], numbers[5] });
    } else if (numbers[0] == PLACE_FRAME_REGISTER && graph->frames.count) {
        add_root(reader, done,
                 (struct graph_place){ numbers[2], PLACE_FRAME_REGISTER, (uint32_t)graph->frames.count - 1 },
                 find(reader, numbers[3], 0), numbers[4]);
    } else if (numbers[0] < PLACE_FRAME_REGISTER) {
        add_root(reader, done, (struct graph_place){ numbers[2], (uint32_t)numbers[0], (uint32_t)numbers[1] },
                 find(reader, numbers[3], 0), numbers[4]);
    }
}

static bool read_pointers(struct reader *reader, struct stream stream)
{
    struct heap_graph *graph = reader->graph;
    struct progress done = { 0 };
    uint64_t pointers_left = reader->pointer_count;
    for (struct item item; take_item(&stream, &item);) {
        unsigned type = item.head & GRAPH_TYPE_BITS;
        if (type == GRAPH_BLOCK && done.blocks < graph->block_count) {
            add_block(reader, &done, &stream, &item);
        } else if (type == GRAPH_POINTER && done.blocks && pointers_left) {
            pointers_left--;
            graph->pointers[done.pointers++] =
                (struct graph_pointer){ find(reader, item.numbers[1], done.blocks - 1),
                                        graph_offset(item.numbers[2]),
                                        .word = graph_offset(item.numbers[0]) };
        } else if (type > GRAPH_POINTER) {
            add_other_item(reader, &done, type, item.numbers);
        }
    }
    graph->blocks[graph->block_count].first_pointer = done.pointers;
    bool is_whole = !stream.is_damaged && done.blocks == graph->block_count &&
                    done.pointers + done.roots.count <= reader->pointer_count + reader->root_count;
    if (is_whole && done.roots.count)
        memcpy(graph_root_pointer(graph, 0), done.roots.items, done.roots.count * sizeof *done.roots.items);
    free(done.roots.items);
    return is_whole;
}

/* A pool's blocks lie in a block of the heap, which keeps only what they leave of it. */
static void take_pools_out(const struct reader *reader)
{
    struct heap_graph *graph = reader->graph;
    for (uint32_t block = graph->first_on_device; graph->first_in_pool && block-- > graph->first_in_pool;) {
        uint64_t address = reader->keys.items[block] - GRAPH_POOL_KEY;
        uint32_t outer = search(reader, address, 0, graph->first_in_pool);
        /* From the last down, so that what is left of the size still covers the next. */
        if (address - reader->keys.items[outer] + graph->blocks[block].size <= graph->blocks[outer].size)
            graph->blocks[outer].size -= graph->blocks[block].size;
    }
}

static int compare_sources(const void *first, const void *second)
{
    return compare_numbers(((const struct disguised *)first)->source,
                           ((const struct disguised *)second)->source);
}

bool heap_graph_read(struct heap_graph *graph, const unsigned char *bytes, size_t size)
{
    struct reader reader = { .graph = graph };
    struct stream stream = { .next = bytes, .end = bytes + size };
    bool is_sound = read_keys(&reader, stream) && reader.keys.count;
    if (is_sound) {
        VECTOR_SORT(&reader.disguised, compare_sources);
        graph->block_count = (uint32_t)reader.keys.count;
        graph->blocks = graph_allocate(graph->block_count, sizeof *graph->blocks);
        graph->states = graph_allocate(graph->block_count, sizeof *graph->states);
        graph->pointers = graph_allocate(reader.pointer_count + reader.root_count, sizeof *graph->pointers);
        is_sound = read_pointers(&reader, stream);
    }
    if (is_sound)
        take_pools_out(&reader);
    graph->scratch = reader.keys.items;
    free(reader.disguised.items);
    map_clear(&reader.pages);
    map_clear(&reader.site_numbers);
    return is_sound;
}

void drop_heap_graph(struct heap_graph *graph)
{
    free(graph->blocks);
    free(graph->states);
    free(graph->scratch);
    free(graph->pointers);
    free(graph->roots.items);
    free(graph->frames.items);
    free(graph->vtables.items);
    free(graph->sites.items);
    free(graph->modules.items);
}
