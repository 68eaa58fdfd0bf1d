#include "supervisor/owners/readings.h"

#include "base/scoped.h"
#include "supervisor/owners/roots.h"

enum { WORD = 8, REMEMBERED = 4096, MOST_IN_RECORD = 8 };

enum {
    IS_READ = FIRST_BLOCK_FLAG,
    HAS_GUESS = IS_READ << 1,
    IS_WAITING = IS_READ << 2,
    HAS_BOUNDS = IS_READ << 3
};

/* A block, with the words of it that are in use. */
struct task {
    uint32_t block, reading;
    uint32_t first_word, end_word;
};

typedef VECTOR(struct task) task_list;

/* The last answers to the two questions that are asked for every pointer. */
struct known_word {
    uint32_t reading, word;
    struct label_choices choices;
};

struct known_target {
    uint64_t size;
    uint32_t label, inside, site, vtable;
    bool has_pointers;
    struct judgement judgement;
};

struct spreader {
    struct heap_graph *graph;
    struct evidence *evidence;
    struct labels *labels;
    task_list ready, guessed;
    VECTOR(uint32_t) waiting;
    struct map bounds;          /* By block: its first word in use, and one more than its end. */
    uint32_t element, disowned; /* Labels. */
    struct known_word words[REMEMBERED];
    struct known_target targets[REMEMBERED];
};

static inline struct judgement judge_target(struct spreader *spreader, uint32_t label,
                                            const struct graph_pointer *pointer)
{
    const struct graph_block *block = &spreader->graph->blocks[pointer->target];
    uint32_t inside = pointer->inside == INSIDE_DISGUISED ? 0 : pointer->inside;
    bool has_pointers = block[0].first_pointer != block[1].first_pointer;
    struct known_target *known =
        &spreader->targets[(label * 61 + block->site * 17 + block->size * 5 + inside + block->reading) %
                           REMEMBERED];
    if (known->label != label + 1 || known->size != block->size || known->site != block->site ||
        known->inside != inside || known->vtable != block->reading || known->has_pointers != has_pointers)
        *known = (struct known_target){ block->size,
                                        label + 1,
                                        inside,
                                        block->site,
                                        block->reading,
                                        has_pointers,
                                        evidence_of_pointer(spreader->evidence, block,
                                                            &spreader->labels->all.items[label], inside) };
    return known->judgement;
}

static inline void accept(struct spreader *spreader, struct task task)
{
    struct graph_block *block = &spreader->graph->blocks[task.block];
    spreader->graph->states[task.block] |= IS_READ;
    block->reading = task.reading;
    if (block[0].first_pointer != block[1].first_pointer)
        VECTOR_PUSH(&spreader->ready, task);
}

/* How well a block that has been read agrees with one member of a union. */
static enum confidence agreement(struct spreader *spreader, const struct label *label, uint32_t target)
{
    const struct layout *declared = label->part ? layout_of_target(label->layout, label->part) : NULL;
    const struct layout *actual =
        spreader->evidence->readings.items[spreader->graph->blocks[target].reading].layout;
    return declared && actual && strcmp(declared->name, actual->name) == 0 ? CONFIDENCE_AGREES
                                                                           : CONFIDENCE_GUESS;
}

/* The member of a union that the target fits best, or else the union itself. */
static uint32_t choose(struct spreader *spreader, const struct label_choices *choices,
                       const struct graph_pointer *pointer)
{
    struct label_choices best = { 0 };
    int best_score = -1;
    for (size_t i = 0; i < choices->count; i++) {
        int score = 0;
        if (spreader->graph->states[pointer->target] & IS_READ) {
            score = 1 + (int)agreement(spreader, &spreader->labels->all.items[choices->labels[i]],
                                       pointer->target);
        } else {
            struct judgement judgement = judge_target(spreader, choices->labels[i], pointer);
            const struct layout *layout = spreader->evidence->readings.items[judgement.reading].layout;
            /* Any block fits a container of bytes. */
            bool says_little = layout && layout->size == 1 && judgement.confidence == CONFIDENCE_AGREES;
            score = judgement.reading ? 1 + (int)judgement.confidence - says_little : 0;
        }
        if (score > best_score)
            best.count = 0;
        if (score >= best_score) {
            best.labels[best.count++] = choices->labels[i];
            best_score = score;
        }
    }
    return best.count == 1 ? best.labels[0] : label_in_common(spreader->labels, &best);
}

