#include "supervisor/image/typing.h"

#include "base/assertion.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/reader.h"
#include "supervisor/image/catalog.h"
#include "supervisor/image/stacks.h"
#include "supervisor/image/type_ids.h"
#include "symbols/code/instruction.h"
#include "symbols/inquiry.h"
#include "symbols/layouts/layout.h"
#include "symbols/types/choice.h"
#include "symbols/types/spelling.h"

enum { MOST_FRAMES_EXAMINED = 64, MOST_CUDA_FRAMES = 8 };

/* The values of `clue_numbers`, beside FIRST_CLUE plus an index. */
enum { NEEDS_MORE_FRAMES = 1, SAYS_NOTHING, FIRST_CLUE };

struct kept_clue {
    struct clue clue;
    /* The many stacks that share a clue mostly share their sizes too. */
    bool is_decided;
    struct seen_sizes sizes;
    struct typing typing;
};

struct typist {
    bool infers;
    bool has_explained;
    struct type_ids ids;
    VECTOR(struct kept_clue) clues;
    struct map clue_numbers; /* By the hash of the allocator and some innermost frames. */
    struct map named_types;  /* By module and name. */
};

struct typist *typist_new(struct recording *recording, bool infers)
{
    struct typist *typist = xcalloc(1, sizeof *typist);
    typist->infers = infers;
    typist->ids.recording = recording;
    return typist;
}

void typist_free(struct typist *typist)
{
    if (!typist)
        return;
    type_ids_clear(&typist->ids);
    VECTOR_EACH (kept, &typist->clues)
        free(kept->clue.leads.items);
    free(typist->clues.items);
    map_clear(&typist->clue_numbers);
    map_clear(&typist->named_types);
    free(typist);
}

/* CUDA's runtime library calls the driver's allocators from functions that take the same first arguments.
 * Returns how many frames are the runtime's, after looking at no more than MOST_CUDA_FRAMES. */
static size_t cuda_runtime_frames(const struct clue_frame *frames, size_t count)
{
    static const char *const entries[] = {
        "cudaMalloc",      "cudaMallocManaged",    "cudaMallocHost",         "cudaHostAlloc",
        "cudaMallocAsync", "cudaMallocAsync_ptsz", "cudaMallocFromPoolAsync"
    };
    for (size_t i = 0; i < count && i < MOST_CUDA_FRAMES && frames[i].file; i++)
        for (size_t k = 0; k < COUNT_OF(entries); k++)
            if (inquire_call(frames[i].file, frames[i].offset)->caller_symbols[0] == hash_text(0, entries[k]))
                return i + 1;
    return 0;
}

/* Also gives how many frames of the path it depends on, counting its end as one. */
static uint64_t gather(struct catalog *catalog, enum ledger_function function, const struct path_step *path,
                       size_t length, size_t *needed)
{
    struct clue_frame frames[MOST_FRAMES_EXAMINED + LONGEST_TAIL_CHAIN + 1];
    size_t needs[COUNT_OF(frames) + 1];
    size_t count = 0;
    size_t taken = 0;
    for (uint32_t inner = catalog_allocator_frame(catalog, function), frame;
         count < MOST_FRAMES_EXAMINED && (frame = path_next_frame(path, &length)); inner = frame) {
        const struct tail_chain *chain = catalog_tail_chain(catalog, frame, inner);
        taken++;
        for (size_t i = chain ? chain->count : 0; i-- > 0; needs[count++] = taken)
            frames[count] = catalog_code_at(catalog, chain->frames[i]);
        frames[count] = catalog_code_at(catalog, frame);
        needs[count++] = taken;
    }
    needs[count] = taken + 1;

    struct kept_clue kept = { 0 };
    struct request request = request_of(ledger_function_symbol(function));
    bool is_cuda = request.size_arguments && text_starts_with(ledger_function_symbol(function), "cu");
    size_t skipped = is_cuda ? cuda_runtime_frames(frames, count) : 0;
    size_t used = request.size_arguments
                      ? skipped + clue_gather(&kept.clue, request, frames + skipped, count - skipped)
                      : 0;
    if (is_cuda && !skipped && used < MOST_CUDA_FRAMES)
        used = MOST_CUDA_FRAMES;
    *needed = used ? needs[used <= count ? used - 1 : count] : 0;
    if (!kept.clue.leads.count && request.kind != REQUEST_ARRAY)
        return SAYS_NOTHING;
    struct typist *typist = catalog_typist(catalog);
    VECTOR_PUSH(&typist->clues, kept);
    return FIRST_CLUE + typist->clues.count - 1;
}

uint32_t typing_clue(struct catalog *catalog, enum ledger_function function, const struct path_step *path,
                     size_t length)
{
    struct typist *typist = catalog_typist(catalog);
    if (!typist->infers)
        return 0;
    uint64_t key = hash_step(0, function);
    uint64_t number = NEEDS_MORE_FRAMES;
    for (size_t left = length; number == NEEDS_MORE_FRAMES;) {
        key = hash_step(key, path_next_frame(path, &left));
        number = map_get(&typist->clue_numbers, key);
    }
    if (!number) {
        size_t needed;
        number = gather(catalog, function, path, length, &needed);
        key = hash_step(0, function);
        for (size_t left = length, i = 1; i == 1 || i <= needed; i++) {
            key = hash_step(key, path_next_frame(path, &left));
            *map_slot(&typist->clue_numbers, key) = i < needed ? NEEDS_MORE_FRAMES : number;
        }
    }
    return (uint32_t)(number - SAYS_NOTHING);
}

