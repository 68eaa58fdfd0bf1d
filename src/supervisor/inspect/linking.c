#include "supervisor/inspect/linking.h"

#include "base/scoped.h"
#include "freestanding/disguised.h"
#include "supervisor/image/catalog.h"

enum { WORD = 8, LARGEST_EXACT_SIZE = 1024, THREAD_DATA_REACH = 4096 };

struct linker {
    struct heap_graph *graph;
    const struct capture *capture;
    const module_list *modules;
    struct map site_numbers, vtable_numbers;
    VECTOR(struct graph_pointer) roots;
};

/* Larger blocks are put together by powers of two. */
static uint32_t site_of(struct linker *linker, uint64_t size)
{
    uint64_t class = size <= LARGEST_EXACT_SIZE ? size : UINT64_C(1) << (64 - __builtin_clzll(size - 1));
    uint64_t *number = map_slot(&linker->site_numbers, class);
    if (!*number) {
        VECTOR_PUSH(&linker->graph->sites,
                    (struct graph_site){ .traits = { .sizes_vary = class > LARGEST_EXACT_SIZE },
                                         .line = class,
                                         .counts = true });
        *number = linker->graph->sites.count;
    }
    return (uint32_t)*number - 1;
}

/* Whether it is a vtable is for the file to say. */
static uint32_t vtable_of(struct linker *linker, uint64_t word)
{
    uint32_t module = word % WORD ? 0 : modules_number_at(linker->modules, word);
    const struct subject_region *region = module ? subject_region_at(linker->capture->subject, word) : NULL;
    if (!region || !region->path || region->is_executable)
        return 0;
    uint64_t *number = map_slot(&linker->vtable_numbers, word);
    if (!*number) {
        VECTOR_PUSH(&linker->graph->vtables, (struct graph_vtable){ module, word });
        *number = linker->graph->vtables.count;
    }
    return (uint32_t)*number;
}

/* A register or a stack may have the address of a chunk that is being handed out or taken back. */
static void add_root(struct linker *linker, struct graph_place place, uint64_t value, bool is_disguised)
{
    const struct capture *capture = linker->capture;
    size_t target = capture_block_at(capture, value, 0);
    size_t after_header =
        place.kind == PLACE_REGISTER ? capture_block_at(capture, value + CHUNK_HEADER, 0) : SIZE_MAX;
    if (after_header != SIZE_MAX && capture->blocks.items[after_header].start == value + CHUNK_HEADER) {
        VECTOR_PUSH(&linker->graph->roots, place);
        VECTOR_PUSH(&linker->roots, (struct graph_pointer){ .target = (uint32_t)after_header, .inside = 1 });
    }
    if (target == SIZE_MAX)
        return;
    uint64_t inside = value - capture->blocks.items[target].start;
    VECTOR_PUSH(&linker->graph->roots, place);
    VECTOR_PUSH(&linker->roots,
                (struct graph_pointer){ .target = (uint32_t)target,
                                        .inside = is_disguised ? INSIDE_DISGUISED : graph_offset(inside) });
}

static struct graph_place place_of(const struct linker *linker, uint64_t address)
{
    uint32_t module = modules_number_at(linker->modules, address);
    if (module)
        return (struct graph_place){ address, PLACE_MODULE, module };
    const struct subject *subject = linker->capture->subject;
    const struct subject_region *region = subject_region_at(subject, address);
    const struct subject_module *program = NULL;
    for (size_t i = 0; !program && i < linker->modules->count; i++)
        program = linker->modules->items[i].is_program ? &linker->modules->items[i] : NULL;
    VECTOR_EACH (thread, &subject->threads) {
        uint64_t storage = thread->thread_pointer - (program ? program->storage_size : 0);
        if (program && address - storage < program->storage_size)
            return (struct graph_place){ address - storage, PLACE_THREAD_LOCAL,
                                         (uint32_t)(program - linker->modules->items) + 1 };
        if (address - thread->thread_pointer < THREAD_DATA_REACH)
            return (struct graph_place){ address, PLACE_THREAD_DATA, (uint32_t)thread->tid };
        if (region && thread_stack_start(thread) >= region->start && thread_stack_start(thread) <= address)
            return (struct graph_place){ address, PLACE_STACK, (uint32_t)thread->tid };
    }
    return (struct graph_place){ address, PLACE_MAPPING, 0 };
}