static void narrow(struct task *task, enum word_kind kind, uint32_t inside)
{
    if (kind == WORD_FIRST)
        task->first_word = inside / WORD;
    else
        task->end_word = inside / WORD + (kind == WORD_LAST);
}

/* A vector's block has just been accepted, while a deque's chunks are reached later. A pointer past the end
 * of one block may be to the start of another, and then says nothing. */
static void note_bound(struct spreader *spreader, enum word_kind kind, const struct graph_pointer *pointer)
{
    struct task *latest = spreader->ready.count ? &spreader->ready.items[spreader->ready.count - 1] : NULL;
    const struct graph_block *block = &spreader->graph->blocks[pointer->target];
    uint8_t *state = &spreader->graph->states[pointer->target];
    if (latest && latest->block == pointer->target &&
        (pointer->inside || (pointer > spreader->graph->pointers && pointer[-1].target == pointer->target))) {
        narrow(latest, kind, pointer->inside);
    } else if (!(*state & IS_READ) && pointer->inside && block[0].first_pointer != block[1].first_pointer) {
        uint64_t *known = map_slot(&spreader->bounds, pointer->target);
        struct task task = { .first_word = (uint32_t)(*known >> 32),
                             .end_word = *known ? (uint32_t)*known - 1 : UINT32_MAX - 1 };
        narrow(&task, kind, pointer->inside);
        *known = (uint64_t)task.first_word << 32 | (task.end_word + 1);
        *state |= HAS_BOUNDS;
    }
}

static struct task task_of(struct spreader *spreader, const struct graph_pointer *pointer, uint32_t reading)
{
    struct task task = { pointer->target, reading, 0, UINT32_MAX };
    const struct reading *how = &spreader->evidence->readings.items[reading];
    if (how->layout && how->layout->form == LAYOUT_TABLE)
        task.end_word = pointer->inside / WORD;
    if (spreader->graph->states[pointer->target] & HAS_BOUNDS && how->is_container) {
        uint64_t bounds = map_get(&spreader->bounds, pointer->target);
        task.first_word = (uint32_t)(bounds >> 32);
        task.end_word = (uint32_t)bounds - 1;
    }
    return task;
}

/* A container's nodes point back at the container, which they do not hold. */
static bool points_back(struct spreader *spreader, const struct label *label,
                        const struct graph_pointer *pointer)
{
    const struct graph_block *block = &spreader->graph->blocks[pointer->target];
    const struct reading *reading = &spreader->evidence->readings.items[block->reading];
    return label->kind == WORD_LINK && reading->layout != label->layout &&
           (pointer->inside || !(reading->is_container || reading->way == READ_BY_OFFSET));
}

static inline void follow(struct spreader *spreader, struct graph_pointer *pointer,
                          const struct label_choices *choices)
{
    struct heap_graph *graph = spreader->graph;
    uint32_t number = choices->count == 1 ? choices->labels[0] : choose(spreader, choices, pointer);
    /* A device's address is often kept in an integer. */
    if (pointer->inside == INSIDE_DISGUISED || (pointer->target >= graph->first_on_device &&
                                                spreader->labels->all.items[number].kind == WORD_NUMBER))
        number = label_with_claim(spreader->labels, number, CLAIM_OWNS);
    const struct label *label = &spreader->labels->all.items[number];
    uint8_t *state = &graph->states[pointer->target];
    if (label->kind >= WORD_FIRST && label->kind <= WORD_LAST) {
        note_bound(spreader, label->kind, pointer);
    } else if (*state & IS_READ) {
        if (points_back(spreader, label, pointer))
            pointer->target = NO_BLOCK;
    } else if (label->claim != CLAIM_NONE) {
        struct judgement judgement = judge_target(spreader, number, pointer);
        if (judgement.confidence >= CONFIDENCE_FITS) {
            accept(spreader, task_of(spreader, pointer, judgement.reading));
        } else if (judgement.confidence && !(*state & HAS_GUESS)) {
            *state |= HAS_GUESS;
            VECTOR_PUSH(&spreader->guessed,
                        (struct task){ pointer->target, judgement.reading, 0, UINT32_MAX });
        } else if (!(*state & (HAS_GUESS | IS_WAITING))) {
            *state |= IS_WAITING;
            VECTOR_PUSH(&spreader->waiting, pointer->target);
        }
    }
    pointer->label = number;
}