void typing_explain_unknown(struct catalog *catalog, uint32_t process)
{
    struct typist *typist = catalog_typist(catalog);
    if (!typist->infers || typist->has_explained || !decoder_is_missing())
        return;
    typist->has_explained = true;
    RECORDING_ADD(typist->ids.recording, &(struct notice_record){ process, NOTICE_NO_DECODER, NULL });
}

static struct typing typing_of_choice(struct typist *typist, struct choice choice)
{
    static const enum type_evidence evidences[] = {
        [SOURCE_LIBRARY] = EVIDENCE_LIBRARY,     [SOURCE_CONSTRUCTOR] = EVIDENCE_CONSTRUCTOR,
        [SOURCE_VTABLE] = EVIDENCE_VTABLE,       [SOURCE_VARIABLE] = EVIDENCE_VARIABLE,
        [SOURCE_GLOBAL] = EVIDENCE_GLOBAL,       [SOURCE_FIELD] = EVIDENCE_FIELD,
        [SOURCE_PARAMETER] = EVIDENCE_PARAMETER, [SOURCE_RETURN] = EVIDENCE_RETURN,
    };
    const struct lead *lead = choice.lead;
    if (!lead || lead->candidate.source >= COUNT_OF(evidences))
        return (struct typing){ 0 };
    return (struct typing){ type_ids_get(&typist->ids, lead->file, lead->shape, choice.is_array),
                            evidences[lead->candidate.source] };
}

struct typing typing_decide(struct catalog *catalog, uint32_t clue, struct seen_sizes sizes)
{
    if (!clue)
        return (struct typing){ 0 };
    struct typist *typist = catalog_typist(catalog);
    ASSERT(clue <= typist->clues.count);
    struct kept_clue *kept = &typist->clues.items[clue - 1];
    if (!kept->is_decided || kept->sizes.least != sizes.least || kept->sizes.stride != sizes.stride) {
        kept->typing = typing_of_choice(typist, choice_make(&kept->clue, sizes.least, sizes.stride));
        kept->sizes = sizes;
        kept->is_decided = true;
    }
    return kept->typing;
}

struct typing typing_of_stack(struct catalog *catalog, enum ledger_function function, uint32_t stack,
                              uint64_t size)
{
    struct typist *typist = catalog_typist(catalog);
    struct clue_frame frames[MOST_FRAMES_EXAMINED];
    size_t count = 0;
    struct stack_walk walk = recording_walk(typist->ids.recording, stack);
    stack_walk_next_id(&walk);
    for (uint32_t frame; count < COUNT_OF(frames) && (frame = stack_walk_next_id(&walk));)
        frames[count++] = catalog_named_code_at(catalog, frame);
    struct request request = request_of(ledger_function_symbol(function));
    if (!request.size_arguments)
        return (struct typing){ 0 };
    struct clue clue = { 0 };
    clue_gather(&clue, request, frames, count);
    struct typing typing = typing_of_choice(typist, choice_make(&clue, size, 0));
    free(clue.leads.items);
    return typing;
}

struct typing typing_of_name(struct catalog *catalog, uint32_t module, const char *name,
                             struct seen_sizes sizes)
{
    struct typist *typist = catalog_typist(catalog);
    struct symbol_file *file = catalog_code_file(catalog, module);
    bool is_array = strlen(name) > strlen("[]") && text_ends_with(name, "[]");
    uint64_t *known = map_slot(&typist->named_types, hash_text(hash_step(module, sizes.least), name));
    if (!*known) {
        SCOPED(drop_memory) char *stem = xstrndup(name, strlen(name) - (is_array ? strlen("[]") : 0));
        const struct shape *found = file ? inquire_named(file, stem) : NULL;
        /* The name is the program's to choose. The layout must also fit. */
        struct shape shape = found && found->size <= sizes.least ? *found : (struct shape){ 0 };
        shape.name = spelling_without_keywords(stem);
        shape.key = hash_text(shape.key, shape.name);
        *known = type_ids_get(&typist->ids, file, &shape, is_array);
    }
    return (struct typing){ (uint32_t)*known, EVIDENCE_NAMED };
}

struct typing typing_of_object(struct catalog *catalog, const char *name)
{
    struct typist *typist = catalog_typist(catalog);
    struct shape shape = { .name = name, .key = hash_text(0, name) };
    return (struct typing){ type_ids_get(&typist->ids, NULL, &shape, false), EVIDENCE_OBJECT };
}

struct typing typing_of_vtable(struct catalog *catalog, uint32_t module, uint64_t offset, uint32_t clue,
                               struct seen_sizes sizes)
{
    struct typist *typist = catalog_typist(catalog);
    struct symbol_file *file = catalog_code_file(catalog, module);
    const struct shape *shape = file ? inquire_vtable(file, offset) : NULL;
    if (!shape)
        return (struct typing){ 0 };
    static const struct clue no_clue;
    struct lead lead = { .shape = shape, .file = file, .candidate.source = SOURCE_VTABLE };
    /* It follows make_shared's counts. */
    bool is_shared = shape->element && inquire_shape(file, shape->element);
    if (is_shared)
        lead.shape = inquire_shape(file, shape->element);
    return typing_of_choice(
        typist, is_shared ? (struct choice){ .lead = &lead }
                          : choice_with_vtable(clue ? &typist->clues.items[clue - 1].clue : &no_clue, &lead,
                                               sizes.least, sizes.stride));
}

uint32_t typing_of_layout(struct catalog *catalog, const struct layout *layout)
{
    const struct shape *shape = inquire_named(layout->file, layout->name);
    return shape && shape->size == layout->size
               ? type_ids_get(&catalog_typist(catalog)->ids, layout->file, shape, false)
               : 0;
}

struct symbol_file *typing_file(struct catalog *catalog, uint32_t type)
{
    return (struct symbol_file *)(uintptr_t)map_get(&catalog_typist(catalog)->ids.files, type);
}