static void add_frame_register(void *context, unsigned number, uint64_t value)
{
    struct linker *linker = context;
    add_root(linker,
             (struct graph_place){ number, PLACE_FRAME_REGISTER, (uint32_t)linker->graph->frames.count - 1 },
             value, false);
}

static void add_roots(struct linker *linker, const word_list *disguised)
{
    const struct capture *capture = linker->capture;
    VECTOR_EACH (word, &capture->in_roots)
        if (capture_block_at(capture, word->value, 0) != SIZE_MAX)
            add_root(linker, place_of(linker, word->address), word->value, false);
    VECTOR_EACH (word, disguised)
        if (capture_block_at(capture, word->address, 0) == SIZE_MAX)
            add_root(linker, place_of(linker, word->address), word->value, true);
    VECTOR_EACH (word, &capture->subject->loose_words)
        add_root(linker,
                 (struct graph_place){ 0, word->tid ? PLACE_REGISTER : PLACE_KERNEL, (uint32_t)word->tid },
                 word->value, false);
    frames_add(linker->graph, capture, linker->modules, add_frame_register, linker);
}

/* Adds the words from `*next` on that lie in a block, and returns how many pointers there are then. */
static uint32_t add_pointers(const struct linker *linker, uint32_t block, const word_list *words,
                             size_t *next, bool are_disguised, uint32_t count)
{
    const struct captured_block *blocks = linker->capture->blocks.items;
    for (; *next < words->count && words->items[*next].address < blocks[block].start + blocks[block].size;
         ++*next) {
        struct captured_word word = words->items[*next];
        size_t target = word.address < blocks[block].start
                            ? SIZE_MAX
                            : capture_block_at(linker->capture, word.value, block);
        if (target != SIZE_MAX)
            linker->graph->pointers[count++] =
                (struct graph_pointer){ (uint32_t)target,
                                        are_disguised ? INSIDE_DISGUISED
                                                      : graph_offset(word.value - blocks[target].start),
                                        .word = graph_offset((word.address - blocks[block].start) / WORD) };
    }
    return count;
}

static void build(struct heap_graph *graph, const struct capture *capture, const module_list *modules,
                  struct catalog *catalog, const word_list *disguised)
{
    uint32_t count = (uint32_t)capture->blocks.count;
    *graph = (struct heap_graph){
        .block_count = count, .first_in_pool = count, .first_on_device = count, .is_inspected = true
    };
    VECTOR_EACH (module, modules)
        VECTOR_PUSH(&graph->modules,
                    (struct graph_module){ catalog_code_file(catalog, module->id),
                                           text_file_name(module->path), module->bias, !module->is_program });
    struct linker linker = { graph, capture, modules, .roots = { 0 } };
    add_roots(&linker, disguised);
    graph->blocks = graph_allocate(count, sizeof *graph->blocks);
    graph->states = graph_allocate(count, sizeof *graph->states);
    graph->scratch = graph_allocate(count, sizeof(uint64_t));
    graph->pointers = graph_allocate(capture->in_blocks.count + disguised->count + linker.roots.count,
                                     sizeof *graph->pointers);
    uint32_t pointers = 0;
    size_t next_plain = 0;
    size_t next_disguised = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct captured_block *block = &capture->blocks.items[i];
        uint32_t site =
            i && block[-1].size == block->size ? graph->blocks[i - 1].site : site_of(&linker, block->size);
        graph->blocks[i] =
            (struct graph_block){ block->size, site, pointers, vtable_of(&linker, block->first_word) };
        pointers = add_pointers(&linker, i, disguised, &next_disguised, true, pointers);
        pointers = add_pointers(&linker, i, &capture->in_blocks, &next_plain, false, pointers);
    }
    graph->blocks[count].first_pointer = pointers;
    for (size_t i = 0; i < linker.roots.count; i++)
        *graph_root_pointer(graph, i) = linker.roots.items[i];
    free(linker.roots.items);
    map_clear(&linker.site_numbers);
    map_clear(&linker.vtable_numbers);
}