static struct label_choices word_labels(struct spreader *spreader, const struct reading *reading,
                                        uint64_t offset)
{
    const struct layout *layout = reading->layout;
    bool is_own_array = reading->repeats && !reading->is_container;
    if (offset >= reading->base &&
        (offset - reading->base < layout->size || layout->is_open || reading->is_container))
        return labels_of_word(spreader->labels,
                              is_own_array
                                  ? label_with_step(spreader->labels, LABEL_PLAIN,
                                                    (struct label_step){ .text = "[]", .type = layout->name })
                                  : LABEL_PLAIN,
                              layout, offset - reading->base, reading->is_sure);
    return (struct label_choices){
        1,
        { reading->is_sure ? spreader->disowned : label_with_offset(spreader->labels, LABEL_PLAIN, offset) }
    };
}

static inline const struct label_choices *typed_labels(struct spreader *spreader, uint32_t number,
                                                       uint32_t word)
{
    const struct reading *reading = &spreader->evidence->readings.items[number];
    uint64_t offset = (uint64_t)word * WORD;
    if (reading->repeats && offset >= reading->base + reading->layout->size)
        offset = reading->base + (offset - reading->base) % reading->layout->size;
    struct known_word *known = &spreader->words[(number * 67 + offset / WORD) % REMEMBERED];
    if (known->reading != number || known->word != (uint32_t)offset || offset >> 32)
        *known = (struct known_word){ number, (uint32_t)offset, word_labels(spreader, reading, offset) };
    return &known->choices;
}

/* Without a layout, a long run of pointers to blocks from one line is taken for an array. */
static bool looks_like_array(const struct heap_graph *graph, const struct graph_pointer *first,
                             const struct graph_pointer *end)
{
    enum { SAMPLE = 64 };
    size_t count = end - first < SAMPLE ? (size_t)(end - first) : SAMPLE;
    size_t alike = 0;
    for (size_t i = 1; count > MOST_IN_RECORD && i < count; i++)
        alike += first[i].target != NO_BLOCK && first[i - 1].target != NO_BLOCK &&
                 graph->sites.items[graph->blocks[first[i].target].site].line ==
                     graph->sites.items[graph->blocks[first[i - 1].target].site].line;
    return 4 * alike >= 3 * count;
}

static void read_block(struct spreader *spreader, struct task task)
{
    struct heap_graph *graph = spreader->graph;
    struct graph_pointer *first = graph->pointers + graph->blocks[task.block].first_pointer;
    const struct graph_pointer *end = graph->pointers + graph->blocks[task.block + 1].first_pointer;
    enum reading_way way = spreader->evidence->readings.items[task.reading].way;
    if (way == READ_BY_OFFSET && looks_like_array(graph, first, end))
        way = READ_AS_POINTERS;
    uint32_t last_word = UINT32_MAX;
    for (struct graph_pointer *pointer = first; pointer < end; pointer++) {
        uint32_t word = pointer->word;
        /* A pointer into a pool's block comes again for the block around that, which it does not own. */
        if (word == last_word && graph->first_in_pool < graph->first_on_device)
            pointer->target = NO_BLOCK;
        last_word = word;
        if (pointer->target == NO_BLOCK)
            continue;
        struct label_choices single = { 1, { way == READ_AS_POINTERS ? spreader->element : LABEL_PLAIN } };
        const struct label_choices *choices =
            way == READ_BY_LAYOUT ? typed_labels(spreader, task.reading, word) : &single;
        if (way == READ_BY_OFFSET)
            single.labels[0] = label_with_offset(spreader->labels, LABEL_PLAIN, (uint64_t)word * WORD);
        if (word < task.first_word || word >= task.end_word) {
            single.labels[0] = label_with_claim(spreader->labels, choices->labels[0], CLAIM_NONE);
            choices = &single;
        }
        follow(spreader, pointer, choices);
        /* A pointer into its own block matters only if it keeps that alive. */
        if (pointer->target == task.block &&
            !label_counts(&spreader->labels->all.items[pointer->label], pointer->inside))
            pointer->target = NO_BLOCK;
    }
}

static struct judgement judge_alone(struct spreader *spreader, uint32_t block)
{
    return judge_target(spreader, LABEL_PLAIN, &(struct graph_pointer){ .target = block });
}