struct second_look {
    const struct judged_heap *heap;
    const struct capture *capture;
    uint64_t lowest, span; /* Of the lost blocks. */
    word_list found;
};

static void look_at_word(struct second_look *look, uint64_t address, uint64_t word, uint64_t next)
{
    uintptr_t readings[DISGUISES];
    disguised_readings(word, next, readings);
    for (size_t i = 0; i < DISGUISES; i++) {
        if (readings[i] - look->lowest > look->span || readings[i] % CHUNK_HEADER)
            continue;
        size_t target = capture_block_at(look->capture, readings[i], 0);
        if (target != SIZE_MAX && look->capture->blocks.items[target].start == readings[i] &&
            graph_is_lost(&look->heap->graph, (uint32_t)target) &&
            (capture_block_at(look->capture, address, 0) != SIZE_MAX ||
             !arenas_heap_at(&look->capture->arenas, address)))
            VECTOR_PUSH(&look->found, (struct captured_word){ address, readings[i] });
    }
}

/* Tagged and unaligned pointers to the blocks that seem lost. The process need not be paused for this: it
 * cannot come by a pointer to a block that it has lost. */
static word_list find_disguised(const struct judged_heap *heap, const struct capture *capture)
{
    struct second_look look = { heap, capture, .lowest = 0 };
    for (uint32_t i = 0; i < heap->graph.block_count; i++) {
        if (graph_is_lost(&heap->graph, i)) {
            look.lowest = look.lowest ? look.lowest : capture->blocks.items[i].start;
            look.span = capture->blocks.items[i].start - look.lowest;
        }
    }
    SCOPED(drop_window) struct window window = { .subject = capture->subject };
    VECTOR_EACH (region, &capture->subject->regions) {
        for (uint64_t at = region->start; region->written && at < region->end; at = window.end) {
            size_t count = window_move(&window, region, at) ? (window.end - window.start) / WORD : 0;
            for (size_t i = 0; i < count; i++) {
                uint64_t next =
                    i + 1 < count ? window.words[i + 1] : subject_word(capture->subject, window.end);
                if (window.words[i] | next)
                    look_at_word(&look, window.start + i * WORD, window.words[i], next);
            }
        }
    }
    return look.found;
}

struct error *heap_link(struct judged_heap *heap, const struct capture *capture, const module_list *modules,
                        struct catalog *catalog)
{
    if (capture->blocks.count >= GRAPH_MOST_BLOCKS ||
        capture->in_blocks.count + capture->in_roots.count >= INT32_MAX)
        return error_new("its heap has over %d blocks or %d pointers, which is too many", GRAPH_MOST_BLOCKS,
                         INT32_MAX);
    SCOPED(drop_vector) word_list disguised = { 0 };
    build(&heap->graph, capture, modules, catalog, &disguised);
    if (heap_judge(heap, capture))
        disguised = find_disguised(heap, capture);
    if (disguised.count) {
        drop_judged_heap(heap);
        build(&heap->graph, capture, modules, catalog, &disguised);
        heap_judge(heap, capture);
    }
    return NULL;
}

void drop_judged_heap(struct judged_heap *heap)
{
    drop_heap_graph(&heap->graph);
    free(heap->kinds);
    free(heap->leaders);
    *heap = (struct judged_heap){ 0 };
}