static void spread(struct spreader *spreader)
{
    const uint8_t *states = spreader->graph->states;
    for (;;) {
        if (spreader->ready.count) {
            read_block(spreader, spreader->ready.items[--spreader->ready.count]);
        } else if (spreader->guessed.count) {
            struct task task = spreader->guessed.items[--spreader->guessed.count];
            if (!(states[task.block] & IS_READ))
                accept(spreader, task);
        } else if (spreader->waiting.count) {
            uint32_t block = spreader->waiting.items[--spreader->waiting.count];
            if (!(states[block] & IS_READ))
                accept(spreader, (struct task){ block, judge_alone(spreader, block).reading, 0, UINT32_MAX });
        } else {
            return;
        }
    }
}

static void read_roots(struct spreader *spreader)
{
    struct heap_graph *graph = spreader->graph;
    SCOPED(drop_root_namer) struct root_namer namer = { .graph = graph, .labels = spreader->labels };
    for (size_t root = 0; root < graph->roots.count; root++) {
        struct graph_pointer *pointer = graph_root_pointer(graph, root);
        const struct graph_place *place = &graph->roots.items[root];
        if (root && place->address && place->address == place[-1].address &&
            place->kind != PLACE_FRAME_REGISTER && pointer[-1].target >= graph->first_in_pool &&
            pointer->target < graph->first_in_pool)
            pointer->target = NO_BLOCK;
        if (pointer->target == NO_BLOCK)
            continue;
        struct label_choices choices = root_labels(&namer, root);
        follow(spreader, pointer, &choices);
    }
}

/* Those that no owning pointer has led to: first the ones that say for themselves what they are. */
static void read_the_rest(struct spreader *spreader)
{
    const struct heap_graph *graph = spreader->graph;
    for (int pass = 0; pass < 3; pass++) {
        for (uint32_t block = 0; block < graph->block_count; block++) {
            if (graph->states[block] & IS_READ ||
                (pass == 1 && graph_state_of(graph, block) == GRAPH_INDIRECT))
                continue;
            struct judgement judgement = judge_alone(spreader, block);
            if (pass || judgement.confidence >= CONFIDENCE_FITS) {
                accept(spreader, (struct task){ block, judgement.reading, 0, UINT32_MAX });
                spread(spreader);
            }
        }
    }
}

/* Also takes this stage's flags off. */
static void note_declared_types(const struct evidence *evidence)
{
    struct heap_graph *graph = evidence->graph;
    SCOPED(drop_memory) bool *is_seen = xcalloc(graph->sites.count, sizeof *is_seen);
    for (uint32_t number = 0; number < graph->block_count; number++) {
        const struct graph_block *block = &graph->blocks[number];
        graph->states[number] &= BLOCK_STATE_BITS;
        if (number && block[-1].site == block->site && block[-1].reading == block->reading &&
            block[-1].size == block->size)
            continue;
        const struct reading *reading = &evidence->readings.items[block->reading];
        const struct layout *layout = reading->is_sure && reading->type && !reading->is_container &&
                                              !reading->repeats && reading->layout->is_record &&
                                              !reading->base
                                          ? reading->layout
                                          : NULL;
        const struct layout **declared = &graph->sites.items[block->site].declared;
        bool agrees =
            !is_seen[block->site] || (*declared && layout && strcmp((*declared)->name, layout->name) == 0);
        *declared = agrees ? layout : NULL;
        is_seen[block->site] = true;
    }
}

void readings_spread(struct evidence *evidence, struct labels *labels)
{
    SCOPED(drop_memory) struct spreader *spreader = xcalloc(1, sizeof *spreader);
    spreader->graph = evidence->graph;
    spreader->evidence = evidence;
    spreader->labels = labels;
    spreader->element = label_with_element(labels, LABEL_PLAIN);
    spreader->disowned = label_with_claim(labels, LABEL_PLAIN, CLAIM_NONE);
    /* Reading 0 stands for none. */
    VECTOR_PUSH(&evidence->readings, (struct reading){ 0 });
    read_roots(spreader);
    spread(spreader);
    read_the_rest(spreader);
    note_declared_types(evidence);
    free(spreader->ready.items);
    free(spreader->guessed.items);
    free(spreader->waiting.items);
    map_clear(&spreader->bounds);
}
